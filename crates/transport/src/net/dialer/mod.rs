//! TCP connections between ranks, made on first use. Each pair has one, whoever dials.
//!
//! No timer runs against a peer whose kernel has answered, because the peer itself answers only from
//! within MPI, and may compute for hours first.

mod dial;
mod directory;
mod handshake;
mod listener;
mod lobby;
mod pending;
mod port;
mod proof;

use std::cell::RefCell;
use std::fmt::Display;
use std::net::TcpStream;
use std::os::fd::{AsFd, BorrowedFd};
use std::rc::Rc;
use std::time::Duration;

use boot::Error;
use proto::Peer;
use sys::process::Poller;
use sys::socket::Reservation;

use super::Counter;
use directory::Directory;
pub use listener::Listener;
use lobby::Lobby;
use pending::Pending;
pub use port::{Call, Line, Port};

pub struct Dialer {
    poller: Rc<Poller>,
    pending: RefCell<Pending>,
    _descriptors: Reservation,
}

impl Dialer {
    /// `cards` has what [`Listener::card`] gave on each rank.
    pub fn new(listener: Listener, cards: &[&[u8]]) -> Result<Dialer, Error> {
        let Listener { roster, own, .. } = &listener;
        let directory =
            Directory::new(roster, own, cards).map_err(|peer| roster.unreadable_card(peer))?;
        let lobby = Lobby::new(&listener)
            .map_err(|error| Error::new(format!("cannot watch for connections: {error}")))?;
        let _descriptors = sys::socket::reserve_descriptors(
            roster.size() + lobby.max_strangers + listener.sockets.len(),
        );
        let poller = lobby.poller.clone();
        Ok(Dialer {
            poller,
            pending: RefCell::new(Pending::new(listener, directory, lobby)),
            _descriptors,
        })
    }

    /// Starts to connect, unless that is under way or done.
    pub fn dial(&self, peer: Peer) {
        self.pending.borrow_mut().dial(peer);
    }

    /// Starts to replace a connection that has broken, at whichever address answers.
    pub fn dial_again(&self, peer: Peer, why: impl Display) {
        self.pending.borrow_mut().dial_again(peer, why.to_string());
    }

    pub fn is_dialling(&self, peer: Peer) -> bool {
        self.pending.borrow().is_dialling(peer)
    }

    /// The connections that have come up, whichever side dialled. Each replaces any before it, and has
    /// had nothing read from it past the handshake. It is nonblocking, and notices a silent host while
    /// it is idle. Failures go to the roster.
    pub fn poll(&self) -> Vec<(Peer, TcpStream)> {
        self.pending.borrow_mut().poll()
    }

    /// Whether to poll even if the descriptor is not readable.
    pub fn is_busy(&self) -> bool {
        self.pending.borrow().is_busy()
    }

    /// How long a host may be silent.
    pub fn timeout(&self) -> Duration {
        self.pending.borrow().listener.timeout
    }

    /// The interfaces and addresses at which this rank may be reached.
    pub fn describe(&self) -> String {
        listener::list(&self.pending.borrow().listener.offered)
    }

    pub fn counters(&self) -> Vec<Counter> {
        self.pending.borrow().counters()
    }
}

impl AsFd for Dialer {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.poller.as_fd()
    }
}
