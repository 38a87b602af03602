//! Allgather: directly between all pairs, by doubling, or around a ring. In each, a rank receives
//! every byte once.

use data::{Buffer, Scratch};

use super::flat;
use super::ranks::{above, below, halvings};
use super::space::{packed_offsets, part, parts};
use super::transfers::{overlap, sparse_swap, swap};
use crate::{Link, block, copy_common};

/// From this mean length of a block on, a ring's many steps cost less than the congestion of long
/// messages between distant ranks. In the `scale` example they then add under a tenth.
const RING_BLOCK_BYTES: usize = 1 << 20;
/// The same where doubling would also have to copy every block out of temporary memory.
const SCATTERED_RING_BLOCK_BYTES: usize = 32 << 10;

pub async fn allgather(link: &impl Link, send: Buffer<'_>, recv: Buffer<'_>) {
    let len = send.len();
    block(recv, len, link.rank()).copy_from(send);
    allgather_parts(link, recv, |rank| rank * len).await;
}

pub async fn allgatherv<'a>(
    link: &impl Link,
    send: Buffer<'_>,
    recv: impl Fn(usize) -> Buffer<'a>,
) {
    let (me, size) = (link.rank(), link.size());
    copy_common(recv(me), send);
    if flat(link) {
        return all_pairs(link, recv).await;
    }
    let offsets = packed_offsets(size, &recv);
    if offsets[size] / size >= SCATTERED_RING_BLOCK_BYTES {
        return ring(link, recv).await;
    }
    let scratch = Scratch::new(offsets[size]);
    let cut = |rank: usize| offsets[rank];
    part(scratch.view(), cut, me).copy_from(recv(me));
    doubling(link, scratch.view(), cut).await;
    for rank in (0..size).filter(|&rank| rank != me) {
        recv(rank).copy_from(part(scratch.view(), cut, rank));
    }
}

/// Completes `whole`, of which each rank has its own part.
pub(super) async fn allgather_parts(
    link: &impl Link,
    whole: Buffer<'_>,
    cut: impl Fn(usize) -> usize + Copy,
) {
    let blocks = move |rank| part(whole, cut, rank);
    if flat(link) {
        all_pairs(link, blocks).await;
    } else if whole.len() / link.size() >= RING_BLOCK_BYTES {
        ring(link, blocks).await;
    } else {
        doubling(link, whole, cut).await;
    }
}

async fn all_pairs<'a>(link: &impl Link, blocks: impl Fn(usize) -> Buffer<'a>) {
    let mine = blocks(link.rank());
    overlap((1..link.size()).map(|distance| {
        let from = below(link, distance);
        swap(link, (above(link, distance), mine), (from, blocks(from)))
    }))
    .await;
}

async fn ring<'a>(link: &impl Link, blocks: impl Fn(usize) -> Buffer<'a>) {
    for distance in 1..link.size() {
        let (have, want) = (blocks(below(link, distance - 1)), blocks(below(link, distance)));
        sparse_swap(link, (above(link, 1), have), (below(link, 1), want)).await;
    }
}

/// Bruck's algorithm without its rotation: a rank holds the parts from its own upwards, and a run
/// of parts that wraps past the last rank travels as two messages. The rounds are those of
/// [`super::halving`] backwards, so an allreduce needs one set of connections.
async fn doubling(link: &impl Link, whole: Buffer<'_>, cut: impl Fn(usize) -> usize + Copy) {
    let size = link.size();
    for (distance, count) in halvings(size).rev() {
        let run = |first: usize| {
            let end = first + count;
            [first..end.min(size), 0..end.saturating_sub(size)]
                .map(|ranks| parts(whole, cut, ranks))
        };
        let (to, from) = (below(link, distance), above(link, distance));
        let (head, wrapped) = {
            let (have, want) = (run(link.rank()), run(from));
            let start = |half: usize| sparse_swap(link, (to, have[half]), (from, want[half]));
            (start(0), start(1))
        };
        head.await;
        wrapped.await;
    }
}
