//! Posting work: frames, and what a link owes its peer.

use data::{Buffer, Scratch};
use proto::{Header, Peer, Sent};
use sys::verbs::{Operation, Span, Work};

use super::Verbs;
use super::counters::Count;
use super::frame::{self, Control, WORD};
use super::ledger::{Need, Request};
use super::link::{Kept, Lane, Link, MAX_INLINE};
use super::pools::{mailbox_offset, ring_offset};
use super::ring::{self, SLOT};
use super::survey::Fabric;
use crate::net::{Head, Purpose};

/// What a work request's id says. A failed completion has nothing else to go by.
pub enum WorkId {
    Receive {
        buffer: u64,
    },
    /// A receive with no buffer, on a port other than the first.
    StripeEnd,
    Send {
        lane: u32,
        peer: Peer,
    },
}

const SEND_BIT: u64 = 1 << 63;
pub const STRIPE_END: u64 = SEND_BIT - 1;

impl WorkId {
    #[inline(always)]
    pub fn decode(id: u64) -> WorkId {
        match id & SEND_BIT {
            0 if id == STRIPE_END => WorkId::StripeEnd,
            0 => WorkId::Receive { buffer: id },
            _ => WorkId::Send { lane: id as u32, peer: Peer(((id ^ SEND_BIT) >> 32) as u32) },
        }
    }
}

impl Verbs {
    #[inline(always)]
    pub(super) fn transmit(
        &self,
        link: &Link,
        purpose: Purpose,
        header: Header,
        payload: Buffer<'_>,
    ) -> Sent {
        self.read_mailbox(link);
        if link.repeats.get() != 0 && self.send_repeats(link) == Sent::Full {
            return Sent::Full;
        }
        let (Some(lane), Some(sequence)) = (link.lane(0), link.outflow.next()) else {
            return Sent::Full;
        };
        let size = frame::size(payload.len());
        // Only a send is sure to be seen after the writes before it, as `Landed` must be.
        let suits_ring = purpose == Purpose::Frame && size <= SLOT && !link.outflow.peer_sleeps();
        let ring = link.ring_out.get().filter(|_| suits_ring && lane.rail == 0);
        let head = self.head(link, purpose, header, payload, sequence);
        let kept = || {
            let copy = Scratch::new(payload.len());
            copy.view().copy_from(payload);
            copy
        };
        // Reading a GPU's memory is slow, so that is done once, and only if there is room.
        let mut early = None;
        let sent = self.post_frame(link, &lane, &head, ring, || match payload.is_on_device() {
            true => early.insert(kept()).view(),
            false => payload,
        });
        if sent == Sent::Done {
            let copy = early.unwrap_or_else(kept);
            link.unacknowledged().push_back(Kept { purpose, header, payload: copy });
            link.outflow.sent(ring.is_none());
            self.counters.add(if ring.is_some() { Count::RingFrames } else { Count::SrqFrames }, 1);
            self.counters.add(Count::InlineSends, usize::from(size <= lane.inline));
        }
        sent
    }

    #[cold]
    fn send_repeats(&self, link: &Link) -> Sent {
        let (Some(lane), kept) = (link.lane(0), link.unacknowledged()) else { return Sent::Full };
        for left in (1..=link.repeats.get().min(kept.len())).rev() {
            link.repeats.set(left);
            let Kept { purpose, header, payload } = &kept[kept.len() - left];
            let sequence = link.outflow.count().wrapping_sub(left as u32);
            let head = self.head(link, *purpose, *header, payload.view(), sequence);
            let head = Head { is_repeat: true, ..head };
            if self.post_frame(link, &lane, &head, None, || payload.view()) == Sent::Full {
                return Sent::Full;
            }
            self.counters.add(Count::ResentFrames, 1);
        }
        link.repeats.set(0);
        Sent::Done
    }

    #[inline(always)]
    fn head(
        &self,
        link: &Link,
        purpose: Purpose,
        header: Header,
        payload: Buffer<'_>,
        sequence: u32,
    ) -> Head {
        let (len, acknowledged) = (payload.len() as u32, link.inflow.expected());
        Head { purpose, congested: false, is_repeat: false, len, sequence, acknowledged, header }
    }

    #[inline(always)]
    fn post_frame<'p>(
        &self,
        link: &Link,
        lane: &Lane,
        head: &Head,
        ring: Option<u32>,
        payload: impl FnOnce() -> Buffer<'p>,
    ) -> Sent {
        let (size, reception) = (frame::size(head.len as usize), link.reception.get());
        let operation = ring.map_or(Operation::Send, |ring| {
            let start = ring_offset(self.links.len(), reception.window, ring);
            Operation::Write(
                reception.at(start + ring::offset(head.sequence, reception.window, size)),
            )
        });
        let sent = self.post_copy(link, lane, operation, size, Need::default(), |words| {
            let sender = if ring.is_some() { 0 } else { self.roster.me().0.into() };
            frame::write(words, head, payload(), sender, |end| self.roster.protect(end));
            if let (Some(_), Some((tail, rest))) = (ring, words.split_last_mut()) {
                *tail = reception.seal.of(rest.iter().copied());
            }
        });
        if sent == Sent::Done {
            link.inflow.acknowledged();
            self.moved.set(true);
        }
        sent
    }

    #[inline(always)]
    pub(super) fn read_mailbox(&self, link: &Link) {
        let word = self.pools(link.home.get()).mailbox(link.peer);
        if !link.outflow.read_mailbox(word)
            && self.roster.is_checked()
            && link.outflow.repair_mailbox(word)
        {
            self.roster.record_repair();
        }
    }

    /// Posts `len` bytes that `fill` writes: inline if they fit, or else from a send buffer.
    #[inline(always)]
    pub(super) fn post_copy(
        &self,
        link: &Link,
        lane: &Lane,
        operation: Operation,
        len: usize,
        need: Need,
        fill: impl FnOnce(&mut [u64]),
    ) -> Sent {
        let inline = len <= lane.inline;
        // Soft-iWARP leaves the pages of a request without a completion in TCP's queue, and reads
        // them even after later requests have completed.
        let completion =
            need.completion || !inline && self.rails[lane.rail].port.fabric == Fabric::Iwarp;
        let Some(request) = self.admit(lane, Need { buffer: !inline, completion, ..need }) else {
            return Sent::Full;
        };
        let mut stack = [0; MAX_INLINE / WORD];
        let span = match request.buffer {
            // SAFETY: the stock has just given it to us.
            Some(buffer) => unsafe { self.pools(lane.rail).stage(buffer, len, fill) },
            None => {
                fill(&mut stack[..len.div_ceil(WORD)]);
                Span::new(stack.as_ptr().expose_provenance(), len as u32, 0)
            }
        };
        // SAFETY: the stack outlives the call, and the ledger holds the buffer until completion.
        unsafe { self.post(link, lane, operation, span, inline, request) };
        Sent::Done
    }

    #[inline(always)]
    pub(super) fn admit(&self, lane: &Lane, need: Need) -> Option<Request> {
        self.stock.borrow_mut().admit(&mut lane.posted.borrow_mut(), need)
    }

    /// # Safety
    /// The span is valid during the call if `inline`, and else until `request` completes.
    #[inline(always)]
    pub(super) unsafe fn post(
        &self,
        link: &Link,
        lane: &Lane,
        operation: Operation,
        span: Span,
        inline: bool,
        request: Request,
    ) {
        let work = Work {
            id: SEND_BIT | u64::from(link.peer.0) << 32 | u64::from(lane.number),
            operation,
            spans: &[span],
            signalled: request.signalled,
            solicited: false,
            inline,
            xrc_queue: link.reception.get().xrc_queue,
        };
        // SAFETY: the caller vouches for the span.
        if let Err(error) = unsafe { lane.pair.post(work) } {
            self.post_failed(lane, error);
        }
    }

    #[inline(never)]
    pub(super) fn settle_due(&self) {
        let due = self.due.take();
        for link in due.into_iter().filter_map(|peer| self.link(peer)) {
            link.is_due.set(false);
            self.settle(link);
        }
    }

    /// Posts as much as it can of what the link owes, and leaves the rest to later polls.
    pub(super) fn settle(&self, link: &Link) {
        if link.repeats.get() != 0 && self.send_repeats(link) == Sent::Full {
            self.mark_due(link);
        }
        if link.accesses.has_repeats() && !self.repeat_accesses(link) {
            self.mark_due(link);
        }
        let mut controls = self.send_controls(link);
        while self.post_next_departure(link) {
            controls = self.send_controls(link);
        }
        let news = self.send_news(link);
        if controls == Sent::Full || news == Sent::Full || !link.leaving.borrow().is_empty() {
            self.mark_due(link);
        }
    }

    fn send_controls(&self, link: &Link) -> Sent {
        let mut controls = link.controls.borrow_mut();
        while let Some(&(control, departure)) = controls.front() {
            if self.send_control(link, control) == Sent::Full {
                return Sent::Full;
            }
            controls.pop_front();
            if let Some(departure) = departure {
                self.announced(departure);
            }
        }
        Sent::Done
    }

    fn send_control(&self, link: &Link, control: Control) -> Sent {
        let (purpose, header) = control.encode();
        self.transmit(link, purpose, header, Buffer::empty())
    }

    fn send_news(&self, link: &Link) -> Sent {
        self.read_mailbox(link);
        if link.inflow.owes_acknowledgement() && link.outflow.peer_sleeps_for_room() {
            // Without room for this the mailbox has to do, and the peer's naps are short.
            let _ = self.send_control(link, Control::Wake);
        }
        match link.inflow.has_news(self.congested.get()) {
            true => self.write_mailbox(link, false),
            false => Sent::Done,
        }
    }

    pub(super) fn write_mailbox(&self, link: &Link, completion: bool) -> Sent {
        let Some(lane) = link.lane(0) else { return Sent::Full };
        let mailbox = Operation::Write(link.reception.get().at(mailbox_offset(self.roster.me())));
        self.post_copy(
            link,
            &lane,
            mailbox,
            WORD,
            Need { completion, ..Need::default() },
            |words| {
                words[0] = link.inflow.take_news(self.congested.get()).to_le();
            },
        )
    }
}
