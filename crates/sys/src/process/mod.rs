//! Starting, watching and ending processes: what a launcher needs, and what its ranks need of it.

mod beacon;
mod exit;
mod family;
mod fence;
mod inherit;
mod poller;
mod signals;
mod spawn;
mod state;
mod stdio;

pub use beacon::Beacon;
pub use exit::at_exit;
pub use family::{
    Fork, Pid, Reaped, adopt_orphans, children, descendants, fork, kill_descendants, reap, set_name,
};
pub use fence::fence_all_threads;
pub use inherit::{Inherited, SocketName, packet_pair, receive_socket};
pub use poller::{Interest, Poller};
pub use signals::{Received, Signal, Signals};
pub use spawn::Spawner;
pub use state::{State, Task, is_gone};
pub use stdio::{exit_now, flush_c_stdio, line_buffer_c_stdout};

/// A path to the running program, even after a new installation has taken its name.
pub const OWN_PROGRAM: &str = "/proc/self/exe";
