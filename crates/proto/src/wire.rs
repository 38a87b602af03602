//! What the protocol needs of whatever carries its frames.

use data::{Buffer, Detached};

use crate::{Header, Peer, TransferId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Sent {
    /// The payload has been copied.
    Done,
    /// There is no room now. Nothing was sent.
    Full,
}

/// Where a wire is to put a message's data. The receiver's wire writes it for the sender's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Landing(pub [u64; Landing::WORDS]);

impl Landing {
    pub const WORDS: usize = 6;
    pub const BYTES: usize = size_of::<Landing>();
}

/// Delivers frames reliably, and in order between any two peers.
///
/// A frame that is `Done` arrives even if its sender never calls again, unless the wire holds it.
pub trait Wire {
    /// The payload of one frame when `len` bytes are to be sent: at least 64, or `len`.
    fn fragment(&self, to: Peer, len: usize) -> usize;
    fn send(&self, to: Peer, header: Header, payload: Buffer<'_>) -> Sent;
    /// Whether the peer has asked for envelopes only.
    fn is_congested(&self, peer: Peer) -> bool;
    fn set_congested(&self, congested: bool);

    /// As [`Wire::send`], but it may also answer `Full` because the frame has no quick way.
    #[inline(always)]
    fn send_short(&self, _to: Peer, _header: Header, _payload: Buffer<'_>) -> Sent {
        Sent::Full
    }

    /// As [`Wire::send`], for a payload that `write` puts in its place, and whose header it then
    /// gives. `None` if the wire has no such place.
    #[inline(always)]
    fn send_written(
        &self,
        _to: Peer,
        _len: usize,
        _write: impl FnOnce(Buffer<'_>) -> Header,
    ) -> Option<Sent> {
        None
    }

    /// How many of an offer's bytes to send behind it in one frame, in case its receive is
    /// waiting. They are wasted if it is not.
    fn head_start(&self, _to: Peer) -> usize {
        0
    }

    /// Whether the peer is on this node, where it can map this process's GPU memory.
    fn is_near(&self, _peer: Peer) -> bool {
        false
    }

    /// Fills `into` from `address` in the peer's memory, if that is possible and the better way.
    fn pull(&self, _from: Peer, _address: usize, _into: Buffer<'_>) -> bool {
        false
    }

    /// Offers to have all of `into`, which is not empty, filled without frames. When it has been,
    /// the wire's owner calls [`Endpoint::on_carried`](crate::Endpoint::on_carried).
    fn landing(&self, _from: Peer, _receive: TransferId, _into: Detached) -> Option<Landing> {
        None
    }

    /// Moves `data`, which is as long as the landing's buffer. When it is needed no longer, and will
    /// arrive without further calls, the wire's owner calls `on_carried`.
    fn depart(&self, _to: Peer, _send: TransferId, _data: Detached, _landing: Landing) {
        unreachable!("a wire that is given a landing has made one");
    }

    /// Whether [`Wire::is_holding`] can ever be true.
    #[inline(always)]
    fn may_hold(&self, _to: Peer) -> bool {
        false
    }

    /// Whether part of a frame that was `Done` is still in this process, as when a socket has taken
    /// half of it. The frame's send is not complete until then.
    #[inline(always)]
    fn is_holding(&self, _to: Peer) -> bool {
        false
    }
}
