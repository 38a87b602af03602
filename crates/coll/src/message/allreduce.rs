//! Reductions whose result goes to every rank, whole or in parts.

use data::{Buffer, Scratch};

use super::allgather::allgather_parts;
use super::bcast::bcast;
use super::ranks::doublings;
use super::reduce::{combine_with, reduce, reduce_parts};
use super::space::{Spare, even_cut, part};
use super::transfers::swap;
use super::{LONG_BYTES, flat, halving, shares_pay};
use crate::{Link, Reduce};

/// Past this length, halving the bytes to combine is worth a second exchange.
const HALVING_BYTES: usize = 16 << 10;
/// Under this mean length of a part, a message to every rank costs more than an allreduce.
const DIRECT_PART_BYTES: usize = 512;

pub async fn allreduce(link: &impl Link, op: &impl Reduce, send: Buffer<'_>, recv: Buffer<'_>) {
    let crowded = link.size() > 2 && link.crowded() && flat(link);
    if halving_pays(link, op, send.len()) {
        Box::pin(async {
            let cut = even_cut(send.len(), op.unit(), link.size());
            halving::reduce_into(link, op, send, (recv, 0), cut).await;
            allgather_parts(link, recv, cut).await;
        })
        .await;
    } else if (crowded || !link.size().is_power_of_two()) && shares_pay(link, send.len()) {
        Box::pin(async {
            let cut = even_cut(send.len(), op.unit(), link.size());
            reduce_parts(link, op, |rank| part(send, cut, rank), part(recv, cut, link.rank()))
                .await;
            allgather_parts(link, recv, cut).await;
        })
        .await;
    } else if crowded {
        Box::pin(async {
            reduce(link, op, send, recv, 0).await;
            bcast(link, recv, 0).await;
        })
        .await;
    } else {
        butterfly(link, op, send, recv).await;
    }
}

/// The butterfly takes fewer rounds, but combines only between them, and unless the ranks are a
/// power of two it moves all the data twice more. The `scale` example sets both lengths.
#[inline]
fn halving_pays(link: &impl Link, op: &impl Reduce, len: usize) -> bool {
    let least =
        if link.size().is_power_of_two() { 8 * halving::PIECE_BYTES } else { 2 * LONG_BYTES };
    len >= least && !flat(link) && op.commutative()
}

/// `recv` may be the start of `send`.
pub async fn reduce_scatter_block(
    link: &impl Link,
    op: &impl Reduce,
    send: Buffer<'_>,
    recv: Buffer<'_>,
) {
    reduce_scatter(link, op, send, recv, |rank| rank * recv.len()).await;
}

/// Rank `r` gets bytes `offset(r)..offset(r + 1)` of the result. `recv` may be the start of `send`.
pub async fn reduce_scatter(
    link: &impl Link,
    op: &impl Reduce,
    send: Buffer<'_>,
    recv: Buffer<'_>,
    offset: impl Fn(usize) -> usize + Copy,
) {
    if !flat(link) && op.commutative() {
        return Box::pin(halving::reduce_scatter(link, op, send, recv, offset)).await;
    }
    if !flat(link) && send.len() / link.size() < DIRECT_PART_BYTES {
        let all = Scratch::new(send.len());
        butterfly(link, op, send, all.view()).await;
        return recv.copy_from(part(all.view(), offset, link.rank()));
    }
    let mut spare = Spare::new();
    let overwrites_others = send.same_start(recv) && offset(link.rank()) > 0;
    let out = if overwrites_others { spare.beside(recv, recv.len()) } else { recv };
    reduce_parts(link, op, |rank| part(send, offset, rank), out).await;
    recv.copy_from(out);
}

/// Recursive doubling, which turns into Rabenseifner's algorithm as the data grows: while their
/// stretch is long, partners each reduce half of it, and trade the halves back at the end.
///
/// The first ranks pair up, and one of each pair sits out, to leave a power of two. Partners always
/// hold the sums of adjacent ranges of ranks, which keeps rank order.
async fn butterfly(link: &impl Link, op: &impl Reduce, send: Buffer<'_>, recv: Buffer<'_>) {
    let me = link.rank();
    let players = 1 << link.size().ilog2();
    let pairs = link.size() - players;
    let paired = me < 2 * pairs;
    if paired && me % 2 == 1 {
        link.send(me - 1, send).await;
        return link.recv(me - 1, recv).await;
    }
    let mut spare = Spare::new();
    let mut partial = send;
    if paired {
        let theirs = spare.landing(partial, recv);
        link.recv(me + 1, theirs).await;
        op.combine(recv, partial, theirs);
        partial = recv;
    }

    let seat = if paired { me / 2 } else { me - pairs };
    let partner = |bit: usize| (seat ^ bit) + pairs.min(seat ^ bit);
    // The half of a stretch that this rank keeps at level `bit`, and the half its partner keeps.
    let halves = |stretch, bit: usize| {
        let cut = even_cut(Buffer::len(stretch), op.unit(), 2);
        let mine = usize::from(seat & bit != 0);
        (part(stretch, cut, mine), part(stretch, cut, 1 - mine))
    };
    let mut out = recv;
    let mut halved = 1;
    for bit in doublings(players) {
        let mut outgoing = partial;
        if out.len() > HALVING_BYTES {
            (partial, outgoing) = halves(partial, bit);
            out = halves(out, bit).0;
            halved *= 2;
        }
        let theirs = spare.landing(partial, out);
        swap(link, (partner(bit), outgoing), (partner(bit), theirs)).await;
        combine_with(link, op, out, partial, (partner(bit), theirs));
        partial = out;
    }
    if players == 1 {
        recv.copy_from(send);
    }
    for bit in doublings(halved).rev() {
        let stretch = doublings(bit).fold(recv, |stretch, earlier| halves(stretch, earlier).0);
        let (mine, theirs) = halves(stretch, bit);
        swap(link, (partner(bit), mine), (partner(bit), theirs)).await;
    }
    if paired {
        link.send(me + 1, recv).await;
    }
}
