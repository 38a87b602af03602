//! How the launcher judges the end of a program that opens MPI more than once.

use std::time::Duration;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::process::{Outcome, Run};

use crate::compile::{Workshop, mpicc, ours, program};
use crate::job::mentions;

const TIME_LIMIT: Duration = Duration::from_secs(15);

pub fn tests() -> Vec<Trial> {
    crate::tests![
        an_exit_with_mpi_closed_is_clean,
        an_exit_with_a_session_open_is_a_failure,
        a_failure_between_sessions_ends_the_job,
    ]
}

fn an_exit_with_mpi_closed_is_clean() -> Result<()> {
    let ways = ["world-then-session", "world-lingers", "closes-at-exit", "skips-exit-handlers"];
    for outcome in launch("clean", &ways)? {
        ensure!(outcome.code() == Some(0) && outcome.stderr.is_empty(), "not clean: {outcome}");
    }
    Ok(())
}

fn an_exit_with_a_session_open_is_a_failure() -> Result<()> {
    for outcome in launch("open", &["leaves-open", "world-then-leaves-open"])? {
        ensure!(outcome.code() == Some(1), "expected a failure: {outcome}");
        mentions(&outcome, &outcome.stderr, &["rank 1", "MPI_Session_finalize"])?;
    }
    Ok(())
}

fn a_failure_between_sessions_ends_the_job() -> Result<()> {
    for outcome in launch("between", &["fails-between"])? {
        ensure!(outcome.code() == Some(7), "expected exit status 7: {outcome}");
        mentions(&outcome, &outcome.stderr, &["rank 1", "status 7"])?;
    }
    Ok(())
}

/// Runs each way over shared memory, and over TCP.
fn launch(name: &str, ways: &[&str]) -> Result<Vec<Outcome>> {
    let workshop = Workshop::new(&format!("sessions/{name}"))?;
    let program = workshop.build(&mut mpicc(), &program("session_ends.c"))?;
    let run = |(way, shm)| {
        let mut mpiexec = ours("mpiexec");
        mpiexec.envs([("VERBATIM_SHM", shm), ("VERBATIM_NETWORK", "tcp")]);
        mpiexec.args(["-n", "3"]).arg(&program).arg(way).capture(TIME_LIMIT)
    };
    ways.iter().flat_map(|way| [(way, "on"), (way, "off")]).map(run).collect()
}
