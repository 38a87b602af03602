//! Taking frames from the rings and the shared receive queue, in each peer's order.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use data::Buffer;
use proto::Peer;
use sys::verbs::Completion;

use super::Verbs;
use super::frame::{self, Control};
use super::landing::Ticket;
use super::ledger::Waiter;
use super::lending::{Decision, FRAMES_BEFORE_RING, Lending};
use super::link::Link;
use super::rail::Rail;
use super::ring::{self, SLOT, Seal};
use super::send::WorkId;
use crate::net::{Event, Head, Purpose};

/// Frames or completions taken from one place in one poll, so that a flood starves nobody.
const BATCH: usize = 16;
/// A write of which some has been placed is taken to be all there after this long.
const LONGEST_PLACING: Duration = Duration::from_millis(100);

pub trait Consume: FnMut(Event<'_>) -> ControlFlow<()> {}
impl<F: FnMut(Event<'_>) -> ControlFlow<()>> Consume for F {}

/// The rings that peers write to.
pub struct Rings {
    pub seal: Seal,
    holders: Box<[Cell<Option<Peer>>]>,
    lending: RefCell<Lending>,
}

impl Rings {
    pub fn new(count: usize, ranks: usize, seal: Seal) -> Rings {
        let holders = vec![Cell::new(None); count].into();
        Rings { seal, holders, lending: RefCell::new(Lending::new(count, ranks)) }
    }
}

impl Verbs {
    #[inline(always)]
    pub(super) fn poll_rings(&self, consume: &mut impl Consume) {
        for link in self.rings.holders.iter().filter_map(|holder| self.link(holder.get()?)) {
            for _ in 0..BATCH {
                if self.take_from_ring(link, false, consume).is_none_or(|flow| flow.is_break()) {
                    break;
                }
            }
        }
    }

    /// Takes the peer's next frame, if that is in its ring. `is_placed` if all its writes are.
    #[inline(always)]
    fn take_from_ring(
        &self,
        link: &Link,
        is_placed: bool,
        consume: &mut impl Consume,
    ) -> Option<ControlFlow<()>> {
        let ring = link.ring_in.get()?;
        let slot = self.pools.slot(ring, link.inflow.expected());
        if !(ring::is_marked(slot)
            && (self.rings.seal.is_on(slot) || self.is_damaged(link, is_placed)))
        {
            return None;
        }
        let inspect = |end: &mut [u8]| {
            end[Head::BYTES..].fill(0);
            self.roster.inspect(end)
        };
        // SAFETY: it is sealed, and is not acknowledged before `consumed` below.
        let flow = match frame::read(unsafe { ring::view(slot) }, inspect) {
            Some((head, payload, _)) => self.accept(link, &head, payload, consume),
            None => self.refuse(link.peer, "a malformed frame"),
        };
        ring::clear(slot);
        self.rings.lending.borrow_mut().used(ring);
        self.consumed(link, false);
        Some(flow)
    }

    /// Whether a frame whose hash does not match is to be passed on, for the checker to judge.
    #[cold]
    fn is_damaged(&self, link: &Link, is_placed: bool) -> bool {
        let now = (link.inflow.expected(), Instant::now());
        let (_, since) = link.unsealed_since.get().filter(|it| it.0 == now.0).unwrap_or(now);
        link.unsealed_since.set(Some((now.0, since)));
        self.roster.is_checked() && (is_placed || now.1 - since > LONGEST_PLACING)
    }

    /// Says whether there may be more.
    #[inline(always)]
    pub(super) fn poll_completions(&self, rail: usize, consume: &mut impl Consume) -> bool {
        let mut room = self.rails[rail].room.borrow_mut();
        let most = room.len();
        match self.rails[rail].completions.poll(&mut room[..]) {
            Ok(completions) => {
                completions.iter().for_each(|it| self.on_completion(rail, it, consume));
                completions.len() == most
            }
            Err(error) => {
                self.device_failed(&self.rails[rail], error);
                false
            }
        }
    }

    fn on_completion(&self, rail: usize, completion: &Completion, consume: &mut impl Consume) {
        self.moved.set(true);
        match (WorkId::decode(completion.id()), completion.failure()) {
            (WorkId::Receive { buffer }, None) => self.on_send(rail, buffer, completion, consume),
            (WorkId::Receive { buffer }, Some(failure)) => {
                self.receive_failed(rail, completion.queue_pair(), failure);
                self.repost(rail, buffer);
            }
            (WorkId::StripeEnd, _) => self.on_stripe_end(&self.rails[rail], completion, consume),
            (WorkId::Send { lane, peer }, failure) => {
                let lane = &self.lanes.borrow()[lane as usize];
                // All that it had under way is done again.
                if lane.broken.get() {
                    return;
                }
                if let Some(failure) = failure {
                    return self.send_failed(peer, lane, failure);
                }
                let request = self.stock.borrow_mut().complete(&mut lane.posted.borrow_mut());
                match request.and_then(|request| Some((request.waiter?, request))) {
                    Some((Waiter::Departure(id), _)) => self.written(id, lane.rail),
                    Some((Waiter::Access, request)) => self.access_ended(peer, request),
                    None => {}
                }
            }
        }
    }

    /// A failed one is left to the sender, whose write has failed too.
    #[inline(never)]
    fn on_stripe_end(&self, rail: &Rail, completion: &Completion, consume: &mut impl Consume) {
        if let Err(error) = rail.await_stripe_end() {
            self.device_failed(rail, error);
        }
        let ticket = completion.failure().is_none().then(|| completion.immediate()).flatten();
        if let Some(receive) = ticket.and_then(|it| self.landings.end_stripe(Ticket(it), None)?) {
            let _ = consume(Event::Landed(receive));
        }
    }

    #[inline(always)]
    fn on_send(
        &self,
        rail: usize,
        buffer: u64,
        completion: &Completion,
        consume: &mut impl Consume,
    ) {
        let len = completion.bytes();
        // SAFETY: this is its completion, and `payload` is not used after `repost`.
        let bytes = unsafe { self.pools(rail).received(buffer, len) };
        let found = frame::read(bytes, |end| self.roster.inspect(end));
        let sender = |tail: u64| self.link(Peer(tail.try_into().ok()?));
        let Some((head, payload, Some(link))) = found.map(|it| (it.0, it.1, sender(it.2))) else {
            self.received_nonsense(rail, completion.queue_pair());
            return self.repost(rail, buffer);
        };
        if !link.is_up() && self.connector.awaits_frame_on(link.peer, completion.queue_pair()) {
            self.on_first_frame(link);
        }
        if link.inflow.has_had(head.sequence) {
            link.outflow.acknowledge(head.acknowledged);
            return self.repost(rail, buffer);
        }
        // A send is placed after the writes before it, so any earlier frames are in the ring by now.
        while head.sequence != link.inflow.expected()
            && self.take_from_ring(link, true, consume).is_some()
        {}
        if let Some(ring) = link.ring_in.get().filter(|_| head.is_repeat) {
            ring::clear(self.pools.slot(ring, head.sequence));
        }
        let _ = self.accept(link, &head, payload, consume);
        self.repost(rail, buffer);
        self.consumed(link, true);
        if len <= SLOT && head.purpose == Purpose::Frame && link.ring_in.get().is_none() {
            self.consider_ring(link);
        }
    }

    #[inline(always)]
    fn repost(&self, rail: usize, buffer: u64) {
        // SAFETY: its completion has been dealt with, and the fields' order drops the queue first.
        if let Err(error) = unsafe { self.pools(rail).post_receive(self.receives(rail), buffer) } {
            self.device_failed(&self.rails[rail], error);
        }
    }

    #[inline(always)]
    fn accept(
        &self,
        link: &Link,
        head: &Head,
        payload: Buffer<'_>,
        consume: &mut impl Consume,
    ) -> ControlFlow<()> {
        if head.sequence != link.inflow.expected() {
            return self.refuse(link.peer, "a frame out of sequence");
        }
        link.outflow.acknowledge(head.acknowledged);
        match head.purpose {
            Purpose::Frame => {
                consume(Event::Frame { from: link.peer, header: head.header, payload })
            }
            _ => self.on_control(link, head, payload, consume),
        }
    }

    #[inline(always)]
    fn consumed(&self, link: &Link, woke: bool) {
        self.moved.set(true);
        link.inflow.consumed(woke);
        if link.inflow.has_news(self.congested.get()) {
            self.mark_due(link);
        }
    }

    #[inline(never)]
    fn on_control(
        &self,
        link: &Link,
        head: &Head,
        payload: Buffer<'_>,
        consume: &mut impl Consume,
    ) -> ControlFlow<()> {
        match (Control::decode(head), link.ring_in.get()) {
            (Some(Control::Landed { ticket, stripes }), _) => {
                match self.landings.end_stripe(ticket, Some((link.peer, stripes))) {
                    Some(Some(receive)) => return consume(Event::Landed(receive)),
                    Some(None) => {}
                    None => return self.refuse(link.peer, "data that no receive awaits"),
                }
            }
            (Some(Control::Piece(ticket)), _) => {
                if let Some(receive) = self.landings.add_piece(ticket, link.peer, payload) {
                    return consume(Event::Landed(receive));
                }
            }
            (Some(Control::Lend(ring)), _) => link.ring_out.set(Some(ring)),
            (Some(Control::Recall), _) => {
                link.ring_out.set(None);
                self.owe(link, Control::Return, None);
            }
            (Some(Control::Return), Some(ring)) => {
                link.ring_in.set(None);
                self.rings.holders[ring as usize].set(None);
                self.rings.lending.borrow_mut().returned(ring);
            }
            (Some(Control::Wake), _) => {}
            _ => return self.refuse(link.peer, "a notice about nothing that is under way"),
        }
        ControlFlow::Continue(())
    }

    fn consider_ring(&self, link: &Link) {
        link.short_frames.set((link.short_frames.get() + 1) % FRAMES_BEFORE_RING);
        if link.short_frames.get() != 0 {
            return;
        }
        match self.rings.lending.borrow_mut().request(link.peer) {
            Decision::Lend(ring) => {
                link.ring_in.set(Some(ring));
                self.rings.holders[ring as usize].set(Some(link.peer));
                self.owe(link, Control::Lend(ring), None);
            }
            Decision::Recall(holder) => {
                self.owe(self.link(holder).expect("a holder has a link"), Control::Recall, None);
            }
            Decision::Wait => {}
        }
    }

    #[cold]
    fn refuse(&self, peer: Peer, what: &str) -> ControlFlow<()> {
        self.roster.garbled(peer, what);
        ControlFlow::Break(())
    }
}
