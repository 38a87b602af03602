//! Buffers that change hands with the data in them.
//!
//! A ring's line crosses between two cores twice: to be read, and back to be written again. Whoever
//! has read a tray keeps it, and fills it with the next thing that it sends, to any rank. So where
//! data flows both ways a line crosses once. A rank that only sends runs out, and uses its rings.

use std::cell::RefCell;

use data::Buffer;
use proto::Peer;

use super::queue::Byte;

pub const TRAY_BYTES: usize = 32 << 10;

pub type TrayMemory = [Byte; TRAY_BYTES];

/// A tray's number in its node.
#[derive(Clone, Copy)]
pub struct Tray(pub u32);

pub struct Trays {
    all: &'static [TrayMemory],
    /// The one read last is on top.
    held: RefCell<Vec<Tray>>,
}

impl Trays {
    /// `each` is how many every rank starts with.
    pub fn new(all: &'static [TrayMemory], me: Peer, each: usize) -> Trays {
        let own = (me.index() * each..).take(each);
        Trays { all, held: RefCell::new(own.map(|number| Tray(number as u32)).collect()) }
    }

    #[inline(always)]
    pub fn take(&self) -> Option<Tray> {
        self.held.borrow_mut().pop()
    }

    /// For a tray that was handed to this rank, and has been read.
    #[inline(always)]
    pub fn keep(&self, tray: Tray) {
        self.held.borrow_mut().push(tray);
    }

    /// The first `len` bytes of a tray that this rank has taken, or has been handed.
    #[inline(always)]
    pub fn view(&self, Tray(number): Tray, len: usize) -> Buffer<'_> {
        let bytes = &self.all[number as usize][..len];
        // SAFETY: the bytes are always mapped, and a tray has one holder at a time.
        unsafe { Buffer::from_raw_bytes(Byte::raw_get(bytes.as_ptr()).cast(), len) }
    }
}
