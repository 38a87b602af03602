//! One-sided calls over verbs.

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::paths;

use super::rig::{Rig, VERBS, XRC, quiet};
use crate::counters::{counted, counter};

const DIRECT: [&str; 2] = ["verbs_window_written_bytes", "verbs_window_read_bytes"];

pub fn tests() -> Vec<Trial> {
    crate::tests![puts_and_gets_go_by_rdma, windows_that_cannot_be_registered_take_commands]
}

fn rig(name: &str) -> Result<Rig> {
    Rig::new(name, &paths::root().join("tests/c/standard/one_sided.c"))
}

fn puts_and_gets_go_by_rdma() -> Result<()> {
    let rig = rig("windows/rdma")?;
    [&[VERBS][..], &[VERBS, XRC]]
        .iter()
        .try_for_each(|variables| counted(&quiet(rig.run(2, variables)?)?, &DIRECT))
}

fn windows_that_cannot_be_registered_take_commands() -> Result<()> {
    // The two registrations before it are the pools'.
    let fault = ("STANDIN_FAULTS", "reg_mr@3");
    let outcome = quiet(rig("windows/unregistered")?.run(2, &[VERBS, fault])?)?;
    for name in DIRECT {
        ensure!(counter(&outcome, name)? == 0, "{name} is not 0: {outcome}");
    }
    Ok(())
}
