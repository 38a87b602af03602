//! The two cores that every run is kept to, however many the machine has, and their floors.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::TIME_LIMIT;
use super::statistics::quantile;
use crate::paths;
use crate::process::Run;

pub const CORES: usize = 2;

const DISTANCE_SAMPLES: usize = 500;
const SAMPLES_OF_EACH: usize = 3;
const IDLE_ENOUGH_TO_MOVE: Duration = Duration::from_millis(20);
/// More than a busy neighbour slows a cache line by.
const BORDER_OVER_NEAREST: f64 = 2.5;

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
    /// Of so many processes on a core, all but the one that is running get a turn.
    Turns(usize),
}

pub struct Machine {
    /// A hardware thread of each core.
    pub cpus: [usize; CORES],
    pub model: String,
    /// A host may move the cores about, so the rows of two ranks are timed at one distance.
    pub distance: Option<Distance>,
    floor_program: PathBuf,
}

#[derive(Clone, Copy)]
pub struct Distance {
    pub is_far: bool,
    /// A cache line takes fewer microseconds between near cores, and more between far ones.
    pub border: f64,
}

impl Distance {
    pub fn name(self) -> &'static str {
        if self.is_far { "far" } else { "near" }
    }

    pub fn includes(self, line: f64) -> bool {
        (line > self.border) == self.is_far
    }

    /// For the program in `bench/`.
    pub fn arguments(self) -> [String; 3] {
        let file = paths::target().join("bench/line");
        [format!("--{}", self.name()), (self.border * 1e3).to_string(), file.display().to_string()]
    }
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
        Ok(Machine { cpus, model: model()?, distance: None, floor_program })
    }

    /// Finds the border between the distances that the cores come at. A host that has kept them near
    /// so far may yet move them.
    pub fn choose_distance(&mut self, is_far: bool) -> Result<()> {
        let mut lines = Vec::new();
        for _ in 0..DISTANCE_SAMPLES {
            thread::sleep(IDLE_ENOUGH_TO_MOVE);
            lines.push(self.measure(Floor::Line)?);
            let border = quantile(&lines, 0.0) * BORDER_OVER_NEAREST;
            let far = lines.iter().filter(|&&line| line > border).count();
            self.distance = Some(Distance { is_far, border });
            if far.min(lines.len() - far) >= SAMPLES_OF_EACH {
                return Ok(());
            }
        }
        ensure!(!is_far, "this machine's cores stay at one distance, so leave out --far");
        Ok(())
    }

    /// The microseconds that it takes just now.
    pub fn measure(&self, floor: Floor) -> Result<f64> {
        let (name, number) = match floor {
            Floor::Line => ("line", 0),
            Floor::Copy(bytes) => ("copy", bytes),
            Floor::SocketTrip(bytes) => ("trip", bytes),
            Floor::SocketStream(bytes) => ("stream", bytes),
            Floor::Turns(count) => ("turns", count),
        };
        let mut program = Command::new(&self.floor_program);
        program.args(self.cpus.map(|cpu| cpu.to_string())).arg(name).arg(number.to_string());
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
