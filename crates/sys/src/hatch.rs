//! A place where this user's other processes on the host can call. It is an abstract socket, so
//! nothing is left behind, and it has no thread: its owner answers when it has time.

use std::collections::BTreeSet;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::{fs, io};

use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use crate::handover::is_same_user;

/// Callers stay queued after they have given up, so this bounds what a busy owner holds.
const BACKLOG: i32 = 32;

#[derive(Debug)]
pub struct Hatch(UnixListener);

impl Hatch {
    pub fn open(name: &str) -> io::Result<Hatch> {
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(own(name))?)?;
        listener.set_nonblocking(true)?;
        net::listen(&listener, BACKLOG)?;
        Ok(Hatch(listener))
    }

    /// Those who have called, without waiting. Other users' calls are dropped.
    pub fn callers(&self) -> Vec<UnixStream> {
        let callers = (0..=BACKLOG).map_while(|_| Some(self.0.accept().ok()?.0));
        callers.filter(|caller| is_same_user(caller).unwrap_or(false)).collect()
    }

    /// Never waits, and nor does the stream. `ConnectionRefused` means that there is no such hatch,
    /// and `PermissionDenied` that another user has taken its name.
    pub fn call(name: &str) -> io::Result<UnixStream> {
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
        net::connect(&socket, &SocketAddrUnix::new_abstract_name(own(name).as_bytes())?)?;
        let stream = UnixStream::from(socket);
        if is_same_user(&stream)? {
            Ok(stream)
        } else {
            Err(io::ErrorKind::PermissionDenied.into())
        }
    }

    /// The names that claim to be this user's. Only a call shows whether one is.
    pub fn all() -> io::Result<BTreeSet<String>> {
        let (sockets, start) = (fs::read("/proc/net/unix")?, format!(" @{}", own("")));
        let name = |line: &str| Some(line.split_once(&start)?.1.to_owned());
        Ok(String::from_utf8_lossy(&sockets).lines().filter_map(name).collect())
    }
}

impl AsFd for Hatch {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn own(name: &str) -> String {
    format!("verbatim-hatch-{}-{name}", rustix::process::geteuid().as_raw())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hatch_is_listed_and_called_for_as_long_as_it_lives() {
        let name = format!("test-{:x}", crate::host::random_u128().unwrap());
        let hatch = Hatch::open(&name).unwrap();
        assert!(hatch.callers().is_empty() && Hatch::all().unwrap().contains(&name));
        let call = Hatch::call(&name).unwrap();
        assert_eq!(hatch.callers().len(), 1);
        drop((hatch, call));
        // A child of another test holds the socket until it has run its program.
        let is_refused = |_| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            Hatch::call(&name).is_err_and(|it| it.kind() == io::ErrorKind::ConnectionRefused)
        };
        assert!((0..1000).any(is_refused));
    }
}
