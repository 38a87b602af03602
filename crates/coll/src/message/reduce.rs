//! Reduction to one rank, and the direct reduce-scatter that the other reductions build on.

use data::Buffer;

use super::gather::gatherv;
use super::ranks::{above, below, doublings};
use super::space::{Spare, even_cut, part};
use super::transfers::{WINDOW, overlap, sparse_swap};
use super::{flat, shares_pay, trees, trees_pay};
use crate::{Link, Reduce, block};

/// Temporary memory for operands that arrive side by side. It should stay in the cache.
const LANDING_BYTES: usize = 512 << 10;

pub async fn reduce(
    link: &impl Link,
    op: &impl Reduce,
    send: Buffer<'_>,
    recv: Buffer<'_>,
    root: usize,
) {
    if trees_pay(link, send.len()) && op.commutative() {
        Box::pin(trees::reduce(link, op, send, recv, root)).await;
    } else if !link.crowded() && shares_pay(link, send.len()) {
        Box::pin(scatter_then_gather(link, op, send, recv, root)).await;
    } else if link.size() > 2 && flat(link) {
        Box::pin(direct(link, op, send, recv, root)).await;
    } else {
        up_tree(link, op, send, recv, root).await;
    }
}

/// Combines this rank's `mine` with `theirs` from `peer`, the lower rank's on the left.
#[inline]
pub(super) fn combine_with(
    link: &impl Link,
    op: &impl Reduce,
    out: Buffer<'_>,
    mine: Buffer<'_>,
    (peer, theirs): (usize, Buffer<'_>),
) {
    if peer < link.rank() { op.combine(out, theirs, mine) } else { op.combine(out, mine, theirs) }
}

/// Merges aligned groups of 1, 2, 4... ranks. A group's result is with the root if that is a
/// member, and else with its lowest rank, so rank order holds for any root with no extra hop.
async fn up_tree(
    link: &impl Link,
    op: &impl Reduce,
    send: Buffer<'_>,
    recv: Buffer<'_>,
    root: usize,
) {
    let me = link.rank();
    let mut peers = doublings(link.size())
        .filter_map(|width| {
            let first = (me ^ width) & !(width - 1);
            let holder = if (first..first + width).contains(&root) { root } else { first };
            (holder < link.size()).then_some(holder)
        })
        .peekable();
    let is_child = |&peer: &usize| me == root || (peer != root && peer > me);
    let (mut result, mut spare) = (Spare::new(), Spare::new());
    let out = match peers.peek() {
        _ if me == root => recv,
        Some(peer) if is_child(peer) => result.beside(send, send.len()),
        _ => Buffer::empty(),
    };
    let mut partial = send;
    while let Some(child) = peers.next_if(is_child) {
        let theirs = spare.landing(partial, out);
        link.recv(child, theirs).await;
        combine_with(link, op, out, partial, (child, theirs));
        partial = out;
    }
    match peers.next() {
        Some(parent) => link.send(parent, partial).await,
        None => recv.copy_from(partial),
    }
}

async fn direct(
    link: &impl Link,
    op: &impl Reduce,
    send: Buffer<'_>,
    recv: Buffer<'_>,
    root: usize,
) {
    let input = |rank| if rank == root { send } else { Buffer::empty() };
    let out = if link.rank() == root { recv } else { Buffer::empty() };
    reduce_parts(link, op, input, out).await;
}

async fn scatter_then_gather(
    link: &impl Link,
    op: &impl Reduce,
    send: Buffer<'_>,
    recv: Buffer<'_>,
    root: usize,
) {
    let cut = even_cut(send.len(), op.unit(), link.size());
    let mut spare = Spare::new();
    let share = match link.rank() {
        me if me == root => part(recv, cut, me),
        me => spare.beside(send, part(send, cut, me).len()),
    };
    reduce_parts(link, op, |rank| part(send, cut, rank), share).await;
    gatherv(link, share, |rank| part(recv, cut, rank), root).await;
}

/// Sends every rank its `input` and reduces what they send into `out`, which may be this rank's
/// own input. Each byte travels once.
///
/// Operands come from the ranks below, falling, and then from the last rank down to the next one
/// above. Each goes to the left of what is there, so rank order needs only a second sum for the
/// ranks above.
pub(super) async fn reduce_parts<'a>(
    link: &impl Link,
    op: &impl Reduce,
    input: impl Fn(usize) -> Buffer<'a>,
    out: Buffer<'_>,
) {
    let (me, size, len) = (link.rank(), link.size(), out.len());
    let mut partial = input(me);
    if size == 1 {
        return out.copy_from(partial);
    }
    let batch = (LANDING_BYTES / len.max(1)).clamp(1, WINDOW.min(size - 1));
    let ordered = !op.commutative() && me + 2 < size;
    let mut spare = Spare::new();
    let slots = if size == 2 {
        spare.landing(partial, out)
    } else {
        spare.beside(partial, (batch + usize::from(ordered)) * len)
    };
    for first in (1..size).step_by(batch) {
        let distances = first..size.min(first + batch);
        let slot = |distance| block(slots, len, distance - first);
        overlap(distances.clone().map(|distance| {
            let to = above(link, distance);
            sparse_swap(link, (to, input(to)), (below(link, distance), slot(distance)))
        }))
        .await;
        for distance in distances {
            let (from, mut theirs) = (below(link, distance), slot(distance));
            if ordered && from > me {
                let upper = block(slots, len, batch);
                if from == size - 1 {
                    upper.copy_from(theirs)
                } else {
                    op.combine(upper, theirs, upper)
                }
                if from > me + 1 {
                    continue;
                }
                theirs = upper;
            }
            combine_with(link, op, out, partial, (from, theirs));
            partial = out;
        }
    }
}
