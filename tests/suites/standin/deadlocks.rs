//! Hosts that ask each other over verbs whether they are deadlocked.

use anyhow::Result;
use libtest_mimic::Trial;
use xtask::cluster::{Cluster, Plan};

use super::rig::{Rig, VERBS, XRC, failed, quiet};
use crate::hangs::Cases;

pub fn tests() -> Vec<Trial> {
    crate::long(crate::tests![a_deadlock_is_told_from_a_delay]).collect()
}

fn a_deadlock_is_told_from_a_delay() -> Result<()> {
    let cluster = Cluster::start(&Plan::of(3))?;
    let rig = |source: &str, case: &str| {
        let program = Cases::build(source, &format!("verbs/{case}"))?.program;
        Rig::running(case, vec![program.display().to_string(), case.into()])
    };
    let (wrong, slow) = (rig("deadlocks.c", "ring")?, rig("patient.c", "the_last_finalises_late")?);
    for variables in [&[VERBS][..], &[VERBS, XRC]] {
        failed(
            &wrong.run_on(&cluster, variables)?,
            &["deadlock", "ranks 0-5 on 3 hosts: MPI_Ssend"],
        )?;
        quiet(slow.run_on(&cluster, variables)?)?;
    }
    Ok(())
}
