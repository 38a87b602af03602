//! Broadcast and barrier.

use data::Buffer;

use super::ranks::{Renumbered, Tree, above, below, doublings, others};
use super::transfers::{overlap, swap};
use super::{flat, trees, trees_pay};
use crate::Link;

pub async fn barrier(link: &impl Link) {
    let nothing = Buffer::empty();
    if link.size() > 2 && link.crowded() && flat(link) {
        if link.rank() == 0 {
            overlap(others(link).map(|rank| link.recv(rank, nothing))).await;
            overlap(others(link).map(|rank| link.send(rank, nothing))).await;
        } else {
            swap(link, (0, nothing), (0, nothing)).await;
        }
        return;
    }
    // Dissemination: each round doubles the ranks that this one has heard of.
    for distance in doublings(link.size()) {
        swap(link, (above(link, distance), nothing), (below(link, distance), nothing)).await;
    }
}

pub async fn bcast(link: &impl Link, data: Buffer<'_>, root: usize) {
    if trees_pay(link, data.len()) {
        Box::pin(trees::bcast(link, data, root)).await;
    } else if !flat(link) {
        down_tree(&Renumbered::rooted(link, root), data).await;
    } else if link.rank() == root {
        overlap(others(link).map(|rank| link.send(rank, data))).await;
    } else {
        link.recv(root, data).await;
    }
}

async fn down_tree(link: &impl Link, data: Buffer<'_>) {
    let tree = Tree::of(link);
    if let Some(parent) = tree.parent() {
        link.recv(parent, data).await;
    }
    overlap(tree.children().map(|(child, _)| link.send(child, data))).await;
}
