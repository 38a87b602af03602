//! Flags and cells for collectives within a node.
//!
//! Each rank has a small pool of boards. A communicator leases one from every member; only its
//! owner writes to it, except for a relay's cells. Peers may still be reading when the owner is done,
//! so a board is used again only after every member has signed off from it.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;

use data::Buffer;
use proto::Peer;

use super::queue::Byte;
use super::segment::Notices;
use super::trays::{TRAY_BYTES, Tray};
use super::{Shm, Sleep, Stores};
use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const INLINE_BYTES: usize = 48;
/// The label of a parcel whose writer had no tray, and used its cell.
const NO_TRAY: u32 = u32::MAX;
/// In a note. No length has this bit.
const AMENDED: u64 = 1 << 63;

/// Powers of two.
#[derive(Clone, Copy)]
pub struct Shape {
    pub flags: usize,
    pub depth: usize,
    pub cell_bytes: usize,
}

impl Shape {
    pub(super) const ROOMY: Shape = Shape { flags: 16, depth: 16, cell_bytes: TRAY_BYTES };
    /// Every wait costs a context switch, so a step holds more and a rank may run further ahead.
    pub(super) const CROWDED: Shape = Shape { flags: 256, depth: 4, cell_bytes: 256 << 10 };

    /// At least a page. Prefetching within one would take a neighbour's lines from it.
    pub(super) fn lines(self) -> usize {
        (FIRST_FLAG + self.flags).max(PAGE_LINES)
    }
}

/// A board's lines. The two counts are apart, as processors fetch lines in pairs.
const FINISHED: usize = 0;
const SIGNED_OFF: usize = 2;
const FIRST_FLAG: usize = 4;
const PAGE_LINES: usize = 64;
/// More long cells than a communicator uses that is made for a few calls.
const STEADY_USE: u64 = 48;

/// A flag is `| step | note | data if it fits here, or a label that says where it is |`.
#[repr(C, align(64))]
pub(super) struct Line {
    step: AtomicU64,
    note: AtomicU64,
    inline: UnsafeCell<[MaybeUninit<u8>; INLINE_BYTES]>,
}

#[derive(Clone, Copy)]
pub(super) struct BoardMemory {
    finished: &'static AtomicU64,
    signed_off: &'static AtomicU64,
    /// Every `stride`th is this board's.
    flags: &'static [Line],
    stride: usize,
    /// Their bytes are a power of two.
    cells: &'static [Byte],
}

impl BoardMemory {
    pub fn new(lines: &'static [Line], stride: usize, cells: &'static [Byte]) -> BoardMemory {
        let [finished, signed_off] = [FINISHED, SIGNED_OFF].map(|line| &lines[line * stride].step);
        BoardMemory { finished, signed_off, flags: &lines[FIRST_FLAG * stride..], stride, cells }
    }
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
            Lease::Shared { members } => memory(index).signed_off.load(Acquire) == members as u64,
        })?;
        leases[index] = Lease::Reserved;
        // Peers learn of the board from a message, which orders these stores.
        let (memory, shape) = (memory(index), self.segments.geometry.board_shape());
        let used = shape.flags.min(memory.finished.swap(0, Relaxed) as usize + 1);
        memory.signed_off.store(0, Relaxed);
        (0..used).for_each(|flag| memory.flags[flag * memory.stride].step.store(0, Relaxed));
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
        let shape = self.segments.geometry.board_shape();
        Board {
            shm: self,
            rank,
            stores: members.iter().map(|_| Stores::default()).collect(),
            shape,
            is_crowded: self.crowded,
            own: memory(&members[rank]),
            shelved: Default::default(),
            packing: Default::default(),
            opened: Default::default(),
            long_cells: members.iter().map(|_| Default::default()).collect(),
            memories: members.iter().map(memory).collect(),
            others: others.map(|&(peer, _)| (self.links[peer.index()].notices, peer)).collect(),
        }
    }
}

/// One rank's view of a communicator's boards. The `coll` crate's `Board` states the rules.
pub struct Board<'a> {
    shm: &'a Shm,
    rank: usize,
    /// For what each rank alone reads. This rank's is for what all read.
    stores: Box<[Stores]>,
    shape: Shape,
    is_crowded: bool,
    own: BoardMemory,
    /// On a crowded board, the step that is to be published next, and its offset among the cells.
    shelved: std::cell::Cell<(u64, u32)>,
    /// The label that is to be published next: that offset, or else a parcel's tray. Asking for this
    /// rank's own cell sets it.
    packing: std::cell::Cell<Option<u32>>,
    /// The tray that this rank keeps when it has finished the step.
    opened: std::cell::Cell<Option<Tray>>,
    memories: Box<[BoardMemory]>,
    /// How often a page or more of each member's cells has been asked for.
    long_cells: Box<[std::cell::Cell<u64>]>,
    others: Box<[(&'static Notices, Peer)]>,
}

impl Board<'_> {
    pub const INLINE_BYTES: usize = INLINE_BYTES;

    #[inline(always)]
    pub fn shape(&self) -> Shape {
        self.shape
    }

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
        self.is_crowded
    }

    pub fn shelve(&self, step: u64, offset: usize) {
        self.shelved.set((step, offset as u32));
    }

    #[inline(always)]
    fn flag(&self, memory: &BoardMemory, step: u64) -> &'static Line {
        &memory.flags[(step as usize & (self.shape.flags - 1)) * self.own.stride]
    }

    #[inline(always)]
    pub fn cell(&self, owner: usize, step: u64, len: usize) -> Buffer<'_> {
        let start = match len {
            ..=INLINE_BYTES => self.flag(&self.memories[owner], step).inline.get().cast(),
            _ => self.long_cell(owner, step, len),
        };
        // SAFETY: the cell is this long and always mapped. The flags order its uses; an algorithm
        // that ignored them would get wrong bytes, and nothing here trusts a cell's contents.
        unsafe { Buffer::from_raw_bytes(start, len) }
    }

    #[inline]
    fn long_cell(&self, owner: usize, step: u64, len: usize) -> *mut u8 {
        assert!(len <= self.shape.cell_bytes);
        if len >= PAGE_LINES * size_of::<Line>() && !self.is_crowded {
            self.count_long_cell(owner);
        }
        let cells = self.memories[owner].cells;
        let offset = match self.shelved.get() {
            _ if !self.is_crowded => (step as usize * TRAY_BYTES) & (cells.len() - 1),
            (next, offset) if next == step && owner == self.rank => {
                self.packing.set(Some(offset));
                offset as usize
            }
            _ => self.read_label(owner, step) as usize,
        };
        Byte::raw_get(cells[offset..][..len].as_ptr()).cast()
    }

    /// Steps go round all the cells, so page faults would slow a lap of calls severalfold. Cells that
    /// are in steady use therefore get their pages at once.
    #[inline]
    fn count_long_cell(&self, owner: usize) {
        let count = &self.long_cells[owner];
        if count.replace(count.get() + 1) == STEADY_USE {
            sys::memory::populate(self.memories[owner].cells);
        }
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
        let (trays, mut label) = (&self.shm.trays, NO_TRAY);
        if self.is_crowded {
            // Its cells are few and warm already.
        } else if owner == self.rank {
            label = self.packing.get().or_else(|| Some(trays.take()?.0)).unwrap_or(NO_TRAY);
            self.packing.set(Some(label));
        } else {
            label = self.read_label(owner, step);
            self.opened.set((label != NO_TRAY).then_some(Tray(label)));
        }
        match label {
            NO_TRAY => self.cell(owner, step, len),
            tray => trays.view(Tray(tray), len),
        }
    }

    #[inline(always)]
    fn read_label(&self, owner: usize, step: u64) -> u32 {
        let mut label = [0];
        Buffer::from_slice(&mut label).copy_inline_from(self.label(owner, step));
        label[0]
    }

    #[inline(always)]
    fn label(&self, owner: usize, step: u64) -> Buffer<'_> {
        let inline = self.flag(&self.memories[owner], step).inline.get();
        // SAFETY: as in `cell`.
        unsafe { Buffer::from_raw_bytes(inline.cast(), size_of::<u32>()) }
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
        let flag = self.flag(&self.own, step);
        self.shelved.take();
        if let Some(label) = self.packing.take() {
            self.label(self.rank, step).copy_inline_from(Buffer::from_slice(&mut [label]));
        }
        flag.note.store(note, Relaxed);
        flag.step.store(step, Release);
        self.announce();
    }

    #[inline(always)]
    pub fn published(&self, owner: usize, step: u64) -> Option<u64> {
        let flag = self.flag(&self.memories[owner], step);
        // Pairs with the release in `publish`.
        (flag.step.load(Acquire) == step).then(|| flag.note.load(Relaxed) & !AMENDED)
    }

    #[inline(always)]
    pub fn note(&self, owner: usize, step: u64) -> u64 {
        self.flag(&self.memories[owner], step).note.load(Relaxed) & !AMENDED
    }

    #[inline(always)]
    pub fn amend(&self, step: u64) {
        let note = &self.flag(&self.own, step).note;
        note.store(note.load(Relaxed) | AMENDED, Release);
    }

    #[inline(always)]
    pub fn is_amended(&self, owner: usize, step: u64) -> bool {
        // Pairs with the release in `amend`.
        self.flag(&self.memories[owner], step).note.load(Acquire) & AMENDED != 0
    }

    #[inline(always)]
    pub fn finish(&self, step: u64) {
        if let Some(tray) = self.opened.take() {
            self.shm.trays.keep(tray);
        }
        self.own.finished.store(step, Release);
        self.announce();
    }

    #[inline(always)]
    pub fn finished(&self, owner: usize) -> u64 {
        // Pairs with the release in `finish`.
        self.memories[owner].finished.load(Acquire)
    }

    #[inline(always)]
    fn announce(&self) {
        self.shm.moved.set(true);
        for &(notices, peer) in &self.others {
            if notices.sleep.load(Relaxed) >= Sleep::ForFrames as u32 {
                self.shm.wake_peer(peer);
            }
        }
    }
}

impl Drop for Board<'_> {
    fn drop(&mut self) {
        for memory in &self.memories {
            memory.signed_off.fetch_add(1, Release);
        }
    }
}
