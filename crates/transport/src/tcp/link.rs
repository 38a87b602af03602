//! One pair's connection: how it is replaced when it breaks, and how it ends.

use std::cell::{Cell, RefCell};
use std::io;
use std::net::TcpStream;
use std::time::Instant;

use boot::Error;
use data::Buffer;
use proto::{Peer, Sent, TransferId};
use rustc_hash::FxHashMap;
use sys::process::Interest;

use super::input::{Arrival, Input};
use super::ledger::Ledger;
use super::output::Output;
use super::{Tcp, count};
use crate::net::{Head, Purpose};

/// Connections in a row that break with nothing gained before the timeout counts against them.
const FRUITLESS_BREAKS: u32 = 3;

pub(super) struct Link {
    pub peer: Peer,
    /// `None` from a break until the dialer has made another.
    pub stream: RefCell<Option<TcpStream>>,
    pub ledger: Ledger,
    /// Stays borrowed while frames are consumed, unlike the next two.
    pub input: RefCell<Input>,
    pub output: RefCell<Output>,
    pub arrivals: RefCell<FxHashMap<TransferId, Arrival>>,
    /// What the poller reports of it.
    pub watched: Cell<Option<Interest>>,
    pub said_goodbye: Cell<bool>,
    pub heard_goodbye: Cell<bool>,
    /// Since when it has been breaking with no frame acknowledged, and how often.
    pub breaks: Cell<Option<(Instant, u32)>>,
}

impl Link {
    pub fn new(peer: Peer) -> Link {
        Link {
            peer,
            stream: RefCell::new(None),
            ledger: Ledger::default(),
            input: RefCell::default(),
            output: RefCell::default(),
            arrivals: RefCell::default(),
            watched: Cell::new(None),
            said_goodbye: Cell::new(false),
            heard_goodbye: Cell::new(false),
            breaks: Cell::new(None),
        }
    }

    #[inline]
    pub fn is_up(&self) -> bool {
        self.stream.borrow().is_some()
    }
}

impl Tcp {
    /// Either end may have asked for it, so this one may not have seen the old one break.
    pub(super) fn adopt(&self, peer: Peer, stream: TcpStream) {
        if !self.keeps_bbr {
            sys::socket::avoid_pacing(&stream);
        }
        let is_first = self.link(peer).is_none();
        let link = self.links[peer.index()].get_or_init(|| Box::new(Link::new(peer)));
        self.moved.set(true);
        if is_first {
            link.stream.replace(Some(stream));
            return self.rewatch(link);
        }
        count(&self.counters.reconnections, 1);
        self.hang_up(link);
        link.input.take();
        link.stream.replace(Some(stream));
        self.offer_to_resume(link);
    }

    /// Says goodbye once all else is written, and whether the link may now be closed.
    pub(super) fn take_leave(&self, link: &Link) -> bool {
        let is_flushed = || link.output.borrow().is_empty();
        if !link.said_goodbye.get() && is_flushed() {
            let sent = self.send_frame(link, Purpose::Goodbye, Head::word(0), Buffer::empty());
            link.said_goodbye.set(sent == Sent::Done);
        }
        self.is_lost(link) || link.said_goodbye.get() && link.heard_goodbye.get() && is_flushed()
    }

    pub(super) fn is_lost(&self, link: &Link) -> bool {
        !link.is_up() && !self.dialer.is_dialling(link.peer)
    }

    #[cold]
    pub(super) fn break_link(&self, link: &Link, why: &io::Error) {
        if !link.is_up() {
            return;
        }
        self.hang_up(link);
        let (since, breaks) = link.breaks.get().unwrap_or((Instant::now(), 0));
        link.breaks.set(Some((since, breaks + 1)));
        if sys::socket::is_bad_address(why) {
            let name = self.roster.name(link.peer);
            let error = Error::new(format!("a buffer exchanged with {name} is not valid memory"));
            self.roster.fail(error.with_help("check the call's address, count and datatype"));
        } else if link.heard_goodbye.get() {
            // It needs nothing more, and has sent all that it will.
        } else if breaks + 1 >= FRUITLESS_BREAKS && since.elapsed() >= self.dialer.timeout() {
            self.roster.lose(link.peer, format!("{why}, as on {breaks} connections before"));
        } else {
            self.dialer.dial_again(link.peer, why);
        }
    }

    #[cold]
    pub(super) fn reject(&self, link: &Link, what: &str) {
        self.roster.garbled(link.peer, what);
        self.hang_up(link);
    }

    fn hang_up(&self, link: &Link) {
        if let Some(stream) = link.stream.take()
            && link.watched.take().is_some()
        {
            self.poller.remove(&stream);
        }
        link.output.borrow_mut().pause();
        self.lender.borrow_mut().forget(link.peer);
        self.moved.set(true);
    }
}
