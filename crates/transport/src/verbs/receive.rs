//! Taking frames from the rings and the shared receive queue, in each peer's order.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;

use data::Buffer;
use proto::{Peer, TransferId};
use sys::verbs::Completion;

use super::Verbs;
use super::frame::{self, Control};
use super::ledger::Waiter;
use super::lending::{Decision, FRAMES_BEFORE_RING, Lending};
use super::link::Link;
use super::rail::Rail;
use super::ring::{self, SLOT, Seal};
use super::send::WorkId;
use crate::net::{Event, Head, Purpose};

/// Frames or completions taken from one place in one poll, so that a flood starves nobody.
const BATCH: usize = 16;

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
                if self.take_from_ring(link, consume).is_none_or(|flow| flow.is_break()) {
                    break;
                }
            }
        }
    }

    /// Takes the peer's next frame, if that is in its ring.
    #[inline(always)]
    fn take_from_ring(&self, link: &Link, consume: &mut impl Consume) -> Option<ControlFlow<()>> {
        let ring = link.ring_in.get()?;
        let slot = self.pools.slot(ring, link.inflow.expected());
        if !self.rings.seal.is_on(slot) {
            return None;
        }
        // SAFETY: it is sealed, and is not acknowledged before `consumed` below.
        let found = frame::read(unsafe { ring::view(slot) });
        let flow = match found {
            Some((head, payload, _)) => self.accept(link, &head, payload, consume),
            None => self.refuse(link.peer, "a malformed frame"),
        };
        ring::clear(slot);
        self.rings.lending.borrow_mut().used(ring);
        self.consumed(link, false);
        Some(flow)
    }

    #[inline(always)]
    pub(super) fn poll_completions(&self, rail: &Rail, consume: &mut impl Consume) {
        let mut room = rail.room.borrow_mut();
        match rail.completions.poll(&mut room[..]) {
            Ok(completions) => {
                completions.iter().for_each(|it| self.on_completion(rail, it, consume))
            }
            Err(error) => self.device_failed(rail, error),
        }
    }

    fn on_completion(&self, rail: &Rail, completion: &Completion, consume: &mut impl Consume) {
        self.moved.set(true);
        match (WorkId::decode(completion.id()), completion.failure()) {
            (WorkId::Receive { buffer }, None) => self.on_send(buffer, completion.bytes(), consume),
            (WorkId::Receive { buffer }, Some(failure)) => {
                self.receive_failed(completion.queue_pair(), failure);
                self.repost(buffer);
            }
            (WorkId::StripeEnd, _) => self.on_stripe_end(rail, completion, consume),
            (WorkId::Send { lane, peer }, failure) => {
                let lane = &self.lanes.borrow()[lane as usize];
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
        let receive = completion.failure().is_none().then(|| completion.immediate()).flatten();
        if let Some(receive) = receive.map(TransferId)
            && self.landings.end_stripe(receive, None) == Some(true)
        {
            let _ = consume(Event::Landed(receive));
        }
    }

    #[inline(always)]
    fn on_send(&self, buffer: u64, len: usize, consume: &mut impl Consume) {
        // SAFETY: this is its completion, and `payload` is not used after `repost`.
        let found = frame::read(unsafe { self.pools.received(buffer, len) });
        let sender = |tail: u64| self.link(Peer(tail.try_into().ok()?));
        let Some((head, payload, Some(link))) = found.map(|it| (it.0, it.1, sender(it.2))) else {
            // With no sender there is nobody to blame. If it was a peer's, the next shows the gap.
            return self.repost(buffer);
        };
        if link.lanes.get().is_none() {
            self.on_first_frame(link);
        }
        // A send is placed after the writes before it, so any earlier frames are in the ring by now.
        while head.sequence != link.inflow.expected()
            && self.take_from_ring(link, consume).is_some()
        {}
        let _ = self.accept(link, &head, payload, consume);
        self.repost(buffer);
        self.consumed(link, true);
        if len <= SLOT && head.purpose == Purpose::Frame && link.ring_in.get().is_none() {
            self.consider_ring(link);
        }
    }

    #[inline(always)]
    fn repost(&self, buffer: u64) {
        // SAFETY: its completion has been dealt with, and the fields' order drops the queue first.
        if let Err(error) = unsafe { self.pools.post_receive(&self.receives, buffer) } {
            self.device_failed(&self.rails[0], error);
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
        if head.sequence != link.inflow.expected() || head.epoch != 0 {
            return self.refuse(link.peer, "a frame out of sequence");
        }
        link.outflow.acknowledge(head.acknowledged);
        match head.purpose {
            Purpose::Frame => {
                consume(Event::Frame { from: link.peer, header: head.header, payload })
            }
            _ => self.on_control(link, head, consume),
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
    fn on_control(&self, link: &Link, head: &Head, consume: &mut impl Consume) -> ControlFlow<()> {
        match (Control::decode(head), link.ring_in.get()) {
            (Some(Control::Landed { receive, stripes }), _) => {
                match self.landings.end_stripe(receive, Some((link.peer, stripes))) {
                    Some(true) => return consume(Event::Landed(receive)),
                    Some(false) => {}
                    None => return self.refuse(link.peer, "data that no receive awaits"),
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
