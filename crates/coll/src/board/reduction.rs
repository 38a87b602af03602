//! The board's reductions. They combine straight from the other ranks' cells, always in rank order.
//!
//! The operation's unit must pass [`can_reduce`](super::can_reduce).

use data::{Buffer, Scratch};

use super::movement::deal;
use super::relay::{Prize, relay};
use super::steps::lead;
use super::{Board, Flow, Meeting, Outcome, Pieces, Rest, Script, Steps, Verdict};
use super::{fits, others, place, post, post_if_it_fits, slot};
use crate::Reduce;

/// Up to this many bytes of all ranks together, one rank combines them in less time than a second
/// phase takes.
const WHOLE_BYTES: usize = 8 << 10;
/// The same when a second phase costs every rank a context switch.
const CROWDED_WHOLE_BYTES: usize = 128 << 10;
/// A relay's fewer copies make up for its context switches once the data has a cell for every so many
/// ranks.
const RELAY_RANKS_PER_CELL: usize = 16;

pub async fn allreduce(
    board: &impl Board,
    steps: &Steps,
    op: &impl Reduce,
    send: Buffer<'_>,
    recv: Buffer<'_>,
) -> Outcome {
    combine(board, steps, op, (send, recv), None).await
}

pub async fn reduce(
    board: &impl Board,
    steps: &Steps,
    op: &impl Reduce,
    send: Buffer<'_>,
    recv: Buffer<'_>,
    root: usize,
) -> Outcome {
    combine(board, steps, op, (send, recv), Some(root)).await
}

pub async fn reduce_scatter_block(
    board: &impl Board,
    steps: &Steps,
    op: &impl Reduce,
    send: Buffer<'_>,
    recv: Buffer<'_>,
) -> Outcome {
    steps.play(board, ReduceScatterBlock::new(board, op, send, recv)).await.map(drop)
}

async fn combine(
    board: &impl Board,
    steps: &Steps,
    op: &impl Reduce,
    (send, recv): (Buffer<'_>, Buffer<'_>),
    root: Option<usize>,
) -> Outcome {
    let wants_total = root.is_none_or(|root| root == board.rank());
    if let Some(fold) = Fold::new(board, op, send, recv, root) {
        steps.play(board, fold).await?;
    } else if relay_pays(board, send.len()) {
        steps.play(board, Meeting(send.len())).await?;
        let prize = if wants_total { Prize::Total } else { Prize::Nothing };
        relay(board, steps, op, (send, recv), prize).await;
    } else {
        steps.play(board, Shares::new(board, op, send, wants_total.then_some(recv))).await?;
    }
    Ok(())
}

#[inline(always)]
fn relay_pays(board: &impl Board, len: usize) -> bool {
    board.crowded() && len >= board.size().div_ceil(RELAY_RANKS_PER_CELL) * board.cell_bytes()
}

/// The root, or else every rank, combines all the data.
pub struct Fold<'a, O> {
    op: &'a O,
    send: Buffer<'a>,
    recv: Buffer<'a>,
    root: Option<usize>,
    pieces: Pieces,
}

impl<'a, O: Reduce> Fold<'a, O> {
    /// `None` where it is better to divide the work. Two ranks would move the same bytes either
    /// way, and without idle cores, sharing a root's work only adds a copy.
    #[inline(always)]
    pub fn new(
        board: &impl Board,
        op: &'a O,
        send: Buffer<'a>,
        recv: Buffer<'a>,
        root: Option<usize>,
    ) -> Option<Self> {
        let total = send.len().saturating_mul(board.size());
        let suits = board.size() == 2
            || match (board.crowded(), root) {
                (false, _) => total <= WHOLE_BYTES,
                (true, None) => total <= CROWDED_WHOLE_BYTES,
                (true, Some(_)) => !relay_pays(board, send.len()),
            };
        let pieces = Pieces::new(board, send.len(), op.unit(), 1);
        suits.then_some(Fold { op, send, recv, root, pieces })
    }
}

impl<O: Reduce> Script for Fold<'_, O> {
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
    fn read(&self, board: &impl Board, index: usize, step: u64) {
        let (me, mine) = (board.rank(), self.pieces.of(self.send, index));
        // In place, the first combination overwrites the input that a later rank still needs.
        let is_intact = self.root.is_some() || me < 2 || !self.send.same_start(self.recv);
        fold(
            self.op,
            self.pieces.of(self.recv, index),
            board.size(),
            self.root.unwrap_or(0),
            #[inline(always)]
            |rank| match rank == me && is_intact {
                true => mine,
                false => place(board, rank, step, mine.len()),
            },
        );
    }
}

/// `recv` may be the first block of `send`: a piece is in the cell before it is overwritten.
pub struct ReduceScatterBlock<'a, O> {
    op: &'a O,
    send: Buffer<'a>,
    recv: Buffer<'a>,
    pieces: Pieces,
}

impl<'a, O: Reduce> ReduceScatterBlock<'a, O> {
    #[inline(always)]
    pub fn new(board: &impl Board, op: &'a O, send: Buffer<'a>, recv: Buffer<'a>) -> Self {
        let pieces = Pieces::new(board, recv.len(), op.unit(), board.size() - 1);
        ReduceScatterBlock { op, send, recv, pieces }
    }
}

impl<O: Reduce> Script for ReduceScatterBlock<'_, O> {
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
    fn read(&self, board: &impl Board, index: usize, step: u64) {
        let me = board.rank();
        let mine = self.pieces.of_block(self.send, me, index);
        fold(
            self.op,
            self.pieces.of(self.recv, index),
            board.size(),
            me,
            #[inline(always)]
            |rank| if rank == me { mine } else { slot(board, rank, step, mine.len(), me) },
        );
    }
}

/// With blocks of any lengths, if they all fit one cell. `recv` may be the start of `send`.
pub struct ReduceScatter<'a, O> {
    pub op: &'a O,
    pub send: Buffer<'a>,
    pub recv: Buffer<'a>,
    /// Of this rank's block in `send`.
    pub offset: usize,
}

impl<O: Reduce> Script for ReduceScatter<'_, O> {
    #[inline(always)]
    fn flow(&self) -> Flow {
        Flow::AllToAll
    }

    #[inline(always)]
    fn note(&self) -> usize {
        self.send.len()
    }

    #[inline(always)]
    fn write(&self, board: &impl Board, _: usize, step: u64) {
        post_if_it_fits(board, step, self.send);
    }

    #[inline(always)]
    fn conclude(&self, board: &impl Board, step: u64) -> Verdict {
        let &ReduceScatter { op, send, recv, offset } = self;
        if !fits(board, send.len()) {
            return Ok(Rest::Messages);
        }
        let aside = (offset > 0 && send.same_start(recv)).then(|| Scratch::new(recv.len()));
        let (me, out) = (board.rank(), aside.as_ref().map_or(recv, Scratch::view));
        fold(op, out, board.size(), me, |rank| {
            let whole = if rank == me { send } else { place(board, rank, step, send.len()) };
            whole.range(offset, recv.len())
        });
        recv.copy_from(out);
        Ok(Rest::Nothing)
    }
}

/// A reduce-scatter and an allgather in one pipeline, for more than two ranks.
///
/// The data is cut into rounds of one piece for each rank, and a cell into one slot for each rank.
/// At step `i` a rank fills the others' slots with its input to their pieces of round `i`, and its
/// own slot with its finished piece of round `i - lead`.
struct Shares<'a, O> {
    op: &'a O,
    send: Buffer<'a>,
    recv: Option<Buffer<'a>>,
    /// Where it can, a rank combines in its own memory, so that the shared slot is written once.
    direct: Option<Buffer<'a>>,
    pieces: Pieces,
    rounds: usize,
    lead: usize,
}

impl<'a, O: Reduce> Shares<'a, O> {
    fn new(board: &impl Board, op: &'a O, send: Buffer<'a>, recv: Option<Buffer<'a>>) -> Self {
        let (size, len) = (board.size(), send.len());
        let share = (len / op.unit()).div_ceil(size) * op.unit();
        let pieces = Pieces { len, ..Pieces::new(board, share, op.unit(), size) };
        let rounds = pieces.count().div_ceil(size);
        let direct = recv.filter(|recv| recv.contiguous().is_some() && !recv.same_start(send));
        Shares { op, send, recv, direct, pieces, rounds, lead: lead(board).min(rounds) }
    }

    fn slot<'b>(
        &self,
        board: &'b impl Board,
        (owner, step): (usize, u64),
        rank: usize,
    ) -> Buffer<'b> {
        let piece = self.pieces.piece;
        board.cell(owner, step, piece * board.size()).range(rank * piece, piece)
    }
}

impl<O: Reduce> Script for Shares<'_, O> {
    fn flow(&self) -> Flow {
        Flow::AllToAll
    }

    fn note(&self) -> usize {
        self.pieces.len
    }

    fn room(&self, board: &impl Board) -> usize {
        self.pieces.piece * board.size()
    }

    fn count(&self, _: &impl Board, _: usize) -> usize {
        self.rounds + self.lead
    }

    fn lead(&self, _: &impl Board) -> usize {
        self.lead
    }

    fn write(&self, board: &impl Board, index: usize, step: u64) {
        let (me, size) = (board.rank(), board.size());
        for rank in others(board) {
            let input = self.pieces.of(self.send, index * size + rank);
            board.fill(self.slot(board, (me, step), rank).range(0, input.len()), input, Some(rank));
        }
        let Some(round) = index.checked_sub(self.lead) else { return };
        let mine = self.pieces.of(self.send, round * size + me);
        let for_me = |cell| self.slot(board, cell, me).range(0, mine.len());
        let shared = for_me((me, step));
        let result = self.direct.map_or(shared, |recv| self.pieces.of(recv, round * size + me));
        let earlier = step - self.lead as u64;
        fold(
            self.op,
            result,
            size,
            0,
            |rank| if rank == me { mine } else { for_me((rank, earlier)) },
        );
        if self.direct.is_some() {
            board.fill(shared, result, None);
        }
    }

    fn read(&self, board: &impl Board, index: usize, step: u64) {
        let (Some(recv), Some(round)) = (self.recv, index.checked_sub(self.lead)) else { return };
        for rank in others(board).chain(self.direct.is_none().then_some(board.rank())) {
            let result = self.pieces.of(recv, round * board.size() + rank);
            result.copy_from(self.slot(board, (rank, step), rank).range(0, result.len()));
        }
    }
}

/// Combines the inputs of two or more ranks, working outwards from `start`, whose input may be `out`.
#[inline(always)]
pub(super) fn fold<'a>(
    op: &impl Reduce,
    out: Buffer<'a>,
    size: usize,
    start: usize,
    input: impl Fn(usize) -> Buffer<'a>,
) {
    let mut partial = input(start);
    for rank in (0..start).rev() {
        op.combine(out, input(rank), partial);
        partial = out;
    }
    for rank in start + 1..size {
        op.combine(out, partial, input(rank));
        partial = out;
    }
}
