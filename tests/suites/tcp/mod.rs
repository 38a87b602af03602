//! TCP between nodes. `programs/network.c` is the job; `c_programs` runs the rest over loopback.

mod hosts;
mod loopback;
mod strangers;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use libtest_mimic::Trial;
use xtask::process::{Outcome, Run, Running};

use crate::compile::{Workshop, mpicc, ours, program};
use crate::job::{TIME_LIMIT, mentions};

/// What `network.c` sends to each peer in its long message.
const LONG_BYTES: u64 = 3 << 20;

pub fn tests() -> Vec<Trial> {
    [loopback::tests(), strangers::tests(), hosts::tests()].into_iter().flatten().collect()
}

struct Subject {
    program: PathBuf,
    /// Where `talk` and `idle` write rank 0's port.
    port_file: PathBuf,
}

impl Subject {
    fn build(test: &str) -> Result<Subject> {
        let workshop = Workshop::new(&format!("tcp/{test}"))?;
        let program = workshop.build(&mut mpicc(), &program("network.c"))?;
        Ok(Subject { program, port_file: workshop.path("port") })
    }

    /// Starts the program in a mode that writes its port, and returns once every pair is connected.
    fn start(&self, mpiexec: &mut Command, mode: &str) -> Result<(Running, u16)> {
        let mut job = mpiexec.arg(&self.program).arg(mode).arg(&self.port_file).start()?;
        let look = Duration::from_millis(10);
        for _ in 0..TIME_LIMIT.div_duration_f32(look) as u32 {
            if let Ok(port) = fs::read_to_string(&self.port_file) {
                return Ok((job, port.parse()?));
            }
            if job.ends_within(look)? {
                break;
            }
        }
        bail!("the job did not get going: {}", job.finish(Duration::ZERO)?)
    }
}

/// mpiexec for ranks that are each a node of this host.
fn apart(ranks: usize) -> Command {
    let mut mpiexec = ours("mpiexec");
    mpiexec.env("VERBATIM_SHM", "off").env("VERBATIM_NETWORK", "tcp");
    mpiexec.env("VERBATIM_COUNTERS", "on").args(["-n", &ranks.to_string()]);
    mpiexec
}

fn succeeds(mpiexec: &mut Command, program: &Path, args: &[&str]) -> Result<Outcome> {
    mpiexec.arg(program).args(args).capture(TIME_LIMIT)?.success()
}

/// The job has failed, with one report.
pub fn failed(outcome: &Outcome, parts: &[&str]) -> Result<()> {
    ensure!(outcome.code().is_some_and(|code| code != 0), "expected a failure: {outcome}");
    ensure!(outcome.stderr.matches("error: ").count() == 1, "expected one report: {outcome}");
    mentions(outcome, &outcome.stderr, parts)
}
