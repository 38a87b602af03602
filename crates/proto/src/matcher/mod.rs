//! Matching of messages to receives, in the standard's order, at a cost that depth does not change.
//!
//! A pattern has one of four shapes: exact, any source, any tag, or both. A message can match only
//! the four patterns made from its own envelope, so four hashed lookups replace a search.
//!
//! Most programs are matched in the order of arrival. So each side starts as a plain queue, and is
//! indexed only from when its first entry fails to match until it is empty again.

mod posted;
mod queues;
mod unexpected;

use crate::{Envelope, Rank, Tag};
pub use posted::Posted;
pub use unexpected::Unexpected;

const SHAPES: usize = 4;
const EXACT: usize = 0;
const ANY_SOURCE: usize = 1;
const ANY_TAG: usize = 2;

#[inline(always)]
fn shape_of(pattern: Envelope) -> usize {
    usize::from(pattern.source() == Rank::ANY) * ANY_SOURCE
        + usize::from(pattern.tag() == Tag::ANY) * ANY_TAG
}

#[inline(always)]
fn pattern_of(envelope: Envelope, shape: usize) -> Envelope {
    let source = if shape & ANY_SOURCE == 0 { envelope.source() } else { Rank::ANY };
    let tag = if shape & ANY_TAG == 0 { envelope.tag() } else { Tag::ANY };
    Envelope::new(envelope.context(), source, tag)
}

#[inline(always)]
pub fn matches(pattern: Envelope, envelope: Envelope) -> bool {
    pattern == envelope || pattern == pattern_of(envelope, shape_of(pattern))
}

#[cfg(test)]
mod tests;
