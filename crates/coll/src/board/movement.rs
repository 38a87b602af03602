//! The board's collectives that only move data, in blocks of one length.
//!
//! A buffer with a block for each rank is `size` times as long as the buffer of one block.

use data::Buffer;

use super::{Board, Flow, Outcome, Pieces, Script, Steps, others, place, post, slot};
use crate::block;

/// Longer blocks of an alltoall are traded whole, if sharing a cell would cut them this short.
const SHORT_PIECE: usize = 16 << 10;

pub async fn barrier(board: &impl Board, steps: &Steps) -> Outcome {
    steps.play(board, Meeting(0)).await.map(drop)
}

pub async fn bcast(board: &impl Board, steps: &Steps, data: Buffer<'_>, root: usize) -> Outcome {
    steps.play(board, Bcast::new(board, data, root)).await.map(drop)
}

pub async fn scatter(
    board: &impl Board,
    steps: &Steps,
    send: Buffer<'_>,
    recv: Buffer<'_>,
    root: usize,
) -> Outcome {
    steps.play(board, Scatter::new(board, send, recv, root)).await.map(drop)
}

pub async fn gather(
    board: &impl Board,
    steps: &Steps,
    send: Buffer<'_>,
    recv: Buffer<'_>,
    root: usize,
) -> Outcome {
    steps.play(board, Gather::new(board, send, recv, Some(root))).await.map(drop)
}

pub async fn allgather(
    board: &impl Board,
    steps: &Steps,
    send: Buffer<'_>,
    recv: Buffer<'_>,
) -> Outcome {
    steps.play(board, Gather::new(board, send, recv, None)).await.map(drop)
}

/// `send` may be `recv`: a piece is in the cell before its place is overwritten.
pub async fn alltoall(
    board: &impl Board,
    steps: &Steps,
    send: Buffer<'_>,
    recv: Buffer<'_>,
) -> Outcome {
    let len = recv.len() / board.size();
    let short = SHORT_PIECE.min(board.cell_bytes() / 2);
    let verdict = if len > short && board.cell_bytes() / (board.size() - 1) <= short {
        steps.play(board, Trades { send, recv, pieces: Pieces::new(board, len, 1, 1) }).await
    } else {
        steps.play(board, Alltoall::new(board, send, recv, len)).await
    };
    verdict.map(drop)
}

/// Every rank hears from every other, and that they agree on this length.
pub struct Meeting(pub usize);

impl Script for Meeting {
    #[inline(always)]
    fn flow(&self) -> Flow {
        Flow::AllToAll
    }

    #[inline(always)]
    fn note(&self) -> usize {
        self.0
    }

    #[inline(always)]
    fn room(&self, _: &impl Board) -> usize {
        0
    }
}

pub struct Bcast<'a> {
    data: Buffer<'a>,
    root: usize,
    pieces: Pieces,
}

impl<'a> Bcast<'a> {
    #[inline(always)]
    pub fn new(board: &impl Board, data: Buffer<'a>, root: usize) -> Self {
        Bcast { data, root, pieces: Pieces::new(board, data.len(), 1, 1) }
    }
}

impl Script for Bcast<'_> {
    #[inline(always)]
    fn flow(&self) -> Flow {
        Flow::FromRoot(self.root)
    }

    #[inline(always)]
    fn note(&self) -> usize {
        self.pieces.len
    }

    #[inline(always)]
    fn room(&self, _: &impl Board) -> usize {
        self.pieces.piece
    }

    #[inline(always)]
    fn count(&self, board: &impl Board, note: usize) -> usize {
        Pieces::new(board, note, 1, 1).count()
    }

    #[inline(always)]
    fn write(&self, board: &impl Board, index: usize, step: u64) {
        post(board, step, self.pieces.of(self.data, index));
    }

    #[inline(always)]
    fn read(&self, board: &impl Board, index: usize, step: u64) {
        if board.rank() != self.root {
            let piece = self.pieces.of(self.data, index);
            piece.copy_inline_from(place(board, self.root, step, piece.len()));
        }
    }
}

pub struct Scatter<'a> {
    send: Buffer<'a>,
    recv: Buffer<'a>,
    root: usize,
    pieces: Pieces,
}

impl<'a> Scatter<'a> {
    #[inline(always)]
    pub fn new(board: &impl Board, send: Buffer<'a>, recv: Buffer<'a>, root: usize) -> Self {
        Scatter { send, recv, root, pieces: Pieces::new(board, recv.len(), 1, board.size() - 1) }
    }
}

impl Script for Scatter<'_> {
    #[inline(always)]
    fn flow(&self) -> Flow {
        Flow::FromRoot(self.root)
    }

    #[inline(always)]
    fn note(&self) -> usize {
        self.pieces.len
    }

    #[inline(always)]
    fn room(&self, board: &impl Board) -> usize {
        self.pieces.piece * (board.size() - 1)
    }

    #[inline(always)]
    fn count(&self, board: &impl Board, note: usize) -> usize {
        Pieces::new(board, note, 1, board.size() - 1).count()
    }

    #[inline(always)]
    fn write(&self, board: &impl Board, index: usize, step: u64) {
        deal(board, self.pieces, self.send, index, step);
    }

    /// All at the end, so that no other rank waits for it.
    #[inline(always)]
    fn keep(&self, board: &impl Board, index: usize) {
        if board.rank() == self.root && index + 1 == self.pieces.count() {
            self.recv.copy_inline_from(block(self.send, self.pieces.len, self.root));
        }
    }

    #[inline(always)]
    fn read(&self, board: &impl Board, index: usize, step: u64) {
        if board.rank() != self.root {
            let piece = self.pieces.of(self.recv, index);
            piece.copy_inline_from(slot(board, self.root, step, piece.len(), board.rank()));
        }
    }
}

/// To the root, or else to all.
pub struct Gather<'a> {
    send: Buffer<'a>,
    recv: Buffer<'a>,
    root: Option<usize>,
    pieces: Pieces,
}

impl<'a> Gather<'a> {
    #[inline(always)]
    pub fn new(
        board: &impl Board,
        send: Buffer<'a>,
        recv: Buffer<'a>,
        root: Option<usize>,
    ) -> Self {
        Gather { send, recv, root, pieces: Pieces::new(board, send.len(), 1, 1) }
    }
}

impl Script for Gather<'_> {
    #[inline(always)]
    fn flow(&self) -> Flow {
        self.root.map_or(Flow::AllToAll, Flow::ToRoot)
    }

    #[inline(always)]
    fn note(&self) -> usize {
        self.pieces.len
    }

    #[inline(always)]
    fn room(&self, _: &impl Board) -> usize {
        self.pieces.piece
    }

    #[inline(always)]
    fn count(&self, _: &impl Board, _: usize) -> usize {
        self.pieces.count()
    }

    #[inline(always)]
    fn write(&self, board: &impl Board, index: usize, step: u64) {
        post(board, step, self.pieces.of(self.send, index));
    }

    #[inline(always)]
    fn keep(&self, board: &impl Board, index: usize) {
        match self.root {
            None => {
                let piece = self.pieces.of_block(self.recv, board.rank(), index);
                piece.copy_inline_from(self.pieces.of(self.send, index));
            }
            // All at the start, while there is nothing to read.
            Some(root) if root == board.rank() && index == 0 => {
                block(self.recv, self.pieces.len, root).copy_inline_from(self.send)
            }
            Some(_) => {}
        }
    }

    #[inline(always)]
    fn read(&self, board: &impl Board, index: usize, step: u64) {
        for rank in others(board) {
            let piece = self.pieces.of_block(self.recv, rank, index);
            piece.copy_inline_from(place(board, rank, step, piece.len()));
        }
    }
}

/// Each step has a piece for every other rank. `len` is that of a block.
pub struct Alltoall<'a> {
    send: Buffer<'a>,
    recv: Buffer<'a>,
    pieces: Pieces,
}

impl<'a> Alltoall<'a> {
    #[inline(always)]
    pub fn new(board: &impl Board, send: Buffer<'a>, recv: Buffer<'a>, len: usize) -> Self {
        Alltoall { send, recv, pieces: Pieces::new(board, len, 1, board.size() - 1) }
    }
}

impl Script for Alltoall<'_> {
    #[inline(always)]
    fn flow(&self) -> Flow {
        Flow::AllToAll
    }

    #[inline(always)]
    fn note(&self) -> usize {
        self.pieces.len
    }

    #[inline(always)]
    fn room(&self, board: &impl Board) -> usize {
        self.pieces.piece * (board.size() - 1)
    }

    #[inline(always)]
    fn count(&self, _: &impl Board, _: usize) -> usize {
        self.pieces.count()
    }

    #[inline(always)]
    fn write(&self, board: &impl Board, index: usize, step: u64) {
        deal(board, self.pieces, self.send, index, step);
    }

    #[inline(always)]
    fn keep(&self, board: &impl Board, index: usize) {
        let piece = self.pieces.of_block(self.recv, board.rank(), index);
        piece.copy_inline_from(self.pieces.of_block(self.send, board.rank(), index));
    }

    #[inline(always)]
    fn read(&self, board: &impl Board, index: usize, step: u64) {
        for rank in others(board) {
            let piece = self.pieces.of_block(self.recv, rank, index);
            piece.copy_inline_from(slot(board, rank, step, piece.len(), board.rank()));
        }
    }
}

/// An alltoall of long blocks, in which a rank trades parcels with one other at a time.
struct Trades<'a> {
    send: Buffer<'a>,
    recv: Buffer<'a>,
    pieces: Pieces,
}

impl Trades<'_> {
    /// The partner of a step, and the pieces to send and to receive. The ranks of a pair add up to
    /// the round, so both pick each other.
    fn terms(&self, board: &impl Board, index: usize) -> (usize, [Buffer<'_>; 2]) {
        let (round, piece) = (index / self.pieces.count(), index % self.pieces.count());
        let partner = (round + board.size() - board.rank()) % board.size();
        (partner, [self.send, self.recv].map(|whole| self.pieces.of_block(whole, partner, piece)))
    }
}

impl Script for Trades<'_> {
    fn flow(&self) -> Flow {
        Flow::AllToAll
    }

    fn note(&self) -> usize {
        self.pieces.len
    }

    fn room(&self, _: &impl Board) -> usize {
        self.pieces.piece
    }

    fn count(&self, board: &impl Board, _: usize) -> usize {
        self.pieces.count() * board.size()
    }

    fn write(&self, board: &impl Board, index: usize, step: u64) {
        let (partner, [send, _]) = self.terms(board, index);
        if partner != board.rank() {
            board.fill(board.parcel(board.rank(), step, send.len()), send, Some(partner));
        }
    }

    fn read(&self, board: &impl Board, index: usize, step: u64) {
        let (partner, [send, recv]) = self.terms(board, index);
        let is_own = partner == board.rank();
        recv.copy_from(if is_own { send } else { board.parcel(partner, step, recv.len()) });
    }
}

/// Fills this rank's cell with piece `index` of each other rank's block of `send`.
#[inline(always)]
pub(super) fn deal(board: &impl Board, pieces: Pieces, send: Buffer<'_>, index: usize, step: u64) {
    for rank in others(board) {
        let piece = pieces.of_block(send, rank, index);
        board.fill(slot(board, board.rank(), step, piece.len(), rank), piece, Some(rank));
    }
}
