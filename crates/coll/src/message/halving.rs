//! Reduce-scatter in log P rounds for any number of ranks, if the operation commutes.
//!
//! A rank holds sums for a run of ranks from itself upwards, around the ring. In each round it hands
//! the far half of them to the rank where that half begins. Every byte is sent and combined once,
//! and long runs go in pieces, so that one is combined while the next travels.

use std::future::ready;

use data::Buffer;

use super::ranks::{above, below, halvings, wrap};
use super::space::{Spare, whole_units};
use super::transfers::{AHEAD, pipeline, sparse_swap};
use crate::{Link, Reduce};

/// The combining of a round's last piece is not hidden. With this length, the `scale` example has
/// an allreduce of 64 MiB within 1.1 times the bandwidth bound.
pub(super) const PIECE_BYTES: usize = 256 << 10;

/// Bytes of the vector, which may wrap past its end.
#[derive(Clone, Copy)]
struct Run {
    start: usize,
    len: usize,
}

impl Run {
    /// The parts of `count` ranks from `first` on.
    fn of(cut: impl Fn(usize) -> usize, size: usize, first: usize, count: usize) -> Run {
        let (start, end) = (cut(first), first + count);
        Run { start, len: cut(end.min(size)) - start + cut(end.saturating_sub(size)) }
    }

    /// What comes before the end of a vector of `total` bytes, and the rest.
    fn unwrapped(self, total: usize) -> [Run; 2] {
        let len = self.len.min(total - self.start);
        [Run { len, ..self }, Run { start: 0, len: self.len - len }]
    }

    fn pieces(self, total: usize, piece: usize) -> usize {
        self.unwrapped(total).iter().map(|run| run.len.div_ceil(piece)).sum()
    }

    /// No piece wraps, and those past the last are empty.
    fn piece(self, total: usize, piece: usize, index: usize) -> Run {
        let [head, tail] = self.unwrapped(total);
        let (run, index) = match index.checked_sub(head.len.div_ceil(piece)) {
            Some(index) => (tail, index),
            None => (head, index),
        };
        let skipped = run.len.min(index * piece);
        Run { start: run.start + skipped, len: piece.min(run.len - skipped) }
    }

    /// Its place in `buffer`, which begins with byte `origin` of the vector.
    fn within(self, buffer: Buffer<'_>, origin: usize, total: usize) -> Buffer<'_> {
        if self.len == 0 {
            return Buffer::empty();
        }
        buffer.range(wrap(self.start + total - origin, total), self.len)
    }
}

/// `out` may overlap `send`.
pub(super) async fn reduce_scatter(
    link: &impl Link,
    op: &impl Reduce,
    send: Buffer<'_>,
    out: Buffer<'_>,
    cut: impl Fn(usize) -> usize + Copy,
) {
    let held = Run::of(cut, link.size(), link.rank(), link.size().div_ceil(2));
    let mut spare = Spare::new();
    let sums = spare.beside(send, held.len);
    reduce_into(link, op, send, (sums, held.start), cut).await;
    out.copy_from(sums.range(0, out.len()));
}

/// Leaves this rank's part of the result in its place in `sums`, which begins with byte `origin` of
/// the vector and has room for the parts of half the ranks, from this one on. It may be `send`.
/// There must be two ranks or more.
pub(super) async fn reduce_into(
    link: &impl Link,
    op: &impl Reduce,
    send: Buffer<'_>,
    (sums, origin): (Buffer<'_>, usize),
    cut: impl Fn(usize) -> usize + Copy,
) {
    const SLOTS: usize = AHEAD + 1;
    let (me, size, total) = (link.rank(), link.size(), cut(link.size()));
    let input = |run: Run| run.within(send, 0, total);
    let sum = |run: Run| run.within(sums, origin, total);
    if size % 2 == 1 {
        // The first round brings nothing for the last part that stays.
        let last = Run::of(cut, size, above(link, size / 2), 1);
        sum(last).copy_from(input(last));
    }
    let piece = whole_units(PIECE_BYTES, op.unit());
    let mut spare = Spare::new();
    for (round, (distance, count)) in halvings(size).enumerate() {
        let (to, from) = (above(link, distance), below(link, distance));
        let [leaving, staying] = [to, me].map(|first| Run::of(cut, size, first, count));
        let partial = |run| if round == 0 { input(run) } else { sum(run) };
        let slot_bytes = piece.min(staying.len);
        let slots = spare.bytes(SLOTS * slot_bytes);
        let arriving = |index| {
            let run = staying.piece(total, piece, index);
            (run, slots.range(index % SLOTS * slot_bytes, run.len))
        };
        let trade = |index| {
            let outgoing = partial(leaving.piece(total, piece, index));
            sparse_swap(link, (to, outgoing), (from, arriving(index).1))
        };
        let combine = |index| {
            let (run, theirs) = arriving(index);
            if run.len > 0 {
                op.combine(sum(run), theirs, partial(run));
            }
            ready(())
        };
        let pieces = leaving.pieces(total, piece).max(staying.pieces(total, piece));
        pipeline(pieces, trade, combine).await;
    }
}
