//! The rows over TCP. They run on the loopback interface of a namespace that nothing else uses, so
//! its counter proves that TCP carried the messages.

use std::process::Command;

use anyhow::{Context, Result};

use super::TIME_LIMIT;
use super::mpi::Mpi;
use super::rows::Row;
use crate::cluster::{Cluster, Plan};
use crate::peers::{Peer, Settings};
use crate::process::{Outcome, Run};

/// What the benchmark spends on a row at least.
const BUDGET_MICROSECONDS: f64 = 40_000.0;

/// What keeps an MPI off shared memory and on loopback.
fn confinement(mpi: Mpi) -> Settings {
    match mpi {
        Mpi::Verbatim | Mpi::AbiOf(_) | Mpi::Reliable => {
            &[("VERBATIM_SHM", "off"), ("VERBATIM_NETWORK", "tcp")]
        }
        Mpi::Peer(_) => &[
            ("OMPI_MCA_btl", "self,tcp"),
            ("OMPI_MCA_btl_tcp_if_include", "lo"),
            ("MPIR_CVAR_NOLOCAL", "1"),
            ("UCX_TLS", "self,tcp"),
            // MPICH's UCX finds no route on lo. Packets to a host's own address cross lo anyway.
            ("UCX_NET_DEVICES", "eth0"),
            ("FI_PROVIDER", "tcp"),
            ("FI_TCP_IFACE", "lo"),
        ],
    }
}

const UCX_LONG_SEGMENTS: [(&str, &str); 2] =
    [("UCX_TCP_TX_SEG_SIZE", "128k"), ("UCX_TCP_RX_SEG_SIZE", "128k")];

/// As [`Mpi::tunings`]: each of a peer's ways to use TCP, with and without longer pieces.
pub fn tunings(peer: Peer) -> &'static [Settings] {
    match peer {
        Peer::OpenMpi => &[
            &[],
            &[("OMPI_MCA_btl_tcp_eager_limit", "131072"), ("OMPI_MCA_btl_tcp_max_send_size", "4m")],
            &[
                ("OMPI_MCA_pml", "ucx"),
                ("OMPI_MCA_pml_ucx_tls", "any"),
                ("OMPI_MCA_pml_ucx_devices", "any"),
            ],
        ],
        Peer::Mpich => &[&[], &UCX_LONG_SEGMENTS, &[("MPIR_CVAR_CH4_NETMOD", "ofi")]],
        Peer::Intel | Peer::Mvapich => &[],
    }
}

/// The bytes that must have crossed for the row to take this long for each operation.
pub fn least_bytes(row: Row, microseconds: f64) -> f64 {
    row.bytes as f64 * BUDGET_MICROSECONDS / microseconds
}

pub struct Loopback(Cluster);

impl Loopback {
    pub fn new() -> Result<Loopback> {
        Cluster::start(&Plan::of(1)).map(Loopback)
    }

    /// Runs `launch` here, and counts the bytes that crossed meanwhile.
    pub fn capture(&self, mpi: Mpi, launch: &Command) -> Result<(Outcome, u64)> {
        let mut here = self.0.host(0).command(launch.get_program());
        here.args(launch.get_args());
        here.envs(launch.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let before = self.bytes()?;
        let outcome = here.envs(confinement(mpi).iter().copied()).capture(TIME_LIMIT)?;
        Ok((outcome, self.bytes()? - before))
    }

    fn bytes(&self) -> Result<u64> {
        let table = self.0.host(0).command("cat").arg("/proc/net/dev").capture(TIME_LIMIT)?.stdout;
        let row = table.lines().find_map(|line| line.trim_start().strip_prefix("lo:"));
        Ok(row.and_then(|row| row.split_whitespace().next()).context("there is no lo")?.parse()?)
    }
}
