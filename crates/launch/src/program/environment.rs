//! The environment that ranks inherit on each host. An agent's own never changes, so
//! `-x LD_PRELOAD` reaches ranks alone.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::tree::Way;

pub(crate) type Environment = BTreeMap<OsString, OsString>;

/// These describe one host or one login to it, so each host's ranks have their own host's.
/// A `*` at the end stands for anything.
#[rustfmt::skip]
const STAY_AT_HOME: &[&str] = &[
    "HOST", "HOSTNAME", "HOSTTYPE", "MACHTYPE", "HOME", "USER", "LOGNAME", "MAIL", "SHELL",
    "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "SSH_*", "KRB5CCNAME", "XDG_RUNTIME_DIR",
    "XDG_SESSION_*", "DBUS_SESSION_BUS_ADDRESS", "TMUX", "TMUX_PANE", "STY",
    "PBS_NODENUM", "PBS_TASKNUM", "PBS_VNODENUM", "PMI_*", "PMIX_*",
    "SLURMD_*", "SLURM_NODEID", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_GTIDS", "SLURM_TASK_PID",
    "SLURM_CPUS_ON_NODE", "SLURM_TOPOLOGY_*",
];

fn stays_at_home(name: &OsStr) -> bool {
    STAY_AT_HOME.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => name.as_encoded_bytes().starts_with(start.as_bytes()),
        None => name == *pattern,
    })
}

/// Whether spawned processes get this variable from their parent, and not from their launcher.
pub(crate) fn is_hereditary(name: &OsStr) -> bool {
    !stays_at_home(name) && !name.as_encoded_bytes().starts_with(b"SLURM_")
}

/// The part of mpiexec's environment that goes to other hosts on the pipes.
pub(crate) fn travelling(way: &Way) -> Environment {
    let travels = |name: &OsStr| match way {
        Way::Shell { .. } => !stays_at_home(name),
        // srun brings the rest, and knows best what differs from node to node.
        Way::Srun => name == "SLURM_CPUS_PER_TASK",
    };
    env::vars_os().filter(|(name, _)| travels(name)).collect()
}

/// An agent's own environment, with what came from mpiexec on top.
pub(super) fn arrived(travelled: &Environment) -> Environment {
    let usable =
        |(name, value): &(OsString, OsString)| name != "TMPDIR" || Path::new(value).is_dir();
    env::vars_os().chain(travelled.clone().into_iter().filter(usable)).collect()
}

/// The program's own `PATH` if it has one, else the inherited one, else the C library's default.
pub(super) fn search_path(own: &Environment, inherited: &Environment) -> Vec<PathBuf> {
    let path = [own, inherited].into_iter().find_map(|all| all.get(OsStr::new("PATH")));
    env::split_paths(path.map_or(OsStr::new("/bin:/usr/bin"), |path| path)).collect()
}
