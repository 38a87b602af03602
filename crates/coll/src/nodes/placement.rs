//! Which ranks of a group share a node.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

/// Nodes are numbered in the order of their lowest ranks.
#[derive(Debug)]
pub struct Placement {
    /// The ranks, node by node, and rising within each. An index into this is a *seat*.
    seated: Box<[usize]>,
    /// Each node's first seat, and then the number of ranks.
    starts: Box<[usize]>,
    nodes: Box<[usize]>,
    in_rank_order: bool,
    fullest: usize,
}

impl Placement {
    /// `names` has each rank's node. Answers `None` unless leaders would help: there must be
    /// several nodes, and one of them must have several ranks.
    pub fn new<N: Hash + Eq>(names: impl IntoIterator<Item = N>) -> Option<Placement> {
        let mut numbers = HashMap::new();
        let number = |name| {
            let next = numbers.len();
            *numbers.entry(name).or_insert(next)
        };
        let nodes: Box<[usize]> = names.into_iter().map(number).collect();
        if numbers.len() == 1 || numbers.len() == nodes.len() {
            return None;
        }
        let mut seated: Box<[usize]> = (0..nodes.len()).collect();
        seated.sort_by_key(|&rank| nodes[rank]);
        let start = |node| seated.partition_point(|&rank| nodes[rank] < node);
        let starts: Box<[usize]> = (0..=numbers.len()).map(start).collect();
        let fullest = starts.windows(2).map(|pair| pair[1] - pair[0]).max()?;
        Some(Placement { in_rank_order: nodes.is_sorted(), seated, starts, nodes, fullest })
    }

    /// For ranks that share one node, and are more than the `most` that a board serves. Those of each
    /// processor package are cut into equal parts that fit, and each part counts as a node.
    pub fn of_one_node<P: Hash + Eq + Copy>(packages: &[P], most: usize) -> Option<Placement> {
        let mut counts = HashMap::<P, (usize, usize)>::new();
        packages.iter().for_each(|&package| counts.entry(package).or_default().0 += 1);
        let part = |&package: &P| {
            let (all, earlier) = counts.entry(package).or_default();
            *earlier += 1;
            (package, (*earlier - 1) * all.div_ceil(most) / *all)
        };
        (packages.len() > most).then(|| Placement::new(packages.iter().map(part)))?
    }

    pub fn node_of(&self, rank: usize) -> usize {
        self.nodes[rank]
    }

    /// A node's ranks, rising.
    pub fn members(&self, node: usize) -> &[usize] {
        &self.seated[self.seats(node)]
    }

    /// Where `rank` stands among its node's members.
    pub fn place_of(&self, rank: usize) -> usize {
        self.members(self.node_of(rank)).partition_point(|&member| member < rank)
    }

    pub(super) fn nodes(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn seats(&self, node: usize) -> Range<usize> {
        self.starts[node]..self.starts[node + 1]
    }

    pub(super) fn seated(&self) -> &[usize] {
        &self.seated
    }

    /// Whether every rank's seat is its rank.
    pub(super) fn in_rank_order(&self) -> bool {
        self.in_rank_order
    }

    /// The most ranks on one node.
    pub(super) fn fullest(&self) -> usize {
        self.fullest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_node_is_cut_along_its_packages() {
        let parts = |packages: &[u8]| {
            let cut = Placement::of_one_node(packages, 3)?;
            Some(Vec::from_iter((0..cut.nodes()).map(|node| cut.members(node).to_vec())))
        };
        assert_eq!(parts(&[0, 1, 0]), None);
        assert_eq!(parts(&[0; 4]), Some(vec![vec![0, 1], vec![2, 3]]));
        assert_eq!(
            parts(&[7, 2, 7, 2, 7, 2, 7]),
            Some(vec![vec![0, 2], vec![1, 3, 5], vec![4, 6]])
        );
    }
}
