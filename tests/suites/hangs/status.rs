//! `verbatim status`, and what `--timeout` prints.

use std::io::Read;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use rustix::process::{Uid, geteuid};
use xtask::cluster::{Cluster, Plan};
use xtask::paths;
use xtask::peers::Peer;
use xtask::process::{Outcome, Run};

use super::cases::{Cases, says};
use crate::job::TIME_LIMIT;

/// Of five ranks of `busy.c`.
const DOINGS: [&str; 5] = [
    "asleep, but not waiting for another rank",
    "polling with MPI_Test at busy.c:N (each_in_its_own_way)",
    "stopped, by a signal or a debugger",
    "MPI_Recv at busy.c:N (each_in_its_own_way)",
    "for a message from rank 0 with tag 9 on MPI_COMM_WORLD",
];

pub fn tests() -> Vec<Trial> {
    let mut tests = crate::tests![
        jobs_are_shown_whole_at_mpiexec_and_in_part_elsewhere,
        a_timeout_shows_the_ranks
    ];
    // Only root can be another user.
    let as_root = crate::tests![another_user_gets_no_answer].into_iter();
    tests.extend(as_root.map(|test| test.with_ignored_flag(!geteuid().is_root())));
    tests
}

/// Asks until the ranks have taken their places.
fn await_status(mut verbatim: Command, phrases: &[&str]) -> Result<Outcome> {
    let start = Instant::now();
    verbatim.arg("status");
    loop {
        let outcome = verbatim.capture(TIME_LIMIT)?.success()?;
        match says(&outcome, &outcome.stdout, phrases) {
            Err(_) if start.elapsed() < TIME_LIMIT / 2 => thread::sleep(Duration::from_millis(300)),
            result => return result.map(|()| outcome),
        }
    }
}

/// The hosts are namespaces, so no other test's jobs are seen.
fn jobs_are_shown_whole_at_mpiexec_and_in_part_elsewhere() -> Result<()> {
    Peer::Mpich.install()?;
    let (cluster, cases) = (Cluster::start(&Plan::of(2))?, Cases::build("busy.c", "status")?);
    let ours = |host, name: &str| cluster.host(host).command(paths::dist().join("bin").join(name));
    let status = |host, phrases: &[&str]| await_status(ours(host, "verbatim"), phrases);
    let start = |mut launcher: Command, flags: &[&str]| {
        launcher.env("VERBATIM_NETWORK", "tcp").args(flags);
        launcher.arg(&cases.program).arg(&cases.all[0].name).start()
    };

    let job = start(ours(0, "mpiexec"), &["-host", "node0:3,node1:2"])?;
    let whole = ["busy: 5 ranks; its launcher is process ", "ranks 3-4 on node1: MPI_Recv"];
    status(0, &[&whole[..], &DOINGS].concat())?;
    status(1, &["busy: 5 ranks, 2 of them on node1; rank 3 is process ", DOINGS[3]])?;
    drop(job);
    status(0, &["you have no MPI job on node0\n"])?;

    let hydra = cluster.host(0).command(Peer::Mpich.prefix().join("bin/mpiexec"));
    let _job = start(hydra, &["-n", "5"])?;
    status(0, &[&["busy: 5 ranks; rank 0 is process "][..], &DOINGS].concat()).map(drop)
}

fn a_timeout_shows_the_ranks() -> Result<()> {
    let cases = Cases::build("busy.c", "timeout")?;
    let outcome =
        cases.command(&cases.all[0], &["-n", "5", "--timeout", "3"]).capture(TIME_LIMIT)?;
    ensure!(outcome.code() == Some(124), "expected a timeout: {outcome}");
    says(&outcome, &outcome.stderr, &[&["used up its 3 s\n  rank 0: "][..], &DOINGS].concat())
}

fn another_user_gets_no_answer() -> Result<()> {
    let cases = Cases::build("busy.c", "stranger")?;
    let (job, start) = (cases.command(&cases.all[0], &["-n", "4"]).start()?, Instant::now());
    let names = loop {
        match sockets_of(job.id()) {
            Some(names) if answer_to(geteuid(), &names[1])? > 0 => break names,
            _ => ensure!(start.elapsed() < TIME_LIMIT, "the job has not started"),
        }
        thread::sleep(Duration::from_millis(100));
    };
    for name in &names {
        let (own, strangers) =
            (answer_to(geteuid(), name)?, answer_to(Uid::from_raw(65534), name)?);
        ensure!(own > 0 && strangers == 0, "{name} gave {own} bytes, and a stranger {strangers}");
    }
    Ok(())
}

/// Those at which the launcher and the last of four ranks are asked, once both are open.
fn sockets_of(mpiexec: u32) -> Option<[String; 2]> {
    let agent = fs::read_to_string(format!("/proc/{mpiexec}/task/{mpiexec}/children")).ok()?;
    let (ending, sockets) =
        (format!("-4-{}", agent.trim()), fs::read_to_string("/proc/net/unix").ok()?);
    let names = || sockets.lines().filter_map(|line| Some(line.split_once(" @")?.1));
    let of_launcher =
        names().find(|name| name.starts_with("verbatim-hatch") && name.ends_with(&ending))?;
    let job = of_launcher.strip_suffix(&ending)?;
    let of_rank = names().find(|name| name.starts_with(job) && name.ends_with("-3"))?;
    Some([of_launcher.into(), of_rank.into()])
}

/// How many bytes `user` gets from the abstract socket `name`.
fn answer_to(user: Uid, name: &str) -> Result<usize> {
    let ask = || {
        rustix::thread::set_thread_res_uid(user, user, user)?;
        let mut stream = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?;
        stream.set_read_timeout(Some(TIME_LIMIT))?;
        Ok(stream.read_to_end(&mut Vec::new())?)
    };
    thread::scope(|threads| threads.spawn(ask).join().expect("no panic"))
}
