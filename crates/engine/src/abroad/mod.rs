//! Processes of other jobs.
//!
//! Two jobs that meet get a *bridge*: a network of their own, chosen and started as a job's is,
//! among those of their ranks that took part. A foreigner gets a [`Peer`] past this job's ranks, so
//! nothing above the engine has a second path.
//!
//! A process sends to a foreigner over the oldest bridge between them that it has not *released*,
//! and releases a bridge once it holds nobody whom it sends to that way. A bridge closes when all
//! its members have released it. So a route never changes under a message, and the two ends of a
//! pair need not agree on one.

mod bridge;
mod directory;
mod meeting;
mod passport;
mod poll;
mod ties;

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::time::Instant;

use boot::{Error, Job};
use data::{Buffer, Detached};
use proto::{Header, Landing, Peer, Sent, TransferId, Wire};
use rustc_hash::FxHashMap;
use sys::process::Poller;
use transport::net::Counter;

use crate::NodeId;
pub use bridge::BridgeId;
use bridge::{Bridge, Stage};
use directory::Directory;
pub use directory::{JobId, Name};
pub use meeting::{Exchange, Guests, Terms};
pub use passport::Passport;
pub use ties::Parting;

struct Foreigner {
    node: NodeId,
    /// How many channels reach it.
    holds: usize,
    /// Those in use are in the order in which they came to be.
    bridges: Vec<Rc<Bridge>>,
}

impl Foreigner {
    fn route(&self) -> Option<&Rc<Bridge>> {
        self.bridges.iter().find(|bridge| bridge.stage.get() == Stage::InUse)
    }
}

pub struct Abroad {
    job: &'static Job,
    directory: RefCell<Directory>,
    /// Those that are held, or are on a bridge.
    foreigners: RefCell<FxHashMap<Peer, Foreigner>>,
    bridges: RefCell<FxHashMap<BridgeId, Rc<Bridge>>>,
    /// Those that every poll looks at. The rest are armed, and `poller` says which has news.
    awake: RefCell<Vec<Rc<Bridge>>>,
    poller: Poller,
    next_sweep: Cell<Instant>,
    next_round: Cell<Instant>,
    /// Whose frame is being consumed.
    speaking: RefCell<Option<Rc<Bridge>>>,
    congested: Cell<bool>,
    moved: Cell<bool>,
    /// A bridge has come or gone.
    changed: Cell<bool>,
    has_warned: Cell<bool>,
    /// Of the bridges that are gone.
    counters: RefCell<Vec<Counter>>,
}

impl Abroad {
    fn new(job: &'static Job, id: JobId, congested: bool) -> io::Result<Abroad> {
        let now = Instant::now();
        Ok(Abroad {
            job,
            directory: RefCell::new(Directory::new(id, job.size())),
            foreigners: RefCell::default(),
            bridges: RefCell::default(),
            awake: RefCell::default(),
            poller: Poller::new()?,
            next_sweep: Cell::new(now),
            next_round: Cell::new(now),
            speaking: RefCell::default(),
            congested: Cell::new(congested),
            moved: Cell::new(false),
            changed: Cell::new(false),
            has_warned: Cell::new(false),
            counters: RefCell::default(),
        })
    }

    pub fn has_bridges(&self) -> bool {
        !self.bridges.borrow().is_empty()
    }

    pub fn node_of(&self, peer: Peer) -> NodeId {
        self.foreigners.borrow().get(&peer).map_or(NodeId(peer.0), |foreigner| foreigner.node)
    }

    /// The bridge to `peer`, and its seat there. One that is not in use still carries answers.
    fn way(&self, peer: Peer) -> (Rc<Bridge>, Peer) {
        let foreigners = self.foreigners.borrow();
        let bridge = foreigners.get(&peer).and_then(|it| it.route().or(it.bridges.last()));
        let Some(bridge) = bridge else {
            let error = Error::new("a communicator has a process that is no longer connected")
                .with_help("make none from a group of a job that has been disconnected");
            self.job.abort(1, &error.report(&format!("error: rank {}", self.job.rank())))
        };
        (bridge.clone(), bridge.seat(peer))
    }

    pub fn counters(&self) -> Vec<Counter> {
        let mut counters = self.counters.borrow().clone();
        self.bridges.borrow().values().for_each(|it| add_counters(&mut counters, it.counters()));
        counters
    }
}

pub fn add_counters(totals: &mut Vec<Counter>, more: Vec<Counter>) {
    for (name, value) in more {
        match totals.iter_mut().find(|total| total.0 == name) {
            Some(total) => total.1 += value,
            None => totals.push((name, value)),
        }
    }
}

impl Wire for Abroad {
    #[inline(never)]
    fn fragment(&self, to: Peer, len: usize) -> usize {
        let (bridge, seat) = self.way(to);
        bridge.network.fragment(seat, len)
    }

    #[inline(never)]
    fn send(&self, to: Peer, header: Header, payload: Buffer<'_>) -> Sent {
        let (bridge, seat) = self.way(to);
        self.wake(&bridge);
        bridge.network.send(seat, header, payload)
    }

    #[inline(never)]
    fn is_congested(&self, peer: Peer) -> bool {
        let (bridge, seat) = self.way(peer);
        bridge.network.is_congested(seat)
    }

    fn set_congested(&self, congested: bool) {
        self.congested.set(congested);
        self.bridges.borrow().values().for_each(|it| it.network.set_congested(congested));
    }

    fn landing(&self, from: Peer, receive: TransferId, into: Detached) -> Option<Landing> {
        let (bridge, seat) = self.way(from);
        bridge.network.landing(seat, receive, into)
    }

    /// A landing means something only on the bridge that brought it.
    fn depart(&self, to: Peer, send: TransferId, data: Detached, landing: Landing) {
        let bridge = self.speaking.borrow().clone().expect("a frame has brought the landing");
        bridge.network.depart(bridge.seat(to), send, data, landing);
    }

    #[inline(never)]
    fn may_hold(&self, to: Peer) -> bool {
        let (bridge, seat) = self.way(to);
        bridge.network.may_hold(seat)
    }

    #[inline(never)]
    fn is_holding(&self, to: Peer) -> bool {
        let (bridge, seat) = self.way(to);
        bridge.network.is_holding(seat)
    }
}
