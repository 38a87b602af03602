//! Deadlocks that span hosts, and jobs there that are only slow.

use anyhow::Result;
use libtest_mimic::Trial;
use xtask::cluster::{Cluster, Plan};
use xtask::paths;
use xtask::process::Run;

use super::cases::{Case, Cases, is_left_alone, is_reported};
use crate::job::TIME_LIMIT;

pub fn tests() -> Vec<Trial> {
    let long = crate::long(crate::tests![ten_hosts_ask_each_other_in_a_tree]);
    crate::tests![three_hosts_tell_a_deadlock_from_a_delay].into_iter().chain(long).collect()
}

fn three_hosts_tell_a_deadlock_from_a_delay() -> Result<()> {
    let cluster = Cluster::start(&Plan::of(3))?;
    let (wrong, slow) =
        (Cases::build("deadlocks.c", "hosts")?, Cases::build("patient.c", "slow_hosts")?);
    let start = |cases: &Cases, name: &str| {
        let mut mpiexec = cluster.host(0).command(paths::dist().join("bin/mpiexec"));
        mpiexec.env("VERBATIM_NETWORK", "tcp").args(["-host", "node0:2,node1:2,node2:2"]);
        mpiexec.arg(&cases.program).arg(name).start()
    };
    let reports = [
        ("after_real_work", ["ranks 0-5 on 3 hosts: MPI_Recv at deadlocks.c:N", "its own rank-1"]),
        (
            "sender_has_finalised",
            ["rank 2 on node1: MPI_Recv", "rank 1, which has already finalised"],
        ),
    ];
    let deadlocked = reports.map(|(name, _)| start(&wrong, name));
    let delayed = ["the_last_finalises_late", "stopped_with_a_message"].map(|it| start(&slow, it));
    for (job, (_, phrases)) in deadlocked.into_iter().zip(reports) {
        is_reported(&job?.finish(TIME_LIMIT)?, &phrases)?;
    }
    delayed
        .into_iter()
        .try_for_each(|job| is_left_alone(&Case::default(), &job?.finish(TIME_LIMIT)?))
}

fn ten_hosts_ask_each_other_in_a_tree() -> Result<()> {
    let cluster = Cluster::start(&Plan::of(10))?;
    let run = |source, name| {
        let mut mpiexec = cluster.host(0).command(paths::dist().join("bin/mpiexec"));
        mpiexec.env("VERBATIM_NETWORK", "tcp").args(["-host", &cluster.host_list()]);
        mpiexec.arg(Cases::build(source, "tree")?.program).arg(name).capture(TIME_LIMIT)
    };
    is_reported(&run("deadlocks.c", "ring")?, &["ranks 0-9 on 10 hosts: MPI_Ssend"])?;
    is_left_alone(&Case::default(), &run("patient.c", "the_last_is_slow")?)
}
