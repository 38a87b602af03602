//! Prefix reductions.

use data::Buffer;

use super::prefix_tree;
use super::ranks::{Renumbered, doublings};
use super::space::{Spare, whole_units};
use super::transfers::sparse_swap;
use crate::{Link, Reduce};

/// Bytes that a rank of the chain combines before it passes them on.
const SEGMENT_BYTES: usize = 32 << 10;
/// In the `scale` example, the tree beats doubling from so many ranks and bytes on.
const TREE_RANKS: usize = 32;
const TREE_BYTES: usize = 128 << 10;

pub async fn scan(link: &impl Link, op: &impl Reduce, send: Buffer<'_>, recv: Buffer<'_>) {
    // A chain takes a step for each rank to fill; doubling moves all the segments at each level.
    let (size, segments) = (link.size(), send.len() / SEGMENT_BYTES);
    if size >= TREE_RANKS && send.len() >= TREE_BYTES && segments < size {
        Box::pin(prefix_tree::scan(link, op, send, recv)).await;
    } else if size > 2 && segments * size.ilog2() as usize >= size {
        chain(link, op, send, recv).await;
    } else {
        doubling(link, op, send, recv).await;
    }
}

/// Moves every input one rank up, then scans. Rank 0's `recv` is left alone and may be empty.
pub async fn exscan(link: &impl Link, op: &impl Reduce, send: Buffer<'_>, recv: Buffer<'_>) {
    let me = link.rank();
    let outgoing = if me + 1 < link.size() { send } else { Buffer::empty() };
    if me == 0 {
        return sparse_swap(link, (1, outgoing), (0, Buffer::empty())).await;
    }
    let mut spare = Spare::new();
    let shifted = spare.landing(outgoing, recv);
    sparse_swap(link, (me + 1, outgoing), (me - 1, shifted)).await;
    scan(&Renumbered::without(link, 0), op, shifted, recv).await;
}

/// After the round at `distance`, a rank has the sum of the `2 * distance` ranks that end with it.
async fn doubling(link: &impl Link, op: &impl Reduce, send: Buffer<'_>, recv: Buffer<'_>) {
    let me = link.rank();
    let mut spare = Spare::new();
    let mut partial = send;
    for distance in doublings(link.size()) {
        let outgoing = if me + distance < link.size() { partial } else { Buffer::empty() };
        let lower = if me >= distance { spare.landing(partial, recv) } else { Buffer::empty() };
        sparse_swap(link, (me + distance, outgoing), (me.wrapping_sub(distance), lower)).await;
        if me >= distance {
            op.combine(recv, lower, partial);
            partial = recv;
        }
    }
    recv.copy_from(partial);
}

/// A pipeline from each rank to the next: every byte is sent and combined once on each rank.
async fn chain(link: &impl Link, op: &impl Reduce, send: Buffer<'_>, recv: Buffer<'_>) {
    let me = link.rank();
    let segment = whole_units(SEGMENT_BYTES, op.unit());
    let mut spare = Spare::new();
    let mut passing = None;
    for start in (0..send.len()).step_by(segment) {
        let len = segment.min(send.len() - start);
        let (mine, out) = (send.range(start, len), recv.range(start, len));
        if me == 0 {
            out.copy_from(mine);
        } else {
            let lower = spare.landing(mine, out);
            link.recv(me - 1, lower).await;
            op.combine(out, lower, mine);
        }
        if me + 1 < link.size()
            && let Some(previous) = passing.replace(link.send(me + 1, out))
        {
            previous.await;
        }
    }
    if let Some(last) = passing {
        last.await;
    }
}
