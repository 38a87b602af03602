//! Starts children that are bound to CPUs, inherit one socket, and die with their parent.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::{Errno, fcntl_dupfd_cloexec};
use rustix::process::{
    Resource, Rlimit, Signal, getpid, getppid, getrlimit, set_parent_process_death_signal,
    setrlimit, setsid,
};

use super::{Pid, SocketName, signals};
use crate::topology::Mask;

/// The inherited socket's number is at least this: clear of the single digits that shell scripts
/// redirect, and far below the top numbers that valgrind keeps for itself.
const LOWEST_SOCKET: i32 = 20;

pub struct Spawner {
    /// Keeps one number free of anything that a child needs; each child puts its socket there.
    slot: OwnedFd,
    original_limit: Rlimit,
}

impl Spawner {
    /// Raises this process's descriptor limit as far as allowed. Children get the original one.
    pub fn new() -> io::Result<Self> {
        let original_limit = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: original_limit.maximum, ..original_limit })?;
        // A limit below the slot makes the argument invalid.
        let slot = fcntl_dupfd_cloexec(File::open("/dev/null")?, LOWEST_SOCKET)
            .map_err(|error| if error == Errno::INVAL { Errno::MFILE } else { error })?;
        Ok(Self { slot, original_limit })
    }

    /// How many descriptors this process may now have open.
    pub fn descriptor_limit(&self) -> u64 {
        self.original_limit.maximum.unwrap_or(u64::MAX)
    }

    /// The name under which a child will find `socket`.
    pub fn name_of(&self, socket: BorrowedFd<'_>) -> io::Result<SocketName> {
        Ok(SocketName {
            descriptor: self.slot.as_raw_fd(),
            inode: rustix::fs::fstat(socket)?.st_ino,
        })
    }

    /// Starts `command`, on `cpus` if given. The child is killed when the calling thread ends.
    /// Collect it with [`reap`](super::reap).
    pub fn spawn(
        &self,
        mut command: Command,
        socket: BorrowedFd<'_>,
        cpus: Option<&[usize]>,
    ) -> io::Result<Pid> {
        let (socket, slot) = (socket.as_raw_fd(), self.slot.as_raw_fd());
        let mask = cpus.map(Mask::of);
        let prepare = move || {
            // SAFETY: both are open until `spawn` returns, and the slot exists to be replaced.
            if unsafe { libc::dup2(socket, slot) } == -1 {
                return Err(io::Error::last_os_error());
            }
            mask.as_ref().map_or(Ok(()), Mask::apply)
        };
        // SAFETY: `prepare` only makes system calls; it neither allocates nor locks.
        unsafe { command.pre_exec(prepare) };
        self.spawn_tied(command)
    }

    /// Like [`spawn`](Self::spawn), for a child in a session of its own: it has no terminal to
    /// prompt on, and no key press signals it.
    pub fn spawn_detached(&self, mut command: Command) -> io::Result<Pid> {
        // SAFETY: the closure makes one system call.
        unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
        self.spawn_tied(command)
    }

    fn spawn_tied(&self, mut command: Command) -> io::Result<Pid> {
        let (parent, limit) = (getpid(), self.original_limit);
        let prepare = move || {
            set_parent_process_death_signal(Some(Signal::KILL))?;
            if getppid() != Some(parent) {
                return Err(Errno::SRCH.into());
            }
            setrlimit(Resource::Nofile, limit)?;
            signals::unblock_all();
            Ok(())
        };
        // SAFETY: `prepare` only makes system calls; it neither allocates nor locks.
        unsafe { command.pre_exec(prepare) };
        Ok(Pid::from_child(&command.spawn()?))
    }
}
