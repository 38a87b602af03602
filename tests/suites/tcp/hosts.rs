//! Hosts made of namespaces and started by ssh: the C programs, awkward addresses, broken networks.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::cluster::{Cluster, Family, Host, Plan};
use xtask::paths;
use xtask::process::{Outcome, Run};

use super::{LONG_BYTES, Subject, failed, succeeds};
use crate::compile::{Workshop, mpicc};
use crate::counters::{counter_of, silent};
use crate::job::{LONG_TIME_LIMIT, TIME_LIMIT, mentions};
use crate::test;

/// The C programs that run on four hosts by default. The others are marked as ignored.
const QUICK: [&str; 4] = ["coll_all", "communicators", "message_sizes", "type_transfer"];

pub fn tests() -> Vec<Trial> {
    let mut tests = crate::tests![
        a_container_bridge_and_a_loopback_name_do_not_mislead,
        ipv6_is_enough,
        an_address_that_swallows_packets_is_passed_over,
        a_host_that_cannot_be_reached_is_named,
        a_network_that_fails_ends_the_job,
        a_busy_rank_may_have_more_callers_than_a_socket_holds,
    ];
    for dir in ["standard", "verbatim"] {
        // `c_programs` reports a directory that cannot be read.
        for source in paths::sources(&format!("tests/c/{dir}"), "c").unwrap_or_default() {
            let stem = source.file_stem().expect("a source has a name").display().to_string();
            let is_long = !QUICK.contains(&stem.as_str());
            let name = format!("tcp::hosts::c::{dir}::{stem}");
            tests
                .push(test(name, move || on_four_hosts(&source, &stem)).with_ignored_flag(is_long));
        }
    }
    tests
}

fn mpiexec(cluster: &Cluster, per_host: usize) -> Command {
    let mut mpiexec = cluster.host(0).command(paths::dist().join("bin/mpiexec"));
    let ranks = cluster.hosts().len() * per_host;
    mpiexec.args(["-hosts", &cluster.host_list(), "-ppn", &per_host.to_string()]);
    mpiexec.args(["-n", &ranks.to_string()]).env("VERBATIM_COUNTERS", "on");
    // The machine's own RDMA devices, if it has any, show in every namespace.
    mpiexec.env("VERBATIM_NETWORK", "tcp");
    mpiexec
}

/// Runs a job, and checks that each host's interface carried what its ranks say they sent by TCP.
fn carried(cluster: &Cluster, per_host: usize, mpiexec: &mut Command) -> Result<Outcome> {
    let before = cluster.hosts().iter().map(Host::traffic).collect::<Result<Vec<_>>>()?;
    let outcome = mpiexec.capture(LONG_TIME_LIMIT)?.success()?;
    for (host, before) in cluster.hosts().iter().zip(before) {
        let ranks = host.index() * per_host..(host.index() + 1) * per_host;
        let claimed = ranks.map(|rank| counter_of(&outcome, rank, "tcp_bytes_sent"));
        let (claimed, seen) = (claimed.sum::<Result<u64>>()?, host.traffic()?.sent - before.sent);
        ensure!((1..=seen).contains(&claimed), "{} sent {seen} bytes: {outcome}", host.name());
    }
    Ok(outcome)
}

fn on_four_hosts(source: &Path, stem: &str) -> Result<()> {
    let program = Workshop::new(&format!("tcp/c/{stem}"))?.build(&mut mpicc(), source)?;
    let cluster = Cluster::start(&Plan::of(4))?;
    for per_host in [1, 2] {
        silent(&carried(&cluster, per_host, mpiexec(&cluster, per_host).arg(&program))?)?;
    }
    Ok(())
}

/// Two ranks on each of three hosts all reach each other, and those of one host without TCP.
fn all_connect(test: &str, cluster: &Cluster) -> Result<Outcome> {
    let mut mpiexec = mpiexec(cluster, 2);
    mpiexec.env("VERBATIM_VERBOSE", "on").arg(Subject::build(test)?.program);
    let outcome = carried(cluster, 2, &mut mpiexec)?;
    for rank in 0..6 {
        ensure!(counter_of(&outcome, rank, "tcp_connections")? == 4, "{outcome}");
        ensure!(counter_of(&outcome, rank, "tcp_bytes_sent")? / LONG_BYTES == 4, "{outcome}");
    }
    Ok(outcome)
}

fn a_container_bridge_and_a_loopback_name_do_not_mislead() -> Result<()> {
    let plan = Plan { container_bridge: true, own_name_is_loopback: true, ..Plan::of(3) };
    let outcome = all_connect("bridge", &Cluster::start(&plan)?)?;
    mentions(&outcome, &outcome.stderr, &["6 ranks on 3 nodes", "docker0 172.17.0.1"])
}

fn ipv6_is_enough() -> Result<()> {
    let cluster = Cluster::start(&Plan { family: Family::Ipv6, ..Plan::of(3) })?;
    let outcome = all_connect("ipv6", &cluster)?;
    mentions(&outcome, &outcome.stderr, &["tcp (eth0 fd77::1)"])
}

fn ip(host: &Host, words: &str) -> Result<()> {
    host.privileged("/bin/ip").args(words.split(' ')).capture(TIME_LIMIT)?.success().map(drop)
}

/// ssh uses IPv6, and the hosts have a second network of IPv4, which TCP prefers.
fn with_second_network(hosts: usize) -> Result<Cluster> {
    let cluster = Cluster::start(&Plan { family: Family::Ipv6, ..Plan::of(hosts) })?;
    for host in cluster.hosts() {
        ip(host, &format!("address add 10.78.0.{}/24 dev eth0", host.index() + 1))?;
    }
    Ok(cluster)
}

/// Makes what is sent on the second network vanish.
fn cut(cluster: &Cluster) -> Result<()> {
    for host in cluster.hosts() {
        for other in (0..cluster.hosts().len()).filter(|&other| other != host.index()) {
            let address = format!("10.78.0.{}", other + 1);
            ip(host, &format!("neighbour replace {address} lladdr 02:00:00:00:00:00 dev eth0"))?;
        }
    }
    Ok(())
}

fn an_address_that_swallows_packets_is_passed_over() -> Result<()> {
    let cluster = with_second_network(3)?;
    cut(&cluster)?;
    let outcome = all_connect("black-hole", &cluster)?;
    mentions(&outcome, &outcome.stderr, &["tcp (eth0 10.78.0.1, eth0 fd77::1)"])
}

fn on_second_network(cluster: &Cluster) -> Command {
    let mut mpiexec = mpiexec(cluster, 1);
    mpiexec.env("VERBATIM_TCP_INTERFACES", "10.78.0.0/16").env("VERBATIM_TCP_TIMEOUT", "1");
    mpiexec
}

fn a_host_that_cannot_be_reached_is_named() -> Result<()> {
    let (cluster, subject) = (with_second_network(2)?, Subject::build("unreachable")?);
    succeeds(&mut on_second_network(&cluster), &subject.program, &[])?;
    cut(&cluster)?;
    let outcome = on_second_network(&cluster).arg(&subject.program).capture(TIME_LIMIT)?;
    failed(&outcome, &["cannot connect to rank ", "on node0", "on node1", "no answer in 1 s"])?;
    cluster.hosts().iter().try_for_each(|host| host.wait_until_idle(TIME_LIMIT))
}

fn a_busy_rank_may_have_more_callers_than_a_socket_holds() -> Result<()> {
    let (cluster, subject) = (Cluster::start(&Plan::of(2))?, Subject::build("backlog")?);
    let mut sh = cluster.host(0).privileged("sh");
    sh.args(["-c", "echo 4 >/proc/sys/net/core/somaxconn"]).capture(TIME_LIMIT)?.success()?;
    succeeds(
        mpiexec(&cluster, 8).env("VERBATIM_TCP_TIMEOUT", "2"),
        &subject.program,
        &["late-start"],
    )
    .map(drop)
}

/// The kernel notices in different ways with data under way and without.
fn a_network_that_fails_ends_the_job() -> Result<()> {
    let cluster = with_second_network(2)?;
    let start = |mode| Subject::build(mode)?.start(&mut on_second_network(&cluster), mode);
    let jobs = [start("talk")?, start("idle")?];
    cut(&cluster)?;
    for (job, _) in jobs {
        failed(&job.finish(TIME_LIMIT)?, &["lost the connection to rank ", "node0", "node1"])?;
    }
    Ok(())
}
