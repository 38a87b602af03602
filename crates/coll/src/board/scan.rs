//! The board's prefix reductions. The operation's unit must pass [`can_reduce`](super::can_reduce).

use data::{Buffer, Scratch};

use super::reduction::fold;
use super::relay::{Prize, relay};
use super::{Board, Flow, Meeting, Rest, Script, Steps, Verdict, place, post};
use crate::Reduce;

/// With fewer ranks, a prefix costs as much to write as it saves.
const SHARING_RANKS: usize = 4;

/// `recv` may be `send`. Unless the scan is `inclusive`, rank 0's is left alone and may be empty.
pub async fn scan(
    board: &impl Board,
    steps: &Steps,
    op: &impl Reduce,
    (send, recv): (Buffer<'_>, Buffer<'_>),
    inclusive: bool,
) -> Verdict {
    if let Some(script) = Scan::new(board, op, send, recv, inclusive) {
        return steps.play(board, script).await;
    }
    steps.play(board, Meeting(send.len())).await?;
    if !board.crowded() {
        return Ok(Rest::Messages);
    }
    let aside = (!inclusive && send.same_start(recv)).then(|| Scratch::new(send.len()));
    let input = aside.as_ref().map_or(send, Scratch::view);
    input.copy_from(send);
    relay(board, steps, op, (input, recv), Prize::Prefix { inclusive }).await;
    Ok(Rest::Nothing)
}

/// Each rank combines the cells of all below it.
///
/// Ranks that share cores come one after another. So each adds its prefix to its cell when it has
/// that, and a later one begins from the nearest prefix that is there. The order is the same.
pub struct Scan<'a, O> {
    op: &'a O,
    send: Buffer<'a>,
    recv: Buffer<'a>,
    inclusive: bool,
    shares_prefix: bool,
}

impl<'a, O: Reduce> Scan<'a, O> {
    /// `None` if the last rank would have too much to read.
    #[inline(always)]
    pub fn new(
        board: &impl Board,
        op: &'a O,
        send: Buffer<'a>,
        recv: Buffer<'a>,
        inclusive: bool,
    ) -> Option<Self> {
        let (len, cell) = (send.len(), board.cell_bytes());
        let is_short = len <= cell && len * (board.size() - 1) <= cell;
        let shares_prefix = board.crowded() && board.size() >= SHARING_RANKS && len <= cell / 2;
        (is_short || shares_prefix).then_some(Scan { op, send, recv, inclusive, shares_prefix })
    }

    /// A rank's input, and its prefix.
    fn halves<'b>(&self, board: &'b impl Board, rank: usize, step: u64) -> [Buffer<'b>; 2] {
        let len = self.send.len();
        let cell = board.cell(rank, step, 2 * len);
        [cell.range(0, len), cell.range(len, len)]
    }

    #[inline(never)]
    fn extend_prefix(self, board: &impl Board, step: u64) {
        let (me, halves) = (board.rank(), |rank| self.halves(board, rank, step));
        let nearest = (1..me).rev().find(|&rank| board.is_amended(rank, step));
        let mut below = nearest.map_or(halves(0)[0], |rank| halves(rank)[1]);
        for rank in nearest.unwrap_or(0) + 1..me {
            self.op.combine(self.recv, below, halves(rank)[0]);
            below = self.recv;
        }
        let [mine, prefix] = halves(me);
        self.op.combine(prefix, below, mine);
        board.amend(step);
        self.recv.copy_inline_from(if self.inclusive { prefix } else { below });
    }
}

impl<O: Reduce> Script for Scan<'_, O> {
    #[inline(always)]
    fn flow(&self) -> Flow {
        Flow::Upwards
    }

    #[inline(always)]
    fn note(&self) -> usize {
        self.send.len()
    }

    #[inline(always)]
    fn room(&self, _: &impl Board) -> usize {
        self.send.len() * if self.shares_prefix { 2 } else { 1 }
    }

    #[inline(always)]
    fn write(&self, board: &impl Board, _: usize, step: u64) {
        if self.shares_prefix {
            self.halves(board, board.rank(), step)[0].copy_from(self.send);
        } else if board.rank() + 1 < board.size() {
            post(board, step, self.send);
        }
    }

    #[inline(always)]
    fn read(&self, board: &impl Board, _: usize, step: u64) {
        let &Scan { op, send, recv, inclusive, shares_prefix } = self;
        let me = board.rank();
        let input = |rank| if rank == me { send } else { place(board, rank, step, send.len()) };
        match me + usize::from(inclusive) {
            // A copy, since a borrow would keep the script out of registers on the other paths.
            _ if shares_prefix && me > 0 => Scan { ..*self }.extend_prefix(board, step),
            0 => {}
            1 => recv.copy_inline_from(input(0)),
            ranks => fold(op, recv, ranks, ranks - 1, input),
        }
    }
}
