//! Sending, and the backlog of what the wire had no room for.

use data::{Buffer, Detached};

use super::transfer::Stage;
use super::{Endpoint, TransferId};
use crate::{Envelope, Header, Kind, Peer, Sent, Wire};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Standard,
    /// Completes only once a receive has matched it.
    Synchronous,
}

pub(super) enum Outgoing {
    /// One frame with no payload.
    Bare(Header),
    /// An offer, or its acceptance.
    Terms(Header, [u64; 2]),
    /// The same, where a share of a GPU's memory or a landing follows the terms.
    LongTerms(Header, Box<[u64]>),
    /// Bytes `sent..end` of a send, which they complete. `header` is the next frame's.
    Bytes { send: TransferId, header: Header, sent: usize, end: usize },
    /// A send that is complete once the wire no longer holds part of its last frame.
    Held(TransferId),
}

impl Endpoint {
    /// Sends a message by [`Wire::send_short`], if nothing stands in its way. This is the fast path.
    #[inline(always)]
    pub fn send_short(
        &mut self,
        wire: &impl Wire,
        to: Peer,
        envelope: Envelope,
        data: Buffer<'_>,
    ) -> Sent {
        if self.has_backlog() || !self.may_send_eagerly(wire, to, data.len()) {
            return Sent::Full;
        }
        let sent = wire.send_short(to, Header::new(Kind::Eager, data.len() as u32, envelope), data);
        self.count_if_done(sent, data.len())
    }

    /// Sends a message that fits one frame, if nothing stands in its way.
    #[inline(always)]
    pub fn send_at_once(
        &mut self,
        wire: &impl Wire,
        to: Peer,
        envelope: Envelope,
        data: Buffer<'_>,
    ) -> Sent {
        let len = data.len();
        if len > wire.fragment(to, len)
            || wire.may_hold(to)
            || !self.may_send_eagerly(wire, to, len)
            || self.is_backlogged(to)
        {
            return Sent::Full;
        }
        let sent = wire.send(to, Header::new(Kind::Eager, len as u32, envelope), data);
        self.count_if_done(sent, len)
    }

    #[inline(always)]
    fn count_if_done(&mut self, sent: Sent, len: usize) -> Sent {
        if sent == Sent::Done {
            self.sent.count(len);
        }
        sent
    }

    pub fn send(
        &mut self,
        wire: &impl Wire,
        to: Peer,
        envelope: Envelope,
        mut data: Detached,
        mode: Mode,
    ) -> TransferId {
        if data.view().is_on_device() {
            data = match data.departing(wire.is_near(to)) {
                (data, Some(share)) => return self.offer_share(wire, to, envelope, data, share),
                (data, None) => data,
            };
        }
        let (len, send) = (data.view().len(), self.transfers.next_id());
        let (stage, outgoing) = if mode == Mode::Standard && self.may_send_eagerly(wire, to, len) {
            let header = Header::new(Kind::Eager, len as u32, envelope);
            (Stage::Moving, Outgoing::Bytes { send, header, sent: 0, end: len })
        } else {
            offer(to, send, envelope, data.view())
        };
        self.sent.count(len);
        self.transfers.start(data, stage);
        self.enqueue(wire, to, outgoing);
        if let Stage::Offered { .. } = stage {
            self.send_ahead(wire, to, send);
        }
        send
    }

    #[inline(always)]
    fn may_send_eagerly(&self, wire: &impl Wire, to: Peer, len: usize) -> bool {
        len <= self.limits.eager && !wire.is_congested(to)
    }

    #[inline(always)]
    pub(super) fn is_backlogged(&self, peer: Peer) -> bool {
        self.has_backlog() && !self.peers[peer].backlog.is_empty()
    }

    #[inline(always)]
    pub fn has_backlog(&self) -> bool {
        !self.backlogged.is_empty()
    }

    /// Sends in order: after all that already waits for the peer.
    pub(super) fn enqueue(&mut self, wire: &impl Wire, to: Peer, mut outgoing: Outgoing) {
        if !self.is_backlogged(to) {
            if self.write(wire, to, &mut outgoing) == Sent::Done {
                return;
            }
            self.backlogged.push(to);
        }
        self.peers[to].backlog.push_back(outgoing);
    }

    /// Answers an offer. Nothing depends on an answer's order, so it does not wait behind long
    /// data: two peers that exchange large messages both stream at once.
    pub(super) fn answer(&mut self, wire: &impl Wire, to: Peer, mut outgoing: Outgoing) {
        if self.write(wire, to, &mut outgoing) == Sent::Full {
            if !self.is_backlogged(to) {
                self.backlogged.push(to);
            }
            self.peers[to].backlog.push_front(outgoing);
        }
    }

    /// Sends as much of every backlog as there is room for.
    #[inline(never)]
    pub fn flush(&mut self, wire: &impl Wire) {
        let mut backlogged = std::mem::take(&mut self.backlogged);
        backlogged.retain(|&to| {
            while let Some(mut outgoing) = self.peers[to].backlog.pop_front() {
                self.offer_if_congested(wire, to, &mut outgoing);
                if self.write(wire, to, &mut outgoing) == Sent::Full {
                    self.peers[to].backlog.push_front(outgoing);
                    return true;
                }
            }
            false
        });
        self.backlogged = backlogged;
    }

    /// An eager message may have waited for so long that its receiver now wants envelopes only.
    fn offer_if_congested(&mut self, wire: &impl Wire, to: Peer, outgoing: &mut Outgoing) {
        if let Outgoing::Bytes { send, header, .. } = *outgoing
            && header.kind == Kind::Eager
            && wire.is_congested(to)
        {
            let transfer = &mut self.transfers[send];
            (transfer.stage, *outgoing) =
                offer(to, send, header.envelope(), transfer.buffer.view());
        }
    }

    /// Writes frames until `outgoing` is done, or leaves in it what remains.
    fn write(&mut self, wire: &impl Wire, to: Peer, outgoing: &mut Outgoing) -> Sent {
        match outgoing {
            Outgoing::Bare(header) => wire.send(to, *header, Buffer::empty()),
            Outgoing::Terms(header, words) => wire.send(to, *header, Buffer::from_slice(words)),
            Outgoing::LongTerms(header, words) => wire.send(to, *header, Buffer::from_slice(words)),
            Outgoing::Held(_) if wire.is_holding(to) => Sent::Full,
            Outgoing::Held(send) => {
                self.transfers.complete(*send);
                Sent::Done
            }
            Outgoing::Bytes { send, header, sent, end } => loop {
                let len = wire.fragment(to, *end).min(*end - *sent);
                let piece = self.transfers[*send].buffer.view().range(*sent, len);
                if wire.send(to, *header, piece) == Sent::Full {
                    break Sent::Full;
                }
                *sent += len;
                if sent == end && wire.is_holding(to) {
                    *outgoing = Outgoing::Held(*send);
                    break Sent::Full;
                }
                if sent == end {
                    self.transfers.complete(*send);
                    break Sent::Done;
                }
                if header.kind == Kind::Eager {
                    header.kind = Kind::More;
                }
            },
        }
    }
}

#[inline(always)]
fn offer(to: Peer, send: TransferId, envelope: Envelope, data: Buffer<'_>) -> (Stage, Outgoing) {
    let address = data.contiguous().map_or(0, |start| start.expose_provenance());
    let (header, terms) =
        (Header::new(Kind::Offer, send.0, envelope), [data.len() as u64, address as u64]);
    (Stage::Offered { to, envelope }, Outgoing::Terms(header, terms))
}
