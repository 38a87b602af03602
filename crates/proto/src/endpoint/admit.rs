//! Checking a frame that has crossed a network. Those from shared memory are trusted.

use data::Buffer;

use super::receive::{TERMS_BYTES, Unfinished, words};
use super::transfer::{Stage, Transfer};
use super::{Endpoint, TransferId};
use crate::{Header, Kind, Landing, Peer, Rank, Tag};

impl Endpoint {
    /// Whether [`Endpoint::on_frame`] can act on this frame.
    pub fn admits(&self, from: Peer, header: &Header, payload: Buffer<'_>) -> bool {
        let (envelope, len) = (header.envelope(), payload.len());
        let unfinished = self.peers[from].unfinished.as_ref();
        let is_addressed = envelope.source() != Rank::ANY && envelope.tag() != Tag::ANY;
        let transfer = self.transfers.get(TransferId(header.word));
        let offered = transfer.filter(|transfer| match transfer.stage {
            Stage::Offered { to, .. } | Stage::Revoking { to } => to == from,
            _ => false,
        });
        match header.kind {
            Kind::Eager => is_addressed && unfinished.is_none() && len <= header.word as usize,
            Kind::More => unfinished.is_some_and(|unfinished| match unfinished {
                Unfinished::Matched(receive) => {
                    self.transfers.get(*receive).is_some_and(|receive| awaits(receive, len))
                }
                Unfinished::Unmatched { message, received } => len <= message.len - received,
            }),
            Kind::Offer => is_addressed && len == TERMS_BYTES,
            Kind::Accept => {
                (len == TERMS_BYTES || len == TERMS_BYTES + Landing::BYTES)
                    && offered.is_some_and(|send| words(payload)[0] <= send.buffer.view().len())
            }
            Kind::Data => transfer.is_some_and(|receive| awaits(receive, len)),
            Kind::Done | Kind::Revoked => offered.is_some(),
            Kind::Ahead => self.peers[from].prompt_receive.is_none_or(|receive| {
                self.transfers.get(receive).is_some_and(|receive| awaits(receive, len))
            }),
            Kind::Revoke => is_addressed,
        }
    }
}

fn awaits(receive: &Transfer, len: usize) -> bool {
    matches!(receive.stage, Stage::Moving)
        && (1..=receive.expected.saturating_sub(receive.received)).contains(&len)
}
