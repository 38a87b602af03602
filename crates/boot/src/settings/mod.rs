//! Every `VERBATIM_*` setting, declared once.
//!
//! An entry in the list below makes the field, its parsing, its line in `verbatim info`, its control
//! variable and its spelling check. A test holds the table in `docs/running.md` to the same list.

mod choices;
mod interfaces;
mod kinds;
mod ports;

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

pub use choices::*;
use interfaces::InterfaceList;
pub use interfaces::Interfaces;
pub use kinds::Value;
use kinds::{Bytes, Count, Kind, LibraryPath, ShellCommand};
pub use ports::{CacheMode, PortName, Ports};
use ports::{GidIndex, PartitionKey, PortList};

use crate::position;
use crate::protocol::TICKET_VARIABLE;
use crate::{Error, nearest};

const PREFIX: &str = "VERBATIM_";

static OVERRULED: Mutex<BTreeMap<&str, OsString>> = Mutex::new(BTreeMap::new());

macro_rules! settings {
    ($([$topic:ident] $($field:ident: $type:ty = $name:literal, $kind:expr, $default:literal, $help:literal;)*)*) => {
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct Settings {
            $($(#[doc = $help] pub $field: $type,)*)*
        }

        const NAMES: &[&str] = &[$($($name,)*)*];

        impl Settings {
            /// Reads the variables through `lookup`. One that is unset or empty has its default.
            pub fn from_lookup(lookup: impl Fn(&str) -> Option<OsString>) -> Result<Self, Error> {
                Ok(Self { $($($field: read($name, &$kind, $default, lookup($name))?,)*)* })
            }

            /// Every setting, with the value that it has here.
            pub fn describe(&self) -> Vec<Description> {
                let defaults = Self::default();
                vec![$($(Description {
                    name: $name,
                    topic: Topic::$topic,
                    value: $kind.show(&self.$field),
                    default: $kind.show(&defaults.$field),
                    accepts: $kind.accepts(),
                    choices: $kind.choices(),
                    help: $help,
                },)*)*]
            }
        }
    };
}

settings! {
    [Messages]
    eager_limit: usize = "VERBATIM_EAGER_LIMIT", Bytes, "64KiB",
        "The longest message that is sent before its receive is posted.";
    unexpected_budget: usize = "VERBATIM_UNEXPECTED_BUDGET", Bytes, "256MiB",
        "The memory that a rank spends on messages that arrive before their receives.";
    [SharedMemory]
    shm_rings: usize = "VERBATIM_SHM_RINGS", Count(0..=64), "16",
        "How many peers get a shared-memory ring of their own to a rank.";
    shm_large: LargePath = "VERBATIM_SHM_LARGE", LargePath::CHOICE, "auto",
        "How large messages cross a node: two overlapped copies, or one by cross-memory attach.";
    shm_boards: usize = "VERBATIM_SHM_BOARDS", Count(0..=64), "16",
        "How many of a rank's communicators get shared-memory collectives.";
    [Network]
    shm: bool = "VERBATIM_SHM", SWITCH, "on",
        "Whether the ranks of a host share memory. If not, each is a node of its own.";
    network: NetworkName = "VERBATIM_NETWORK", NetworkName::CHOICE, "auto",
        "What carries messages between nodes. A network that is named and cannot work is an error.";
    reliable: bool = "VERBATIM_RELIABLE", SWITCH, "off",
        "Whether all data is checked by CRC32C from sender to receiver, and sent again if damaged.";
    [Tcp]
    tcp_interfaces: Interfaces = "VERBATIM_TCP_INTERFACES", InterfaceList, "auto",
        "The interfaces at which a host's ranks may be reached over TCP.";
    tcp_timeout_s: usize = "VERBATIM_TCP_TIMEOUT", Count(1..=86_400), "60",
        "How many seconds a host may leave a connection unanswered, and then the calls to replace it.";
    tcp_keep_bbr: bool = "VERBATIM_TCP_KEEP_BBR", SWITCH, "off",
        "Whether TCP connections keep BBR where that is the system's congestion control.";
    connect_timeout: usize = "VERBATIM_CONNECT_TIMEOUT", Count(1..=1_000_000_000), "120",
        "How many seconds MPI_Comm_connect waits to be accepted, unless a hint says otherwise.";
    [Process]
    verbose: bool = "VERBATIM_VERBOSE", SWITCH, "off",
        "Whether MPI_Init says on standard error what will carry the messages, and why.";
    counters: bool = "VERBATIM_COUNTERS", SWITCH, "off",
        "Whether each rank prints its network counters on standard error as it exits.";
    spin_us: usize = "VERBATIM_SPIN_US", Count(0..=4_000_000_000), "2000",
        "How many microseconds a waiting rank stays awake before it sleeps.";
    deadlock: OnDeadlock = "VERBATIM_DEADLOCK", OnDeadlock::CHOICE, "end",
        "Whether a deadlock is reported and ends the job, is only reported, or is not looked for.";
    check: bool = "VERBATIM_CHECK", SWITCH, "off",
        "Whether the program's use of MPI is checked, as by mpiexec --check. All ranks must agree.";
    [Verbs]
    verbs_ports: Ports = "VERBATIM_VERBS_PORTS", PortList, "auto",
        "The RDMA ports that a rank uses. By default, the nearest of the best kind.";
    verbs_gid_index: Option<u8> = "VERBATIM_VERBS_GID_INDEX", GidIndex, "auto",
        "Which of a port's GIDs is its address. By default, a routable RoCE v2 one.";
    verbs_pkey: Option<u16> = "VERBATIM_VERBS_PKEY", PartitionKey, "auto",
        "The InfiniBand partition. By default, the first of which the port is a full member.";
    verbs_cache: CacheMode = "VERBATIM_VERBS_CACHE", CacheMode::CHOICE, "auto",
        "What keeps a buffer registered between messages: unmap events, on-demand paging or nothing.";
    verbs_service_level: usize = "VERBATIM_VERBS_SERVICE_LEVEL", Count(0..=15), "0",
        "The InfiniBand service level, or the priority on Ethernet.";
    verbs_connect: Connect = "VERBATIM_VERBS_CONNECT", Connect::CHOICE, "auto",
        "How RDMA connections are made. By default, directly, except on iWARP.";
    verbs_xrc: bool = "VERBATIM_VERBS_XRC", SWITCH, "off",
        "Whether a rank has one send queue for each remote device (XRC), not for each remote rank.";
    verbs_rings: usize = "VERBATIM_VERBS_RINGS", Count(0..=64), "16",
        "How many peers get an RDMA ring of their own to a rank.";
    verbs_ring_use: RingUse = "VERBATIM_VERBS_RING_USE", RingUse::CHOICE, "auto",
        "Whether RDMA rings are used only where the device places data in order, or always.";
    [Cuda]
    cuda: bool = "VERBATIM_CUDA", SWITCH, "on",
        "Whether buffers may be on a GPU. If not, a program that uses CUDA saves a query for each.";
    cuda_ipc: CudaIpc = "VERBATIM_CUDA_IPC", CudaIpc::CHOICE, "cached",
        "Whether the ranks of a node map each other's GPU memory, and keep it mapped between messages.";
    cuda_kernels: bool = "VERBATIM_CUDA_KERNELS", SWITCH, "on",
        "Whether the GPU does reductions and packs scattered data.";
    cuda_scratch: usize = "VERBATIM_CUDA_SCRATCH", Bytes, "256MiB",
        "The most GPU memory that a rank takes for temporary data, in each context.";
    cuda_gpudirect: bool = "VERBATIM_CUDA_GPUDIRECT", SWITCH, "off",
        "Whether RDMA adapters read and write GPU memory themselves, where they can register it.";
    [Process]
    initial_errhandler: InitialErrhandler = "VERBATIM_INITIAL_ERRHANDLER", InitialErrhandler::CHOICE, "mpi_errors_are_fatal",
        "The error handler that MPI_COMM_WORLD and MPI_COMM_SELF begin with, and that serves without them.";
    pmi: PmiChoice = "VERBATIM_PMI", PmiChoice::CHOICE, "auto",
        "How to join a job of another launcher. With none, each process is a job of one rank.";
    pmix_library: Option<PathBuf> = "VERBATIM_PMIX_LIBRARY", LibraryPath, "auto",
        "The libpmix through which to join a job of a PMIx launcher.";
    [Commands]
    redirect: bool = "VERBATIM_REDIRECT", SWITCH, "on",
        "Whether a program that was built for another MPI loads Verbatim in its place.";
    remote_shell: String = "VERBATIM_REMOTE_SHELL", ShellCommand, "ssh",
        "The command with which mpiexec logs in to other hosts.";
    remote_start: RemoteStart = "VERBATIM_REMOTE_START", RemoteStart::CHOICE, "auto",
        "Inside a Slurm allocation, auto takes the hosts from it and uses srun; ssh ignores it.";
    launch_fanout: usize = "VERBATIM_LAUNCH_FANOUT", Count(1..=65536), "32",
        "The most hosts that any one host logs in to.";
    launch_timeout: usize = "VERBATIM_LAUNCH_TIMEOUT", Count(1..=3600), "30",
        "How many seconds a host has to answer a login.";
    host_timeout: usize = "VERBATIM_HOST_TIMEOUT", Count(2..=1_000_000), "60",
        "After how many seconds of silence a host is lost, which ends the job.";
    cc: String = "VERBATIM_CC", ShellCommand, "cc",
        "The C compiler that mpicc runs.";
    cxx: String = "VERBATIM_CXX", ShellCommand, "c++",
        "The C++ compiler that mpicxx runs.";
    fc: String = "VERBATIM_FC", ShellCommand, "gfortran",
        "The Fortran compiler that mpifort runs.";
    fc_integer8: bool = "VERBATIM_FC_INTEGER8", SWITCH, "off",
        "Whether mpifort lets a flag make INTEGER 8 bytes. MPI still takes 4-byte integers.";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Messages,
    SharedMemory,
    /// Every rank must have the same value.
    Network,
    Tcp,
    Verbs,
    Cuda,
    Process,
    /// mpiexec or a compiler wrapper reads it, and a rank does not.
    Commands,
}

/// One setting, for people to read.
#[derive(Clone, Debug)]
pub struct Description {
    pub name: &'static str,
    pub topic: Topic,
    pub value: Value,
    pub default: Value,
    pub accepts: String,
    /// The words that it takes, if it takes nothing else.
    pub choices: Vec<&'static str>,
    pub help: &'static str,
}

impl Settings {
    pub fn from_env() -> Result<Self, Error> {
        Self::only(|_| true)
    }

    /// The defaults, but for the settings that are wanted. A fault in any other goes unseen.
    pub fn only(is_wanted: impl Fn(&str) -> bool) -> Result<Self, Error> {
        let overruled = OVERRULED.lock().unwrap_or_else(PoisonError::into_inner);
        let given = |name: &str| overruled.get(name).cloned().or_else(|| env::var_os(name));
        Self::from_lookup(|name| given(name).filter(|_| is_wanted(name)))
    }
}

/// Gives a setting a value in this process, whatever its variable says.
pub fn overrule(name: &'static str, value: String) -> Result<(), Error> {
    Settings::from_lookup(|asked| (asked == name).then(|| value.as_str().into()))?;
    OVERRULED.lock().unwrap_or_else(PoisonError::into_inner).insert(name, value.into());
    Ok(())
}

impl Default for Settings {
    fn default() -> Self {
        Self::from_lookup(|_| None).expect("every declared default is valid")
    }
}

fn read<K: Kind>(
    name: &str,
    kind: &K,
    default: &str,
    given: Option<OsString>,
) -> Result<K::Parsed, Error> {
    let given = given.as_deref().filter(|given| !given.is_empty()).unwrap_or(OsStr::new(default));
    given.to_str().and_then(|text| kind.parse(text.trim())).ok_or_else(|| {
        Error::new(format!("{name} cannot be {given:?}: it takes {}", kind.accepts()))
            .with_help(format!("correct it, or unset it for the default, {default}"))
    })
}

/// A warning for each of `variables` that looks like a setting and is none.
pub fn unknown_names(variables: impl IntoIterator<Item = OsString>) -> Vec<Error> {
    let warn = |name: OsString| {
        let name = name.to_string_lossy();
        let (prefix, typed) = name.split_at_checked(PREFIX.len())?;
        let positions = position::ALL.map(|variable| variable.name);
        let mut known = NAMES.iter().chain(&positions).chain(&[TICKET_VARIABLE]);
        if !prefix.eq_ignore_ascii_case(PREFIX) || known.any(|known| *known == name) {
            return None;
        }
        let meant = nearest(typed, NAMES.iter().map(|name| &name[PREFIX.len()..]))?;
        let help = format!("the nearest is {PREFIX}{meant}; `verbatim info` lists them all");
        Some(Error::new(format!("{name} is not a setting, and has no effect")).with_help(help))
    };
    variables.into_iter().filter_map(warn).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> Result<Settings, Error> {
        Settings::from_lookup(|asked| (asked == name).then(|| value.into()))
    }

    #[test]
    fn sizes_take_binary_units_in_any_case() {
        let sizes =
            [("0", 0), ("100b", 100), ("64K", 64 << 10), ("4MiB", 4 << 20), (" 2 gb", 2 << 30)];
        for (text, bytes) in sizes {
            assert_eq!(with("VERBATIM_EAGER_LIMIT", text).unwrap().eager_limit, bytes);
        }
        for text in ["-1", "K", "1.5M", "4X", "1ib", "99999999999T", "18446744073709551615"] {
            assert!(with("VERBATIM_EAGER_LIMIT", text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_bad_value_is_told_what_is_accepted() {
        let message = |name, value| with(name, value).unwrap_err().to_string();
        assert!(message("VERBATIM_SHM_RINGS", "65").contains("0 to 64"));
        assert!(message("VERBATIM_SHM_LARGE", "fast").contains("auto, pipeline, cma"));
        assert_eq!(with("VERBATIM_SHM_LARGE", "CMA").unwrap().shm_large, LargePath::Cma);
        assert_eq!(with("VERBATIM_SHM_LARGE", ""), Ok(Settings::default()));
    }

    #[test]
    fn only_mistyped_names_get_a_warning() {
        let names = ["PATH", "VERBATIM_RANK", "VERBATIM_CC", "VERBATIM_EAGER", "verbatim_spin_us"];
        let warnings = unknown_names(names.map(OsString::from));
        let helps: Vec<_> = warnings.iter().filter_map(Error::help).collect();
        assert_eq!(helps.len(), 2);
        assert!(helps[0].contains("VERBATIM_EAGER_LIMIT") && helps[1].contains("VERBATIM_SPIN_US"));
    }
}
