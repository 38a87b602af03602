//! A question that the ranks settle before a long call.

use data::Buffer;

use super::{Board, Flow, Rest, Script, Verdict, others, place, post};

/// Leaves everything to the caller if any rank says yes.
pub struct Vote {
    /// Of the call, so that a rank that disagrees on it is found as the call would find it.
    pub len: usize,
    pub yes: bool,
}

impl Script for Vote {
    fn flow(&self) -> Flow {
        Flow::AllToAll
    }

    fn note(&self) -> usize {
        self.len
    }

    fn write(&self, board: &impl Board, _: usize, step: u64) {
        post(board, step, Buffer::from_slice(&mut [u8::from(self.yes)]));
    }

    fn conclude(&self, board: &impl Board, step: u64) -> Verdict {
        let yeses = others(board).filter(|&rank| {
            let mut theirs = [0_u8];
            Buffer::from_slice(&mut theirs).copy_from(place(board, rank, step, 1));
            theirs != [0]
        });
        Ok(if yeses.count() > 0 || self.yes { Rest::Everything } else { Rest::Nothing })
    }
}
