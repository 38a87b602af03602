//! Large messages, which the sender writes straight to the receiver's buffer.
//!
//! The receiver registers its buffer on each port and sends the keys as a [`landing`](super::landing).
//! The sender writes a stripe over each, and then sends `Landed` over the first. That waits for the other
//! stripes to complete, so a receiver that has it has all the data, whatever fails afterwards.

use std::cell::RefCell;
use std::ops::Range;

use data::{Buffer, Detached};
use proto::{Landing, Peer, Sent, TransferId};
use slab::Slab;
use sys::verbs::{Operation, Span};

use super::Verbs;
use super::cache::{Lease, Role};
use super::counters::Count;
use super::frame::Control;
use super::landing::Target;
use super::ledger::{DepartureId, Need, Waiter};
use super::link::Link;

/// No stripe is shorter, because each costs a completion at both ends.
const SHORTEST_STRIPE: usize = 128 << 10;
/// The most in one write. Frames to the same peer wait behind what has been posted.
pub const LONGEST_WRITE: usize = 16 << 20;

struct Stripe {
    /// None if the data goes through send buffers.
    source: Option<Lease>,
    unposted: Range<usize>,
    unfinished_writes: usize,
}

#[derive(PartialEq, Eq)]
enum Stage {
    Posting,
    Posted,
    Announcing,
    Announced,
    /// It goes in frames instead, of which so many bytes have left.
    Piecemeal(usize),
}

struct Departure {
    to: Peer,
    send: TransferId,
    data: Detached,
    target: Target,
    /// By rail.
    stripes: Vec<Stripe>,
    stage: Stage,
}

#[derive(Default)]
pub struct Bulk {
    departures: RefCell<Slab<Departure>>,
    departed: RefCell<Vec<TransferId>>,
}

impl Bulk {
    #[inline(always)]
    pub fn has_departures(&self) -> bool {
        !self.departures.borrow().is_empty()
    }

    #[inline(always)]
    pub fn take_departed(&self) -> Option<TransferId> {
        self.departed.borrow_mut().pop()
    }
}

impl Verbs {
    /// Registers `data` on as many of the first `rails` as it can, if it is one run of bytes.
    pub(super) fn lease(&self, data: Buffer<'_>, rails: usize, role: Role) -> Vec<Lease> {
        let address = data.contiguous().map(|start| start.expose_provenance());
        let rails = self.rails.iter().take(rails.min((data.len() / SHORTEST_STRIPE).max(1)));
        if let Some(run) = data.for_gpudirect() {
            return rails.map_while(|it| it.cache.borrow_mut().acquire_on_device(&run)).collect();
        }
        rails
            .map_while(|rail| rail.cache.borrow_mut().acquire(address?, data.len(), role))
            .collect()
    }

    pub(super) fn begin_departure(
        &self,
        link: &Link,
        send: TransferId,
        data: Detached,
        landing: Landing,
    ) {
        let (target, len) = (Target::decode(landing), data.view().len());
        let leases = self.lease(data.view(), target.rails.min(link.rails.get()), Role::Source);
        let count = if leases.is_empty() { Count::BouncedBytes } else { Count::ZeroCopyBytes };
        self.counters.add(count, len);
        let (ranges, mut leases) = (split(len, leases.len().max(1)), leases.into_iter());
        let stripe = |unposted| Stripe { source: leases.next(), unposted, unfinished_writes: 0 };
        let stripes = ranges.map(stripe).collect();
        let stage = if link.home.get() == 0 { Stage::Posting } else { Stage::Piecemeal(0) };
        let departure = Departure { to: link.peer, send, data, target, stripes, stage };
        let id = DepartureId(self.bulk.departures.borrow_mut().insert(departure) as u32);
        link.leaving.borrow_mut().push_back(id);
    }

    /// Posts what it can of the link's oldest large message, and says whether that was all of it.
    pub(super) fn post_next_departure(&self, link: &Link) -> bool {
        let Some(id) = link.leaving.borrow().front().copied() else { return false };
        self.update_departure(id, |departure| {
            let Departure { data, target, stripes, stage, .. } = departure;
            if let Stage::Piecemeal(sent) = stage {
                if self.send_pieces(link, data.view(), target, sent) == Sent::Done {
                    *stage = Stage::Announced;
                    link.leaving.borrow_mut().pop_front();
                }
                return;
            }
            for (rail, stripe) in stripes.iter_mut().enumerate() {
                while !stripe.unposted.is_empty()
                    && let Some(len) = self.write_piece(link, rail, id, data.view(), target, stripe)
                {
                    stripe.unposted.start += len;
                    self.rails[rail].has_written.set(true);
                    self.moved.set(true);
                }
            }
            if stripes.iter().all(|stripe| stripe.unposted.is_empty()) {
                *stage = Stage::Posted;
                link.leaving.borrow_mut().pop_front();
            }
        });
        link.leaving.borrow().front() != Some(&id)
    }

    fn send_pieces(&self, link: &Link, data: Buffer<'_>, to: &Target, sent: &mut usize) -> Sent {
        let (purpose, header) = Control::Piece(to.ticket).encode();
        while *sent < data.len() {
            let piece = data.range(*sent, self.fragment.min(data.len() - *sent));
            if self.transmit(link, purpose, header, piece) == Sent::Full {
                return Sent::Full;
            }
            *sent += piece.len();
        }
        Sent::Done
    }

    /// Begins again each of the link's large messages whose writes may have been lost.
    pub(super) fn redo_departures(&self, link: &Link) {
        let (mut departures, mut leaving) =
            (self.bulk.departures.borrow_mut(), link.leaving.borrow_mut());
        link.controls.borrow_mut().retain(|(_, departure)| departure.is_none());
        leaving.clear();
        for (id, departure) in departures.iter_mut().filter(|(_, it)| it.to == link.peer) {
            if !matches!(departure.stage, Stage::Piecemeal(_)) {
                let (ticket, stripes) = (departure.target.ticket, departure.stripes.len() as u32);
                link.retract(Control::Landed { ticket, stripes });
                (departure.stage, departure.stripes) = (Stage::Piecemeal(0), Vec::new());
            }
            leaving.push_back(DepartureId(id as u32));
        }
    }

    /// Posts the stripe's next write, and gives its length.
    fn write_piece(
        &self,
        link: &Link,
        rail: usize,
        id: DepartureId,
        data: Buffer<'_>,
        target: &Target,
        stripe: &mut Stripe,
    ) -> Option<usize> {
        let (lane, offset) = (&*link.lane(rail)?, stripe.unposted.start);
        let longest = self.rails[rail].port.attributes.max_message_bytes as usize;
        let (len, to) = (stripe.unposted.len().min(longest), target.at(rail, offset));
        let Some(source) = &stripe.source else {
            let piece = data.range(offset, len.min(self.plan.buffer));
            let pack = |words: &mut [u64]| {
                Buffer::from_slice(words).range(0, piece.len()).copy_from(piece)
            };
            // Until the last has completed, the data may be needed again.
            let waiter = (piece.len() == stripe.unposted.len()).then_some(Waiter::Departure(id));
            let need = Need { waiter, ..Need::default() };
            let sent = self.post_copy(link, lane, Operation::Write(to), piece.len(), need, pack);
            stripe.unfinished_writes += usize::from(sent == Sent::Done && waiter.is_some());
            return (sent == Sent::Done).then_some(piece.len());
        };
        let len = len.min(LONGEST_WRITE);
        let write = match rail > 0 && len == stripe.unposted.len() {
            true => Operation::WriteWithImmediate(to, target.ticket.0),
            false => Operation::Write(to),
        };
        let request =
            self.admit(lane, Need { waiter: Some(Waiter::Departure(id)), ..Need::default() })?;
        let span = Span::new(data.first_byte().addr() + offset, len as u32, source.local_key());
        // SAFETY: the departure keeps the data and its lease until each of its writes has completed.
        unsafe { self.post(link, lane, write, span, false, request) };
        stripe.unfinished_writes += 1;
        Some(len)
    }

    pub(super) fn written(&self, id: DepartureId, rail: usize) {
        self.update_departure(id, |departure| departure.stripes[rail].unfinished_writes -= 1);
    }

    pub(super) fn announced(&self, id: DepartureId) {
        self.update_departure(id, |departure| departure.stage = Stage::Announced);
    }

    /// Changes a departure, and ends it if that was its last step.
    fn update_departure(&self, id: DepartureId, change: impl FnOnce(&mut Departure)) {
        let mut departures = self.bulk.departures.borrow_mut();
        let departure = &mut departures[id.0 as usize];
        change(departure);
        if departure.stage == Stage::Posted
            && departure.stripes[1..].iter().all(|stripe| stripe.unfinished_writes == 0)
            && let Some(link) = self.link(departure.to)
        {
            let (ticket, stripes) = (departure.target.ticket, departure.stripes.len() as u32);
            self.owe(link, Control::Landed { ticket, stripes }, Some(id));
            departure.stage = Stage::Announcing;
        }
        let is_written = departure.stripes.iter().all(|stripe| stripe.unfinished_writes == 0);
        if departure.stage == Stage::Announced && is_written {
            self.bulk.departed.borrow_mut().push(departures.remove(id.0 as usize).send);
        }
    }
}

/// `parts` nearly equal ranges that make up `0..len`.
fn split(len: usize, parts: usize) -> impl Iterator<Item = Range<usize>> {
    let each = len.div_ceil(parts).next_multiple_of(4096);
    (0..parts).map(move |part| (part * each).min(len)..((part + 1) * each).min(len))
}
