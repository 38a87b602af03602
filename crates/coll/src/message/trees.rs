//! Long broadcasts and reductions, as pipelines through two binary trees that each carry half.
//!
//! The ranks but the root form a heap in rising order and another in falling order, and the root
//! stands above both. No rank has children in both, so each sends and receives the length once,
//! talks to at most four others, and has only one tree's messages going to any of them.

use std::future::ready;

use data::Buffer;

use super::ranks::{below, wrap};
use super::space::{Spare, even_cut, part, whole_units};
use super::transfers::{AHEAD, Swap, pipeline};
use crate::both::both;
use crate::{Link, Reduce, block};

/// Filling a level takes the time of a few segments. With this many for each, the `scale` example
/// has 64 MiB within 1.2 times the bandwidth bound.
const SEGMENTS_PER_LEVEL: usize = 40;
/// A segment is worth a message, and a reduction's temporary memory is a few of them.
const SHORTEST_SEGMENT_BYTES: usize = 16 << 10;
const LONGEST_SEGMENT_BYTES: usize = 512 << 10;

/// This rank's place in one tree, and the segments of that tree's half.
struct Branch {
    half: usize,
    parent: Option<usize>,
    children: [Option<usize>; 2],
    unit: usize,
    segment_bytes: usize,
}

impl Branch {
    /// There must be three ranks or more.
    fn both(link: &impl Link, root: usize, len: usize, unit: usize) -> [Branch; 2] {
        let size = link.size();
        let wanted = len / (SEGMENTS_PER_LEVEL * size.ilog2() as usize);
        let segment_bytes =
            whole_units(wanted.clamp(SHORTEST_SEGMENT_BYTES, LONGEST_SEGMENT_BYTES), unit);
        [0, 1].map(|half| {
            let mirror = |place| if half == 0 { place } else { wrap(size - place, size) };
            let rank = |place| wrap(root + mirror(place), size);
            let me = mirror(below(link, root));
            let mut children = (2 * me..2 * me + 2).filter(|&it| 0 < it && it < size).map(rank);
            let children = [children.next(), children.next()];
            Branch { half, parent: (me > 0).then(|| rank(me / 2)), children, unit, segment_bytes }
        })
    }

    /// The first half is never the shorter.
    fn half<'a>(&self, whole: Buffer<'a>) -> Buffer<'a> {
        part(whole, even_cut(whole.len(), self.unit, 2), self.half)
    }

    fn segments(&self, whole: Buffer<'_>) -> usize {
        self.half(whole).len().div_ceil(self.segment_bytes)
    }

    fn segment<'a>(&self, whole: Buffer<'a>, index: usize) -> Buffer<'a> {
        let (half, start) = (self.half(whole), index * self.segment_bytes);
        half.range(start, self.segment_bytes.min(half.len() - start))
    }
}

pub(super) async fn bcast(link: &impl Link, data: Buffer<'_>, root: usize) {
    let [first, second] = Branch::both(link, root, data.len(), 1);
    if link.rank() != root {
        return both(down(link, first, data), down(link, second, data)).await;
    }
    // Sends that complete at once would put all of the first half ahead of the second.
    let feed = |branch: &Branch, index| {
        let child = branch.children[0].filter(|_| index < branch.segments(data))?;
        Some(link.send(child, branch.segment(data, index)))
    };
    let feed_both = |index| Swap([feed(&first, index), feed(&second, index)]);
    pipeline(first.segments(data), |_| ready(()), feed_both).await;
}

async fn down(link: &impl Link, branch: Branch, data: Buffer<'_>) {
    let segment = |index| branch.segment(data, index);
    pipeline(
        branch.segments(data),
        |index| Swap([branch.parent.map(|parent| link.recv(parent, segment(index))), None]),
        |index| Swap(branch.children.map(|child| Some(link.send(child?, segment(index))))),
    )
    .await;
}

/// The operation must commute.
pub(super) async fn reduce(
    link: &impl Link,
    op: &impl Reduce,
    send: Buffer<'_>,
    recv: Buffer<'_>,
    root: usize,
) {
    let [first, second] = Branch::both(link, root, send.len(), op.unit());
    both(up(link, op, first, send, recv), up(link, op, second, send, recv)).await;
}

async fn up(
    link: &impl Link,
    op: &impl Reduce,
    branch: Branch,
    send: Buffer<'_>,
    recv: Buffer<'_>,
) {
    // A sum is sent from where its last operand landed.
    const SLOTS: usize = 2 * AHEAD + 1;
    let children = branch.children.iter().flatten().count();
    let mut spare = Spare::new();
    let slots = spare.bytes(children * SLOTS * branch.segment_bytes);
    let slot = |child: usize, index: usize| {
        let slot = block(slots, branch.segment_bytes, child * SLOTS + index % SLOTS);
        slot.range(0, branch.segment(send, index).len())
    };
    let receive = |index| {
        Swap([0, 1].map(|child| Some(link.recv(branch.children[child]?, slot(child, index)))))
    };
    let pass_on = |index| {
        let mut partial = branch.segment(send, index);
        for child in 0..children {
            let theirs = slot(child, index);
            let out = if branch.parent.is_some() { theirs } else { branch.segment(recv, index) };
            op.combine(out, partial, theirs);
            partial = out;
        }
        Swap([branch.parent.map(|parent| link.send(parent, partial)), None])
    };
    pipeline(branch.segments(send), receive, pass_on).await;
}
