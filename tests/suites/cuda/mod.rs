//! Buffers on a GPU, against the stand-in `libcuda.so.1`. `tests/cuda/README.md` describes it.

mod commands;
mod nvidia;
mod paths;

use std::path::PathBuf;

use anyhow::Result;
use libtest_mimic::Trial;
use xtask::gpu::{self, Launch, Program};
use xtask::process::{Outcome, Run};

use crate::compile::{Workshop, ours};
use crate::counters::silent;
use crate::job::LONG_TIME_LIMIT;

pub fn tests() -> Vec<Trial> {
    let mut tests = [commands::tests(), nvidia::tests(), paths::tests()]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>();
    for case in gpu::cases() {
        let forms =
            [("usual", case.launches, !case.is_quick), ("further", case.further_launches, true)];
        for (form, launches, is_long) in forms {
            let name = format!("{}/{form}", case.program.name());
            let trial =
                crate::test(format!("cuda::programs::{}", name.replace('/', "::")), move || {
                    launch_all(&Rig::new(&name, case.program)?, launches)
                });
            tests.push(trial.with_ignored_flag(is_long));
        }
    }
    tests
}

fn launch_all(rig: &Rig, launches: &[Launch]) -> Result<()> {
    launches.iter().try_for_each(|&(ranks, settings)| rig.run(ranks, settings, &[]).map(drop))
}

/// A program that is linked to the stand-in.
struct Rig {
    workshop: Workshop,
    program: PathBuf,
}

impl Rig {
    fn new(name: &str, program: Program) -> Result<Rig> {
        let workshop = Workshop::new(&format!("cuda/{name}"))?;
        let output = workshop.path(program.name());
        gpu::compile(program, &xtask::paths::dist().join("lib"), &output)?;
        Ok(Rig { workshop, program: output })
    }

    /// Runs to a successful end, having printed nothing but counters.
    fn run(&self, ranks: usize, settings: &[(&str, &str)], arguments: &[&str]) -> Result<Outcome> {
        let mut mpiexec = ours("mpiexec");
        mpiexec.current_dir(self.workshop.path("")).env("LD_LIBRARY_PATH", gpu::standin()?);
        mpiexec.envs(settings.iter().copied()).args(["-n", &ranks.to_string()]);
        let outcome =
            mpiexec.arg(&self.program).args(arguments).capture(LONG_TIME_LIMIT)?.success()?;
        silent(&outcome).map(|()| outcome)
    }
}
