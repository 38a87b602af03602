//! One process's side of the protocol.
//!
//! Frames that are matched leave for a peer in the order their sends were started: once one has
//! to wait in the peer's backlog, all later ones wait behind it.

mod admit;
mod device;
mod head_start;
mod message;
mod peers;
mod pending;
mod receive;
mod send;
mod spares;
mod stamp;
mod traffic;
mod transfer;

use crate::matcher::{Posted, Unexpected};
use crate::{Envelope, Header, Kind, Peer, Wire};
pub use message::Message;
use peers::Peers;
pub use pending::Unmatched;
pub use send::Mode;
use send::Outgoing;
pub use stamp::Pairing;
use traffic::Flow;
pub use traffic::Traffic;
pub use transfer::{Completion, TransferId};
use transfer::{Stage, Transfers};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The longest message that is sent before its receive is posted.
    pub eager: usize,
    /// The bytes of unexpected messages past which peers are asked for envelopes only.
    pub unexpected: usize,
    /// So many bytes on their way at once would not stay in the caches, and are stored past them.
    pub cached: usize,
}

pub struct Endpoint {
    limits: Limits,
    transfers: Transfers,
    posted: Posted,
    unexpected: Unexpected<Message>,
    unexpected_bytes: usize,
    spares: spares::Spares,
    inflow: receive::Inflow,
    peers: Peers,
    /// The peers whose backlog is not empty.
    backlogged: Vec<Peer>,
    sent: Flow,
    received: Flow,
    pairings: Vec<Pairing>,
}

impl Endpoint {
    pub fn new(wire: &impl Wire, peers: usize, limits: Limits) -> Endpoint {
        wire.set_congested(limits.unexpected == 0);
        Endpoint {
            // An eager frame has 32 bits for the length.
            limits: Limits { eager: limits.eager.min(u32::MAX as usize), ..limits },
            transfers: Transfers::default(),
            posted: Posted::default(),
            unexpected: Unexpected::default(),
            unexpected_bytes: 0,
            spares: spares::Spares::default(),
            inflow: receive::Inflow::default(),
            peers: Peers::new(peers),
            backlogged: Vec::new(),
            sent: Flow::default(),
            received: Flow::default(),
            pairings: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn completion(&self, id: TransferId) -> Option<Completion> {
        self.transfers.completion(id)
    }

    /// Forgets a transfer. One that is not complete goes on, unless it is cancelled.
    #[inline(always)]
    pub fn release(&mut self, id: TransferId) {
        self.transfers.release(id);
    }

    /// Has [`Endpoint::next_woken`] give `watcher` once a transfer that is under way has ended.
    pub fn watch(&mut self, id: TransferId, watcher: u32) {
        self.transfers.watch(id, watcher);
    }

    pub fn next_woken(&mut self) -> Option<u32> {
        self.transfers.woken.pop_front()
    }

    /// Whether peers need nothing more of this process, but for the transfers that it still holds.
    pub fn is_settled(&self) -> bool {
        !self.has_backlog() && !self.transfers.has_orphans()
    }

    /// Whether a send or a receive has begun and is not yet released.
    pub fn has_transfers(&self) -> bool {
        !self.transfers.is_empty()
    }

    /// Whether a receive in `context` has been released and is not complete.
    pub fn has_orphan_receives(&self, context: crate::Context) -> bool {
        self.transfers.has_orphan_receives(context)
    }

    /// Asks for a transfer to be cancelled. Either way it completes, and says which it was.
    pub fn cancel(&mut self, wire: &impl Wire, id: TransferId) {
        match self.transfers[id].stage {
            Stage::Posted { pattern } => {
                self.posted.withdraw(pattern, id);
                self.transfers.complete_cancelled(id);
            }
            Stage::Offered { to, envelope } => {
                self.transfers[id].stage = Stage::Revoking { to };
                let header = Header::new(Kind::Revoke, id.0, envelope);
                self.enqueue(wire, to, Outgoing::Bare(header));
            }
            _ => {}
        }
    }

    /// Drops what waits for a peer of another job, which has gone and needs none of it.
    pub fn forget(&mut self, peer: Peer) {
        self.backlogged.retain(|&other| other != peer);
        for outgoing in self.peers.remove(peer).into_iter().flat_map(|state| state.backlog) {
            if let Outgoing::Bytes { send, .. } | Outgoing::Held(send) = outgoing {
                self.transfers.complete(send);
            }
        }
    }

    /// Whether peers are asked for envelopes only.
    pub fn is_congested(&self) -> bool {
        self.unexpected_bytes >= self.limits.unexpected
    }

    /// The wire has finished with a buffer that [`Wire::landing`] or [`Wire::depart`] gave it.
    pub fn on_carried(&mut self, id: TransferId) {
        self.transfers.complete(id);
    }

    /// The earliest unexpected message that `pattern` matches.
    #[inline]
    pub fn probe(&mut self, pattern: Envelope) -> Option<&Message> {
        if self.unexpected.is_empty() { None } else { self.unexpected.peek(pattern) }
    }

    /// Takes that message, so that only [`Endpoint::receive_claimed`] can receive it.
    #[inline(always)]
    pub fn claim(&mut self, wire: &impl Wire, pattern: Envelope) -> Option<Message> {
        if self.unexpected.is_empty() {
            return None;
        }
        let message = self.unexpected.take(pattern)?;
        self.account(wire, self.unexpected_bytes - message.footprint());
        Some(message)
    }

    #[inline(always)]
    fn account(&mut self, wire: &impl Wire, unexpected_bytes: usize) {
        let congested = unexpected_bytes >= self.limits.unexpected;
        if congested != self.is_congested() {
            wire.set_congested(congested);
        }
        self.unexpected_bytes = unexpected_bytes;
    }
}
