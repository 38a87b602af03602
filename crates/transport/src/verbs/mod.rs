//! InfiniBand, RoCE and iWARP, through libibverbs.
//!
//! ```text
//! a frame           a send to the peer's one shared receive queue; or, if it is short and the peer
//!                   has lent us a ring, an RDMA write there
//! acknowledgements  on frames going back, or an RDMA write to the peer's mailbox
//! a large message   RDMA writes to the receiver's buffer, over every port; then a send that says so
//! a put or a get    an RDMA write or read of the peer's window
//! ```
//!
//! Nothing else is asked of the first port, because iWARP has no immediate data. Connections are made
//! on first use, and arranged over the [`Dialer`](crate::net::Dialer)'s authenticated streams. One that
//! fails is [replaced](repair).

pub mod cache;
pub mod survey;

mod bulk;
mod card;
mod connect;
mod counters;
mod direct;
mod faults;
mod flow;
mod frame;
#[cfg(test)]
mod fuzz;
mod landing;
mod ledger;
mod lending;
mod link;
mod open;
mod plan;
mod pools;
mod rail;
mod receive;
mod repair;
mod ring;
mod send;
mod side;
mod start;

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::ControlFlow;
use std::os::fd::{AsFd, BorrowedFd};
use std::rc::Rc;

use data::{Buffer, Detached};
use proto::{Header, Landing, Peer, Sent, TransferId, Wire};
use sys::verbs::{SharedQueue, Wake};

use crate::net::{Carrier, Counter, Event, Purpose, Roster};
use bulk::Bulk;
use connect::Connector;
use counters::Counters;
pub use direct::Exposure;
use landing::Landings;
use ledger::Stock;
use link::{Lane, Link};
pub use open::{Newcomer, open};
use plan::Plan;
use pools::Pools;
use rail::Rail;
use receive::Rings;
use repair::Chore;
use ring::Seal;
use side::Side;

/// The most ports that a large message is striped over. A landing has room for their keys.
const MAX_RAILS: usize = 4;

pub struct Verbs {
    roster: Rc<Roster>,
    plan: Plan,
    /// The most payload that fits every rank's buffers.
    fragment: usize,
    /// By peer, from when it has introduced itself.
    links: Box<[OnceCell<Box<Link>>]>,
    /// The peers whose link has something to post that had to wait.
    due: RefCell<Vec<Peer>>,
    /// By the number that their work requests carry.
    lanes: RefCell<Vec<Rc<Lane>>>,
    chores: RefCell<Vec<Chore>>,
    stock: RefCell<Stock>,
    rings: Rings,
    bulk: Bulk,
    landings: Landings,
    side: Side,
    connector: Connector,
    /// Dropped after the queue pairs above, and before the memory that it names.
    receives: SharedQueue,
    pools: Pools,
    /// The first carries the frames, but for links on which it has failed.
    rails: Vec<Rail>,
    has_failed_over: Cell<bool>,
    congested: Cell<bool>,
    moved: Cell<bool>,
    armed: Cell<bool>,
    closing: Cell<bool>,
    counters: Counters,
}

impl Verbs {
    #[inline(always)]
    fn link(&self, peer: Peer) -> Option<&Link> {
        self.links.get(peer.index())?.get().map(|link| &**link)
    }

    /// Those of a port that carries frames.
    #[inline(always)]
    fn pools(&self, rail: usize) -> &Pools {
        if rail == 0 { &self.pools } else { &self.rails[rail].standby().pools }
    }

    #[inline(always)]
    fn receives(&self, rail: usize) -> &SharedQueue {
        if rail == 0 { &self.receives } else { &self.rails[rail].standby().receives }
    }

    fn arm_rail(&self, rail: &Rail) {
        if !rail.armed.replace(true)
            && let Err(error) = rail.completions.arm(Wake::OnAny)
        {
            self.device_failed(rail, error);
        }
    }
}

impl Wire for Verbs {
    #[inline(always)]
    fn fragment(&self, _to: Peer, _len: usize) -> usize {
        self.fragment
    }

    #[inline]
    fn send(&self, to: Peer, header: Header, payload: Buffer<'_>) -> Sent {
        let Some(link) = self.link(to) else {
            self.side.dial(to);
            return Sent::Full;
        };
        self.transmit(link, Purpose::Frame, header, payload)
    }

    #[inline]
    fn is_congested(&self, peer: Peer) -> bool {
        self.link(peer).is_some_and(|link| link.outflow.peer_is_congested())
    }

    /// Each peer is told after its next frame, so only those hear of it to whom it matters.
    fn set_congested(&self, congested: bool) {
        self.congested.set(congested);
    }

    fn landing(&self, from: Peer, receive: TransferId, into: Detached) -> Option<Landing> {
        self.prepare_landing(self.link(from)?, receive, into)
    }

    fn depart(&self, to: Peer, send: TransferId, data: Detached, landing: Landing) {
        let link = self.link(to).expect("the landing came over this link");
        self.begin_departure(link, send, data, landing);
        self.settle(link);
    }
}

impl Carrier for Verbs {
    fn polls_the_kernel(&self) -> bool {
        false
    }

    #[inline]
    fn poll(&self, mut consume: impl FnMut(Event<'_>) -> ControlFlow<()>) {
        if self.armed.get() || self.side.is_due() {
            self.poll_side();
        }
        self.poll_rings(&mut consume);
        let is_striping = self.bulk.has_departures() || self.landings.are_striped();
        let rails = if is_striping || self.has_failed_over.get() { self.rails.len() } else { 1 };
        for rail in 0..rails {
            self.poll_completions(rail, &mut consume);
        }
        if !self.chores.borrow().is_empty() {
            self.do_chores(&mut consume);
        }
        if !self.due.borrow().is_empty() {
            self.settle_due();
        }
        while let Some(send) = self.bulk.take_departed() {
            self.moved.set(true);
            let _ = consume(Event::Departed(send));
        }
    }

    #[inline]
    fn take_moved(&self) -> bool {
        self.moved.replace(false)
    }

    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.side.as_fd()]
    }

    /// An RDMA write wakes nobody, so the peers that would write are asked to send instead.
    fn arm(&self) {
        self.armed.set(true);
        self.rails.iter().for_each(|rail| self.arm_rail(rail));
        // A peer that has been told goodbye may be gone, and its own goodbye wakes us anyway.
        if self.closing.get() {
            return;
        }
        for link in self.side.peers().into_iter().filter_map(|peer| self.link(peer)) {
            self.read_mailbox(link);
            let lacks_room = link.outflow.next().is_none();
            if lacks_room || link.ring_in.get().is_some() {
                link.inflow.ask_to_be_woken(lacks_room);
                self.settle(link);
            }
        }
    }

    fn disarm(&self) {
        self.armed.set(false);
    }

    fn has_left(&self, peer: Peer) -> bool {
        self.side.has_left(peer) || self.link(peer).is_some_and(|link| link.is_lost.get())
    }

    fn close(&self) -> bool {
        self.closing.set(true);
        self.take_leave()
    }

    fn counters(&self) -> Vec<Counter> {
        self.list_counters()
    }

    fn describe(&self) -> String {
        let ports: Vec<_> = self.rails.iter().map(Rail::describe).collect();
        let rings = match self.plan.rings {
            0 if self.rings.seal == Seal::Hash => {
                "no rings, as the device does not promise to place data in order".into()
            }
            0 => "no rings".into(),
            rings => format!("up to {rings} rings"),
        };
        format!("verbs on {}, {}, {rings}", ports.join(" and "), self.connector.describe())
    }
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
