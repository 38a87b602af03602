//! The board's prefix reductions. The operation's unit must pass [`can_reduce`](super::can_reduce).

use data::{Buffer, Scratch};

use super::reduction::fold;
use super::relay::{Prize, relay};
use super::{Board, Flow, Meeting, Rest, Script, Steps, Verdict, place, post};
use crate::Reduce;

/// Reading this many cells costs less than the context switches of a relay.
const CROWDED_CELLS: usize = 8;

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
        return Ok(Rest::Everything);
    }
    let aside = (!inclusive && send.same_start(recv)).then(|| Scratch::new(send.len()));
    let input = aside.as_ref().map_or(send, Scratch::view);
    input.copy_from(send);
    relay(board, steps, op, (input, recv), Prize::Prefix { inclusive }).await;
    Ok(Rest::Nothing)
}

/// Each rank combines the cells of all below it.
pub struct Scan<'a, O> {
    op: &'a O,
    send: Buffer<'a>,
    recv: Buffer<'a>,
    inclusive: bool,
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
        let most = if board.crowded() { CROWDED_CELLS * cell } else { cell };
        let is_short = len <= cell && len * (board.size() - 1) <= most;
        is_short.then_some(Scan { op, send, recv, inclusive })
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
    fn write(&self, board: &impl Board, _: usize, step: u64) {
        if board.rank() + 1 < board.size() {
            post(board, step, self.send);
        }
    }

    #[inline(always)]
    fn read(&self, board: &impl Board, _: usize, step: u64) {
        let &Scan { op, send, recv, inclusive } = self;
        let me = board.rank();
        let input = |rank| if rank == me { send } else { place(board, rank, step, send.len()) };
        match me + usize::from(inclusive) {
            0 => {}
            1 => recv.copy_inline_from(input(0)),
            ranks => fold(op, recv, ranks, ranks - 1, input),
        }
    }
}
