//! Connections that break are replaced, or else the job ends and names the link.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::cluster::{Cluster, Family, Host, Plan};
use xtask::process::{Outcome, Run, Running};
use xtask::{packages, paths};

use super::{RELIABLE, Subject, rig};
use crate::counters::{counted, counter};
use crate::job::TIME_LIMIT;
use crate::standin::rig::{VERBS, XRC, quiet};
use crate::tcp::failed;

const TWO_DEVICES: (&str, &str) = ("STANDIN_DEVICES", "standin0:ib standin1:ib");

pub fn tests() -> Vec<Trial> {
    crate::tests![
        connections_that_are_reset_lose_nothing,
        data_that_is_lent_to_the_kernel_survives_resets_and_refusal,
        a_network_that_is_cut_and_restored_loses_nothing,
        a_network_that_is_cut_gives_way_to_another,
        a_network_that_stays_cut_ends_the_job_in_time,
        queue_pairs_that_fail_lose_nothing,
        a_port_that_goes_down_gives_way_to_another,
        the_side_channel_of_verbs_is_replaced_too,
        puts_and_gets_that_are_cut_off_are_repeated,
        a_window_moves_to_another_port_only_as_messages,
    ]
}

fn connections_that_are_reset_lose_nothing() -> Result<()> {
    let subject = Subject::build("reset", "mix.c")?;
    for variables in [&[("BREAK_EVERY", "11")][..], &[("BREAK_EVERY", "23"), RELIABLE]] {
        let outcome = subject.on_faulty_sockets(3, variables, &["4", "120"])?.success()?;
        counted(&outcome, &["tcp_reconnections", "tcp_resent_frames"])?;
    }
    Ok(())
}

fn data_that_is_lent_to_the_kernel_survives_resets_and_refusal() -> Result<()> {
    let subject = Subject::build("lent", "deal.c")?;
    let run = |variables| subject.on_faulty_sockets(3, variables, &[])?.success();
    counted(&run(&[])?, &["tcp_lent_bytes"])?;
    counted(&run(&[("BREAK_BYTES", "2500000")])?, &["tcp_lent_bytes", "tcp_reconnections"])?;
    let refused = run(&[("NO_SPLICE", "1")])?;
    ensure!(counter(&refused, "tcp_lent_bytes")? == 0, "{refused}");
    Ok(())
}

/// Two hosts, whose ssh uses IPv6, with two more networks for the job.
struct Site {
    cluster: Cluster,
    subject: Subject,
}

impl Site {
    fn new(test: &str) -> Result<Site> {
        packages::install(&["nftables"])?;
        let cluster = Cluster::start(&Plan { family: Family::Ipv6, ..Plan::of(2) })?;
        for (host, network) in cluster.hosts().iter().flat_map(|host| [(host, 78), (host, 79)]) {
            let address = format!("10.{network}.0.{}/24", host.index() + 1);
            run(host.privileged("/bin/ip").args(["address", "add", &address, "dev", "eth0"]))?;
        }
        Ok(Site { cluster, subject: Subject::build(test, "mix.c")? })
    }

    fn start(&self, networks: &str, timeout: &str) -> Result<Running> {
        let mut mpiexec = self.cluster.host(0).command(paths::dist().join("bin/mpiexec"));
        mpiexec.envs([("VERBATIM_NETWORK", "tcp"), ("VERBATIM_COUNTERS", "on")]);
        mpiexec.envs([("VERBATIM_TCP_INTERFACES", networks), ("VERBATIM_TCP_TIMEOUT", timeout)]);
        mpiexec.args(["-hosts", &self.cluster.host_list()]).arg(&self.subject.program);
        self.subject.await_flag(mpiexec.arg("5").arg(self.subject.flag()).arg("messages").start()?)
    }

    /// On the second host, for the packets of the first network.
    fn filter(&self, verdict: &str) -> Result<()> {
        let chain = "chain input { type filter hook input priority 0;";
        nft(
            self.cluster.host(1),
            &format!("table ip cut {{ {chain} ip saddr 10.78.0.0/24 {verdict}; }}; }}"),
        )
    }

    fn restore(&self) -> Result<()> {
        nft(self.cluster.host(1), "delete table ip cut")
    }

    fn finish(&self, job: Running) -> Result<Outcome> {
        fs::remove_file(self.subject.flag())?;
        job.finish(TIME_LIMIT)?.success()
    }
}

fn run(command: &mut Command) -> Result<()> {
    command.capture(TIME_LIMIT)?.success().map(drop)
}

fn nft(host: &Host, commands: &str) -> Result<()> {
    run(host.privileged("/usr/sbin/nft").arg(commands))
}

fn a_network_that_is_cut_and_restored_loses_nothing() -> Result<()> {
    let site = Site::new("restored")?;
    let job = site.start("10.78.0.0/24", "20")?;
    // Calls are not refused, which would mean that the rank has died. They only go unanswered.
    site.filter(
        "tcp flags syn drop; ip saddr 10.78.0.0/24 meta l4proto tcp reject with tcp reset",
    )?;
    thread::sleep(Duration::from_millis(700));
    site.restore()?;
    counted(&site.finish(job)?, &["tcp_reconnections"])
}

fn a_network_that_is_cut_gives_way_to_another() -> Result<()> {
    let site = Site::new("other")?;
    let job = site.start("10.78.0.0/24,10.79.0.0/24", "1")?;
    site.filter("drop")?;
    counted(&site.finish(job)?, &["tcp_reconnections"])
}

fn a_network_that_stays_cut_ends_the_job_in_time() -> Result<()> {
    let site = Site::new("cut")?;
    let job = site.start("10.78.0.0/24", "1")?;
    site.filter("drop")?;
    let (began, outcome) = (Instant::now(), job.finish(TIME_LIMIT)?);
    // What the docs promise for this timeout.
    ensure!(began.elapsed() < Duration::from_secs(17), "it took {:?}", began.elapsed());
    failed(&outcome, &["lost the connection to rank ", "on node0", "on node1", "10.78.0."])
}

fn queue_pairs_that_fail_lose_nothing() -> Result<()> {
    let rig = rig("mended", &["6", "64", "messages"])?;
    let failing = ("STANDIN_FAULTS", "completion%150,reply%211");
    let modes: [&[_]; 4] = [&[], &[TWO_DEVICES], &[RELIABLE], &[("VERBATIM_SPIN_US", "0")]];
    for variables in modes {
        let outcome = quiet(rig.run(3, &[&[VERBS, failing], variables].concat())?)?;
        counted(&outcome, &["verbs_reconnections", "verbs_resent_frames"])?;
    }
    // The two ranks of a host share each sender of the other.
    let outcome = quiet(rig.run_on(&Cluster::start(&Plan::of(2))?, &[VERBS, XRC, failing])?)?;
    counted(&outcome, &["verbs_reconnections", "verbs_xrc_frames"])
}

fn a_port_that_goes_down_gives_way_to_another() -> Result<()> {
    let rig = rig("failover", &["7", "64", "messages"])?;
    let down = [("STANDIN_FAULTS", "port=120")];
    let outcome = quiet(rig.run_each(&[VERBS, TWO_DEVICES], &[&[], &down, &[]])?)?;
    ensure!(counter(&outcome, "verbs_reconnections")? >= 4, "{outcome}");
    let sent = rig.logged_with("traffic", "port=standin1:1", "sent_bytes")?;
    ensure!(sent.iter().any(|bytes| bytes != "0"), "no frame took the second port");
    Ok(())
}

fn the_side_channel_of_verbs_is_replaced_too() -> Result<()> {
    let rig = rig("side", &["8", "64", "messages"])?.preloading("faulty_sockets.c")?;
    let faults = [VERBS, ("STANDIN_FAULTS", "completion%150"), ("BREAK_EVERY", "7")];
    let outcome = quiet(rig.run(3, &faults)?)?;
    ensure!(counter(&outcome, "tcp_connections")? > 3 * 2, "none was replaced: {outcome}");
    Ok(())
}

fn puts_and_gets_that_are_cut_off_are_repeated() -> Result<()> {
    let rig = rig("puts", &["9", "24", "windows"])?;
    let failing = ("STANDIN_FAULTS", "completion%53,reply%71");
    for variables in [&[VERBS, failing][..], &[VERBS, failing, XRC]] {
        counted(
            &quiet(rig.run(3, variables)?)?,
            &["verbs_reconnections", "verbs_window_read_bytes"],
        )?;
    }
    Ok(())
}

fn a_window_moves_to_another_port_only_as_messages() -> Result<()> {
    let (rig, down) =
        (rig("window_port", &["9", "16", "windows"])?, [("STANDIN_FAULTS", "port=120")]);
    let outcome = rig.run_each(&[VERBS, TWO_DEVICES], &[&[], &down])?;
    failed(&outcome, &["cannot reach a window of rank ", "standin0:1", RELIABLE.0])?;
    let outcome = quiet(rig.run_each(&[VERBS, TWO_DEVICES, RELIABLE], &[&[], &down])?)?;
    counted(&outcome, &["verbs_reconnections"])
}
