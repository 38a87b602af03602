//! Collectives over messages, for any number of ranks.
//!
//! Each picks its algorithm from values that are equal on all ranks: flat for few or crowded ranks,
//! logarithmic for short data, and one that moves each byte once for long data. None relies on a
//! send completing before its receive starts, and none but [`neighbors`] has more than a window
//! of transfers open.
//!
//! A buffer with a block for each rank is `size` blocks long. The `v` forms take instead a function
//! from a rank to its block, which also serves `MPI_Alltoallw`.

mod allgather;
mod allreduce;
mod alltoall;
mod bcast;
mod gather;
mod halving;
pub mod inter;
mod neighbors;
mod prefix_tree;
mod ranks;
mod reduce;
mod scan;
mod space;
mod transfers;
mod trees;

pub use allgather::{allgather, allgatherv};
pub use allreduce::{allreduce, reduce_scatter, reduce_scatter_block};
pub use alltoall::{alltoall, alltoallv, alltoallv_in_place};
pub use bcast::{barrier, bcast};
pub use gather::{gather, gatherv, scatter, scatterv};
pub use neighbors::neighbors;
pub use reduce::reduce;
pub use scan::{exscan, scan};
pub(crate) use transfers::overlap;

use crate::Link;

/// Up to this many ranks, a message to each costs no more than the levels of a tree.
const FLAT_RANKS: usize = 4;
/// The same when every level of a tree costs a context switch.
const CROWDED_FLAT_RANKS: usize = 64;
/// From this length on, bytes moved matter more than messages sent...
const LONG_BYTES: usize = 64 << 10;
/// ...provided that each rank's share is still worth a message of its own.
const SHARE_BYTES: usize = 4 << 10;

/// Whether ranks should talk to each other directly, in one step.
#[inline]
fn flat(link: &impl Link) -> bool {
    link.size() <= if link.crowded() { CROWDED_FLAT_RANKS } else { FLAT_RANKS }
}

/// Whether to cut `len` bytes into a share for each rank.
#[inline]
fn shares_pay(link: &impl Link, len: usize) -> bool {
    link.size() > 2 && len >= LONG_BYTES && len / link.size() >= SHARE_BYTES
}

/// Whether to pipeline `len` bytes through [`trees`].
#[inline]
fn trees_pay(link: &impl Link, len: usize) -> bool {
    link.size() > 2 && len >= LONG_BYTES && !link.crowded()
}
