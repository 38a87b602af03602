//! The calls with varying counts. No rank knows every length, so all take one step: it carries the
//! data if that fits, and otherwise tells them to send messages.
//!
//! As in a message, a block may be shorter than its place.

use data::Buffer;

use super::{
    Board, Flow, Mismatch, Outcome, Rest, Script, Verdict, fits, others, place, post_if_it_fits,
};
use crate::copy_common;

/// Where a block begins in a cell.
type Boundary = u32;

/// Whether the data of some rank did not fit.
#[inline(always)]
fn overflows(board: &impl Board, step: u64, owners: impl Iterator<Item = usize>) -> bool {
    let mut overflows = false;
    for owner in owners {
        overflows |= !fits(board, board.note(owner, step) as usize);
    }
    overflows
}

/// Ends a step that has moved nothing. A parcel is opened all the same, or it would be lost.
#[cold]
fn abandon(board: &impl Board, step: u64, owners: impl Iterator<Item = usize>) -> Verdict {
    for owner in owners {
        let len = board.note(owner, step) as usize;
        if fits(board, len) {
            place(board, owner, step, len);
        }
    }
    Ok(Rest::Messages)
}

#[inline(always)]
pub(super) fn deliver(into: Buffer<'_>, data: Buffer<'_>, rank: usize) -> Outcome {
    copy_common(into, data);
    let (theirs, mine) = (data.len(), into.len());
    if theirs <= mine { Ok(()) } else { Err(Mismatch { rank, theirs, mine }) }
}

pub struct Allgatherv<'a, R> {
    pub send: Buffer<'a>,
    /// Each rank's block.
    pub recv: R,
}

impl<'a, R: Fn(usize) -> Buffer<'a>> Script for Allgatherv<'a, R> {
    const IS_EVEN: bool = false;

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
    fn keep(&self, board: &impl Board, _: usize) {
        if fits(board, self.send.len()) {
            copy_common((self.recv)(board.rank()), self.send);
        }
    }

    #[inline(always)]
    fn conclude(&self, board: &impl Board, step: u64) -> Verdict {
        if !fits(board, self.send.len()) || overflows(board, step, others(board)) {
            return abandon(board, step, others(board));
        }
        let mut outcome = Ok(());
        for rank in others(board) {
            let data = place(board, rank, step, board.note(rank, step) as usize);
            outcome = outcome.and(deliver((self.recv)(rank), data, rank));
        }
        outcome.map(|()| Rest::Nothing)
    }
}

/// An alltoallv, or with a root a scatterv. A cell holds the boundaries of the other ranks' blocks,
/// and then those blocks. `send` may be `recv`.
pub struct Deal<S, R> {
    /// The block for each rank, where this one deals.
    send: S,
    /// The block from each rank that deals.
    recv: R,
    root: Option<usize>,
    len: usize,
}

impl<'a, S: Fn(usize) -> Buffer<'a>, R: Fn(usize) -> Buffer<'a>> Deal<S, R> {
    #[inline(always)]
    pub fn new(board: &impl Board, send: S, recv: R, root: Option<usize>) -> Self {
        let mut len = board.size() * size_of::<Boundary>();
        if root.is_none_or(|root| root == board.rank()) {
            len = others(board).fold(len, |len, rank| len.saturating_add(send(rank).len()));
        }
        Deal { send, recv, root, len }
    }

    #[inline(always)]
    fn take(&self, board: &impl Board, dealer: usize, step: u64) -> Outcome {
        let cell = place(board, dealer, step, board.note(dealer, step) as usize);
        let mut ends: [Boundary; 2] = [0; 2];
        let index = board.rank() - usize::from(board.rank() > dealer);
        let table = cell.range(index * size_of::<Boundary>(), size_of_val(&ends));
        Buffer::from_slice(&mut ends).copy_inline_from(table);
        let [start, end] = ends.map(|end| end as usize);
        deliver((self.recv)(dealer), cell.range(start, end - start), dealer)
    }
}

impl<'a, S: Fn(usize) -> Buffer<'a>, R: Fn(usize) -> Buffer<'a>> Script for Deal<S, R> {
    const IS_EVEN: bool = false;

    #[inline(always)]
    fn flow(&self) -> Flow {
        self.root.map_or(Flow::AllToAll, Flow::FromRoot)
    }

    #[inline(always)]
    fn note(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn write(&self, board: &impl Board, _: usize, step: u64) {
        if !fits(board, self.len) {
            return;
        }
        let cell = place(board, board.rank(), step, self.len);
        let mark = |index: usize, offset: usize| {
            let entry = cell.range(index * size_of::<Boundary>(), size_of::<Boundary>());
            entry.copy_inline_from(Buffer::from_slice(&mut [offset as Boundary]));
        };
        let mut offset = board.size() * size_of::<Boundary>();
        mark(0, offset);
        for index in 0..board.size() - 1 {
            let rank = index + usize::from(index >= board.rank());
            let block = (self.send)(rank);
            board.fill(cell.range(offset, block.len()), block, Some(rank));
            offset += block.len();
            mark(index + 1, offset);
        }
    }

    #[inline(always)]
    fn keep(&self, board: &impl Board, _: usize) {
        let me = board.rank();
        if self.root.is_none_or(|root| root == me) && fits(board, self.len) {
            copy_common((self.recv)(me), (self.send)(me));
        }
    }

    #[inline(always)]
    fn conclude(&self, board: &impl Board, step: u64) -> Verdict {
        let dealers = self.root.map_or(0..board.size(), |root| root..root + 1);
        let dealers = dealers.filter(|&rank| rank != board.rank());
        if !fits(board, self.len) || overflows(board, step, dealers.clone()) {
            return abandon(board, step, dealers);
        }
        let mut outcome = Ok(());
        for dealer in dealers {
            outcome = outcome.and(self.take(board, dealer, step));
        }
        outcome.map(|()| Rest::Nothing)
    }
}
