//! Receiving, and what each arriving frame does.

use std::ops::ControlFlow;

use data::{Buffer, Detached};

use super::head_start::TAKES_HEAD_START;
use super::message::Body;
use super::send::Outgoing;
use super::transfer::Stage;
use super::{Completion, Endpoint, Message, TransferId};
use crate::{Envelope, Header, Kind, Landing, Peer, Wire, matcher};

pub(super) const TERMS_BYTES: usize = size_of::<[u64; 2]>();

/// A peer's eager message of which more frames are to come.
pub(super) enum Unfinished {
    Matched(TransferId),
    /// It is matched again when it is whole. No later message of the peer can come in between.
    Unmatched {
        message: Message,
        received: usize,
    },
}

/// The bytes of accepted offers that are to come in frames.
#[derive(Default)]
pub(super) struct Inflow {
    awaited: usize,
    /// The most since there were none.
    peak: usize,
}

impl Inflow {
    fn expect(&mut self, len: usize) {
        self.peak = if self.awaited == 0 { len } else { self.peak.max(self.awaited + len) };
        self.awaited += len;
    }
}

impl Endpoint {
    #[inline(always)]
    pub fn receive(&mut self, wire: &impl Wire, pattern: Envelope, into: Detached) -> TransferId {
        let receive = self.transfers.start(into, Stage::Posted { pattern });
        if self.unexpected.is_empty() || !self.deliver_unexpected(wire, pattern, receive) {
            self.posted.post(pattern, receive);
        }
        receive
    }

    /// Says whether there was a message for the receive.
    #[inline(never)]
    fn deliver_unexpected(&mut self, wire: &impl Wire, pattern: Envelope, id: TransferId) -> bool {
        // Where it lies, since moving what has just been written stalls.
        if let Some(message) = self.unexpected.first_if(pattern)
            && !matches!(message.body, Body::Offered { .. })
        {
            let (envelope, len, footprint) = (message.envelope, message.len, message.footprint());
            self.transfers[id].fill(message.data(), false);
            message.recycle(&mut self.spares);
            self.unexpected.drop_first();
            self.account(wire, self.unexpected_bytes - footprint);
            self.matched(id, envelope, len, len);
            self.transfers.complete(id);
            return true;
        }
        self.claim(wire, pattern).map(|message| self.deliver(wire, message, id, false)).is_some()
    }

    #[inline(never)]
    pub fn receive_claimed(
        &mut self,
        wire: &impl Wire,
        message: Message,
        into: Detached,
    ) -> TransferId {
        let receive = self.transfers.start(into, Stage::Moving);
        self.deliver(wire, message, receive, false);
        receive
    }

    /// Whether nothing waits here. A receive that starts now is then the first for every frame.
    #[inline(always)]
    pub fn is_at_rest(&self) -> bool {
        self.posted.is_empty() && self.unexpected.is_empty() && !self.has_backlog()
    }

    /// At rest, does all of a receive that was never posted, if this frame is a whole message that
    /// matches and fits. Any other frame is left for [`Endpoint::on_frame`].
    #[inline(always)]
    pub fn receive_frame(
        &mut self,
        pattern: Envelope,
        into: Buffer<'_>,
        header: &Header,
        payload: Buffer<'_>,
    ) -> Option<Completion> {
        let (envelope, len) = (header.envelope(), payload.len());
        let is_whole = header.kind == Kind::Eager && header.word as usize == len;
        (is_whole && len <= into.len() && matcher::matches(pattern, envelope)).then(
            #[inline(always)]
            || {
                into.range(0, len).copy_inline_from(payload);
                self.received.count(len);
                Completion::Done { envelope, len }
            },
        )
    }

    /// Acts on a frame. Breaks if it took the last posted receive: frames behind it are better left
    /// on the wire, where the next receive can have them without a copy.
    #[inline(always)]
    pub fn on_frame(
        &mut self,
        wire: &impl Wire,
        from: Peer,
        header: &Header,
        payload: Buffer<'_>,
    ) -> ControlFlow<()> {
        let complete = if header.kind == Kind::Eager {
            self.on_eager(wire, from, header, payload)
        } else {
            self.on_other_frame(wire, from, header, payload)
        };
        if complete && self.posted.is_empty() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// These say whether the frame completed a receive.
    #[inline(always)]
    fn on_eager(
        &mut self,
        wire: &impl Wire,
        from: Peer,
        header: &Header,
        payload: Buffer<'_>,
    ) -> bool {
        let (envelope, len) = (header.envelope(), header.word as usize);
        let Some(receive) = self.posted.take(envelope) else {
            return self.on_unmatched(wire, from, header, payload);
        };
        self.matched(receive, envelope, len, len);
        self.fill_matched(from, receive, payload)
    }

    #[inline(never)]
    fn on_unmatched(
        &mut self,
        wire: &impl Wire,
        from: Peer,
        header: &Header,
        payload: Buffer<'_>,
    ) -> bool {
        let (envelope, len) = (header.envelope(), header.word as usize);
        if payload.len() < len {
            let message = Message::with_room(envelope, len, &mut self.spares);
            return self.fill_unmatched(wire, from, message, 0, payload);
        }
        let message =
            self.unexpected.keep(envelope, Message::with_room(envelope, len, &mut self.spares));
        message.data().copy_inline_from(payload);
        let footprint = message.footprint();
        self.account(wire, self.unexpected_bytes + footprint);
        false
    }

    #[inline(never)]
    fn on_other_frame(
        &mut self,
        wire: &impl Wire,
        from: Peer,
        header: &Header,
        payload: Buffer<'_>,
    ) -> bool {
        let (id, envelope) = (TransferId(header.word), header.envelope());
        match header.kind {
            Kind::Eager => return self.on_eager(wire, from, header, payload),
            Kind::More => return self.on_more(wire, from, payload),
            Kind::Data => return self.on_data(id, payload),
            Kind::Ahead => return self.on_ahead(from, payload),
            Kind::Offer => {
                self.peers[from].prompt_receive = None;
                let [len, address] = words(payload);
                let share = super::device::share_in(payload);
                let body = Body::Offered { from, send: id, address, share };
                self.arrive(wire, Message { envelope, len, body });
            }
            Kind::Accept => self.on_accept(wire, from, id, payload),
            Kind::Done => self.transfers.complete(id),
            Kind::Revoke => self.on_revoke(wire, from, id, envelope),
            Kind::Revoked => self.transfers.complete_cancelled(id),
        }
        false
    }

    pub(super) fn on_data(&mut self, receive: TransferId, bytes: Buffer<'_>) -> bool {
        self.inflow.awaited = self.inflow.awaited.saturating_sub(bytes.len());
        self.fill(receive, bytes, self.inflow.peak >= self.limits.cached)
    }

    fn on_more(&mut self, wire: &impl Wire, from: Peer, payload: Buffer<'_>) -> bool {
        match self.peers[from].unfinished.take().expect("an Eager frame came first") {
            Unfinished::Matched(receive) => self.fill_matched(from, receive, payload),
            Unfinished::Unmatched { message, received } => {
                self.fill_unmatched(wire, from, message, received, payload)
            }
        }
    }

    fn on_accept(&mut self, wire: &impl Wire, from: Peer, send: TransferId, payload: Buffer<'_>) {
        let [end, receive] = words(payload);
        let sent = self.first_unsent(send, receive as u64).min(end);
        let transfer = &mut self.transfers[send];
        if payload.len() == TERMS_BYTES {
            transfer.stage = Stage::Moving;
            let header = Header::unmatched(Kind::Data, receive as u32);
            return self.enqueue(wire, from, Outgoing::Bytes { send, header, sent, end });
        }
        let mut landing = Landing::default();
        Buffer::from_slice(&mut landing.0).copy_from(payload.range(TERMS_BYTES, Landing::BYTES));
        transfer.stage = Stage::Lent;
        wire.depart(from, send, transfer.buffer.prefix(end), landing);
    }

    fn on_revoke(&mut self, wire: &impl Wire, peer: Peer, id: TransferId, envelope: Envelope) {
        let is_revoked = |message: &Message| matches!(message.body, Body::Offered { from, send, .. } if (from, send) == (peer, id));
        if let Some(message) = self.unexpected.take_if(envelope, is_revoked) {
            self.account(wire, self.unexpected_bytes - message.footprint());
            self.answer(wire, peer, Outgoing::Bare(Header::unmatched(Kind::Revoked, id.0)));
        }
    }

    #[inline(always)]
    fn matched(&mut self, receive: TransferId, envelope: Envelope, len: usize, expected: usize) {
        self.received.count(len);
        let transfer = &mut self.transfers[receive];
        (transfer.envelope, transfer.len, transfer.expected) = (envelope, len, expected);
        transfer.stage = Stage::Moving;
    }

    #[inline(always)]
    fn fill(&mut self, receive: TransferId, bytes: Buffer<'_>, past_caches: bool) -> bool {
        let transfer = &mut self.transfers[receive];
        transfer.fill(bytes, past_caches);
        let complete = transfer.received == transfer.expected;
        if complete {
            self.transfers.complete(receive);
        }
        complete
    }

    #[inline(always)]
    fn fill_matched(&mut self, from: Peer, receive: TransferId, bytes: Buffer<'_>) -> bool {
        let complete = self.fill(receive, bytes, false);
        if !complete {
            self.peers[from].unfinished = Some(Unfinished::Matched(receive));
        }
        complete
    }

    #[inline(never)]
    fn fill_unmatched(
        &mut self,
        wire: &impl Wire,
        from: Peer,
        mut message: Message,
        received: usize,
        bytes: Buffer<'_>,
    ) -> bool {
        message.data().range(received, bytes.len()).copy_from(bytes);
        let received = received + bytes.len();
        if received == message.len {
            return self.arrive(wire, message);
        }
        self.peers[from].unfinished = Some(Unfinished::Unmatched { message, received });
        false
    }

    /// Gives a message to its receive, or keeps it. Says whether it had one.
    fn arrive(&mut self, wire: &impl Wire, message: Message) -> bool {
        let receive = self.posted.take(message.envelope);
        match receive {
            Some(receive) => self.deliver(wire, message, receive, true),
            None => {
                self.account(wire, self.unexpected_bytes + message.footprint());
                self.unexpected.keep(message.envelope, message);
            }
        }
        receive.is_some()
    }

    /// `is_prompt` says that the message has only just come.
    fn deliver(
        &mut self,
        wire: &impl Wire,
        mut message: Message,
        receive: TransferId,
        is_prompt: bool,
    ) {
        let Message { envelope, len, .. } = message;
        let Body::Offered { from, send, address, share } = message.body else {
            self.matched(receive, envelope, len, len);
            self.fill(receive, message.data(), false);
            return message.recycle(&mut self.spares);
        };
        let address = self.unstamp(receive, envelope, [len, address]);
        let wanted = len.min(self.transfers[receive].buffer.view().len());
        self.matched(receive, envelope, len, wanted);
        let into = self.transfers[receive].buffer.view().range(0, wanted);
        if wanted == 0
            || address != 0 && wire.pull(from, address, into)
            || share.is_some_and(|share| share.pull(into))
        {
            self.transfers.complete(receive);
            return self.answer(wire, from, Outgoing::Bare(Header::unmatched(Kind::Done, send.0)));
        }
        let header = Header::unmatched(Kind::Accept, send.0);
        let (transfer, mut terms) =
            (&mut self.transfers[receive], [wanted as u64, receive.0.into()]);
        let acceptance = match wire.landing(from, receive, transfer.buffer.prefix(wanted)) {
            None => {
                if transfer.buffer.view().is_on_device() {
                    transfer.buffer = transfer.buffer.prefix(wanted).arriving();
                }
                self.inflow.expect(wanted);
                if is_prompt && wanted == len {
                    self.peers[from].prompt_receive = Some(receive);
                    terms[1] |= TAKES_HEAD_START;
                }
                Outgoing::Terms(header, terms)
            }
            Some(Landing([a, b, c, d, e, f])) => {
                transfer.stage = Stage::Lent;
                Outgoing::LongTerms(header, Box::new([terms[0], terms[1], a, b, c, d, e, f]))
            }
        };
        self.answer(wire, from, acceptance);
    }
}

/// The terms at the start of an offer or an acceptance.
pub(super) fn words(payload: Buffer<'_>) -> [usize; 2] {
    let mut words = [0u64; 2];
    Buffer::from_slice(&mut words).copy_from(payload.range(0, TERMS_BYTES));
    words.map(|word| word as usize)
}
