//! All-to-all exchanges. An empty block is no message, so a sparse exchange costs what it moves.

use data::{Buffer, Scratch};

use super::flat;
use super::ranks::{above, below, doublings, wrap};
use super::space::{Spare, copy_rotated};
use super::transfers::{overlap, sparse_swap, swap};
use crate::{Link, block, copy_common};

/// Bruck's algorithm forwards each block up to log P times to save messages. That pays only for
/// more ranks than this...
const BRUCK_RANKS: usize = 16;
/// ...and blocks no longer than this.
const BRUCK_BLOCK_BYTES: usize = 256;
/// In place, up to this much is copied aside so that all the transfers can overlap.
const COPY_ASIDE_BYTES: usize = 256 << 10;

/// `send` may be `recv`.
pub async fn alltoall(link: &impl Link, send: Buffer<'_>, recv: Buffer<'_>) {
    let len = recv.len() / link.size();
    let blocks = |whole| move |rank| block(whole, len, rank);
    if link.size() > BRUCK_RANKS && len <= BRUCK_BLOCK_BYTES && !flat(link) {
        bruck(link, send, recv).await;
    } else if !send.same_start(recv) {
        alltoallv(link, blocks(send), blocks(recv)).await;
    } else if link.size() > 2 && recv.len() <= COPY_ASIDE_BYTES {
        let aside = Scratch::new(recv.len());
        aside.view().copy_from(recv);
        alltoallv(link, |rank| block(aside.view(), len, rank), blocks(recv)).await;
    } else {
        alltoallv_in_place(link, blocks(recv)).await;
    }
}

pub async fn alltoallv<'s, 'r>(
    link: &impl Link,
    send: impl Fn(usize) -> Buffer<'s>,
    recv: impl Fn(usize) -> Buffer<'r>,
) {
    copy_common(recv(link.rank()), send(link.rank()));
    overlap((1..link.size()).map(|distance| {
        let (to, from) = (above(link, distance), below(link, distance));
        sparse_swap(link, (to, send(to)), (from, recv(from)))
    }))
    .await;
}

/// Trades one block at a time, so the temporary memory is that of the longest block.
pub async fn alltoallv_in_place<'a>(link: &impl Link, blocks: impl Fn(usize) -> Buffer<'a>) {
    let mut spare = Spare::new();
    for round in 0..link.size() {
        // The ranks of a pair add up to the round, so both pick each other.
        let peer = wrap(round + link.size() - link.rank(), link.size());
        if peer != link.rank() {
            let theirs = blocks(peer);
            let aside = spare.beside(theirs, theirs.len());
            aside.copy_from(theirs);
            sparse_swap(link, (peer, aside), (peer, theirs)).await;
        }
    }
}

/// The block at index `i` of the rotated data has `i` ranks to travel, one bit of `i` a round.
async fn bruck(link: &impl Link, send: Buffer<'_>, recv: Buffer<'_>) {
    let size = link.size();
    let len = recv.len() / size;
    let scratch = [size, size / 2, size / 2].map(|blocks| Scratch::new(blocks * len));
    let [held, outgoing, incoming] = scratch.each_ref().map(Scratch::view);
    copy_rotated(held, send, link.rank() * len);
    for distance in doublings(size) {
        let runs = (distance..size)
            .step_by(2 * distance)
            .map(|first| held.range(first * len, distance.min(size - first) * len));
        let mut packed = 0;
        for run in runs.clone() {
            outgoing.range(packed, run.len()).copy_from(run);
            packed += run.len();
        }
        let (to, from) = (above(link, distance), below(link, distance));
        swap(link, (to, outgoing.range(0, packed)), (from, incoming.range(0, packed))).await;
        for run in runs.rev() {
            packed -= run.len();
            run.copy_from(incoming.range(packed, run.len()));
        }
    }
    for distance in 0..size {
        block(recv, len, below(link, distance)).copy_from(block(held, len, distance));
    }
}
