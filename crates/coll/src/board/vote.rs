//! Questions that the ranks settle before a long call.

use std::cell::Cell;

use data::Buffer;

use super::{Board, Flow, Rest, Script, Verdict, others, place, post};

/// Each bit is a question, and is carried if any rank sets it.
pub struct Vote<'a> {
    /// Of the call, so that a rank that disagrees on it is found as the call would find it.
    pub len: usize,
    /// This rank's answers, and afterwards the result.
    pub bits: &'a Cell<u8>,
}

impl Script for Vote<'_> {
    fn flow(&self) -> Flow {
        Flow::AllToAll
    }

    fn note(&self) -> usize {
        self.len
    }

    fn room(&self, _: &impl Board) -> usize {
        1
    }

    fn write(&self, board: &impl Board, _: usize, step: u64) {
        post(board, step, Buffer::from_slice(&mut [self.bits.get()]));
    }

    fn conclude(&self, board: &impl Board, step: u64) -> Verdict {
        for rank in others(board) {
            let mut theirs = [0_u8];
            Buffer::from_slice(&mut theirs).copy_from(place(board, rank, step, 1));
            self.bits.update(|bits| bits | theirs[0]);
        }
        Ok(Rest::Nothing)
    }
}
