//! What `docs/faults.md` promises. Every fault comes from outside the product.
//!
//! Most jobs are `programs/mix.c`, which checks all that it receives.

mod damage;
mod kills;
mod limits;
mod links;
mod soak;

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::process::{Outcome, Run, Running};

use crate::compile::{STRICT, Workshop, mpicc, ours, program};
use crate::job::{OVER_TCP, TIME_LIMIT};
use crate::standin::rig::Rig;

const RELIABLE: (&str, &str) = ("VERBATIM_RELIABLE", "on");

pub fn tests() -> Vec<Trial> {
    let suites = [damage::tests(), links::tests(), kills::tests(), limits::tests(), soak::tests()];
    suites.into_iter().flatten().collect()
}

/// A program, built in a directory in which its jobs run.
struct Subject {
    workshop: Workshop,
    program: PathBuf,
}

impl Subject {
    fn build(test: &str, source: &str) -> Result<Subject> {
        let workshop = Workshop::new(&format!("faults/{test}"))?;
        Ok(Subject { program: workshop.build(&mut mpicc(), &program(source))?, workshop })
    }

    fn mpiexec(&self, ranks: usize) -> Command {
        let mut mpiexec = ours("mpiexec");
        mpiexec.current_dir(self.workshop.path("")).env("VERBATIM_COUNTERS", "on");
        mpiexec.args(["-n", &ranks.to_string()]);
        mpiexec
    }

    /// Runs over loopback, with `programs/faulty_sockets.c` preloaded.
    fn on_faulty_sockets(
        &self,
        ranks: usize,
        variables: &[(&str, &str)],
        args: &[&str],
    ) -> Result<Outcome> {
        let mut cc = Command::new("cc");
        self.workshop
            .build(cc.args(STRICT).args(["-shared", "-fPIC"]), &program("faulty_sockets.c"))?;
        let mut mpiexec = self.mpiexec(ranks);
        mpiexec.envs(OVER_TCP.iter().chain(variables).copied());
        mpiexec.args(["-x", "LD_PRELOAD=./faulty_sockets"]).arg(&self.program).args(args);
        mpiexec.capture(TIME_LIMIT)
    }

    /// The file that a job makes once it is under way, and that it runs for as long as.
    fn flag(&self) -> PathBuf {
        self.workshop.path("flag")
    }

    fn await_flag(&self, mut job: Running) -> Result<Running> {
        let began = Instant::now();
        while !self.flag().exists() {
            let is_over =
                job.ends_within(Duration::from_millis(5))? || began.elapsed() > TIME_LIMIT;
            ensure!(!is_over, "the job did not get going: {}", job.finish(Duration::ZERO)?);
        }
        Ok(job)
    }
}

/// The mix on the stand-in.
fn rig(test: &str, args: &[&str]) -> Result<Rig> {
    Ok(args.iter().fold(Rig::new(test, &program("mix.c"))?, |rig, it| rig.argument(it)))
}

/// The sum of the numbers that the ranks printed as `name=NUMBER`.
fn printed(outcome: &Outcome, name: &str) -> Result<u64> {
    let pairs = outcome.stdout.split_whitespace().filter_map(|word| word.split_once('='));
    pairs.filter(|pair| pair.0 == name).map(|pair| Ok(pair.1.parse::<u64>()?)).sum()
}
