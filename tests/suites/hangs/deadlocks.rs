//! Deadlock reports within one host.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::process::Run;

use super::cases::{Cases, is_left_alone, is_reported, says};
use crate::compile::{mpicc, mpich_mpicc};
use crate::job::TIME_LIMIT;
use crate::open_mpi::Release;

const PROMISED: Duration = Duration::from_secs(5);

pub fn tests() -> Vec<Trial> {
    let quick = crate::tests![
        each_gets_its_report,
        slow_jobs_are_left_alone,
        every_abi_names_the_call_and_the_caller,
        the_setting_keeps_the_job,
    ];
    let long = crate::tests![
        each_is_reported_within_five_seconds,
        a_rank_may_be_stopped_for_a_minute,
        sixteen_ranks_may_share_a_core,
        hundreds_of_ranks_fit_a_screen,
    ];
    quick.into_iter().chain(crate::long(long)).collect()
}

fn each_gets_its_report() -> Result<()> {
    let cases = Cases::build("deadlocks.c", "reports")?;
    ensure!(cases.all.len() >= 30, "only {} cases were found", cases.all.len());
    cases.run(&[], |case, outcome, _| is_reported(outcome, &case.phrases))
}

/// One at a time, so that it is not their starting together that is timed.
fn each_is_reported_within_five_seconds() -> Result<()> {
    let mut cases = Cases::build("deadlocks.c", "times")?;
    std::mem::take(&mut cases.all).into_iter().try_for_each(|case| {
        cases.all = vec![case];
        cases.run(&[], |case, outcome, time| {
            ensure!(time < PROMISED, "it took {time:?}: {outcome}");
            is_reported(outcome, &case.phrases)
        })
    })
}

fn slow_jobs_are_left_alone() -> Result<()> {
    Cases::build("patient.c", "slow")?.run(&[], |case, outcome, _| is_left_alone(case, outcome))
}

fn a_rank_may_be_stopped_for_a_minute() -> Result<()> {
    let names = ["stopped_with_a_message", "the_last_finalises_late"];
    let cases = Cases::build("patient.c", "minute")?.only(&names)?;
    cases.run(&["-x", "SECONDS_TO_WAIT=60"], |case, outcome, _| is_left_alone(case, outcome))
}

fn sixteen_ranks_may_share_a_core() -> Result<()> {
    let names = [
        "the_last_is_slow",
        "the_last_finalises_late",
        "slow_in_turn",
        "stopped_with_a_message",
        "a_lock_is_held_long",
    ];
    let ranks = (16 * std::thread::available_parallelism()?.get()).min(64).to_string();
    let cases = Cases::build("patient.c", "crowded")?.only(&names)?;
    cases.run(&["-n", &ranks], |case, outcome, _| is_left_alone(case, outcome))
}

fn hundreds_of_ranks_fit_a_screen() -> Result<()> {
    let cases = Cases::build("deadlocks.c", "hundreds")?.only(&["ring", "wrong_source"])?;
    cases.run(&["-n", "256"], |_, outcome, _| {
        ensure!(outcome.stderr.lines().count() <= 8, "too long: {outcome}");
        is_reported(outcome, &["ranks 0-255: MPI_S", "its own rank+1"])
    })
}

fn every_abi_names_the_call_and_the_caller() -> Result<()> {
    let build = |compiler, abi| Cases::build_with(compiler, "deadlocks.c", abi)?.only(&["ring"]);
    let builds = [
        build(mpich_mpicc()?, "mpich")?,
        build(Release::Four.cc_for_all_of_mpi()?, "open_mpi")?,
        build(mpicc(), "without_lines")?,
    ];
    Command::new("strip").arg("-g").arg(&builds[2].program).capture(TIME_LIMIT)?.success()?;
    let start = |cases: &Cases, flags| cases.command(&cases.all[0], flags).start();
    let jobs = [
        (start(&builds[0], &["-n", "2"])?, "MPI_Ssend at deadlocks.c:N (ring)"),
        (start(&builds[1], &["-n", "2"])?, "MPI_Ssend at deadlocks.c:N (ring)"),
        (start(&builds[2], &["-n", "2"])?, "MPI_Ssend in ring (deadlocks+0x"),
        // As on a host without binutils.
        (start(&builds[0], &["-n", "2", "-x", "PATH=/absent"])?, "MPI_Ssend in ring (deadlocks+0x"),
    ];
    jobs.into_iter().try_for_each(|(job, call)| is_reported(&job.finish(TIME_LIMIT)?, &[call]))
}

fn the_setting_keeps_the_job() -> Result<()> {
    let cases = Cases::build("deadlocks.c", "setting")?.only(&["wrong_tag"])?;
    let start = |setting| cases.command(&cases.all[0], &["--timeout", "6", "-x", setting]).start();
    let (warned, unwatched) = (start("VERBATIM_DEADLOCK=warn")?, start("VERBATIM_DEADLOCK=off")?);
    for (job, warnings) in [(warned, 1), (unwatched, 0)] {
        let outcome = job.finish(TIME_LIMIT)?;
        let found = (outcome.code(), outcome.stderr.matches("warning: deadlock").count());
        ensure!(found == (Some(124), warnings), "expected {warnings} warnings: {outcome}");
        says(&outcome, &outcome.stderr, &["rank 1: MPI_Recv at deadlocks.c:N (wrong_tag), for "])?;
    }
    Ok(())
}
