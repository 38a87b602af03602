//! Flags and cells for collectives within a node.
//!
//! Each rank has a small pool of boards. A communicator leases one from every member; only its
//! owner writes to it, except for a relay's cells. Peers may still be reading when the owner is done, so a board is used again
//! only after every member has signed off from it.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;

use data::Buffer;
use proto::Peer;

use super::trays::{TRAY_BYTES, Tray};
use super::{Shm, Sleep, Stores};
use crate::sync::Apart;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicU64, AtomicUsize};

pub(super) const DEPTH: usize = 16;
const CELL_BYTES: usize = TRAY_BYTES;
const INLINE_BYTES: usize = 48;
/// The label of a parcel whose writer had no tray, and used its cell.
const NO_TRAY: u32 = u32::MAX;

/// One cache line: `| step | note | data if it fits here, or a parcel's label |`.
#[repr(C, align(64))]
struct Flag {
    step: AtomicU64,
    note: AtomicU64,
    inline: UnsafeCell<[MaybeUninit<u8>; INLINE_BYTES]>,
}

pub(super) type Cell = UnsafeCell<[MaybeUninit<u8>; CELL_BYTES]>;

/// The number of cells is a power of two, and at least `DEPTH`.
#[repr(C)]
pub(super) struct BoardMemory<Cells: ?Sized = [Cell]> {
    finished: Apart<AtomicU64>,
    signed_off: Apart<AtomicUsize>,
    flags: [Flag; DEPTH],
    cells: Cells,
}

#[derive(Clone, Copy)]
pub(super) enum Lease {
    Free,
    Reserved,
    /// Free again once this many have signed off.
    Shared {
        members: usize,
    },
}

/// A board's place in its owner's pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoardId(pub u32);

impl Shm {
    /// Takes a clean board from this rank's pool, to `open` or to `unreserve`.
    pub fn reserve_board(&self) -> Option<BoardId> {
        let mut leases = self.boards.borrow_mut();
        let memory = |index| self.segments.board(self.me, index);
        let index = (0..leases.len()).find(|&index| match leases[index] {
            Lease::Free => true,
            Lease::Reserved => false,
            // Pairs with the release in `Board::drop`.
            Lease::Shared { members } => memory(index).signed_off.0.load(Acquire) == members,
        })?;
        leases[index] = Lease::Reserved;
        // Peers learn of the board from a message, which orders these stores.
        let BoardMemory { finished, signed_off, flags, .. } = memory(index);
        finished.0.store(0, Relaxed);
        signed_off.0.store(0, Relaxed);
        flags.iter().for_each(|flag| flag.step.store(0, Relaxed));
        Some(BoardId(index as u32))
    }

    pub fn unreserve_board(&self, id: BoardId) {
        self.boards.borrow_mut()[id.0 as usize] = Lease::Free;
    }

    /// Joins the boards that all `members` reserved. This rank is `members[rank]`.
    pub fn open_board(&self, rank: usize, members: &[(Peer, BoardId)]) -> Board<'_> {
        self.boards.borrow_mut()[members[rank].1.0 as usize] =
            Lease::Shared { members: members.len() };
        let memory = |&(peer, id): &(Peer, BoardId)| self.segments.board(peer, id.0 as usize);
        let others = members.iter().filter(|(peer, _)| *peer != self.me);
        let own = memory(&members[rank]);
        Board {
            shm: self,
            rank,
            stores: members.iter().map(|_| Stores::default()).collect(),
            // Ranks that share a core do best on cells that are still in its cache.
            lap: if self.crowded { DEPTH } else { own.cells.len() },
            own,
            packing: Default::default(),
            opened: Default::default(),
            memories: members.iter().map(memory).collect(),
            others: others.map(|(peer, _)| &self.links[peer.index()]).collect(),
        }
    }
}

/// One rank's view of a communicator's boards. The `coll` crate's `Board` states the rules.
pub struct Board<'a> {
    shm: &'a Shm,
    rank: usize,
    /// For what each rank alone reads. This rank's is for what all read.
    stores: Box<[Stores]>,
    /// The cells in use.
    lap: usize,
    own: &'static BoardMemory,
    /// The label of the parcel that is to be published next.
    packing: std::cell::Cell<Option<u32>>,
    /// The tray that this rank keeps when it has finished the step.
    opened: std::cell::Cell<Option<Tray>>,
    memories: Box<[&'static BoardMemory]>,
    others: Box<[&'a super::Link]>,
}

impl Board<'_> {
    pub const DEPTH: u64 = DEPTH as u64;
    pub const CELL_BYTES: usize = CELL_BYTES;

    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.rank
    }

    #[inline(always)]
    pub fn size(&self) -> usize {
        self.memories.len()
    }

    #[inline(always)]
    pub fn is_crowded(&self) -> bool {
        self.shm.crowded
    }

    #[inline(always)]
    pub fn cell(&self, owner: usize, step: u64, len: usize) -> Buffer<'_> {
        assert!(len <= CELL_BYTES);
        let (memory, step) = (self.memories[owner], step as usize);
        let start = match len {
            ..=INLINE_BYTES => memory.flags[step % DEPTH].inline.get().cast(),
            _ => memory.cells[step & (self.lap - 1)].get().cast(),
        };
        // SAFETY: the cell is this long and always mapped. The flags order its uses; an algorithm
        // that ignored them would get wrong bytes, and nothing here trusts a cell's contents.
        unsafe { Buffer::from_raw_bytes(start, len) }
    }

    #[inline(always)]
    pub fn parcel(&self, owner: usize, step: u64, len: usize) -> Buffer<'_> {
        match len {
            ..=INLINE_BYTES => self.cell(owner, step, len),
            _ => self.long_parcel(owner, step, len),
        }
    }

    #[inline]
    fn long_parcel(&self, owner: usize, step: u64, len: usize) -> Buffer<'_> {
        let (trays, mut label) = (&self.shm.trays, [NO_TRAY]);
        if owner == self.rank {
            label[0] = self.packing.get().or_else(|| Some(trays.take()?.0)).unwrap_or(NO_TRAY);
            self.packing.set(Some(label[0]));
        } else {
            Buffer::from_slice(&mut label).copy_inline_from(self.label(owner, step));
            self.opened.set((label != [NO_TRAY]).then_some(Tray(label[0])));
        }
        match label {
            [NO_TRAY] => self.cell(owner, step, len),
            [tray] => trays.view(Tray(tray), len),
        }
    }

    #[inline(always)]
    fn label(&self, owner: usize, step: u64) -> Buffer<'_> {
        self.cell(owner, step, size_of::<u32>())
    }

    #[inline(always)]
    pub fn fill(&self, cell: Buffer<'_>, data: Buffer<'_>, reader: Option<usize>) {
        match self.packing.get() {
            _ if data.len() <= INLINE_BYTES => cell.copy_inline_from(data),
            None | Some(NO_TRAY) => self.stores[reader.unwrap_or(self.rank)].write(cell, data),
            Some(_) => cell.copy_from(data),
        }
    }

    #[inline(always)]
    pub fn publish(&self, step: u64, note: u64) {
        let flag = &self.own.flags[step as usize % DEPTH];
        if let Some(label) = self.packing.take() {
            self.label(self.rank, step).copy_inline_from(Buffer::from_slice(&mut [label]));
        }
        flag.note.store(note, Relaxed);
        flag.step.store(step, Release);
        self.announce();
    }

    #[inline(always)]
    pub fn published(&self, owner: usize, step: u64) -> Option<u64> {
        let flag = &self.memories[owner].flags[step as usize % DEPTH];
        // Pairs with the release in `publish`.
        (flag.step.load(Acquire) == step).then(|| flag.note.load(Relaxed))
    }

    #[inline(always)]
    pub fn note(&self, owner: usize, step: u64) -> u64 {
        self.memories[owner].flags[step as usize % DEPTH].note.load(Relaxed)
    }

    #[inline(always)]
    pub fn finish(&self, step: u64) {
        if let Some(tray) = self.opened.take() {
            self.shm.trays.keep(tray);
        }
        self.own.finished.0.store(step, Release);
        self.announce();
    }

    #[inline(always)]
    pub fn finished(&self, owner: usize) -> u64 {
        // Pairs with the release in `finish`.
        self.memories[owner].finished.0.load(Acquire)
    }

    #[inline(always)]
    fn announce(&self) {
        self.shm.moved.set(true);
        for link in &self.others {
            self.shm.wake(link, Sleep::ForFrames);
        }
    }
}

impl Drop for Board<'_> {
    fn drop(&mut self) {
        for memory in &self.memories {
            memory.signed_off.0.fetch_add(1, Release);
        }
    }
}
