//! `mpiexec --check`.

use std::process::Command;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::process::Run;

use super::cases::{Case, Cases, is_left_alone, is_reported};
use crate::compile::{mpicc, mpich_mpicc, ours};
use crate::job::{TIME_LIMIT, mentions};
use crate::open_mpi::Release;

/// One of each kind of finding.
const SAMPLE: [&str; 5] = [
    "different_operations",
    "ints_as_floats",
    "buffer_used_again",
    "unsafe_exchange",
    "leaks_objects",
];

pub fn tests() -> Vec<Trial> {
    crate::tests![each_misuse_is_found, other_abis_get_each_kind_of_finding, all_ranks_must_check]
}

fn are_found(cases: &Cases) -> Result<()> {
    cases.run(&["--check"], |case, outcome, _| match case.name.contains("leaks") {
        true => is_left_alone(case, outcome),
        false => is_reported(outcome, &case.phrases),
    })
}

fn each_misuse_is_found() -> Result<()> {
    let cases = Cases::build("misuses.c", "misuses")?;
    ensure!(cases.all.len() >= 20, "only {} cases were found", cases.all.len());
    are_found(&cases)?;
    // Nothing shows without the flag.
    cases.only(&SAMPLE)?.run(&[], |_, outcome, _| is_left_alone(&Case::default(), outcome))
}

fn other_abis_get_each_kind_of_finding() -> Result<()> {
    let check = |compiler: Command, test| {
        are_found(&Cases::build_with(compiler, "misuses.c", test)?.only(&SAMPLE)?)
    };
    check(mpich_mpicc()?, "misuses_mpich")?;
    check(Release::Four.cc_for_all_of_mpi()?, "misuses_open_mpi")
}

fn all_ranks_must_check() -> Result<()> {
    let program = Cases::build_with(mpicc(), "misuses.c", "half_checked")?.program;
    let mut mpiexec = ours("mpiexec");
    mpiexec.args(["-n", "1", "-env", "VERBATIM_CHECK", "on"]).arg(&program).arg("leaks_objects");
    let outcome =
        mpiexec.args([":", "-n", "1"]).arg(&program).arg("leaks_objects").capture(TIME_LIMIT)?;
    ensure!(outcome.code() == Some(1), "expected a failure: {outcome}");
    mentions(&outcome, &outcome.stderr, &["VERBATIM_CHECK is ", "the same value"])
}
