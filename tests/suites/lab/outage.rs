//! A link under a device goes down while a job runs.

use std::process::Command;

use anyhow::Result;
use xtask::lab::Plan;

use super::Fabric;
use super::testbed::{Testbed, connected_by, mpirun};
use crate::compile::program;
use crate::counters::counted;

/// Runs its arguments, and does `OUTAGE` once they are under way.
const SCRIPT: &str = r#"
"$@" 1 /tmp/flag messages short & job=$!
until [ -e /tmp/flag ]; do kill -0 $job || exit; sleep 0.2; done
OUTAGE
rm /tmp/flag; wait $job; status=$?
ip link set eth1 up; exit $status"#;

pub fn connections_are_replaced(fabric: Fabric) -> Result<()> {
    let plan = Plan { devices: 2, ..fabric.plan() };
    let mut bed = Testbed::boot(&format!("outage/{}", fabric.name), plan, &[program("mix.c")])?;
    let first_port = format!("{}0:1", fabric.driver.name());
    // The device gives up after about 9 s.
    survives(
        &mut bed,
        fabric,
        &first_port,
        "ip link set eth1 down; sleep 20; ip link set eth1 up",
    )?;
    if fabric.uses_rdma_cm() {
        return Ok(());
    }
    survives(&mut bed, fabric, "auto", "ip link set eth1 down")
}

fn survives(bed: &mut Testbed, fabric: Fabric, ports: &str, outage: &str) -> Result<()> {
    let (mpirun, mut sh) = (mpirun(fabric, 1), Command::new("sh"));
    sh.envs(mpirun.get_envs().filter_map(|(name, value)| Some((name, value?))));
    sh.env("VERBATIM_VERBS_PORTS", ports).args(["-c", &SCRIPT.replace("OUTAGE", outage), "sh"]);
    let outcome =
        bed.run(sh.arg(mpirun.get_program()).args(mpirun.get_args()).arg(bed.program("mix")))?;
    connected_by(fabric, &outcome)?;
    // iWARP is TCP underneath, which outlasts such an outage.
    if fabric.driver == xtask::lab::Driver::Rxe {
        counted(&outcome, &["verbs_reconnections"])?;
    }
    Ok(())
}
