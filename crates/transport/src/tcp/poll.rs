//! Which links a poll looks at.
//!
//! Asking epoll first would put a second system call before every message. So a link that alone has
//! been busy becomes the favourite: it is read directly and leaves the epoll, which saves the kernel
//! a wake-up for each packet too. The others are swept every few microseconds.

use std::cell::Cell;
use std::io;
use std::time::{Duration, Instant};

use proto::Peer;
use sys::process::Interest;

use super::Tcp;
use super::link::Link;
use crate::net::Event;

/// The poller's other keys are peers.
pub(super) const DIALER: u64 = u64::MAX;
/// Reads in a row, with none from another link, that make a favourite.
const STREAK: u32 = 8;
const SWEEP_INTERVAL: Duration = Duration::from_micros(3);
/// Looks for silent hosts within one timeout.
const CHECKS: u32 = 8;

pub(super) struct Attention {
    /// The link that was last read, and how often in a row.
    streak: Cell<(Peer, u32)>,
    armed: Cell<bool>,
    next_sweep: Cell<Instant>,
    next_check: Cell<Instant>,
}

impl Attention {
    pub fn new(now: Instant) -> Attention {
        Attention {
            streak: Cell::new((Peer(0), 0)),
            armed: Cell::new(false),
            next_sweep: Cell::new(now),
            next_check: Cell::new(now),
        }
    }

    #[inline]
    fn favourite(&self) -> Option<Peer> {
        let (peer, reads) = self.streak.get();
        (reads == STREAK && !self.armed.get()).then_some(peer)
    }
}

impl Tcp {
    #[inline]
    pub(super) fn serve_links(&self, consume: &mut impl FnMut(Event<'_>)) {
        let now = Instant::now();
        let favourite = self.attention.favourite().and_then(|peer| self.link(peer));
        if favourite.is_none() || now >= self.attention.next_sweep.get() {
            self.sweep(now, consume);
        }
        if let Some(link) = favourite {
            self.read(link, consume);
        }
    }

    #[inline(never)]
    fn sweep(&self, now: Instant, consume: &mut impl FnMut(Event<'_>)) {
        self.attention.next_sweep.set(now + SWEEP_INTERVAL);
        let mut dialer_is_ready = false;
        for key in self.poller.ready() {
            match key {
                DIALER => dialer_is_ready = true,
                _ => self.link(Peer(key as u32)).into_iter().for_each(|it| self.serve(it, consume)),
            }
        }
        if dialer_is_ready || self.dialer.is_busy() {
            self.adopt_connections();
        }
        if now >= self.attention.next_check.get() {
            self.attention.next_check.set(now + self.dialer.timeout() / CHECKS);
            self.check_links();
        }
    }

    fn serve(&self, link: &Link, consume: &mut impl FnMut(Event<'_>)) {
        if self.read(link, consume) {
            let (last, reads) = self.attention.streak.get();
            let reads = if last == link.peer { STREAK.min(reads + 1) } else { 1 };
            self.attention.streak.set((link.peer, reads));
            self.link(last).into_iter().for_each(|last| self.rewatch(last));
        }
        if link.watched.get() == Some(Interest::ReadOrWrite) {
            self.resume_writing(link);
        }
    }

    fn adopt_connections(&self) {
        for (peer, stream) in self.dialer.poll() {
            self.adopt(peer, stream);
        }
    }

    /// Looks for silent hosts, and lets the peers drop the copies that they have kept for long.
    fn check_links(&self) {
        let timeout = self.dialer.timeout();
        for link in self.all_links() {
            let silence = link.stream.borrow().as_ref().and_then(sys::socket::silence);
            if silence.is_some_and(|silence| silence >= timeout) {
                let why = format!("its host has not answered for {} s", timeout.as_secs());
                self.break_link(link, &io::Error::other(why));
            } else if link.ledger.has_untold_payload() && !link.heard_goodbye.get() {
                self.send_notice(link);
            }
        }
    }

    pub(super) fn set_armed(&self, armed: bool) {
        self.attention.armed.set(armed);
        self.link(self.attention.streak.get().0).into_iter().for_each(|link| self.rewatch(link));
    }

    /// Makes the poller report what the link now waits for.
    pub(super) fn rewatch(&self, link: &Link) {
        let wanted = match link.output.borrow().needs_room() {
            true => Some(Interest::ReadOrWrite),
            false => (self.attention.favourite() != Some(link.peer)).then_some(Interest::Read),
        };
        let held = link.stream.borrow();
        let (Some(stream), key) = (&*held, link.peer.0.into()) else { return };
        let changed = match (link.watched.replace(wanted), wanted) {
            (old, new) if old == new => return,
            (_, None) => return self.poller.remove(stream),
            (None, Some(interest)) => self.poller.add_for(stream, key, interest),
            (Some(_), Some(interest)) => self.poller.change(stream, key, interest),
        };
        drop(held);
        if let Err(error) = changed {
            self.break_link(link, &error);
        }
    }
}
