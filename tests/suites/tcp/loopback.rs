//! Ranks of one host that are kept apart: what the job says, and how it ends.

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::process::{Outcome, Run};

use super::{LONG_BYTES, Subject, apart, failed, succeeds};
use crate::compile::{Workshop, mpicc, ours, program};
use crate::counters::counter;
use crate::job::{TIME_LIMIT, mentions};

pub fn tests() -> Vec<Trial> {
    crate::tests![
        each_pair_gets_one_connection_and_long_data_is_read_in_place,
        the_choice_is_explained_once,
        nothing_is_lost_when_the_sender_finalises_first,
        a_rank_that_computes_is_not_taken_for_dead,
        a_death_is_reported_by_mpiexec_and_not_by_the_peers,
        a_rank_that_closes_its_sockets_ends_the_job,
        nonsense_from_a_rank_ends_the_job,
        ranks_must_agree_on_what_carries_messages,
        interfaces_that_do_not_exist_are_an_error,
        descriptors_are_found_or_their_lack_is_explained,
    ]
}

fn each_pair_gets_one_connection_and_long_data_is_read_in_place() -> Result<()> {
    let outcome = succeeds(&mut apart(6), &Subject::build("pairs")?.program, &[])?;
    let total = |name| counter(&outcome, name);
    ensure!(total("tcp_connections")? == 6 * 5, "{outcome}");
    ensure!(total("tcp_strangers_dropped")? == 0, "{outcome}");
    ensure!(total("tcp_bytes_sent")? == total("tcp_bytes_received")?, "{outcome}");
    ensure!(total("tcp_direct_bytes")? > 6 * 5 * LONG_BYTES * 9 / 10, "{outcome}");
    Ok(())
}

fn the_choice_is_explained_once() -> Result<()> {
    let Subject { program, .. } = Subject::build("verbose")?;
    let mut mpiexec = apart(3);
    mpiexec.env("VERBATIM_VERBOSE", "on").env_remove("VERBATIM_COUNTERS");
    let outcome = succeeds(&mut mpiexec, &program, &[])?;
    let line = "verbatim: 3 ranks on 3 nodes; between nodes: tcp (lo 127.0.0.1), \
                because VERBATIM_NETWORK=tcp\n";
    let said = outcome.stderr.split_inclusive('\n').filter(|it| !it.contains(": redirected "));
    ensure!(said.eq([line]), "{outcome}");
    let outcome = succeeds(ours("mpiexec").args(["-v", "-n", "2"]), &program, &[])?;
    mentions(&outcome, &outcome.stderr, &["2 ranks on 1 node; shared memory carries"])
}

fn nothing_is_lost_when_the_sender_finalises_first() -> Result<()> {
    succeeds(&mut apart(3), &Subject::build("farewell")?.program, &["farewell"]).map(drop)
}

/// Each pause is longer than the timeout.
fn a_rank_that_computes_is_not_taken_for_dead() -> Result<()> {
    let Subject { program, .. } = Subject::build("computes")?;
    let start = |mode| apart(2).env("VERBATIM_TCP_TIMEOUT", "1").arg(&program).arg(mode).start();
    for job in [start("slow-start")?, start("dawdle")?] {
        job.finish(TIME_LIMIT)?.success()?;
    }
    Ok(())
}

fn a_death_is_reported_by_mpiexec_and_not_by_the_peers() -> Result<()> {
    let program = Workshop::new("tcp/death")?.build(&mut mpicc(), &program("fail.c"))?;
    let outcome = apart(3).arg(program).arg("kill").capture(TIME_LIMIT)?;
    ensure!(outcome.code() == Some(128 + 9), "{outcome}");
    failed(&outcome, &["rank 1", "SIGKILL"])
}

fn misbehave(how: &str) -> Result<Outcome> {
    apart(2).arg(Subject::build(how)?.program).arg(how).capture(TIME_LIMIT)
}

fn a_rank_that_closes_its_sockets_ends_the_job() -> Result<()> {
    failed(&misbehave("hang-up")?, &["rank 0 on ", "lost the connection to rank 1 on ", "help: "])
}

fn nonsense_from_a_rank_ends_the_job() -> Result<()> {
    failed(&misbehave("scribble")?, &["rank 1 on ", "sent a malformed frame"])?;
    failed(&misbehave("oversize")?, &["rank 1 on ", "sent an oversized frame"])
}

fn ranks_must_agree_on_what_carries_messages() -> Result<()> {
    let Subject { program, .. } = Subject::build("disagree")?;
    for (name, value) in [("VERBATIM_SHM", "on"), ("VERBATIM_NETWORK", "auto")] {
        let mut mpiexec = apart(1);
        mpiexec.arg(&program).args([":", "-n", "1", "-env", name, value]).arg(&program);
        failed(&mpiexec.capture(TIME_LIMIT)?, &[name, value, "the same value"])?;
    }
    Ok(())
}

fn interfaces_that_do_not_exist_are_an_error() -> Result<()> {
    let mut mpiexec = apart(2);
    mpiexec.env("VERBATIM_TCP_INTERFACES", "absent0").arg(Subject::build("absent")?.program);
    failed(&mpiexec.capture(TIME_LIMIT)?, &["VERBATIM_TCP_INTERFACES=absent0", "lo 127.0.0.1"])
}

fn descriptors_are_found_or_their_lack_is_explained() -> Result<()> {
    let Subject { program, .. } = Subject::build("descriptors")?;
    let limited = |flags| {
        let script = format!(r#"ulimit {flags} 16; exec "$0""#);
        apart(12).args(["sh", "-c", &script]).arg(&program).capture(TIME_LIMIT)
    };
    limited("-Sn")?.success()?;
    failed(&limited("-n")?, &["cannot open a connection", "ulimit -Hn"])
}
