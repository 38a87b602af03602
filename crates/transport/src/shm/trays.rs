//! Buffers that change hands with the data in them.
//!
//! A ring's line crosses between two cores twice: to be read, and back to be written again. Whoever
//! has read a tray keeps it, and fills it with the next thing that it sends, to any rank. So where
//! data flows both ways a line crosses once. A rank that only sends runs out, and uses its rings.
//! One that only receives gives its surplus back, or it would soon have all of the node's.

use std::cell::{Cell, RefCell};

use data::Buffer;
use proto::Peer;

use super::queue::Byte;
use crate::sync::atomic::AtomicU32;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub const TRAY_BYTES: usize = 32 << 10;

pub type TrayMemory = [Byte; TRAY_BYTES];

/// A tray's number in its node.
#[derive(Clone, Copy)]
pub struct Tray(pub u32);

pub struct Trays {
    all: &'static [TrayMemory],
    /// The one read last is on top.
    held: RefCell<Vec<Tray>>,
    me: usize,
    /// How many every rank starts with.
    each: usize,
    /// By rank, a bit for each tray that it started with and has been given back.
    returned: Box<[&'static AtomicU32]>,
    /// Counts the times that there was none to take. Returned ones are fetched when it wraps, so
    /// that a stream in one direction stays with its ring, whose longer lap suits it better.
    misses: Cell<u8>,
}

impl Trays {
    pub fn new(all: &'static [TrayMemory], me: Peer, returned: Box<[&'static AtomicU32]>) -> Trays {
        let (me, each) = (me.index(), all.len() / returned.len());
        let own = (me * each..).take(each).map(|number| Tray(number as u32));
        Trays { all, held: RefCell::new(own.collect()), me, each, returned, misses: Cell::new(0) }
    }

    #[inline(always)]
    pub fn take(&self) -> Option<Tray> {
        let top = self.held.borrow_mut().pop();
        top.or_else(|| self.fetch_returned())
    }

    pub fn has_one(&self) -> bool {
        !self.held.borrow().is_empty()
    }

    #[inline(never)]
    fn fetch_returned(&self) -> Option<Tray> {
        self.misses.set(self.misses.get().wrapping_add(1));
        let returned = self.returned[self.me];
        if self.misses.get() != 0 || returned.load(Relaxed) == 0 {
            return None;
        }
        // Pairs with the release in `give_back`.
        let (bits, mut held) = (returned.swap(0, Acquire), self.held.borrow_mut());
        let own = (0..self.each).filter(|bit| bits >> bit & 1 != 0);
        held.extend(own.map(|bit| Tray((self.me * self.each + bit) as u32)));
        held.pop()
    }

    /// For a tray that was handed to this rank, and has been read.
    #[inline(always)]
    pub fn keep(&self, tray: Tray) {
        let mut held = self.held.borrow_mut();
        if held.len() < 2 * self.each { held.push(tray) } else { self.give_back(tray) }
    }

    #[cold]
    fn give_back(&self, Tray(number): Tray) {
        let (owner, bit) = (number as usize / self.each, number as usize % self.each);
        self.returned[owner].fetch_or(1 << bit, Release);
    }

    /// The first `len` bytes of a tray that this rank has taken, or has been handed.
    #[inline(always)]
    pub fn view(&self, Tray(number): Tray, len: usize) -> Buffer<'_> {
        let bytes = &self.all[number as usize][..len];
        // SAFETY: the bytes are always mapped, and a tray has one holder at a time.
        unsafe { Buffer::from_raw_bytes(Byte::raw_get(bytes.as_ptr()).cast(), len) }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::collections::BTreeSet;
    use std::iter;
    use std::mem::MaybeUninit;

    use super::*;

    #[test]
    fn a_rank_that_only_receives_leaves_trays_for_the_others() {
        const RANKS: u32 = 5;
        const EACH: usize = 4;
        let blank = |_| std::array::from_fn(|_| Byte::new(MaybeUninit::uninit()));
        let all = &*Vec::from_iter((0..RANKS as usize * EACH).map(blank)).leak();
        let words = &*Vec::from_iter((0..RANKS).map(|_| AtomicU32::new(0))).leak();
        let new = |rank| Trays::new(all, Peer(rank), words.iter().collect());
        let ranks = Vec::from_iter((0..RANKS).map(new));
        for sender in &ranks[1..] {
            iter::from_fn(|| sender.take()).for_each(|tray| ranks[0].keep(tray));
        }
        let drain = |rank: &Trays| Vec::from_iter((0..300).filter_map(|_| rank.take()));
        let held = Vec::from_iter(ranks.iter().map(drain));
        assert_eq!(Vec::from_iter(held.iter().map(Vec::len)), [2 * EACH, 0, EACH, EACH, EACH]);
        assert_eq!(BTreeSet::from_iter(held.concat().iter().map(|it| it.0)).len(), all.len());
    }
}
