//! Arithmetic on ranks: rings, renumbering and the binomial tree.

use std::ops::Range;

use data::Buffer;

use crate::Link;

/// The rank `distance` above this one, around the ring. `distance` is at most the size.
#[inline]
pub(super) fn above(link: &impl Link, distance: usize) -> usize {
    wrap(link.rank() + distance, link.size())
}

#[inline]
pub(super) fn below(link: &impl Link, distance: usize) -> usize {
    above(link, link.size() - distance)
}

/// `rank % size` for a rank under twice the size, without a division.
#[inline]
pub(super) fn wrap(rank: usize, size: usize) -> usize {
    if rank >= size { rank - size } else { rank }
}

/// Every rank but this one, from the next one up.
#[inline]
pub(super) fn others(link: &impl Link) -> impl Iterator<Item = usize> {
    (1..link.size()).map(|distance| above(link, distance))
}

/// The powers of two under `limit`, rising.
#[inline]
pub(super) fn doublings(limit: usize) -> impl DoubleEndedIterator<Item = usize> {
    (0..limit.next_power_of_two().trailing_zeros()).map(|level| 1 << level)
}

/// Halves `size` ranks, rounding up, until one is left: how many stay each time, and how many go.
#[inline]
pub(super) fn halvings(size: usize) -> impl DoubleEndedIterator<Item = (usize, usize)> {
    (0..size.next_power_of_two().trailing_zeros()).map(move |level| {
        let held = ((size - 1) >> level) + 1;
        (held.div_ceil(2), held / 2)
    })
}

/// The `size` ranks from `first` on, around the ring, numbered from 0.
pub(super) struct Renumbered<'l, L> {
    pub link: &'l L,
    pub first: usize,
    pub size: usize,
}

impl<'l, L: Link> Renumbered<'l, L> {
    /// All ranks, with `root` as rank 0.
    pub fn rooted(link: &'l L, root: usize) -> Self {
        Self { link, first: root, size: link.size() }
    }

    /// All ranks but `rank`, which must not use the result.
    pub fn without(link: &'l L, rank: usize) -> Self {
        Self { link, first: wrap(rank + 1, link.size()), size: link.size() - 1 }
    }

    pub fn original(&self, rank: usize) -> usize {
        wrap(self.first + rank, self.link.size())
    }
}

impl<L: Link> Link for Renumbered<'_, L> {
    type Transfer<'a>
        = L::Transfer<'a>
    where
        Self: 'a;

    fn rank(&self) -> usize {
        below(self.link, self.first)
    }

    fn size(&self) -> usize {
        self.size
    }

    fn crowded(&self) -> bool {
        self.link.crowded()
    }

    fn send<'a>(&'a self, to: usize, data: Buffer<'a>) -> Self::Transfer<'a> {
        self.link.send(self.original(to), data)
    }

    fn recv<'a>(&'a self, from: usize, into: Buffer<'a>) -> Self::Transfer<'a> {
        self.link.recv(self.original(from), into)
    }
}

/// This rank's place in the binomial tree whose root is rank 0. A subtree is a range of ranks.
#[derive(Clone, Copy)]
pub(super) struct Tree {
    rank: usize,
    /// Ranks in this one's subtree, itself included.
    pub span: usize,
}

impl Tree {
    pub fn of(link: &impl Link) -> Self {
        let (rank, size) = (link.rank(), link.size());
        let span = if rank == 0 { size } else { (size - rank).min(1 << rank.trailing_zeros()) };
        Self { rank, span }
    }

    pub fn parent(self) -> Option<usize> {
        (self.rank > 0).then(|| self.rank & (self.rank - 1))
    }

    /// Each child with its subtree, counted from this rank; the deepest first.
    pub fn children(self) -> impl Iterator<Item = (usize, Range<usize>)> {
        doublings(self.span).rev().map(move |at| (self.rank + at, at..self.span.min(2 * at)))
    }
}
