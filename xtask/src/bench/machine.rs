//! The two cores that every run is kept to, however many the machine has, and their floors.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::TIME_LIMIT;
use crate::paths;
use crate::process::Run;

pub const CORES: usize = 2;

/// What the machine needs with no MPI in the way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Floor {
    /// A cache line crosses between the cores.
    Line,
    /// One core copies this many bytes.
    Copy(usize),
    /// Half of a round trip over a TCP connection.
    SocketTrip(usize),
    /// One of many writes to a TCP connection.
    SocketStream(usize),
}

pub struct Machine {
    /// A hardware thread of each core.
    pub cpus: [usize; CORES],
    pub model: String,
    floor_program: PathBuf,
}

impl Machine {
    /// Confines this thread, and so all that it starts, to the first two cores that it may use.
    pub fn claim() -> Result<Machine> {
        let allowed = sched_getaffinity(None)?;
        let mut candidates = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu));
        let first = candidates.next().context("no CPU is allowed")?;
        let second = candidates.find(|&cpu| siblings(cpu) != siblings(first));
        let cpus = [first, second.context("the benchmark needs two cores, and may use only one")?];

        let mut chosen = CpuSet::new();
        cpus.iter().for_each(|&cpu| chosen.set(cpu));
        sched_setaffinity(None, &chosen)?;

        let floor_program = paths::target().join("bench/floor");
        let source = paths::root().join("bench/floor/floor.c");
        Command::new("cc").args(["-O2", "-pthread", "-o"]).arg(&floor_program).arg(source).run()?;
        Ok(Machine { cpus, model: model()?, floor_program })
    }

    /// The microseconds that it takes just now.
    pub fn measure(&self, floor: Floor) -> Result<f64> {
        let (name, bytes) = match floor {
            Floor::Line => ("line", 0),
            Floor::Copy(bytes) => ("copy", bytes),
            Floor::SocketTrip(bytes) => ("trip", bytes),
            Floor::SocketStream(bytes) => ("stream", bytes),
        };
        let mut program = Command::new(&self.floor_program);
        program.args(self.cpus.map(|cpu| cpu.to_string())).arg(name).arg(bytes.to_string());
        Ok(program.capture(TIME_LIMIT)?.success()?.stdout.trim().parse()?)
    }
}

/// The hardware threads of `cpu`'s core.
fn siblings(cpu: usize) -> Option<String> {
    let path = format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list");
    fs::read_to_string(path).ok()
}

fn model() -> Result<String> {
    let info = fs::read_to_string("/proc/cpuinfo")?;
    let name = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    // AArch64 gives no name.
    Ok(name.map_or(std::env::consts::ARCH, |(_, name)| name.trim()).to_owned())
}
