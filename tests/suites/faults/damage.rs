//! `VERBATIM_RELIABLE`: over 10,000 bits are flipped, on all transports, and every message is right.

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::cluster::{Cluster, Plan};
use xtask::process::{Outcome, Run};

use super::{RELIABLE, Subject, printed, rig};
use crate::counters::{counted, counter};
use crate::job::TIME_LIMIT;
use crate::standin::rig::{VERBS, XRC, quiet};
use crate::tcp::failed;

/// On each of the three transports.
const FLIPS: u64 = 3400;

pub fn tests() -> Vec<Trial> {
    crate::tests![
        flips_in_shared_memory_are_put_right,
        flips_on_tcp_are_put_right,
        a_head_beyond_repair_is_sent_again_on_a_new_connection,
        flips_on_verbs_are_put_right,
        lasting_damage_names_both_hosts,
        ranks_must_agree_on_it,
    ]
}

/// Nearly every flip was counted. Some hit padding, or a frame that another has hit too.
fn noticed(outcome: &Outcome, flips: u64) -> Result<()> {
    let noticed =
        counter(outcome, "damaged_frames")? + counter(outcome, "repaired_heads").unwrap_or(0);
    ensure!((flips / 2..=flips).contains(&noticed), "{noticed} of {flips} flips: {outcome}");
    counted(outcome, &["resent_frames"])
}

fn flips_in_shared_memory_are_put_right() -> Result<()> {
    let subject = Subject::build("shm", "damage.c")?;
    // With fewer rings there is less to search.
    for rings in ["0", "1"] {
        let mut mpiexec = subject.mpiexec(2);
        mpiexec.envs([RELIABLE, ("VERBATIM_SHM_RINGS", rings)]).arg(&subject.program);
        let outcome = mpiexec.arg((FLIPS / 2).to_string()).capture(TIME_LIMIT)?.success()?;
        noticed(&outcome, printed(&outcome, "flips")?)?;
    }
    Ok(())
}

fn flips_on_tcp_are_put_right() -> Result<()> {
    let (subject, variables) = (Subject::build("tcp", "mix.c")?, [RELIABLE, ("FLIP_EVERY", "3")]);
    let mut flips = 0;
    for seed in 1.. {
        let outcome =
            subject.on_faulty_sockets(3, &variables, &[&seed.to_string(), "250"])?.success()?;
        noticed(&outcome, printed(&outcome, "flips")?)?;
        flips += printed(&outcome, "flips")?;
        if flips >= FLIPS {
            break;
        }
    }
    Ok(())
}

fn a_head_beyond_repair_is_sent_again_on_a_new_connection() -> Result<()> {
    let variables = [RELIABLE, ("FLIP_EVERY", "23"), ("FLIP_BITS", "3")];
    let outcome =
        Subject::build("heads", "mix.c")?.on_faulty_sockets(3, &variables, &["2", "80"])?;
    counted(&outcome.success()?, &["tcp_reconnections"])
}

fn flips_on_verbs_are_put_right() -> Result<()> {
    let (rig, mut flips) = (rig("flips", &["3", "120"])?, 0);
    let flipping = ("STANDIN_FAULTS", "flip%4");
    // A wrong hash is waited for, in case the write is still being placed.
    let hashed = [
        ("STANDIN_FAULTS", "flip%400"),
        ("STANDIN_DEVICES", "standin0:ib,unordered"),
        ("VERBATIM_VERBS_RING_USE", "always"),
    ];
    let modes = [
        (&[flipping][..], "verbs_ring_frames"),
        (&[flipping, XRC], "verbs_xrc_frames"),
        (&[flipping, ("VERBATIM_VERBS_RINGS", "0"), ("VERBATIM_SPIN_US", "0")], "verbs_srq_frames"),
        (&hashed, "verbs_ring_frames"),
    ];
    for (variables, path) in modes {
        let outcome = quiet(rig.run(3, &[&[VERBS, RELIABLE], variables].concat())?)?;
        let flipped = rig.logged("flip", "bit")?.len() as u64;
        noticed(&outcome, flipped)?;
        counted(&outcome, &[path])?;
        ensure!(counter(&outcome, "verbs_window_written_bytes")? == 0, "a put went unchecked");
        flips += flipped;
    }
    ensure!(flips >= FLIPS, "there were only {flips} flips");
    Ok(())
}

fn lasting_damage_names_both_hosts() -> Result<()> {
    let (rig, cluster) = (rig("lasting", &["1", "80", "messages"])?, Cluster::start(&Plan::of(2))?);
    let outcome = rig.run_on(&cluster, &[VERBS, RELIABLE, ("STANDIN_FAULTS", "payload@100")])?;
    failed(&outcome, &["on node0", "on node1", "is damaged however often it is sent again"])
}

fn ranks_must_agree_on_it() -> Result<()> {
    let subject = Subject::build("agree", "mix.c")?;
    let mut mpiexec = subject.mpiexec(1);
    mpiexec.arg(&subject.program).args([":", "-n", "1", "-env", RELIABLE.0, "on"]);
    failed(&mpiexec.arg(&subject.program).capture(TIME_LIMIT)?, &[RELIABLE.0, "the same value"])
}
