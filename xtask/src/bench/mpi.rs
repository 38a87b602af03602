//! How each MPI builds and launches the benchmark, and the settings that show a peer at its best.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::machine::CORES;
use super::rows::{Mode, Program, Stage};
use super::tcp;
use crate::paths;
use crate::peers::{MPICH_YIELDS, Peer, Settings};
use crate::process::Run;

#[derive(Clone, Copy, PartialEq)]
pub enum Mpi {
    Verbatim,
    /// Verbatim, under the binary that this peer built.
    AbiOf(Peer),
    /// Verbatim, with its checksums on.
    Reliable,
    Peer(Peer),
}

const DEFAULTS: Settings = &[];

// Where a system call is dear, two copies through shared memory beat cross-memory attach.
const OPEN_MPI_NO_CMA: (&str, &str) = ("OMPI_MCA_smsc", "^cma");
const MPICH_NO_CMA: (&str, &str) = ("MPIR_CVAR_CH4_CMA_ENABLE", "0");

const OPEN_MPI_SHARED_COLLECTIVES: (&str, &str) = ("OMPI_MCA_coll_sm_priority", "100");
const OPEN_MPI_YIELDS: (&str, &str) = ("OMPI_MCA_mpi_yield_when_idle", "1");

/// MVAPICH gives up the core only where it would give up its lock, so it needs to have one.
const MVAPICH_YIELDS: Settings = &[
    ("MPIR_CVAR_DEFAULT_THREAD_LEVEL", "MPI_THREAD_MULTIPLE"),
    ("MPIR_CVAR_ENABLE_HEAVY_YIELD", "1"),
    ("MPIR_CVAR_POLLS_BEFORE_YIELD", "1"),
    ("MPIR_CVAR_POSIX_POLL_FREQUENCY", "1"),
];

impl Mpi {
    pub fn all() -> impl Iterator<Item = Mpi> {
        let ours =
            [Mpi::Verbatim, Mpi::AbiOf(Peer::Mpich), Mpi::AbiOf(Peer::OpenMpi), Mpi::Reliable];
        ours.into_iter().chain(Peer::ALL.iter().copied().map(Mpi::Peer))
    }

    pub fn is_ours(self) -> bool {
        !matches!(self, Mpi::Peer(_))
    }

    pub fn name(self) -> &'static str {
        match self {
            Mpi::Verbatim => "verbatim",
            Mpi::AbiOf(Peer::OpenMpi) => "openmpi-abi",
            Mpi::AbiOf(_) => "mpich-abi",
            Mpi::Reliable => "reliable",
            Mpi::Peer(peer) => peer.name(),
        }
    }

    /// Sets of documented settings that help a peer. No one set is best on every row, so all are
    /// run and each row counts the fastest. Verbatim runs with its defaults only.
    pub fn tunings(self, stage: Stage) -> &'static [Settings] {
        let peer = match self {
            Mpi::Peer(peer) => peer,
            Mpi::Reliable => return &[&[("VERBATIM_RELIABLE", "on")]],
            Mpi::Verbatim | Mpi::AbiOf(_) => return &[DEFAULTS],
        };
        if stage.mode == Mode::Tcp {
            return tcp::tunings(peer);
        }
        match (peer, stage.needs_yielding()) {
            (Peer::Intel, false) => &[DEFAULTS],
            (Peer::Intel, true) => &[DEFAULTS, &[("I_MPI_WAIT_MODE", "1")]],
            (Peer::OpenMpi, false) => {
                &[DEFAULTS, &[OPEN_MPI_NO_CMA], &[OPEN_MPI_SHARED_COLLECTIVES]]
            }
            (Peer::OpenMpi, true) => &[&[OPEN_MPI_YIELDS], &[OPEN_MPI_YIELDS, OPEN_MPI_NO_CMA]],
            (Peer::Mpich | Peer::Mvapich, false) => &[DEFAULTS, &[MPICH_NO_CMA]],
            (Peer::Mpich, true) => &[MPICH_YIELDS],
            (Peer::Mvapich, true) => &[MVAPICH_YIELDS],
        }
    }

    fn command(self, program: &str) -> Command {
        match self {
            Mpi::Peer(peer) => peer.command(program),
            _ => Command::new(paths::dist().join("bin").join(program)),
        }
    }

    pub fn program(self, program: Program) -> PathBuf {
        let suffix = if program == Program::Costs { "-costs" } else { "" };
        paths::target().join("bench").join(format!("{}{suffix}", self.name()))
    }

    pub fn build(self, program: Program) -> Result<()> {
        let dir = if program == Program::Costs { "bench/costs" } else { "bench" };
        let mut mpicc = self.command("mpicc");
        if let Mpi::Peer(peer) | Mpi::AbiOf(peer) = self {
            peer.install()?;
            mpicc = peer.command("mpicc");
            // GCC takes the MPICH family's MPI_STATUSES_IGNORE for an array of no length.
            mpicc.arg("-w");
        }
        mpicc.args(["-O2", "-pthread", "-o"]).arg(self.program(program));
        mpicc.args(paths::sources(dir, "c")?).run()
    }

    /// Runs `rows` with each rank bound to one of `cpus`, which are all that this thread may use.
    pub fn launch(self, stage: Stage, cpus: [usize; CORES], rows: &[String]) -> Command {
        self.launch_program(stage, cpus, &self.program(stage.program()), rows)
    }

    pub fn launch_program(
        self,
        stage: Stage,
        cpus: [usize; CORES],
        program: &Path,
        arguments: &[String],
    ) -> Command {
        let ranks = stage.ranks;
        let mut mpiexec = self.command("mpiexec");
        let places: Vec<_> = cpus.iter().cycle().take(ranks).map(usize::to_string).collect();
        match self {
            // These bind within the CPUs that they inherit. The others take the whole machine.
            Mpi::Verbatim | Mpi::AbiOf(_) | Mpi::Reliable | Mpi::Peer(Peer::Intel) => {}
            Mpi::Peer(Peer::Mpich | Peer::Mvapich) => {
                mpiexec.arg("-bind-to").arg(format!("user:{}", places.join(",")));
            }
            // Its own lists of CPUs cannot be oversubscribed.
            Mpi::Peer(Peer::OpenMpi) => {
                mpiexec.args(["--oversubscribe", "--bind-to", "none"]);
                for (rank, cpu) in places.iter().enumerate() {
                    mpiexec.args((rank > 0).then_some(":")).args(["-n", "1", "taskset", "-c", cpu]);
                    mpiexec.arg(program).args(arguments);
                }
                return mpiexec;
            }
        }
        mpiexec.args(["-n", &ranks.to_string()]).arg(program).args(arguments);
        mpiexec
    }
}
