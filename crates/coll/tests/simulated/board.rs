//! The board's algorithms. Calls follow each other on one board, as that is where cells are reused.

use std::cell::{Cell, OnceCell};

use data::Buffer;
use verbatim_coll::Board;
use verbatim_coll::board::{self, Allgatherv, Collect, Deal, ReduceScatter};
use verbatim_coll::board::{Outcome, Rest, Steps, Verdict};

use crate::cases::{Call, Case, Kind, Op, UNIT, read, write};
use crate::node::{Node, Shape};

const KINDS: [Kind; 10] = {
    use Kind::*;
    [Bcast, Gather, Scatter, Allgather, Alltoall, Reduce, Allreduce, ReduceScatter, Scan, Exscan]
};

async fn perform(
    seat: &impl Board,
    steps: &Steps,
    call: &Call,
    send: Buffer<'_>,
    recv: Buffer<'_>,
) -> Verdict {
    let (Call { root, op, .. }, me) = (call, seat.rank());
    let block =
        |whole, rank| Buffer::range(whole, call.block(me, rank).start, call.block(me, rank).len());
    let (sends, recvs) = (|rank| block(send, rank), |rank| block(recv, rank));
    match (call.kind, call.uneven) {
        (Kind::Scan | Kind::Exscan, _) => {
            board::scan(seat, steps, op, (send, recv), call.kind == Kind::Scan).await
        }
        (Kind::Allgather, true) => steps.play(seat, Allgatherv { send, recv: recvs }).await,
        (Kind::Gather, true) => steps.play(seat, &Collect::new(send, recvs, *root)).await,
        (Kind::Alltoall, true) => steps.play(seat, Deal::new(seat, sends, recvs, None)).await,
        (Kind::Scatter, true) => {
            steps.play(seat, Deal::new(seat, sends, |_| recv, Some(*root))).await
        }
        (Kind::ReduceScatter, true) => {
            steps
                .play(seat, ReduceScatter { op, send, recv, offset: call.block(0, me).start })
                .await
        }
        _ => perform_evenly(seat, steps, call, send, recv).await.map(|()| Rest::Nothing),
    }
}

async fn perform_evenly(
    seat: &impl Board,
    steps: &Steps,
    call: &Call,
    send: Buffer<'_>,
    recv: Buffer<'_>,
) -> Outcome {
    let Call { root, op, .. } = call;
    match call.kind {
        Kind::Bcast => board::bcast(seat, steps, recv, *root).await,
        Kind::Gather => board::gather(seat, steps, send, recv, *root).await,
        Kind::Scatter => board::scatter(seat, steps, send, recv, *root).await,
        Kind::Allgather => board::allgather(seat, steps, send, recv).await,
        Kind::Alltoall => board::alltoall(seat, steps, send, recv).await,
        Kind::Reduce => board::reduce(seat, steps, op, send, recv, *root).await,
        Kind::Allreduce => board::allreduce(seat, steps, op, send, recv).await,
        Kind::ReduceScatter => board::reduce_scatter_block(seat, steps, op, send, recv).await,
        Kind::Scan | Kind::Exscan => unreachable!("a scan may leave a rest"),
    }
}

/// Says what the board left, which is then done for it.
async fn play(seat: &impl Board, steps: &Steps, case: &Case) -> Rest {
    let rest = Cell::new(Rest::Nothing);
    let algorithm = async |send: Buffer<'_>, recv: Buffer<'_>| {
        let input = read(send);
        rest.set(perform(seat, steps, &case.call, send, recv).await.unwrap());
        if rest.get() == Rest::Messages {
            assert!(read(send) == input, "the input is lost in {:?}", case.call);
            write(recv, case.expected(seat.rank()));
        }
    };
    case.play(seat.rank(), algorithm).await;
    rest.get()
}

fn run(node: &Node, calls: &[Call]) -> Vec<Case> {
    let cases: Vec<Case> = calls.iter().copied().map(Case::new).collect();
    let rests = vec![OnceCell::new(); calls.len()];
    node.schedule.run(calls[0].size, async |me| {
        let (seat, steps) = (node.seat(me), Steps::default());
        assert!(board::can_reduce(&seat, UNIT));
        for (case, agreed) in cases.iter().zip(&rests) {
            let (rest, call) = (play(&seat, &steps, case).await, case.call);
            if call.kind != Kind::Gather {
                assert_eq!(rest, *agreed.get_or_init(|| rest), "{call:?}");
            }
            let is_short = 2 * call.size * (call.count * UNIT + 1) <= seat.cell_bytes();
            assert!(rest == Rest::Nothing || !is_short, "{call:?}");
        }
    });
    cases
}

fn shapes(
    sizes: impl IntoIterator<Item = usize>,
    cell_bytes: usize,
) -> impl Iterator<Item = Shape> {
    sizes.into_iter().flat_map(move |size| {
        let depth = [8, 2, 3, 16][size % 4];
        [(false, 8), (true, 8), (size % 3 == 0, depth)].map(|(crowded, depth)| Shape {
            size,
            depth: if crowded { depth.max(3) } else { depth },
            cell_bytes,
            crowded,
        })
    })
}

/// Every kind with each count, in a random order and form.
fn mixed(size: usize, counts: &[usize], random: &mut fastrand::Rng) -> Vec<Call> {
    let plain = counts.iter().flat_map(|&count| KINDS.map(|kind| Call::new(kind, size, count)));
    let has_v_form = |call: &Call| {
        use Kind::*;
        matches!(call.kind, Gather | Scatter | Allgather | Alltoall | ReduceScatter)
    };
    let uneven = plain.clone().filter(has_v_form).map(|call| Call { uneven: true, ..call });
    let mut calls: Vec<Call> = plain
        .chain(uneven)
        .map(|call| Call { in_place: random.bool(), root: random.usize(..size), ..call })
        .collect();
    random.shuffle(&mut calls);
    calls
}

#[test]
fn any_sequence_of_calls_on_small_cells() {
    let mut random = fastrand::Rng::with_seed(1);
    for shape in shapes(2..=17, 512) {
        let counts = [0, 1, 1, 2, 3, 400 / shape.size];
        run(&Node::new(random.u64(..), shape), &mixed(shape.size, &counts, &mut random));
    }
}

#[test]
fn long_data_on_real_cells() {
    let mut random = fastrand::Rng::with_seed(2);
    for shape in shapes([2, 3, 5], 32 << 10) {
        run(&Node::new(random.u64(..), shape), &mixed(shape.size, &[150, 3001], &mut random));
    }
}

#[test]
fn reductions_that_go_round_the_cells_many_times() {
    for shape in shapes([2, 3, 8], 512) {
        let call = |kind, in_place| Call { in_place, ..Call::new(kind, shape.size, 1201) };
        let calls = [Kind::Allreduce, Kind::Reduce, Kind::Scan, Kind::Exscan]
            .map(|kind| [call(kind, false), call(kind, true)]);
        run(&Node::new(3, shape), calls.as_flattened());
    }
}

#[test]
fn rounding_is_the_same_on_every_rank_and_schedule() {
    for (shape, count) in shapes([2, 7], 4096).flat_map(|shape| [(shape, 3), (shape, 1001)]) {
        let call = Call { op: Op::FloatSum, ..Call::new(Kind::Scan, shape.size, 30) };
        let outputs = [1, 2].map(|seed| run(&Node::new(seed, shape), &[call])[0].outputs.take());
        assert_eq!(outputs[0], outputs[1], "{shape:?}");
        let call = Call { op: Op::FloatSum, ..Call::new(Kind::Allreduce, shape.size, count) };
        let outputs =
            [1, 2].map(|seed| run(&Node::new(seed, shape), &[call])[0].outputs.take()).concat();
        assert!(outputs.iter().all(|output| *output == outputs[0]), "{shape:?}");
    }
}

#[test]
fn barriers_hold_everyone_and_read_nothing_but_flags() {
    for shape in shapes(2..=9, 512) {
        let (node, entered) = (Node::new(4, shape), Cell::new(0));
        node.schedule.run(shape.size, async |me| {
            let (seat, steps) = (node.seat(me), Steps::default());
            for round in 1..=40 {
                entered.update(|entered| entered + 1);
                assert_eq!(board::barrier(&seat, &steps).await, Ok(()));
                assert!(entered.get() >= round * shape.size);
            }
        });
        assert_eq!(node.finished_reads.get(), 0);
    }
}

#[test]
fn a_root_runs_ahead_by_the_depth() {
    let node = Node::new(5, Shape { size: 3, depth: 8, cell_bytes: 512, crowded: false });
    let case = Case::new(Call { root: 0, ..Call::new(Kind::Bcast, 3, 1) });
    node.schedule.run(1, async |me| {
        let (seat, steps) = (node.seat(me), Steps::default());
        for _ in 0..8 {
            play(&seat, &steps, &case).await;
        }
    });
    assert_eq!(node.finished_reads.get(), 0);
}

#[test]
fn on_a_crowded_board_short_data_runs_further_ahead_than_cells_would() {
    let node = Node::new(5, Shape { size: 3, depth: 3, cell_bytes: 512, crowded: true });
    let case = Case::new(Call { root: 0, ..Call::new(Kind::Bcast, 3, 128 / UNIT) });
    node.schedule.run(1, async |me| {
        let (seat, steps) = (node.seat(me), Steps::default());
        for _ in 0..seat.flags() {
            play(&seat, &steps, &case).await;
        }
        assert_eq!(steps.next(), 10);
    });
}

#[test]
fn ranks_that_disagree_on_the_length_are_told_and_stay_in_step() {
    let lengths = [(0, 1), (1, 2), (1, 300), (300, 1), (300, 200)];
    for shape in shapes([2, 3, 4], 512) {
        for (kind, (usual, odd)) in
            KINDS.into_iter().flat_map(|kind| lengths.map(|pair| (kind, pair)))
        {
            let (node, reports) = (Node::new(odd as u64, shape), Cell::new(0));
            let next = Case::new(Call::new(Kind::Allreduce, shape.size, 50));
            node.schedule.run(shape.size, async |me| {
                let (seat, steps) = (node.seat(me), Steps::default());
                let call = Call::new(kind, shape.size, if me == 0 { odd } else { usual });
                let memory = Case::new(call).buffers(me);
                let outcome =
                    perform(&seat, &steps, &call, memory[0].view(), memory[1].view()).await;
                if let Err(mismatch) = outcome {
                    assert_eq!(mismatch.mine, call.count * UNIT);
                    assert_eq!(
                        mismatch.theirs,
                        if mismatch.rank == 0 { odd } else { usual } * UNIT
                    );
                    reports.update(|reports| reports + 1);
                }
                play(&seat, &steps, &next).await;
            });
            let all_hear = matches!(
                kind,
                Kind::Allgather | Kind::Alltoall | Kind::Allreduce | Kind::ReduceScatter
            );
            assert!(
                reports.get() >= if all_hear { shape.size } else { 1 },
                "{kind:?} on {shape:?}"
            );
        }
    }
}
