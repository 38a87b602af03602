//! The message algorithms within one group.

use std::cell::Cell;

use data::Buffer;
use verbatim_coll::{Link, message};

use crate::cases::{Call, Case, Kind, Op, UNIT};
use crate::network::Network;

async fn perform(link: &impl Link, call: &Call, send: Buffer<'_>, recv: Buffer<'_>) {
    let Call { root, op, .. } = call;
    let block = |whole, rank| {
        let bytes = call.block(link.rank(), rank);
        Buffer::range(whole, bytes.start, bytes.len())
    };
    let (sends, recvs) = (|rank| block(send, rank), |rank| block(recv, rank));
    match (call.kind, call.uneven) {
        (Kind::Bcast, _) => message::bcast(link, recv, *root).await,
        (Kind::Gather, false) => message::gather(link, send, recv, *root).await,
        (Kind::Gather, true) => message::gatherv(link, send, recvs, *root).await,
        (Kind::Scatter, false) => message::scatter(link, send, recv, *root).await,
        (Kind::Scatter, true) => message::scatterv(link, sends, recv, *root).await,
        (Kind::Allgather, false) => message::allgather(link, send, recv).await,
        (Kind::Allgather, true) => message::allgatherv(link, send, recvs).await,
        (Kind::Alltoall, false) => message::alltoall(link, send, recv).await,
        (Kind::Alltoall, true) if call.in_place => message::alltoallv_in_place(link, recvs).await,
        (Kind::Alltoall, true) => message::alltoallv(link, sends, recvs).await,
        (Kind::Reduce, _) => message::reduce(link, op, send, recv, *root).await,
        (Kind::Allreduce, _) => message::allreduce(link, op, send, recv).await,
        (Kind::ReduceScatter, false) => message::reduce_scatter_block(link, op, send, recv).await,
        (Kind::ReduceScatter, true) => {
            message::reduce_scatter(link, op, send, recv, |rank| call.block(0, rank).start).await;
        }
        (Kind::Scan, _) => message::scan(link, op, send, recv).await,
        (Kind::Exscan, _) => message::exscan(link, op, send, recv).await,
    }
}

struct Run {
    outputs: Vec<Vec<u8>>,
    /// The most that any rank sent.
    messages: usize,
    bytes: usize,
}

fn run(call: Call, crowded: bool, seed: u64) -> Run {
    let (case, network, most) = (Case::new(call), Network::new(seed, crowded), Cell::new((0, 0)));
    network.run(call.size, async |me| {
        let link = network.link(me, 0..call.size);
        case.play(me, async |send, recv| perform(&link, &call, send, recv).await).await;
        most.update(|(messages, bytes)| {
            (link.sent.get().0.max(messages), link.sent.get().1.max(bytes))
        });
    });
    let (messages, bytes) = most.get();
    Run { outputs: case.outputs.take(), messages, bytes }
}

/// Short data on every size and in every form; each `long` (size, count) in every form too.
fn sweep(kind: Kind, long: &[(usize, usize)]) {
    let mut random = fastrand::Rng::with_seed(kind as u64);
    let short = (1..=18).chain([37]).flat_map(|size| [0, 1, 30].map(|count| (size, count)));
    let has_v_form = matches!(
        kind,
        Kind::Gather | Kind::Scatter | Kind::Allgather | Kind::Alltoall | Kind::ReduceScatter
    );
    for (size, count) in short.chain(long.iter().copied()) {
        for form in 0..if has_v_form { 8 } else { 4 } {
            let [crowded, in_place, uneven] = [1, 2, 4].map(|bit| form & bit != 0);
            let op = if random.u8(..4) == 0 { Op::Sum } else { Op::Compose };
            let root = random.usize(..size);
            run(Call { kind, size, count, uneven, in_place, root, op }, crowded, random.u64(..));
        }
    }
}

/// Lengths for halving once, for shares, and for several batches of shares.
const LONG_VECTORS: &[(usize, usize)] = &[
    (1, 3001),
    (2, 3001),
    (3, 3001),
    (4, 3001),
    (6, 1001),
    (7, 3001),
    (8, 2001),
    (17, 3001),
    (3, 40001),
];

#[test]
fn bcast() {
    sweep(Kind::Bcast, &[(2, 3001), (3, 3001), (4, 2731), (7, 3001), (17, 3001), (6, 10001)]);
}

#[test]
fn gather() {
    sweep(Kind::Gather, &[(17, 50)]);
}

#[test]
fn scatter() {
    sweep(Kind::Scatter, &[(17, 50)]);
}

#[test]
fn allgather() {
    sweep(Kind::Allgather, &[(2, 2001), (5, 2001), (6, 2001)]);
}

#[test]
fn alltoall() {
    sweep(Kind::Alltoall, &[(3, 4001), (4, 4001)]);
}

#[test]
fn reduce() {
    sweep(Kind::Reduce, LONG_VECTORS);
}

#[test]
fn allreduce() {
    sweep(Kind::Allreduce, LONG_VECTORS);
}

#[test]
fn reduce_scatter() {
    sweep(Kind::ReduceScatter, &[(2, 2001), (5, 6001)]);
}

#[test]
fn scan() {
    sweep(Kind::Scan, &[(2, 3001), (3, 5001), (6, 5001), (32, 5501), (41, 6001)]);
}

#[test]
fn exscan() {
    sweep(Kind::Exscan, &[(2, 3001), (4, 5001), (6, 5001), (34, 5501)]);
}

/// Trees and halving: every shape at a few segments, and lengths that use each slot again.
#[test]
fn long_reductions_that_commute() {
    let shapes = (3..=9).map(|size| (size, 5501)).chain([(6, 15001)]);
    let reduce = shapes.clone().map(|(size, count)| (Kind::Reduce, size, count));
    let allreduce = shapes.map(|(size, count)| (Kind::Allreduce, size, count));
    let scatter = (5..=18).map(|size| (size, 3)).chain([(5, 23001)]);
    let scatter = scatter.map(|(size, count)| (Kind::ReduceScatter, size, count));
    for (kind, size, count) in reduce.chain(allreduce).chain(scatter) {
        for in_place in [false, true] {
            let (root, uneven) = (count % size, in_place && kind == Kind::ReduceScatter);
            run(
                Call { kind, size, count, uneven, in_place, root, op: Op::Sum },
                false,
                size as u64,
            );
        }
    }
}

#[test]
fn allgather_of_blocks_long_enough_for_the_ring() {
    run(Call::new(Kind::Allgather, 5, 44001), false, 7);
}

#[test]
fn reduce_keeps_rank_order_for_every_root() {
    for (size, crowded) in (1..=13).flat_map(|size| [(size, false), (size, true)]) {
        for root in 0..size {
            run(Call { root, ..Call::new(Kind::Reduce, size, 2) }, crowded, root as u64);
        }
    }
}

#[test]
fn nobody_leaves_a_barrier_before_all_have_entered() {
    for (size, crowded) in (1..=17).chain([70]).flat_map(|size| [(size, false), (size, true)]) {
        let (network, entered) = (Network::new(size as u64, crowded), Cell::new(0));
        network.run(size, async |me| {
            for round in 1..=10 {
                entered.update(|entered| entered + 1);
                message::barrier(&network.link(me, 0..size)).await;
                assert!(entered.get() >= round * size);
            }
        });
    }
}

#[test]
fn rounding_is_the_same_on_every_rank_and_schedule() {
    for (size, count) in [(2, 5), (7, 5), (8, 5), (6, 1001), (7, 3001), (8, 3001), (7, 5501)] {
        let call = Call { op: Op::FloatSum, ..Call::new(Kind::Allreduce, size, count) };
        for crowded in [false, true] {
            let outputs = [1, 2].map(|seed| run(call, crowded, seed).outputs).concat();
            assert!(outputs.iter().all(|output| *output == outputs[0]), "{call:?}");
        }
    }
}

#[test]
fn a_thousand_ranks_send_a_logarithmic_number_of_messages() {
    use Kind::*;
    for kind in [Bcast, Gather, Scatter, Allgather, Alltoall, Reduce, Allreduce, Scan, Exscan] {
        let messages = run(Call::new(kind, 1031, 1), false, 7).messages;
        assert!(messages <= 2 * 11, "a rank sent {messages} messages in {kind:?}");
    }
}

#[test]
fn long_data_leaves_no_rank_more_than_twice() {
    for kind in [Kind::Bcast, Kind::Reduce, Kind::Allreduce, Kind::Scan] {
        for size in [13, 16] {
            let bytes = run(Call::new(kind, size, 8000), false, 7).bytes;
            assert!(bytes <= 2 * 8000 * UNIT, "a rank of {size} sent {bytes} bytes in {kind:?}");
        }
    }
}
