//! Lets a process sleep until another on the same node wakes it.
//!
//! A doorbell is a datagram socket with an abstract name, so ringing takes no descriptor for each
//! peer. A ring carries no meaning: a stray one costs the sleeper one more look for work.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::Duration;

use rustix::event::Timespec;
use rustix::event::epoll::{self, CreateFlags, Event, EventData, EventFlags};

const RUNG: u64 = 0;
const WATCHED: u64 = 1;

pub struct Doorbell {
    socket: UnixDatagram,
    epoll: OwnedFd,
}

impl Doorbell {
    pub fn new(name: &str) -> io::Result<Doorbell> {
        let socket = UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(name)?)?;
        socket.set_nonblocking(true)?;
        let epoll = epoll::create(CreateFlags::CLOEXEC)?;
        epoll::add(&epoll, &socket, EventData::new_u64(RUNG), EventFlags::IN)?;
        Ok(Doorbell { socket, epoll })
    }

    /// Rings another process's doorbell, if it can. Sleepers must also wake by themselves.
    pub fn ring(&self, name: &str) {
        let Ok(address) = SocketAddr::from_abstract_name(name) else { return };
        let sent = self.socket.send_to_addr(&[], &address);
        // Unanswered rings count against the socket that sent them, and a few hundred fill it.
        if sent.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
            let _ = UnixDatagram::unbound().and_then(|fresh| {
                fresh.set_nonblocking(true)?;
                fresh.send_to_addr(&[], &address)
            });
        }
    }

    /// Makes [`Doorbell::wait`] end also while `source` can be read.
    pub fn watch(&self, source: BorrowedFd<'_>) -> io::Result<()> {
        Ok(epoll::add(&self.epoll, source, EventData::new_u64(WATCHED), EventFlags::IN)?)
    }

    pub fn unwatch(&self, source: BorrowedFd<'_>) {
        let _ = epoll::delete(&self.epoll, source);
    }

    /// Sleeps until a ring, a signal or the end of `limit`.
    pub fn wait(&self, limit: Duration) {
        let limit = Timespec::try_from(limit).ok();
        let mut events = [Event { flags: EventFlags::empty(), data: EventData::new_u64(0) }];
        if epoll::wait(&self.epoll, &mut events, limit.as_ref()) == Ok(1)
            && events[0].data.u64() == RUNG
        {
            let _ = self.socket.recv(&mut []);
        }
    }
}
