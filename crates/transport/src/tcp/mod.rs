//! TCP between nodes: one nonblocking connection for each pair that talks.
//!
//! A connection is a stream of frames, each a [`Head`] and its payload. The data of a landing goes
//! in `Bulk` frames, from one user's buffer straight into the other's. Each side ends with a
//! `Goodbye` and closes only when it has the other's, so no reset can overtake data.
//!
//! A connection that breaks is dialled again. Each side begins the new one with `Resume`, which says
//! how many frames it has whole, and the other sends the rest once more.

#[cfg(test)]
mod fuzz;
mod input;
mod ledger;
mod lending;
mod link;
mod output;
mod poll;

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::ControlFlow;
use std::os::fd::{AsFd, BorrowedFd};
use std::rc::Rc;
use std::time::Instant;

use boot::Error;
use data::{Buffer, Detached};
use proto::{Header, Landing, Peer, Sent, TransferId, Wire};
use sys::process::Poller;

use crate::net::{Carrier, Counter, Dialer, Event, Head, Purpose, Roster};
use link::Link;

/// The longest payload that is not `Bulk`.
const MAX_PAYLOAD: usize = 64 << 10;
const MAX_FRAME: usize = Head::BYTES + MAX_PAYLOAD;

#[derive(Default)]
struct Counters {
    bytes_sent: Cell<u64>,
    bytes_received: Cell<u64>,
    /// Read straight into users' buffers.
    direct_bytes: Cell<u64>,
    /// Sent from users' buffers with no copy.
    lent_bytes: Cell<u64>,
    reconnections: Cell<u64>,
    resent_frames: Cell<u64>,
}

fn count(counter: &Cell<u64>, bytes: usize) {
    counter.set(counter.get() + bytes as u64);
}

pub struct Tcp {
    roster: Rc<Roster>,
    dialer: Dialer,
    poller: Poller,
    keeps_bbr: bool,
    links: Box<[OnceCell<Box<Link>>]>,
    /// Where a frame is put together.
    stage: RefCell<Box<[u8]>>,
    /// What links read into. A link keeps one only while it has part of a frame.
    spare_buffers: RefCell<Vec<Box<[u8]>>>,
    spare_copies: RefCell<Vec<Vec<u8>>>,
    lender: RefCell<lending::Lender>,
    /// What has been copied since the last poll.
    unpolled: Cell<usize>,
    departed: RefCell<Vec<TransferId>>,
    attention: poll::Attention,
    congested: Cell<bool>,
    moved: Cell<bool>,
    counters: Counters,
}

impl Tcp {
    pub fn start(roster: &Rc<Roster>, dialer: Dialer, keeps_bbr: bool) -> Result<Tcp, Error> {
        let poller = Poller::new()
            .and_then(|poller| poller.add(&dialer, poll::DIALER).map(|()| poller))
            .map_err(|error| Error::new(format!("cannot watch TCP connections: {error}")))?;
        Ok(Tcp {
            roster: roster.clone(),
            dialer,
            poller,
            keeps_bbr,
            links: (0..roster.size()).map(|_| OnceCell::new()).collect(),
            stage: RefCell::new(vec![0; MAX_FRAME].into()),
            spare_buffers: RefCell::default(),
            spare_copies: RefCell::default(),
            lender: RefCell::default(),
            unpolled: Cell::new(0),
            departed: RefCell::default(),
            attention: poll::Attention::new(Instant::now()),
            congested: Cell::new(false),
            moved: Cell::new(false),
            counters: Counters::default(),
        })
    }

    #[inline]
    fn link(&self, peer: Peer) -> Option<&Link> {
        self.links[peer.index()].get().map(Box::as_ref)
    }

    fn all_links(&self) -> impl Iterator<Item = &Link> {
        self.links.iter().filter_map(OnceCell::get).map(Box::as_ref)
    }
}

impl Wire for Tcp {
    #[inline]
    fn fragment(&self, _: Peer, _: usize) -> usize {
        MAX_PAYLOAD
    }

    #[inline]
    fn send(&self, to: Peer, header: Header, payload: Buffer<'_>) -> Sent {
        let Some(link) = self.link(to) else {
            self.dialer.dial(to);
            return Sent::Full;
        };
        self.send_frame(link, Purpose::Frame, header, payload)
    }

    #[inline]
    fn is_congested(&self, peer: Peer) -> bool {
        self.link(peer).is_some_and(|link| link.ledger.is_peer_congested())
    }

    fn set_congested(&self, congested: bool) {
        self.congested.set(congested);
    }

    /// Scattered data is better unpacked from frames, while they are in the cache.
    fn landing(&self, from: Peer, receive: TransferId, into: Detached) -> Option<Landing> {
        into.view().contiguous()?;
        self.link(from)?.expect(receive, into);
        Some(Landing([receive.0.into(), 0, 0, 0, 0, 0]))
    }

    fn depart(&self, to: Peer, send: TransferId, data: Detached, landing: Landing) {
        let link = self.link(to).expect("the landing came over it");
        self.send_bulk(link, send, TransferId(landing.0[0] as u32), data);
    }

    #[inline]
    fn may_hold(&self, _: Peer) -> bool {
        true
    }

    #[inline]
    fn is_holding(&self, to: Peer) -> bool {
        self.link(to).is_some_and(|link| link.output.borrow().is_holding())
    }
}

impl Carrier for Tcp {
    fn polls_the_kernel(&self) -> bool {
        true
    }

    #[inline]
    fn poll(&self, mut consume: impl FnMut(Event<'_>) -> ControlFlow<()>) {
        // What has been read is consumed at once, so that no work is left where epoll cannot see it.
        let consume = &mut |event: Event<'_>| _ = consume(event);
        // A frame that was refused only for this has no event to come, so the caller must not sleep.
        if self.unpolled.replace(0) >= output::MOST_UNPOLLED {
            self.moved.set(true);
        }
        self.serve_links(consume);
        for send in std::iter::from_fn(|| self.departed.borrow_mut().pop()) {
            self.moved.set(true);
            consume(Event::Departed(send));
        }
    }

    #[inline]
    fn take_moved(&self) -> bool {
        self.moved.replace(false)
    }

    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.poller.as_fd()]
    }

    fn arm(&self) {
        self.set_armed(true);
    }

    fn disarm(&self) {
        self.set_armed(false);
    }

    fn has_left(&self, peer: Peer) -> bool {
        self.link(peer).is_some_and(|link| link.heard_goodbye.get() || self.is_lost(link))
    }

    fn close(&self) -> bool {
        self.all_links().filter(|link| !self.take_leave(link)).count() == 0
    }

    fn counters(&self) -> Vec<Counter> {
        let counters = &self.counters;
        let own = [
            ("tcp_bytes_sent", counters.bytes_sent.get()),
            ("tcp_bytes_received", counters.bytes_received.get()),
            ("tcp_direct_bytes", counters.direct_bytes.get()),
            ("tcp_lent_bytes", counters.lent_bytes.get()),
            ("tcp_reconnections", counters.reconnections.get()),
            ("tcp_resent_frames", counters.resent_frames.get()),
        ];
        own.into_iter().chain(self.dialer.counters()).collect()
    }

    fn describe(&self) -> String {
        format!("tcp ({})", self.dialer.describe())
    }
}
