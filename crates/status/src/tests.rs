use super::*;

const RANKS: u32 = 1000;

fn waiting(rank: u32, function: &str, what: What) -> Standing {
    let (label, members) = ("MPI_COMM_WORLD".into(), Scope::runs(0..RANKS));
    let comm = Scope { id: 0, label, own_rank: rank, size: RANKS, members };
    let (function, awaited) = (Some(function.into()), vec![Awaited { what, comm }]);
    let doing = Doing::Waiting(Call { function, awaited, ..Call::default() });
    Standing { rank, host: format!("node{}", rank / 100), doing }
}

fn receiving(rank: u32, from: u32) -> Standing {
    let from = Some(Partner { in_comm: from, in_job: Some(from) });
    waiting(rank, "MPI_Recv", What::Message { from, tag: Some(7) })
}

#[test]
fn a_ring_of_a_thousand_is_two_lines_and_a_clue() {
    let ring = Vec::from_iter((0..RANKS).map(|rank| receiving(rank, (rank + RANKS - 1) % RANKS)));
    let expected = "  ranks 0-999 on 10 hosts: MPI_Recv
    for a message from its own rank-1 with tag 7 on MPI_COMM_WORLD
";
    assert_eq!(table(&ring, false), expected);
    let circle = "1000 ranks wait in a circle: 0 -> 999 -> 998 -> 997 -> 996 -> 995 -> ... -> 0";
    assert_eq!(clues(&ring), [circle]);
}

#[test]
fn the_odd_one_out_is_named() {
    let barrier = |rank| waiting(rank, "MPI_Barrier", What::Collective { number: 3 });
    let mut job = Vec::from_iter((0..RANKS).map(barrier));
    job[617] = receiving(617, 5);
    assert!(table(&job, false).contains("  rank 617 on node6: MPI_Recv\n"));
    assert_eq!(clues(&job), ["rank 617 is not in MPI_Barrier on MPI_COMM_WORLD"]);
}

#[test]
fn a_thousand_different_calls_fit_a_screen() {
    let apart = |rank| waiting(rank, &format!("f{}", rank % 500), What::StartedCollective);
    let table = table(&Vec::from_iter((0..RANKS).map(apart)), false);
    assert!(table.lines().count() <= 24, "{table}");
    assert!(table.ends_with("  984 more ranks, in 492 other places\n"), "{table}");
}

#[test]
fn lists_of_ranks_are_short() {
    assert_eq!(ranks(&[0, 1, 2, 7]), "ranks 0-2, 7");
    assert_eq!(ranks(&Vec::from_iter((1..RANKS).step_by(2))), "ranks 1, 3, ..., 999");
    let squares = Vec::from_iter((2..30).map(|it| it * it));
    assert_eq!(ranks(&squares), "ranks 4, 9, 16, 25, 36, 49 and 22 more");
}

#[test]
fn members_read_back_from_their_runs() {
    for members in [vec![4], vec![9, 6, 3, 0, 1, 2, 50]] {
        let Doing::Waiting(mut call) = receiving(0, 0).doing else { unreachable!() };
        call.awaited[0].comm.members = Scope::runs(members.iter().copied());
        assert_eq!(Vec::from_iter(call.awaited[0].comm.ranks()), members);
    }
    assert_eq!(Scope::runs((0..100).map(|it| it * it)), []);
}

#[test]
fn a_standing_that_is_cut_short_is_refused() {
    let bytes = encode(&receiving(3, 4));
    assert_eq!(decode(&bytes), Some(receiving(3, 4)));
    assert!((0..bytes.len()).all(|len| decode::<Standing>(&bytes[..len]).is_none()));
}
