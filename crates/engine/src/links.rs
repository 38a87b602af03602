//! The wire to each peer: shared memory within the node, the network beyond it, and bridges to
//! other jobs.

use std::cell::{Cell, OnceCell};

use data::{Buffer, Detached};
use proto::{Header, Landing, Peer, Sent, TransferId, Wire};
use transport::checked::{Checked, Checker};
use transport::net::Carrier;
use transport::shm::{Shm, Sleep};

use crate::abroad::Abroad;
use crate::remote::Remote;
use crate::sleepers::Sleepers;

pub struct Links {
    pub shm: Shm,
    /// `None` in a job of one node, where shared memory numbers the peers as the job does.
    pub remote: Option<Box<Remote>>,
    /// From the first meeting with another job.
    pub abroad: OnceCell<Box<Abroad>>,
    /// For the frames in shared memory, under `VERBATIM_RELIABLE`.
    pub checker: Option<Box<Checker>>,
    /// Whether there is none of these, which is all that the fast path asks.
    pub is_plain: Cell<bool>,
    pub sleepers: Sleepers,
}

pub enum Route<'a> {
    /// With the peer's number within the node.
    Near(Peer),
    Checked(Checked<'a, Shm>, Peer),
    Far(&'a Remote),
    Abroad(&'a Abroad),
}

impl Links {
    pub fn new(shm: Shm, remote: Option<Box<Remote>>, is_checked: bool) -> Links {
        let checker = is_checked.then(|| Box::new(Checker::new(shm.ranks())));
        let (is_plain, sleepers) =
            (Cell::new(remote.is_none() && !is_checked), Sleepers::default());
        Links { shm, remote, abroad: OnceCell::new(), checker, is_plain, sleepers }
    }

    #[inline(always)]
    pub fn route(&self, peer: Peer) -> Route<'_> {
        if self.is_plain.get() {
            return Route::Near(peer);
        }
        let within_job = match &self.remote {
            Some(remote) => remote.route(peer),
            None => (peer.index() < self.shm.ranks()).then_some(Route::Near(peer)),
        };
        match (within_job, &self.checker) {
            (Some(Route::Near(seat)), Some(checker)) => {
                Route::Checked(checker.over(&self.shm), seat)
            }
            (Some(route), _) => route,
            (None, _) => Route::Abroad(self.abroad.get().expect("it has been met")),
        }
    }

    /// Whether anything has moved since the last call.
    #[inline(always)]
    pub fn take_moved(&self) -> bool {
        self.shm.take_moved() | (!self.is_plain.get() && self.take_moved_beyond())
    }

    #[inline(never)]
    fn take_moved_beyond(&self) -> bool {
        self.remote.as_ref().is_some_and(|remote| remote.take_moved())
            | self.abroad.get().is_some_and(|abroad| abroad.take_moved())
    }

    /// A network rings no doorbell for what this thread has taken, which another may sleep for.
    #[inline(always)]
    pub fn share_news(&self) {
        if self.sleepers.has_doorkeeper() {
            self.shm.wake_self();
        }
    }

    pub fn arm(&self, sleep: Sleep) {
        self.shm.arm(sleep);
        self.arm_network();
    }

    pub fn arm_network(&self) {
        self.remote.iter().for_each(|remote| remote.arm());
        self.abroad.get().inspect(|abroad| abroad.arm());
    }

    /// Unless another thread still sleeps.
    #[cold]
    pub fn disarm(&self) {
        if self.sleepers.has_doorkeeper() {
            return;
        }
        self.shm.disarm();
        self.remote.iter().for_each(|remote| remote.network().disarm());
        self.abroad.get().inspect(|abroad| abroad.disarm());
    }
}

impl Wire for Links {
    #[inline(always)]
    fn fragment(&self, to: Peer, len: usize) -> usize {
        match self.route(to) {
            Route::Near(seat) => self.shm.fragment(seat, len),
            Route::Checked(wire, seat) => wire.fragment(seat, len),
            Route::Far(remote) => remote.network().fragment(to, len),
            Route::Abroad(abroad) => abroad.fragment(to, len),
        }
    }

    #[inline]
    fn send(&self, to: Peer, header: Header, payload: Buffer<'_>) -> Sent {
        match self.route(to) {
            Route::Near(seat) => self.shm.send(seat, header, payload),
            Route::Checked(wire, seat) => crate::checked::send(&wire, seat, header, payload),
            Route::Far(remote) => remote.send(to, header, payload),
            Route::Abroad(abroad) => abroad.send(to, header, payload),
        }
    }

    #[inline(always)]
    fn is_congested(&self, peer: Peer) -> bool {
        match self.route(peer) {
            Route::Near(seat) | Route::Checked(_, seat) => self.shm.is_congested(seat),
            Route::Far(remote) => remote.network().is_congested(peer),
            Route::Abroad(abroad) => abroad.is_congested(peer),
        }
    }

    #[cold]
    fn set_congested(&self, congested: bool) {
        self.shm.set_congested(congested);
        self.remote.iter().for_each(|remote| remote.network().set_congested(congested));
        self.abroad.get().inspect(|abroad| abroad.set_congested(congested));
    }

    fn head_start(&self, to: Peer) -> usize {
        if let Route::Near(seat) = self.route(to) { self.shm.head_start(seat) } else { 0 }
    }

    fn is_near(&self, peer: Peer) -> bool {
        matches!(self.route(peer), Route::Near(_))
    }

    fn pull(&self, from: Peer, address: usize, into: Buffer<'_>) -> bool {
        matches!(self.route(from), Route::Near(seat) if self.shm.pull(seat, address, into))
    }

    fn landing(&self, from: Peer, receive: TransferId, into: Detached) -> Option<Landing> {
        match self.route(from) {
            Route::Near(_) => None,
            Route::Checked(wire, seat) => wire.landing(seat, receive, into),
            Route::Far(remote) => remote.network().landing(from, receive, into),
            Route::Abroad(abroad) => abroad.landing(from, receive, into),
        }
    }

    fn depart(&self, to: Peer, send: TransferId, data: Detached, landing: Landing) {
        match self.route(to) {
            Route::Near(_) => unreachable!("it gives no landing"),
            Route::Checked(wire, seat) => wire.depart(seat, send, data, landing),
            Route::Far(remote) => remote.network().depart(to, send, data, landing),
            Route::Abroad(abroad) => abroad.depart(to, send, data, landing),
        }
    }

    #[inline(always)]
    fn may_hold(&self, to: Peer) -> bool {
        match self.route(to) {
            Route::Near(_) | Route::Checked(..) => false,
            Route::Far(remote) => remote.network().may_hold(to),
            Route::Abroad(abroad) => abroad.may_hold(to),
        }
    }

    #[inline(always)]
    fn is_holding(&self, to: Peer) -> bool {
        match self.route(to) {
            Route::Near(_) | Route::Checked(..) => false,
            Route::Far(remote) => remote.network().is_holding(to),
            Route::Abroad(abroad) => abroad.is_holding(to),
        }
    }
}
