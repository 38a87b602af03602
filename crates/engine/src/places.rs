//! Which ranks share a node, a host and processors, as every rank works it out from the cards.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use proto::Peer;
use sys::host::Identity;
use transport::net::Host;

use crate::card::Card;

/// Ranks that share memory. Nodes are numbered from 0, in the order of their lowest ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

pub struct Places {
    /// By peer.
    pub nodes: Box<[NodeId]>,
    pub node_count: usize,
    /// The ranks of this rank's node, ascending.
    pub neighbours: Box<[Peer]>,
    /// Their processor packages.
    pub packages: Box<[u16]>,
    /// Whether ranks outnumber the cores of this rank's kernel, and of any.
    pub is_crowded_here: bool,
    pub is_crowded_anywhere: bool,
    pub expects_gpus: bool,
    /// The job's ranks on this rank's kernel, and the CPUs that they may use.
    pub ranks_here: usize,
    pub cpus_here: BTreeSet<usize>,
}

impl Places {
    pub fn new(me: Peer, cards: &[Card]) -> Places {
        let nodes = group(cards, |peer, card| (card.identity, (!card.shm).then_some(peer)));
        let kernels = group(cards, |_, card| card.identity.boot);
        let crowded: Vec<_> = kernels.iter().filter(|ranks| is_crowded(ranks, cards)).collect();
        let ids = numbers(&nodes, cards.len());
        let here = kernels.iter().find(|ranks| ranks.contains(&me)).expect("each has a kernel");
        let neighbours = nodes[ids[me.index()] as usize].as_slice();
        Places {
            node_count: nodes.len(),
            neighbours: neighbours.into(),
            packages: neighbours.iter().map(|peer| cards[peer.index()].package).collect(),
            nodes: ids.into_iter().map(NodeId).collect(),
            is_crowded_here: crowded.iter().any(|ranks| ranks.contains(&me)),
            is_crowded_anywhere: !crowded.is_empty(),
            expects_gpus: cards.iter().any(|card| card.expects_gpu),
            ranks_here: here.len(),
            cpus_here: cpus(here, cards),
        }
    }
}

/// The hosts, and by peer the index of its own, from each peer's host and that host's name.
pub fn hosts(homes: &[(Identity, &str)]) -> (Vec<Host>, Vec<u32>) {
    let hosts = group(homes, |_, home| home.0);
    let host = |&first: &Peer| Host { name: homes[first.index()].1.into(), first };
    (hosts.iter().map(|ranks| host(&ranks[0])).collect(), numbers(&hosts, homes.len()))
}

/// The ranks that have each key, in the order of the lowest.
pub fn group<C, K: Hash + Eq>(cards: &[C], key: impl Fn(Peer, &C) -> K) -> Vec<Vec<Peer>> {
    let (mut groups, mut indices) = (Vec::<Vec<Peer>>::new(), HashMap::new());
    for (peer, card) in (0..).map(Peer).zip(cards) {
        let index = *indices.entry(key(peer, card)).or_insert(groups.len());
        groups.resize_with(indices.len(), Vec::new);
        groups[index].push(peer);
    }
    groups
}

/// By peer, the index of its group.
fn numbers(groups: &[Vec<Peer>], peers: usize) -> Vec<u32> {
    let mut numbers = vec![0; peers];
    for (number, ranks) in (0..).zip(groups) {
        ranks.iter().for_each(|peer| numbers[peer.index()] = number);
    }
    numbers
}

/// Those that any of `ranks` may use.
fn cpus(ranks: &[Peer], cards: &[Card]) -> BTreeSet<usize> {
    let runs: BTreeSet<_> = ranks.iter().flat_map(|peer| &cards[peer.index()].cpus).collect();
    runs.iter().flat_map(|&&(first, count)| first..first + count).collect()
}

/// `ranks` share a kernel. Those of one network namespace are taken to share a cgroup's quota.
fn is_crowded(ranks: &[Peer], cards: &[Card]) -> bool {
    let cpus = cpus(ranks, cards);
    let cards = || ranks.iter().map(|peer| &cards[peer.index()]);
    let sharers = |card: &Card| cards().filter(|other| other.identity == card.identity).count();
    ranks.len() > cpus.len() || cards().any(|card| card.quota.is_some_and(|it| sharers(card) > it))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::card::tests::card;

    #[test]
    fn nodes_are_numbered_by_their_lowest_rank() {
        let mut cards = [(9, 1), (2, 1), (9, 1), (9, 2)].map(|(boot, net)| card(boot, net, &[0]));
        let places = Places::new(Peer(2), &cards);
        assert_eq!(*places.nodes, [0, 1, 0, 2].map(NodeId));
        assert_eq!(*places.neighbours, [Peer(0), Peer(2)]);
        cards.iter_mut().for_each(|card| card.shm = false);
        assert_eq!(*Places::new(Peer(2), &cards).nodes, [0, 1, 2, 3].map(NodeId));
        assert_eq!(hosts(&cards.each_ref().map(|it| (it.identity, &*it.host))).1, [0, 1, 0, 2]);
    }

    #[test]
    fn namespaces_of_one_kernel_share_its_cores() {
        let crowding = |me, cards: &[Card]| {
            let places = Places::new(Peer(me), cards);
            (places.is_crowded_here, places.is_crowded_anywhere)
        };
        let cards = [card(1, 1, &[0]), card(1, 2, &[0]), card(2, 1, &[0])];
        assert_eq!((crowding(0, &cards), crowding(2, &cards)), ((true, true), (false, true)));
        assert_eq!(crowding(0, &cards[1..]), (false, false));
        let limited = Card { quota: Some(1), ..card(1, 1, &[0, 1]) };
        assert_eq!(crowding(0, &[limited.clone(), limited]), (true, true));
    }
}
