//! A long scan of many ranks, as a pipeline up a binary tree and another down it.
//!
//! The tree is in rank order, so a subtree is a range of ranks. Sums of subtrees go up. The sum of
//! all ranks below a subtree comes down to it. A link carries the data three times, where a chain
//! needs once, but it fills in log P steps.

use std::cell::Cell;
use std::future::poll_fn;
use std::ops::Range;
use std::task::Poll;

use data::Buffer;

use super::space::{Spare, whole_units};
use super::transfers::{AHEAD, Swap, pipeline};
use crate::both::both;
use crate::{Link, Reduce, block};

const SEGMENT_BYTES: usize = 16 << 10;
/// What has landed is sent on from there.
const SLOTS: usize = 2 * AHEAD + 1;

struct Place {
    parent: Option<usize>,
    subtree: Range<usize>,
}

fn top(ranks: &Range<usize>) -> Option<usize> {
    (!ranks.is_empty()).then(|| ranks.start.midpoint(ranks.end))
}

impl Place {
    fn of(me: usize, size: usize) -> Place {
        let (mut parent, mut subtree) = (None, 0..size);
        while let Some(above) = top(&subtree).filter(|&top| top != me) {
            parent = Some(above);
            subtree = if me < above { subtree.start..above } else { above + 1..subtree.end };
        }
        Place { parent, subtree }
    }
}

pub(super) async fn scan(link: &impl Link, op: &impl Reduce, send: Buffer<'_>, recv: Buffer<'_>) {
    let me = link.rank();
    let Place { parent, subtree } = Place::of(me, link.size());
    let (left, right) = (top(&(subtree.start..me)), top(&(me + 1..subtree.end)));
    // Nobody needs a sum that includes the last rank, and none lies below the first.
    let (reports, hears) = (subtree.end < link.size(), subtree.start > 0);

    let bytes = whole_units(SEGMENT_BYTES, op.unit());
    let count = send.len().div_ceil(bytes);
    let len = |index: usize| bytes.min(send.len() - index * bytes);
    let [mine, out] = [send, recv].map(|all| move |index| all.range(index * bytes, len(index)));
    let mut spare = Spare::new();
    let slots = spare.beside(send, 3 * SLOTS * bytes);
    let [from_left, from_right, from_above] = [0, 1, 2].map(|source| {
        move |index: usize| block(slots, bytes, source * SLOTS + index % SLOTS).range(0, len(index))
    });

    let risen = Cell::new(0);
    let summands = right.filter(|_| reports);
    let await_children = |index| {
        let left = left.map(|left| link.recv(left, from_left(index)));
        Swap([left, summands.map(|right| link.recv(right, from_right(index)))])
    };
    let rise = |index| {
        match left {
            Some(_) => op.combine(out(index), from_left(index), mine(index)),
            None => out(index).copy_from(mine(index)),
        }
        risen.set(index + 1);
        // Not from `out`, which the way down overwrites.
        let sum = from_right(index);
        match summands {
            Some(_) => op.combine(sum, out(index), sum),
            None if reports => sum.copy_from(out(index)),
            None => {}
        }
        Swap([parent.filter(|_| reports).map(|parent| link.send(parent, sum)), None])
    };

    let risen = &risen;
    let await_parent = |index| {
        let below = parent.filter(|_| hears).map(|parent| link.recv(parent, from_above(index)));
        async move {
            Swap([below, None]).await;
            poll_fn(|_| if risen.get() > index { Poll::Ready(()) } else { Poll::Pending }).await;
        }
    };
    let descend = |index| {
        let to_left = left.filter(|_| hears).map(|left| link.send(left, from_above(index)));
        if hears {
            op.combine(out(index), from_above(index), out(index));
        }
        Swap([to_left, right.map(|right| link.send(right, out(index)))])
    };
    both(pipeline(count, await_children, rise), pipeline(count, await_parent, descend)).await;
}
