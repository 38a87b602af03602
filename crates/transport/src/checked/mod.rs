//! A wire that delivers right bytes over one that may damage them: `VERBATIM_RELIABLE`.
//!
//! Every frame is numbered and has a checksum, and its sender keeps it until it is acknowledged. The
//! wire below loses and reorders nothing, so its receiver sees every damage, and no timer is needed:
//!
//! ```text
//! a damaged frame, whatever it was  ->
//!                                   <-  Ask, with the first frame that is missing
//! that frame again, and Tell        ->  which says how many there are; if more are missing, Ask
//! ```
//!
//! Frames that come behind a gap wait for it. A long message always lands: its pieces are summed in
//! the sender's buffer and as they are stored in the receiver's, and its send ends when all were right.

mod carrier;
mod frame;
mod pair;
mod receive;
mod send;
#[cfg(test)]
mod tests;

use std::cell::{Cell, OnceCell, RefCell, RefMut};

use boot::Error;
use data::{Buffer, Detached};
use proto::{Header, Landing, Peer, Sent, TransferId, Wire};

use crate::net::Counter;
pub use carrier::CheckedCarrier;
use frame::TRAILER;
use pair::Pair;

/// What is known of the frames to and from the peers of one wire.
pub struct Checker {
    pairs: Box<[OnceCell<Box<RefCell<Pair>>>]>,
    /// The peers that are owed something for which the wire had no room, or no call yet.
    due: RefCell<Vec<Peer>>,
    departed: RefCell<Vec<TransferId>>,
    /// Where a payload is checked. It stays borrowed while that is consumed, unlike the next.
    inspected: RefCell<Vec<u8>>,
    packed: RefCell<Vec<u8>>,
    hopeless: Cell<Option<Peer>>,
    damaged: Cell<u64>,
    resent: Cell<u64>,
}

impl Checker {
    pub fn new(peers: usize) -> Checker {
        let (due, departed, inspected, packed, hopeless, damaged, resent) = Default::default();
        let pairs = (0..peers).map(|_| OnceCell::new()).collect();
        Checker { pairs, due, departed, inspected, packed, hopeless, damaged, resent }
    }

    /// `bare` is the same in every call.
    #[inline(always)]
    pub fn over<'a, W: Wire>(&'a self, bare: &'a W) -> Checked<'a, W> {
        Checked { checker: self, bare }
    }

    /// Whether [`Checked::flush`] has work.
    #[inline(always)]
    pub fn is_due(&self) -> bool {
        !self.due.borrow().is_empty()
    }

    /// A peer from which nothing gets through any more. The job is to end.
    #[inline(always)]
    pub fn hopeless(&self) -> Option<Peer> {
        self.hopeless.get()
    }

    /// The error for that. The engine puts the receiver's name before it.
    pub fn lasting_damage(sender: &str) -> Error {
        Error::new(format!("data from {sender} is damaged however often it is sent again"))
            .with_help("test the memory, adapters and cables of the two hosts, and see `dmesg`")
    }

    pub fn counters(&self) -> Vec<Counter> {
        vec![("damaged_frames", self.damaged.get()), ("resent_frames", self.resent.get())]
    }

    /// Asks for the acknowledgements that are outstanding, and says whether every peer has given
    /// them or `has_left`. If so, the peers get theirs: this process may be away for good.
    pub fn settle(&self, has_left: impl Fn(Peer) -> bool) -> bool {
        let present = || {
            let known = (0..).map(Peer).zip(&self.pairs).filter(|(_, pair)| pair.get().is_some());
            known.map(|(peer, _)| peer).filter(|&peer| !has_left(peer))
        };
        let is_served = present().filter(|&to| !self.update(to, Pair::seek_receipt)).count() == 0;
        is_served && present().filter(|&to| !self.update(to, Pair::give_receipt)).count() == 0
    }

    #[inline(always)]
    fn pair(&self, peer: Peer) -> RefMut<'_, Pair> {
        self.pairs[peer.index()].get_or_init(Box::default).borrow_mut()
    }

    /// Changes a pair, after which its peer may be owed something.
    #[inline(always)]
    fn update<R>(&self, peer: Peer, change: impl FnOnce(&mut Pair) -> R) -> R {
        let mut pair = self.pair(peer);
        let result = change(&mut pair);
        if pair.owes() && !std::mem::replace(&mut pair.is_due, true) {
            self.due.borrow_mut().push(peer);
        }
        result
    }
}

/// Its owner gives it the frames that arrive, and flushes it after each poll.
pub struct Checked<'a, W> {
    checker: &'a Checker,
    bare: &'a W,
}

impl<W: Wire> Wire for Checked<'_, W> {
    #[inline(always)]
    fn fragment(&self, to: Peer, len: usize) -> usize {
        self.bare.fragment(to, len) - TRAILER
    }

    #[inline(always)]
    fn send(&self, to: Peer, header: Header, payload: Buffer<'_>) -> Sent {
        self.send_new(to, header, payload)
    }

    #[inline(always)]
    fn is_congested(&self, peer: Peer) -> bool {
        self.bare.is_congested(peer)
    }

    fn set_congested(&self, congested: bool) {
        self.bare.set_congested(congested);
    }

    fn landing(&self, from: Peer, receive: TransferId, into: Detached) -> Option<Landing> {
        self.checker.pair(from).expect(receive, into);
        Some(Landing([receive.0.into(), 0, 0, 0, 0, 0]))
    }

    fn depart(&self, to: Peer, send: TransferId, data: Detached, landing: Landing) {
        self.checker.update(to, |pair| pair.depart(send, TransferId(landing.0[0] as u32), data));
    }

    #[inline(always)]
    fn may_hold(&self, to: Peer) -> bool {
        self.bare.may_hold(to)
    }

    #[inline(always)]
    fn is_holding(&self, to: Peer) -> bool {
        self.bare.is_holding(to)
    }
}

/// The first `len` bytes of a vector that grows to hold them.
#[inline(always)]
fn room(bytes: &mut Vec<u8>, len: usize) -> Buffer<'_> {
    if bytes.len() < len {
        bytes.resize(len, 0);
    }
    Buffer::from_slice(&mut bytes[..len])
}
