//! The algorithms for a group that spans nodes.

use std::cell::Cell;

use data::Buffer;
use verbatim_coll::board::Steps;
use verbatim_coll::nodes::{Nodes, Placement};

use crate::cases::{Call, Case, Kind, Op, UNIT};
use crate::network::{Network, Port};
use crate::node::{Node, Seat, Shape};

/// Each rank's node: in blocks, uneven, round robin, and with nodes of one rank.
const PLACEMENTS: [&[usize]; 6] = [
    &[0, 0, 1],
    &[0, 0, 1, 1],
    &[0, 1, 0, 1],
    &[0, 1, 1, 1, 2, 2],
    &[0, 1, 2, 0, 1, 0, 3],
    &[0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 5],
];

type Group<'a> = Nodes<'a, Port<'a>, Seat<'a>>;

/// Plays every rank. Some nodes have a board and some do not. Gives the bytes sent as messages.
fn simulate(
    places: &[usize],
    seed: u64,
    has_board: impl Fn(usize) -> bool,
    rank: impl AsyncFn(usize, &Group<'_>),
) -> usize {
    let placement = Placement::new(places).unwrap();
    let network = Network::new(seed, seed.is_multiple_of(3));
    let board = |node| {
        let size = placement.members(node).len();
        let shape = Shape { size, depth: 4, cell_bytes: 32 << 10, crowded: seed.is_multiple_of(3) };
        (size > 1 && has_board(node)).then(|| Node::on(network.schedule.clone(), shape))
    };
    let boards: Vec<_> = (0..=*places.iter().max().unwrap()).map(board).collect();
    let bytes = Cell::new(0);
    network.run(places.len(), async |me| {
        let (link, steps) = (network.link(me, 0..places.len()), Steps::default());
        let seat = boards[places[me]].as_ref().map(|node| node.seat(placement.place_of(me)));
        let board = seat.as_ref().map(|seat| (seat, &steps));
        rank(me, &Nodes { link: &link, placement: &placement, board }).await;
        bytes.update(|bytes| bytes + link.sent.get().1);
    });
    bytes.get()
}

async fn perform(group: &Group<'_>, call: &Call, send: Buffer<'_>, recv: Buffer<'_>) {
    let outcome = match call.kind {
        Kind::Bcast => group.bcast(recv, call.root).await,
        Kind::Allgather => group.allgather(send, recv).await,
        Kind::Alltoall => group.alltoall(send, recv).await,
        Kind::Reduce => group.reduce(&call.op, send, recv, call.root).await,
        Kind::Allreduce => group.allreduce(&call.op, send, recv).await,
        other => unreachable!("{other:?} has no leaders"),
    };
    assert_eq!(outcome, Ok(()));
}

fn run(places: &[usize], call: Call, seed: u64) -> Vec<Vec<u8>> {
    let case = Case::new(call);
    let has_board = |node: usize| !(node + call.count).is_multiple_of(3);
    simulate(places, seed, has_board, async |me, group| {
        case.play(me, async |send, recv| perform(group, &call, send, recv).await).await;
    });
    case.outputs.take()
}

/// Elements that fill two segments and begin a third.
const SEGMENTED: usize = (2 << 20) / UNIT + 100;

fn sweep(kind: Kind, long: usize) {
    let mut random = fastrand::Rng::with_seed(kind as u64);
    let short = PLACEMENTS.into_iter().flat_map(|places| [0, 1, 5, 300].map(|n| (places, n)));
    for (places, count) in short.chain([(PLACEMENTS[2], long), (PLACEMENTS[0], long + 1)]) {
        for (in_place, op) in [(false, Op::Sum), (true, Op::Sum), (random.bool(), Op::Compose)] {
            let root = random.usize(..places.len());
            let call = Call { in_place, root, op, ..Call::new(kind, places.len(), count) };
            run(places, call, random.u64(..));
        }
    }
}

#[test]
fn bcast() {
    sweep(Kind::Bcast, SEGMENTED);
}

#[test]
fn allgather() {
    sweep(Kind::Allgather, 3000);
}

#[test]
fn alltoall() {
    sweep(Kind::Alltoall, 3000);
}

#[test]
fn reduce() {
    sweep(Kind::Reduce, SEGMENTED);
}

#[test]
fn allreduce() {
    sweep(Kind::Allreduce, SEGMENTED);
}

#[test]
fn no_rank_leaves_a_barrier_before_all_have_come() {
    for (seed, places) in (0..60).zip(PLACEMENTS.into_iter().cycle()) {
        let come = Cell::new(0);
        let has_board = |node: usize| !(node + seed as usize).is_multiple_of(5);
        simulate(places, seed, has_board, async |_, group| {
            for round in 1..=3 {
                come.update(|come| come + 1);
                assert_eq!(group.barrier().await, Ok(()));
                assert!(come.get() >= round * places.len());
            }
        });
    }
}

#[test]
fn every_rank_gets_the_same_bits_whatever_the_timing() {
    for places in PLACEMENTS {
        let call = Call { op: Op::FloatSum, ..Call::new(Kind::Allreduce, places.len(), 700) };
        let outputs = [1, 2, 4].map(|seed| run(places, call, seed)).concat();
        assert!(outputs.iter().all(|output| *output == outputs[0]));
    }
}

#[test]
fn data_crosses_the_network_once_for_a_node() {
    let places = [0, 1, 0, 1, 0, 1, 0, 1];
    for (kind, blocks) in [(Kind::Bcast, 1), (Kind::Allreduce, 2), (Kind::Allgather, 8)] {
        let call = Call { op: Op::Sum, ..Call::new(kind, places.len(), 100) };
        let case = Case::new(call);
        let bytes = simulate(
            &places,
            1,
            |_| true,
            async |me, group| {
                case.play(me, async |send, recv| perform(group, &call, send, recv).await).await;
            },
        );
        assert_eq!(bytes, blocks * 100 * UNIT, "{kind:?}");
    }
}

#[test]
fn leaders_are_of_no_use_on_one_node_or_with_one_rank_on_each() {
    assert!(Placement::new([7, 7, 7]).is_none() && Placement::new([3, 1, 2]).is_none());
}
