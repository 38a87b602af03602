//! What a network does for the engine.

use std::ops::ControlFlow;
use std::os::fd::BorrowedFd;

use data::Buffer;
use proto::{Header, Peer, TransferId, Wire};

/// What [`Carrier::poll`] finds.
pub enum Event<'a> {
    /// The payload is only to be read, and only until the consumer returns.
    Frame { from: Peer, header: Header, payload: Buffer<'a> },
    /// The data given to [`Wire::depart`] is needed no longer, and will arrive unaided.
    Departed(TransferId),
    /// The buffer given to [`Wire::landing`] is full.
    Landed(TransferId),
}

/// A name for `VERBATIM_COUNTERS`, and its value.
pub type Counter = (&'static str, u64);

/// A [`Wire`] to the peers on other nodes.
///
/// `send` answers `Full` until the peer's connection is up, and the protocol tries again after each
/// poll. Any call may report a failure to the [`Roster`](super::Roster). Polls go on after that, so
/// a broken link must stay harmless: it answers `Full` and yields nothing.
pub trait Carrier: Wire {
    /// Whether a poll that finds nothing still costs a system call. If so, the engine polls seldom
    /// while shared memory is busy.
    fn polls_the_kernel(&self) -> bool;

    /// Moves everything along once, without blocking. `consume` calls the methods of `Wire`, so no
    /// borrow that they need may be held across it. Its `Break` is advice that later frames are
    /// better left for the next poll. While a rank waits, polls are at most 128 ms apart.
    fn poll(&self, consume: impl FnMut(Event<'_>) -> ControlFlow<()>);

    /// Whether anything has been sent, received or completed since the last call.
    fn take_moved(&self) -> bool;

    /// What the engine sleeps on, level-triggered. It asks once.
    fn descriptors(&self) -> Vec<BorrowedFd<'_>>;

    /// Until `disarm`, whatever a poll could act on must make a descriptor readable, and a poll must
    /// clear what made it so. Every nap is preceded by `arm` and then a poll.
    fn arm(&self);
    fn disarm(&self);

    /// Whether the peer has taken leave, or is lost.
    fn has_left(&self, peer: Peer) -> bool;

    /// Says whether the peers could do without this process until it exits; if not, it is called
    /// again after a poll.
    fn settle(&self) -> bool {
        true
    }

    /// Takes leave of the peers, and says whether that is over; if not, it is called again after a
    /// poll. The process is exiting and needs nothing more, but others may
    /// still need what it has sent. From the first call on, the loss of a peer is ignored.
    fn close(&self) -> bool;

    fn counters(&self) -> Vec<Counter>;

    /// Completes "between nodes: ...", for `VERBATIM_VERBOSE`.
    fn describe(&self) -> String;
}
