//! What has come from one peer, and what it has been told of that.

use std::cell::Cell;

use crate::net::Head;

/// With no frame going back, a notice follows this many bytes that the peer keeps a copy of.
const ACKNOWLEDGED_BYTES: usize = 512 << 10;
/// What a kept frame costs its sender beside its payload, generously.
pub const FRAME_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct Ledger {
    received: Cell<u32>,
    untold_bytes: Cell<usize>,
    told_congested: Cell<bool>,
    peer_congested: Cell<bool>,
}

impl Ledger {
    /// Gives the acknowledgement for a head that is about to leave.
    #[inline]
    pub fn record_told(&self, congested: bool) -> u32 {
        self.untold_bytes.set(0);
        self.told_congested.set(congested);
        self.received.get()
    }

    /// The error completes "the peer sent ...".
    #[inline]
    pub fn record_head(&self, head: &Head) -> Result<(), &'static str> {
        self.record_congestion(head);
        (head.sequence == self.received.get()).then_some(()).ok_or("a frame out of sequence")
    }

    #[inline]
    pub fn record_congestion(&self, head: &Head) {
        self.peer_congested.set(head.congested);
    }

    /// All of a frame is here, of which the peer has `copied` so much.
    #[inline]
    pub fn record_whole(&self, copied: usize) {
        self.received.update(|count| count.wrapping_add(1));
        self.untold_bytes.update(|bytes| bytes + FRAME_BYTES + copied);
    }

    /// A send of the peer's waits to hear of that frame.
    pub fn record_urgent(&self) {
        self.untold_bytes.set(ACKNOWLEDGED_BYTES);
    }

    #[inline]
    pub fn is_peer_congested(&self) -> bool {
        self.peer_congested.get()
    }

    /// Asking after each batch of the peer's frames tells of congestion exactly those peers to whom
    /// it matters.
    #[inline]
    pub fn owes_notice(&self, congested: bool) -> bool {
        self.told_congested.get() != congested || self.untold_bytes.get() >= ACKNOWLEDGED_BYTES
    }

    /// Whether the peer keeps more than a notice's worth for nothing.
    pub fn has_untold_payload(&self) -> bool {
        self.untold_bytes.get() > 2 * FRAME_BYTES
    }
}
