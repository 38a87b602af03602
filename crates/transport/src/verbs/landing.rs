//! The receiver's side of a large message: its buffer, registered until every stripe is in it.
//!
//! An adapter may acknowledge a write before the processor can see it. So each stripe's end is
//! announced over its own port: the first by a `Landed` frame, which also says how many there are,
//! and the others by an immediate on their last write.

use std::cell::{Cell, RefCell};

use data::{Buffer, Detached};
use proto::{Landing, Peer, TransferId};
use rustc_hash::FxHashMap;
use sys::verbs::Remote;

use super::cache::{Lease, Role};
use super::link::Link;
use super::{MAX_RAILS, Verbs};

/// Names a landing. Unlike a receive's number it is not soon used again, so late news harms no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket(pub u32);

/// A landing's meaning.
pub struct Target {
    pub ticket: Ticket,
    address: u64,
    pub rails: usize,
    keys: [u32; MAX_RAILS],
}

impl Target {
    fn encode(&self) -> Landing {
        let [a, b, c, d] = self.keys.map(u64::from);
        Landing([self.address, u64::from(self.ticket.0) | (self.rails as u64) << 32, a, b, c, d])
    }

    pub fn decode(Landing([address, word, keys @ ..]): Landing) -> Target {
        let (ticket, rails) = (Ticket(word as u32), (word >> 32) as usize);
        Target { ticket, address, rails, keys: keys.map(|key| key as u32) }
    }

    pub fn at(&self, rail: usize, offset: usize) -> Remote {
        Remote { address: self.address.wrapping_add(offset as u64), key: self.keys[rail] }
    }
}

struct Awaited {
    from: Peer,
    receive: TransferId,
    into: Detached,
    /// By pieces.
    filled: usize,
    /// By rail.
    leases: Vec<Lease>,
    /// Known once the first stripe has ended.
    stripes: Option<u32>,
    ended: u32,
}

#[derive(Default)]
pub struct Landings {
    awaited: RefCell<FxHashMap<Ticket, Awaited>>,
    tickets: Cell<u32>,
    /// Those of them that may come over several ports.
    striped: Cell<usize>,
}

impl Landings {
    #[inline(always)]
    pub fn are_striped(&self) -> bool {
        self.striped.get() != 0
    }

    /// Counts the end of a stripe, and gives the receive if it was the last. The first stripe's comes
    /// with its sender and the number of stripes. `None` if there is no such landing.
    pub fn end_stripe(
        &self,
        ticket: Ticket,
        first: Option<(Peer, u32)>,
    ) -> Option<Option<TransferId>> {
        self.update(ticket, |landing| {
            if let Some((from, stripes)) = first {
                landing.stripes = Some((from == landing.from).then_some(stripes)?);
            }
            landing.ended += 1;
            Some(landing.stripes == Some(landing.ended))
        })
    }

    /// Stores a piece, and gives the receive if it was the last. The writes may have filled the
    /// landing after all, and then it is gone.
    pub fn add_piece(&self, ticket: Ticket, from: Peer, piece: Buffer<'_>) -> Option<TransferId> {
        self.update(ticket, |Awaited { from: sender, into, filled, .. }| {
            let into = into.view();
            (from == *sender && piece.len() <= into.len() - *filled).then_some(())?;
            into.range(*filled, piece.len()).copy_from(piece);
            *filled += piece.len();
            Some(*filled == into.len())
        })?
    }

    /// `change` says whether the landing is now full.
    fn update(
        &self,
        ticket: Ticket,
        change: impl FnOnce(&mut Awaited) -> Option<bool>,
    ) -> Option<Option<TransferId>> {
        let mut all = self.awaited.borrow_mut();
        if !change(all.get_mut(&ticket)?)? {
            return Some(None);
        }
        let landing = all.remove(&ticket)?;
        self.striped.update(|count| count - usize::from(landing.leases.len() > 1));
        Some(Some(landing.receive))
    }
}

impl Verbs {
    pub(super) fn prepare_landing(
        &self,
        link: &Link,
        receive: TransferId,
        into: Detached,
    ) -> Option<Landing> {
        let view =
            Some(into.view()).filter(|it| it.len() > self.fragment && link.home.get() == 0)?;
        let address = view.first_byte().addr() as u64;
        let leases =
            Some(self.lease(view, link.rails.get(), Role::Target)).filter(|it| !it.is_empty())?;
        let keys = std::array::from_fn(|rail| leases.get(rail).map_or(0, |it| it.remote_key()));
        let ticket =
            Ticket(self.landings.tickets.replace(self.landings.tickets.get().wrapping_add(1)));
        let target = Target { ticket, address, rails: leases.len(), keys };
        self.landings.striped.update(|count| count + usize::from(leases.len() > 1));
        let awaited =
            Awaited { from: link.peer, receive, into, filled: 0, leases, stripes: None, ended: 0 };
        self.landings.awaited.borrow_mut().insert(ticket, awaited);
        Some(target.encode())
    }
}
