//! Collectives for the ranks of one node, on flags and cells in shared memory.
//!
//! Nearly all are flat: a rank writes its cell once and reads the others'. That is one crossing of a
//! cache line between two ranks, and the fewest context switches when ranks outnumber cores. Long
//! data goes through successive cells as a pipeline.
//!
//! The calls on one board must not overlap, so it serves a communicator's blocking collectives.
//! Whether to use it does not depend on a call's length: ranks that disagree on the length still
//! meet here, get a [`Mismatch`], and stay in step for the next call.

mod collect;
mod movement;
mod reduction;
mod relay;
mod scan;
mod script;
mod shelf;
mod steps;
mod varied;
mod vote;

pub use collect::Collect;
pub use movement::{Alltoall, Bcast, Gather, Meeting, Scatter};
pub use movement::{allgather, alltoall, barrier, bcast, gather, scatter};
pub use reduction::{Fold, ReduceScatter, ReduceScatterBlock};
pub use reduction::{allreduce, reduce, reduce_scatter_block};
pub use scan::{Scan, scan};
pub use script::{Flow, Rest, Script, Verdict};
pub use steps::{Steps, Wait};
pub use varied::{Allgatherv, Deal};
pub use vote::Vote;

use data::Buffer;

/// Shared memory in which each rank owns flags and cells, which all can read. Only its owner writes
/// a flag, and, but for a relay, a cell.
///
/// A board has at least two ranks. Step `s`, counted from 1 and alike on every rank, uses flag
/// `s % flags`, and cell `s % depth` unless the board is crowded. A rank need not publish every step.
/// It may wait for another's `publish` or `finish`.
pub trait Board {
    fn rank(&self) -> usize;
    fn size(&self) -> usize;
    /// Whether ranks outnumber cores. The answer is the same on every rank.
    fn crowded(&self) -> bool;
    /// Cells for each rank: at least 2, or 3 if it is crowded.
    fn depth(&self) -> u64;
    /// As many as there are cells, or more if it is crowded.
    fn flags(&self) -> u64;
    fn cell_bytes(&self) -> usize;
    /// Data up to this long needs no cell.
    fn flag_bytes(&self) -> usize;
    /// On a crowded board, begins this rank's cell of `step` at this offset into all of its cells.
    fn shelve(&self, step: u64, offset: usize);
    /// The first `len` bytes of a cell. Short data shares the flag's cache line, so the writer and
    /// the readers must pass the same `len`.
    fn cell(&self, owner: usize, step: u64, len: usize) -> Buffer<'_>;
    /// As `cell`, for data that has one reader, and that its writer does not look at once it is
    /// published. The reader asks for at most one parcel between two calls of `finish`.
    fn parcel(&self, owner: usize, step: u64, len: usize) -> Buffer<'_>;
    /// Copies `data` into part of this rank's cell, in the way that is quickest for its one reader,
    /// or for all.
    fn fill(&self, cell: Buffer<'_>, data: Buffer<'_>, _reader: Option<usize>) {
        cell.copy_from(data);
    }
    /// Announces that this rank's cell of `step` is written (release), and wakes sleepers. `note`
    /// is the call's length, to catch ranks that disagree.
    fn publish(&self, step: u64, note: u64);
    /// The note, once `owner` has published `step` (acquire).
    fn published(&self, owner: usize, step: u64) -> Option<u64>;
    /// The note again, after `published` has given it.
    fn note(&self, owner: usize, step: u64) -> u64;
    /// Announces that this rank has added to the cell that it published (release). Nobody waits for it.
    fn amend(&self, step: u64);
    /// Whether `owner` has, after `published` has given its note (acquire).
    fn is_amended(&self, owner: usize, step: u64) -> bool;
    /// Promises that this rank will read no cell or flag of steps up to `step` again (release).
    fn finish(&self, step: u64);
    /// The last step that `owner` has finished (acquire). It costs a cache miss.
    fn finished(&self, owner: usize) -> u64;
}

/// Two ranks gave one call different lengths. What the call wrote to its output is unspecified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// The other rank.
    pub rank: usize,
    /// Its length in bytes; of one block, where the call has a block for each rank.
    pub theirs: usize,
    pub mine: usize,
}

pub type Outcome = Result<(), Mismatch>;

/// Past this, reading every rank's flag costs more than a logarithmic number of messages.
const MAX_RANKS: usize = 32;
/// A context switch costs as much as dozens of cache misses, so flat stays ahead for longer.
const MAX_CROWDED_RANKS: usize = 128;
const CACHE_LINE: usize = 64;
/// In cells.
const SHORT_PIPELINE: usize = 4;

/// Whether a group of `size` ranks on one node is better served by a board than by messages.
#[inline]
pub fn suits(size: usize, crowded: bool) -> bool {
    (2..=most_ranks(crowded)).contains(&size)
}

#[inline]
pub fn most_ranks(crowded: bool) -> usize {
    if crowded { MAX_CROWDED_RANKS } else { MAX_RANKS }
}

/// Whether the board can reduce elements of `unit` bytes: a cell must hold one for each rank.
#[inline]
pub fn can_reduce(board: &impl Board, unit: usize) -> bool {
    unit.saturating_mul(board.size()) <= board.cell_bytes()
}

/// How `len` bytes are cut into pieces, one a step. Empty data is one empty piece.
#[derive(Clone, Copy)]
struct Pieces {
    len: usize,
    piece: usize,
}

impl Pieces {
    /// Pieces of whole `unit`s, such that `per_cell` of them fit in a cell.
    #[inline(always)]
    fn new(board: &impl Board, len: usize, unit: usize, per_cell: usize) -> Self {
        let mut room = board.cell_bytes();
        if len.saturating_mul(per_cell) <= room {
            return Self { len, piece: len };
        }
        // A short pipeline fills sooner with small pieces.
        if per_cell == 1 && len <= SHORT_PIPELINE * room && !board.crowded() {
            room /= 2;
        }
        let units = room / per_cell / unit;
        // So many units are whole cache lines, whatever the unit.
        let aligned = if units >= CACHE_LINE { units - units % CACHE_LINE } else { units.max(1) };
        Self { len, piece: aligned * unit }
    }

    #[inline(always)]
    fn count(self) -> usize {
        if self.len <= self.piece { 1 } else { self.len.div_ceil(self.piece) }
    }

    /// The length of piece `index`: zero past the end.
    #[inline(always)]
    fn len_of(self, index: usize) -> usize {
        self.len.saturating_sub(index * self.piece).min(self.piece)
    }

    #[inline(always)]
    fn of(self, whole: Buffer<'_>, index: usize) -> Buffer<'_> {
        self.of_block(whole, 0, index)
    }

    /// The same, of `rank`'s block in a buffer of blocks.
    #[inline(always)]
    fn of_block(self, blocks: Buffer<'_>, rank: usize, index: usize) -> Buffer<'_> {
        blocks.range(rank * self.len + self.len.min(index * self.piece), self.len_of(index))
    }
}

/// Every rank but this one, from the next one up, so that ranks do not all read one cell at once.
#[inline(always)]
fn others(board: &impl Board) -> impl Iterator<Item = usize> {
    let (me, size) = (board.rank(), board.size());
    (me + 1..me + size).map(move |rank| if rank < size { rank } else { rank - size })
}

/// Where `owner` puts `len` bytes for all the others. Between two ranks that is one reader.
#[inline(always)]
fn place<B: Board>(board: &B, owner: usize, step: u64, len: usize) -> Buffer<'_> {
    if board.size() == 2 { board.parcel(owner, step, len) } else { board.cell(owner, step, len) }
}

#[inline(always)]
fn post(board: &impl Board, step: u64, data: Buffer<'_>) {
    board.fill(place(board, board.rank(), step, data.len()), data, None);
}

#[inline(always)]
fn fits(board: &impl Board, len: usize) -> bool {
    len <= board.cell_bytes()
}

#[inline(always)]
fn post_if_it_fits(board: &impl Board, step: u64, data: Buffer<'_>) {
    if fits(board, data.len()) {
        post(board, step, data);
    }
}

/// `reader`'s `len` bytes of a cell in which `owner` has as much for each other rank.
#[inline(always)]
fn slot<B: Board>(board: &B, owner: usize, step: u64, len: usize, reader: usize) -> Buffer<'_> {
    let cell = place(board, owner, step, len * (board.size() - 1));
    crate::block(cell, len, reader - usize::from(reader > owner))
}
