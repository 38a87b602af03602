//! The layout of a node's shared memory, which is one sparse file:
//!
//! ```text
//! | a segment for each rank | all trays | all notices | all boards' lines |
//! | desk | inbox | ring 0 | ring 1 | ... | board 0's cells | board 1's cells | ... |
//! ```
//!
//! A collective reads a notice and a line of every rank. On a crowded node those lie side by side,
//! since each page that it touches is a miss in the TLB after a context switch.
//!
//! Zeroed memory is a valid segment, so a peer may write to it before its owner has looked at it.

use std::io;
use std::os::fd::BorrowedFd;
use std::ptr::NonNull;

use proto::Peer;

use super::board::{self, BoardMemory, Line};
use super::favours::Desk;
use super::queue::{self, Byte};
use super::trays::{TRAY_BYTES, TrayMemory};
use crate::sync::Apart;
use crate::sync::atomic::{AtomicBool, AtomicU32};

/// Deep enough for a burst of small messages.
const SLOTS: usize = 256;
pub type Queue = queue::Queue<SLOTS>;
const QUEUE_HEAD_BYTES: usize = size_of::<queue::Queue<SLOTS, ()>>();

/// Room for a few eager messages.
const MIN_QUEUE_BYTES: usize = 256 << 10;
/// A second-level cache of another size counts as the nearest of these.
const CACHE_BYTES: [usize; 2] = [256 << 10, 2 << 20];
const _: () = assert!(CACHE_BYTES[1] / 2 / TRAY_BYTES <= u32::BITS as usize);

/// A segment begins on a page of its own, whatever the page size, so first touch can place it.
const SEGMENT_ALIGNMENT: usize = 64 << 10;
/// Long buffers begin at or just after the start of a page. A copy is up to a tenth slower when
/// both sides do, as the processor then takes its loads for those of bytes that it has just stored.
const TRAY_SKEW: usize = 3 << 10;

/// What peers read on every send, and the owner seldom writes.
#[repr(C)]
pub struct Notices {
    /// A [`super::Sleep`], or 0 while the owner is awake.
    pub sleep: AtomicU32,
    pub congested: AtomicBool,
    pub has_left: AtomicBool,
}

#[repr(C)]
pub struct Front {
    pub rings_claimed: Apart<AtomicU32>,
    pub(super) desk: Apart<Desk>,
    /// A bit for each of the owner's first trays that a peer has given back.
    pub trays_returned: Apart<AtomicU32>,
}

/// The same on every rank of a node.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub ranks: usize,
    /// Whether they outnumber the cores.
    pub crowded: bool,
    pub rings: usize,
    pub boards: usize,
    /// The bytes of a second-level cache, as a power of two.
    pub cache: usize,
}

impl Geometry {
    pub fn node_bytes(self) -> usize {
        let lines = self.ranks * self.boards * self.board_shape().lines();
        self.lines_offset() + lines * size_of::<Line>()
    }

    fn trays_offset(self) -> usize {
        self.ranks * self.segment_bytes() + TRAY_SKEW
    }

    fn notices_offset(self) -> usize {
        self.trays_offset() + self.ranks * self.trays_per_rank() * TRAY_BYTES
    }

    fn lines_offset(self) -> usize {
        let end = self.notices_offset() + self.ranks * size_of::<Apart<Notices>>();
        end.next_multiple_of(SEGMENT_ALIGNMENT)
    }

    pub(super) fn board_shape(self) -> board::Shape {
        if self.crowded { board::Shape::CROWDED } else { board::Shape::ROOMY }
    }

    #[inline(always)]
    pub(super) fn cache_bytes(self) -> usize {
        self.cache.clamp(CACHE_BYTES[0], CACHE_BYTES[1])
    }

    /// They fill half the cache, and leave the rest to the program's buffers.
    fn trays_per_rank(self) -> usize {
        self.cache_bytes() / 2 / TRAY_BYTES
    }

    fn segment_bytes(self) -> usize {
        self.board_offset(self.boards).next_multiple_of(SEGMENT_ALIGNMENT)
    }

    fn ring_offset(self, ring: usize) -> usize {
        let inbox_end = size_of::<Front>() + QUEUE_HEAD_BYTES + MIN_QUEUE_BYTES;
        inbox_end + ring * (QUEUE_HEAD_BYTES + self.ring_bytes())
    }

    /// A line is three times cheaper to write again once it has left the reader's cache, so a lap
    /// should be twice that long. A rank's rings share two such laps, if each keeps its minimum.
    fn ring_bytes(self) -> usize {
        let lap = 2 * self.cache_bytes();
        let share = 2 * lap / self.rings.min(self.ranks).max(1).next_power_of_two();
        share.clamp(MIN_QUEUE_BYTES, lap)
    }

    /// A board's lap is as long as a ring's, and for the same reason.
    fn board_bytes(self) -> usize {
        let board::Shape { depth, cell_bytes, .. } = self.board_shape();
        (depth * cell_bytes).max(if self.crowded { 0 } else { self.ring_bytes() })
    }

    fn board_offset(self, board: usize) -> usize {
        self.ring_offset(self.rings).next_multiple_of(SEGMENT_ALIGNMENT)
            + board * self.board_bytes()
    }
}

/// The node's memory. It stays mapped until the process ends, which is why its parts are `'static`.
pub struct Segments {
    start: NonNull<u8>,
    pub geometry: Geometry,
}

impl Segments {
    pub fn map(file: BorrowedFd<'_>, geometry: Geometry) -> io::Result<Segments> {
        let bytes = sys::memory::map(file)?;
        if bytes.len() != geometry.node_bytes() {
            return Err(io::Error::other("the ranks disagree on its layout"));
        }
        Ok(Segments { start: bytes.cast(), geometry })
    }

    pub fn front(&self, owner: Peer) -> &'static Front {
        // SAFETY: a segment begins with its front.
        unsafe { self.place(owner, 0).cast().as_ref() }
    }

    pub fn inbox(&self, owner: Peer) -> &'static Queue {
        // SAFETY: the inbox follows the front.
        unsafe { self.queue(owner, size_of::<Front>(), MIN_QUEUE_BYTES) }
    }

    pub fn ring(&self, owner: Peer, ring: usize) -> &'static Queue {
        assert!(ring < self.geometry.rings);
        // SAFETY: the geometry puts this ring there.
        unsafe { self.queue(owner, self.geometry.ring_offset(ring), self.geometry.ring_bytes()) }
    }

    /// A crowded node has the ranks' lines of one step together, and any other those of one rank.
    pub fn board(&self, owner: Peer, board: usize) -> BoardMemory {
        let Geometry { ranks, boards, crowded, .. } = self.geometry;
        assert!(board < boards);
        let (each, bytes) = (self.geometry.board_shape().lines(), self.geometry.board_bytes());
        let (first, stride) =
            if crowded { (owner.index(), ranks) } else { (owner.index() * each, 1) };
        let cells = self.place(owner, self.geometry.board_offset(board)).cast::<Byte>();
        // SAFETY: the geometry puts the lines of all boards there, and these cells.
        let (lines, cells) = unsafe {
            let lines = self.table(self.geometry.lines_offset(), boards * ranks * each);
            (lines, NonNull::slice_from_raw_parts(cells, bytes).as_ref())
        };
        BoardMemory::new(&lines[board * ranks * each + first..], stride, cells)
    }

    pub fn notices(&self, owner: Peer) -> &'static Notices {
        // SAFETY: the geometry puts them there.
        let all: &[Apart<_>] =
            unsafe { self.table(self.geometry.notices_offset(), self.geometry.ranks) };
        &all[owner.index()].0
    }

    pub fn trays(&self) -> &'static [TrayMemory] {
        let (ranks, each) = (self.geometry.ranks, self.geometry.trays_per_rank());
        // SAFETY: the geometry puts them there.
        unsafe { self.table(self.geometry.trays_offset(), ranks * each) }
    }

    /// The caller knows that so many `T` are at `offset` of the mapping.
    unsafe fn table<T>(&self, offset: usize, count: usize) -> &'static [T] {
        // SAFETY: the caller's contract.
        unsafe { NonNull::slice_from_raw_parts(self.start.add(offset).cast(), count).as_ref() }
    }

    /// The caller knows that a queue with this many payload bytes is at `offset` of a segment.
    unsafe fn queue(&self, owner: Peer, offset: usize, bytes: usize) -> &'static Queue {
        let sized = NonNull::slice_from_raw_parts(self.place(owner, offset), bytes);
        // SAFETY: the caller's contract. The cast keeps the length, as that of the last field.
        unsafe { &*(sized.as_ptr() as *const Queue) }
    }

    /// Every part is made only of atomics and cells, so it may be borrowed while others write.
    fn place(&self, owner: Peer, offset: usize) -> NonNull<u8> {
        assert!(owner.index() < self.geometry.ranks && offset < self.geometry.segment_bytes());
        // SAFETY: the mapping covers every segment.
        unsafe { self.start.add(owner.index() * self.geometry.segment_bytes() + offset) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rings_and_trays_follow_the_cache() {
        let sizes = |ranks, cache_kib: usize| {
            let geometry =
                Geometry { ranks, crowded: false, rings: 16, boards: 4, cache: cache_kib << 10 };
            (geometry.ring_bytes() >> 10, geometry.trays_per_rank())
        };
        assert_eq!([sizes(2, 512), sizes(2, 1024)], [(1024, 8), (2048, 16)]);
        assert_eq!([sizes(2, 1), sizes(2, 1 << 20)], [(512, 4), (4096, 32)]);
        assert_eq!([sizes(128, 512), sizes(128, 2048)], [(256, 8), (512, 32)]);
    }
}
