//! A gatherv. The root alone knows every length, so each rank decides for its own block: a short
//! one goes in its cell, and a long one in a message, as its note tells the root.

use std::cell::Cell;

use data::Buffer;

use super::varied::deliver;
use super::{
    Board, Flow, Mismatch, Outcome, Rest, Script, Verdict, fits, others, place, post_if_it_fits,
};
use crate::{Link, copy_common, message};

pub struct Collect<'a, R> {
    send: Buffer<'a>,
    /// Each rank's block, at the root.
    recv: R,
    root: usize,
    /// At the root, a bit for each rank that sends a message.
    senders: Cell<u128>,
    mismatch: Cell<Option<Mismatch>>,
}

const _: () = assert!(super::MAX_CROWDED_RANKS <= u128::BITS as usize);

impl<'a, R: Fn(usize) -> Buffer<'a>> Collect<'a, R> {
    #[inline(always)]
    pub fn new(send: Buffer<'a>, recv: R, root: usize) -> Self {
        Collect { send, recv, root, senders: Cell::new(0), mismatch: Cell::new(None) }
    }

    /// For a rank whose verdict was that something remains.
    pub async fn finish(&self, link: &impl Link) -> Outcome {
        if link.rank() != self.root {
            link.send(self.root, self.send).await;
        }
        let senders = (0..link.size()).filter(|rank| self.senders.get() >> rank & 1 != 0);
        message::overlap(senders.map(|rank| link.recv(rank, (self.recv)(rank)))).await;
        self.mismatch.get().map_or(Ok(()), Err)
    }
}

impl<'a, R: Fn(usize) -> Buffer<'a>> Script for &Collect<'a, R> {
    const IS_EVEN: bool = false;

    #[inline(always)]
    fn flow(&self) -> Flow {
        Flow::ToRoot(self.root)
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
        if board.rank() == self.root {
            copy_common((self.recv)(self.root), self.send);
        }
    }

    #[inline(always)]
    fn rest_of_writer(&self, board: &impl Board) -> Rest {
        if fits(board, self.send.len()) { Rest::Nothing } else { Rest::Messages }
    }

    #[inline(always)]
    fn conclude(&self, board: &impl Board, step: u64) -> Verdict {
        let (mut outcome, mut senders) = (Ok(()), 0);
        for rank in others(board) {
            match board.note(rank, step) as usize {
                len if fits(board, len) => {
                    let data = place(board, rank, step, len);
                    outcome = outcome.and(deliver((self.recv)(rank), data, rank));
                }
                _ => senders |= 1 << rank,
            }
        }
        if senders == 0 {
            return outcome.map(|()| Rest::Nothing);
        }
        self.senders.set(senders);
        self.mismatch.set(outcome.err());
        Ok(Rest::Messages)
    }
}
