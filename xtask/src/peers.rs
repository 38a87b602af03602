//! The other MPIs that the tests and the benchmark use.

use std::path::PathBuf;
use std::process::Command;
use std::{env, iter};

use anyhow::Result;

use crate::bundle::{Bundle, Registry};

#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    Intel,
    OpenMpi,
    Mpich,
    Mvapich,
}

/// Environment variables and their values.
pub type Settings = &'static [(&'static str, &'static str)];

/// What makes MPICH give up the core while it waits. With its defaults, a step between ranks that
/// share a core costs a whole time slice.
pub const MPICH_YIELDS: Settings = &[
    ("MPIR_CVAR_POLLS_BEFORE_YIELD", "1"),
    ("MPIR_CVAR_POSIX_POLL_FREQUENCY", "1"),
    ("MPIR_CVAR_CH4_PROGRESS_THROTTLE", "1"),
    ("MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT", "1"),
];

impl Peer {
    /// Those that exist for this architecture.
    pub const ALL: &[Peer] = if cfg!(target_arch = "x86_64") {
        &[Peer::Intel, Peer::OpenMpi, Peer::Mpich, Peer::Mvapich]
    } else {
        &[Peer::OpenMpi, Peer::Mpich, Peer::Mvapich]
    };

    pub fn name(self) -> &'static str {
        match self {
            Peer::Intel => "intel",
            Peer::OpenMpi => "openmpi",
            Peer::Mpich => "mpich",
            Peer::Mvapich => "mvapich",
        }
    }

    fn bundle(self) -> Bundle {
        let (registry, packages): (_, &[_]) = match self {
            Peer::Intel => (Registry::PyPi, &["impi-rt==2021.18.*", "impi-devel==2021.18.*"]),
            Peer::OpenMpi => (Registry::CondaForge, &["openmpi=5.0"]),
            Peer::Mpich => (Registry::PyPi, &["mpich==5.0.*"]),
            Peer::Mvapich => (Registry::CondaForge, &["mvapich=4.1"]),
        };
        Bundle { name: self.name(), registry, packages }
    }

    /// What it needs to compile with the system's `cc`, and to run on shared memory alone.
    pub(crate) fn settings(self) -> Settings {
        match self {
            Peer::Intel => &[("I_MPI_FABRICS", "shm")],
            Peer::OpenMpi => &[
                ("OMPI_CC", "cc"),
                ("OMPI_MCA_pml", "ob1"),
                ("OMPI_MCA_btl", "self,sm"),
                ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
                ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
            ],
            Peer::Mpich | Peer::Mvapich => &[("MPICH_CC", "cc"), ("UCX_TLS", "self,sm")],
        }
    }

    pub fn prefix(self) -> PathBuf {
        self.bundle().prefix()
    }

    /// One of its programs, such as `mpicc` or `mpiexec`.
    pub fn command(self, program: &str) -> Command {
        let bin = self.prefix().join("bin");
        let mut command = Command::new(bin.join(program));
        command.envs(self.settings().iter().copied());
        if self == Peer::Intel {
            // Its scripts call each other by name.
            let inherited = env::var_os("PATH").unwrap_or_default();
            let path = env::join_paths(iter::once(bin).chain(env::split_paths(&inherited)));
            command.env("PATH", path.unwrap_or(inherited)).env("I_MPI_ROOT", self.prefix());
        }
        command
    }

    /// Installs it unless that is done. Threads and processes may call this at once.
    pub fn install(self) -> Result<()> {
        self.bundle().install()
    }
}
