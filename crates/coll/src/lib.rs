//! Collective algorithms, each written once as an `async fn` that does no I/O of its own.
//!
//! [`message`] runs over a [`Link`] and serves any group. [`board`] runs over a [`Board`] of shared
//! memory and serves the ranks of one node. [`nodes`] joins the two for a group that spans nodes.
//! All see data only as packed bytes, and expect to be polled again and again: they register no
//! waker.
//!
//! - A reduction's order depends on the ranks and the length, never on timing. Every rank gets the
//!   same bits, and an operation that does not commute is applied in rank order.
//! - `MPI_IN_PLACE` is a `send` buffer that is the very memory its data would end up in.
//! - A buffer that matters only at the root may be empty elsewhere.

pub mod board;
mod both;
mod link;
pub mod message;
pub mod nodes;
mod reduce;

pub use board::Board;
pub use link::Link;
pub use reduce::Reduce;

use data::Buffer;

/// Block `index` of a buffer made of blocks of `len` bytes.
#[inline(always)]
fn block(whole: Buffer<'_>, len: usize, index: usize) -> Buffer<'_> {
    whole.range(index * len, len)
}

/// Copies as much as both buffers hold. Whoever checks the arguments reports a difference.
#[inline(always)]
fn copy_common(into: Buffer<'_>, from: Buffer<'_>) {
    let len = into.len().min(from.len());
    into.range(0, len).copy_inline_from(from.range(0, len));
}
