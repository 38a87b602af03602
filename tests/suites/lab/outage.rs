//! A link under a device goes down while a job runs.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use xtask::lab::{Driver, Plan};

use super::Fabric;
use super::testbed::{Testbed, connected_by, mpirun};
use crate::compile::program;
use crate::counters::counted;
use crate::tcp::failed;

/// Runs its arguments, and does `OUTAGE` once they are under way.
const SCRIPT: &str = r#"
"$@" 1 /tmp/flag messages short & job=$!
until [ -e /tmp/flag ]; do kill -0 $job || exit; sleep 0.2; done
OUTAGE
rm /tmp/flag; wait $job; status=$?
ip link set eth1 up; exit $status"#;

/// They go to an Ethernet address that nobody has.
const PACKETS_ARE_LOST: &str = "\
    /usr/bin/ip neighbour replace 198.51.100.2 lladdr 02:00:00:00:00:99 dev eth1; sleep 20
    /usr/bin/ip neighbour delete 198.51.100.2 dev eth1";

/// The outage, and three calls of 10 s, on a busy machine too.
const GIVES_UP: Duration = Duration::from_secs(90);

pub fn connections_are_replaced(fabric: Fabric) -> Result<()> {
    let plan = Plan { devices: 2, ..fabric.plan() };
    let mut bed = Testbed::boot(&format!("outage/{}", fabric.name), plan, &[program("mix.c")])?;
    let first_port = format!("{}0:1", fabric.driver.name());
    // The device gives up after about 9 s.
    let flap = "ip link set eth1 down; sleep 20; ip link set eth1 up";
    if fabric.uses_rdma_cm() && fabric.driver == Driver::Rxe {
        survives(&mut bed, fabric, &first_port, PACKETS_ARE_LOST)?;
        // Once its link has been down, Soft-RoCE never sends rdma_cm's messages again.
        let mut doomed = job(&bed, fabric, &first_port, &flap.replace("sleep 20", "sleep 3"));
        let outcome = bed.lab.capture(0, doomed.env("VERBATIM_TCP_TIMEOUT", "10"), GIVES_UP)?;
        return failed(&outcome, &["rdma_cm cannot connect rxe0", "rank 1 on node1"]);
    }
    survives(&mut bed, fabric, &first_port, flap)?;
    if fabric.uses_rdma_cm() {
        return Ok(());
    }
    survives(&mut bed, fabric, "auto", "ip link set eth1 down")
}

fn job(bed: &Testbed, fabric: Fabric, ports: &str, outage: &str) -> Command {
    let (mpirun, mut sh) = (mpirun(fabric, 1), Command::new("sh"));
    sh.envs(mpirun.get_envs().filter_map(|(name, value)| Some((name, value?))));
    sh.env("VERBATIM_VERBS_PORTS", ports).args(["-c", &SCRIPT.replace("OUTAGE", outage), "sh"]);
    sh.arg(mpirun.get_program()).args(mpirun.get_args()).arg(bed.program("mix"));
    sh
}

fn survives(bed: &mut Testbed, fabric: Fabric, ports: &str, outage: &str) -> Result<()> {
    let outcome = bed.run(&job(bed, fabric, ports, outage))?;
    connected_by(fabric, &outcome)?;
    // iWARP is TCP underneath, which outlasts such an outage.
    if fabric.driver == Driver::Rxe {
        counted(&outcome, &["verbs_reconnections"])?;
    }
    Ok(())
}
