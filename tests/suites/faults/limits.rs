//! Floods, resources that run out, and other users.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use xtask::cluster::{Cluster, Plan};
use xtask::paths;
use xtask::process::Run;

use super::{RELIABLE, Subject, printed};
use crate::job::{OVER_TCP, TIME_LIMIT, mentions};
use crate::tcp::failed;

pub fn tests() -> Vec<Trial> {
    let mut tests = crate::tests![
        a_flood_costs_the_budget_and_its_envelopes,
        a_lack_of_memory_is_explained,
        a_lack_of_descriptors_is_explained,
        a_full_disk_is_explained,
    ];
    // Only root can act as another user.
    let needs_root = crate::tests![another_user_cannot_read_a_ranks_memory];
    let is_root = rustix::process::geteuid().is_root();
    tests.extend(needs_root.into_iter().map(|test| test.with_ignored_flag(!is_root)));
    tests
}

/// 160 MiB are sent.
fn a_flood_costs_the_budget_and_its_envelopes() -> Result<()> {
    const BUDGET: u64 = 4 << 20;
    /// What was on its way when the sender heard: a ring's worth, or two sockets'.
    const UNDER_WAY: u64 = 12 << 20;
    const ENVELOPE: u64 = 512;
    let subject = Subject::build("flood", "exhaust.c")?;
    for settings in [&[], OVER_TCP, &[RELIABLE]] {
        let mut mpiexec = subject.mpiexec(2);
        mpiexec
            .envs(settings.iter().copied())
            .env("VERBATIM_UNEXPECTED_BUDGET", BUDGET.to_string());
        let outcome = mpiexec.arg(&subject.program).arg("flood").capture(TIME_LIMIT)?.success()?;
        let most = BUDGET + UNDER_WAY + printed(&outcome, "messages")? * ENVELOPE;
        ensure!((BUDGET..most).contains(&printed(&outcome, "heap")?), "over {most}: {outcome}");
    }
    Ok(())
}

fn a_lack_of_memory_is_explained() -> Result<()> {
    let subject = Subject::build("memory", "exhaust.c")?;
    let mut mpiexec = subject.mpiexec(2);
    mpiexec.env("VERBATIM_SHM_BOARDS", "0").arg(&subject.program).arg("memory");
    failed(&mpiexec.capture(TIME_LIMIT)?, &["rank 1", "out of memory", "ulimit -v"])
}

fn a_lack_of_descriptors_is_explained() -> Result<()> {
    let subject = Subject::build("descriptors", "exhaust.c")?;
    let outcome =
        subject.mpiexec(2).arg(&subject.program).arg("descriptors").capture(TIME_LIMIT)?;
    let outcome = outcome.success()?;
    ensure!(outcome.stdout.matches("Too many open files").count() == 4, "{outcome}");
    mentions(&outcome, &outcome.stdout, &["ulimit -n"])
}

fn a_full_disk_is_explained() -> Result<()> {
    let (cluster, subject) = (Cluster::start(&Plan::of(1))?, Subject::build("disk", "exhaust.c")?);
    let mut mount = cluster.host(0).privileged("mount");
    mount
        .args(["-t", "tmpfs", "-o", "size=1m", "small", "/dev/shm"])
        .capture(TIME_LIMIT)?
        .success()?;
    let mut mpiexec = cluster.host(0).command(paths::dist().join("bin/mpiexec"));
    mpiexec.args(["-n", "2"]).arg(&subject.program).args(["disk", "/dev/shm/data"]);
    let outcome = mpiexec.capture(TIME_LIMIT)?.success()?;
    mentions(&outcome, &outcome.stdout, &["/dev/shm/data", "No space left on device"])
}

/// `tcp::strangers` tries to join a job, and `sys::handover` has the sockets that give out its memory.
fn another_user_cannot_read_a_ranks_memory() -> Result<()> {
    let subject = Subject::build("users", "exhaust.c")?;
    let job = subject.mpiexec(2).arg(&subject.program).arg("wait").arg(subject.flag()).start()?;
    let job = subject.await_flag(job)?;
    let pid = loop {
        if let Some(pid) = fs::read_to_string(subject.flag())?.strip_suffix('\n') {
            break pid.to_owned();
        }
    };
    let maps = fs::read_to_string(format!("/proc/{pid}/maps"))?;
    let shared: Vec<_> = maps.lines().filter(|line| line.contains(" rw-s ")).collect();
    ensure!(shared.iter().all(|line| line.contains("/memfd:")), "some has a name: {shared:?}");
    let range = shared.first().and_then(|line| line.split(' ').next()).context("none is shared")?;
    for name in ["mem".into(), "environ".into(), "fd/0".into(), format!("map_files/{range}")] {
        let mut head = Command::new("setpriv");
        head.args(["--reuid=65534", "--regid=65534", "--clear-groups", "head", "-c1"]);
        let outcome =
            head.env("LC_ALL", "C").arg(format!("/proc/{pid}/{name}")).capture(TIME_LIMIT)?;
        mentions(&outcome, &outcome.stderr, &["cannot open", "Permission denied"])?;
    }
    fs::remove_file(subject.flag())?;
    job.finish(TIME_LIMIT)?.success().map(drop)
}
