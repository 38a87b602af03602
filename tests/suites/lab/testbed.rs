//! A lab of two nodes with programs built for it, and the evidence of what carried a job.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use xtask::lab::{Driver, Lab, Plan};
use xtask::process::Outcome;

use super::Fabric;
use crate::compile::{Workshop, mpicc};
use crate::counters::counter;

/// Far more than one job needs, on a busy machine too.
pub const LIMIT: Duration = Duration::from_secs(300);

pub struct Testbed {
    pub lab: Lab,
    pub plan: Plan,
    workshop: Workshop,
}

impl Testbed {
    /// Builds `sources` first, since a node does not see the host's files change.
    pub fn boot(name: &str, plan: Plan, sources: &[PathBuf]) -> Result<Testbed> {
        let workshop = Workshop::new(&format!("lab/{name}"))?;
        for source in sources {
            workshop.build(&mut mpicc(), source)?;
        }
        Ok(Testbed { lab: Lab::boot(plan)?, plan, workshop })
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.workshop.path(name)
    }

    /// Runs on node 0 to a successful end.
    pub fn run(&mut self, command: &Command) -> Result<Outcome> {
        self.lab.capture(0, command, LIMIT)?.success()
    }

    /// The packets that one of node 1's devices has received, as its kernel counts them.
    pub fn packets(&mut self, device: usize) -> Result<u64> {
        let counter = match self.plan.driver {
            Driver::Rxe => format!("infiniband/rxe{device}/ports/1/hw_counters/rcvd_pkts"),
            // siw counts nothing, but it has a network card to itself.
            Driver::Siw => format!("net/eth{}/statistics/rx_packets", device + 1),
        };
        let mut cat = Command::new("cat");
        let outcome = self.lab.capture(1, cat.arg(format!("/sys/class/{counter}")), LIMIT)?;
        Ok(outcome.success()?.stdout.trim().parse()?)
    }
}

/// Starts `ranks` on each node, over verbs or not at all, and has them print their counters.
pub fn mpirun(fabric: Fabric, ranks: usize) -> Command {
    mpirun_on(fabric, &format!("node0:{ranks},node1:{ranks}"), 2 * ranks)
}

pub fn mpirun_on(fabric: Fabric, hosts: &str, ranks: usize) -> Command {
    let mut mpirun = Command::new("mpirun");
    mpirun.env("VERBATIM_NETWORK", "verbs").env("VERBATIM_VERBS_CONNECT", fabric.connect);
    mpirun.env("VERBATIM_COUNTERS", "on");
    mpirun.args(["-host", hosts, "-np", &ranks.to_string()]);
    mpirun
}

/// The ranks connected in the way that the fabric stands for.
pub fn connected_by(fabric: Fabric, outcome: &Outcome) -> Result<()> {
    let used_rdma_cm = counter(outcome, "verbs_rdmacm_connections")? > 0;
    ensure!(used_rdma_cm == fabric.uses_rdma_cm(), "not connected as {}: {outcome}", fabric.name);
    Ok(())
}
