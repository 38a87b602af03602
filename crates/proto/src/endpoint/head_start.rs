//! The first bytes of an offer follow it at once, to fill the wait for its answer. A receive that
//! was posted in time takes them. Otherwise they are dropped, and are sent again.

use data::Buffer;

use super::{Endpoint, TransferId};
use crate::{Header, Kind, Peer, Sent, Wire};

/// Set beside the receive in an acceptance, if it takes the offer's head start.
pub(super) const TAKES_HEAD_START: u64 = 1 << 32;

impl Endpoint {
    /// For a send whose offer has just been enqueued.
    pub(super) fn send_ahead(&mut self, wire: &impl Wire, to: Peer, send: TransferId) {
        let has_left = !self.is_backlogged(to);
        let transfer = &mut self.transfers[send];
        let data = transfer.buffer.view();
        let len = wire.head_start(to);
        if has_left
            && (1..data.len()).contains(&len)
            && !data.is_on_device()
            && wire.send(to, Header::unmatched(Kind::Ahead, send.0), data.range(0, len))
                == Sent::Done
        {
            transfer.received = len;
        }
    }

    /// The first byte that an accepted send has yet to move.
    pub(super) fn first_unsent(&self, send: TransferId, acceptance: u64) -> usize {
        if acceptance & TAKES_HEAD_START == 0 { 0 } else { self.transfers[send].received }
    }

    pub(super) fn on_ahead(&mut self, from: Peer, bytes: Buffer<'_>) -> bool {
        let receive = self.peers[from].prompt_receive.take();
        receive.is_some_and(|receive| self.on_data(receive, bytes))
    }
}
