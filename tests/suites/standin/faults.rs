//! A device that fails while the job runs.

use anyhow::{Result, ensure};
use libtest_mimic::Trial;

use super::rig::{Rig, VERBS, XRC, failed, quiet};
use crate::counters::{counted, counter};

const LOST: &str = "lost the RDMA connection to rank 0";

pub fn tests() -> Vec<Trial> {
    crate::tests![
        a_buffer_that_cannot_be_registered_is_copied,
        a_queue_pair_that_cannot_be_made_ends_the_job,
        sends_that_keep_failing_end_the_job,
        a_port_that_goes_down_ends_the_job,
    ]
}

fn a_buffer_that_cannot_be_registered_is_copied() -> Result<()> {
    let rig = Rig::traffic("no_registration")?;
    // The two registrations before it are the pools'.
    let fault = ("STANDIN_FAULTS", "reg_mr@3");
    let outcome = quiet(rig.run_each(&[VERBS], &[&[], &[fault]])?)?;
    ensure!(counter(&outcome, "verbs_zero_copy_bytes")? == 0, "nothing failed: {outcome}");
    counted(&outcome, &["verbs_bounced_bytes"])
}

fn a_queue_pair_that_cannot_be_made_ends_the_job() -> Result<()> {
    // The first is a trial at start-up.
    let fault = ("STANDIN_FAULTS", "create_qp@2");
    let outcome = Rig::traffic("no_queue_pair")?.run_each(&[VERBS], &[&[], &[fault]])?;
    failed(&outcome, &["cannot connect standin0:1 to rank 0", "ibv_create_qp"])
}

fn sends_that_keep_failing_end_the_job() -> Result<()> {
    let fault = ("STANDIN_FAULTS", "completion@50");
    let outcome = Rig::traffic("failed_send")?.run_each(&[VERBS, XRC], &[&[], &[fault]])?;
    failed(&outcome, &[LOST, "standin0:1", "retry counter exceeded", "8 new connections"])
}

fn a_port_that_goes_down_ends_the_job() -> Result<()> {
    let fault = ("STANDIN_FAULTS", "port@50");
    let outcome =
        Rig::traffic("port_down")?.run(2, &[VERBS, fault, ("VERBATIM_TCP_TIMEOUT", "1")])?;
    failed(&outcome, &["lost the RDMA connection", "standin0:1", "has gone down"])
}
