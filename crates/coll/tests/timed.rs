//! How the time of the collectives grows, on the timed network of the `scale` example.

#[path = "../examples/scale/collective.rs"]
mod collective;
#[path = "../examples/scale/job.rs"]
mod job;
#[path = "../examples/scale/network.rs"]
mod network;

use collective::Collective::{self, *};
use collective::HOP;

/// Not a power of two, which is the harder case.
const RANKS: usize = 200;
const LEVELS: usize = 8;

#[test]
fn short_collectives_take_about_a_message_for_each_doubling() {
    for collective in Collective::ALL {
        let cost = collective.short(RANKS);
        let hops = cost.seconds / HOP;
        assert!(
            (LEVELS - 2) as f64 <= hops && hops <= (LEVELS + 2) as f64,
            "{collective:?}: {hops}"
        );
        assert!(cost.peers <= 2 * LEVELS, "{collective:?}: {} peers", cost.peers);
    }
}

#[test]
fn a_scan_too_short_for_a_chain_does_not_slow_down_with_the_ranks() {
    let [few, many] = [RANKS, 4 * RANKS].map(|ranks| Scan.long(ranks, 2 << 20).1);
    assert!(few < 5.0 && many < 1.2 * few, "{few} and {many} times the bound");
}

#[test]
fn long_collectives_stay_near_the_bandwidth_bound() {
    for collective in [Bcast, Reduce, Allreduce, Gather, Scatter, Allgather, ReduceScatter] {
        let (cost, ratio) = collective.long(RANKS, 64 << 20);
        assert!((1.0..=1.2).contains(&ratio), "{collective:?}: {ratio} times the bound");
        let is_direct = matches!(collective, Gather | Scatter);
        assert!(is_direct || cost.peers <= 2 * LEVELS, "{collective:?}: {} peers", cost.peers);
    }
}
