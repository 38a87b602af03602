//! What a collective does at each step, apart from the waiting, which is for [`super::Steps`].

use super::{Board, Mismatch, fits};

/// Who writes, and who reads.
#[derive(Clone, Copy)]
pub enum Flow {
    AllToAll,
    ToRoot(usize),
    FromRoot(usize),
    /// Each rank reads the ranks below it. Only for a call of one step.
    Upwards,
}

/// What remains of a call after the board's part. It is the same on every rank, but for a gatherv.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    Nothing,
    /// The data is too long for this script, and the caller must move it.
    Messages,
}

pub type Verdict = Result<Rest, Mismatch>;

/// An `index` counts the call's steps from 0, and names the piece of the data that moves in each.
pub trait Script {
    /// Whether ranks with different notes have made a mistake.
    const IS_EVEN: bool = true;

    fn flow(&self) -> Flow;

    /// The length that this rank publishes.
    fn note(&self) -> usize;

    /// The steps of a call with this note.
    #[inline(always)]
    fn count(&self, _board: &impl Board, _note: usize) -> usize {
        1
    }

    /// The most that this rank writes in a step. Data that does not fit in a cell is not written.
    #[inline(always)]
    fn room(&self, board: &impl Board) -> usize {
        if fits(board, self.note()) { self.note() } else { 0 }
    }

    /// With [`Flow::AllToAll`], how many steps a rank writes ahead of its reading. `write` may read
    /// the cells of that many steps before its own.
    fn lead(&self, board: &impl Board) -> usize {
        super::steps::lead(board)
    }

    fn write(&self, _board: &impl Board, _index: usize, _step: u64) {}

    /// Moves what stays with this rank, while the others are still writing.
    #[inline(always)]
    fn keep(&self, _board: &impl Board, _index: usize) {}

    fn read(&self, _board: &impl Board, _index: usize, _step: u64) {}

    /// What a rank that has written for a root has left to do.
    #[inline(always)]
    fn rest_of_writer(&self, _board: &impl Board) -> Rest {
        Rest::Nothing
    }

    /// The reading of a call that has only one step.
    #[inline(always)]
    fn conclude(&self, board: &impl Board, step: u64) -> Verdict {
        self.read(board, 0, step);
        Ok(Rest::Nothing)
    }
}
