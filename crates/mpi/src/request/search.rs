//! Looking through an array of requests for those that are complete.
//!
//! A program may call again and again until a long array is done. Two things keep that from being
//! quadratic: a search makes progress in proportion to its length, and a search for one request
//! spreads out from where the last was found.

use std::cell::Cell;

use super::State;
use crate::{Mpi, Result};

/// Looking at this many requests takes several times as long as finding that nothing has arrived.
const STRIDE: usize = 256;

/// Where a request was last found in a long array.
#[derive(Default)]
pub(crate) struct Bookmark(Cell<usize>);

pub(super) enum Finding {
    /// How many were listed.
    Complete(usize),
    Pending,
    /// Every request is null or inactive.
    Idle,
}

/// To be called at each step of a search.
#[inline(always)]
pub(super) fn keep_moving(mpi: &Mpi, step: usize) {
    if step % STRIDE == STRIDE - 1 {
        mpi.progress();
    }
}

/// Lists in `found` as many complete requests as it holds, of the `count` whose `state` is given.
#[inline(always)]
pub(super) fn search(
    mpi: &Mpi,
    count: usize,
    state: impl Fn(usize) -> Result<State>,
    found: &mut [i32],
) -> Result<Finding> {
    if found.len() == 1 && count > STRIDE {
        return spread(mpi, count, &state, &mut found[0]);
    }
    let (mut complete, mut finding) = (0, Finding::Idle);
    for index in 0..count {
        keep_moving(mpi, index);
        match state(index)? {
            State::Idle => {}
            State::Pending => finding = Finding::Pending,
            State::Complete => {
                found[complete] = index as i32;
                complete += 1;
                if complete == found.len() {
                    break;
                }
            }
        }
    }
    Ok(if complete > 0 { Finding::Complete(complete) } else { finding })
}

/// Searches ever further on both sides of the bookmark, starting afresh each time: the nearest
/// requests are the likeliest to have completed meanwhile.
#[inline(never)]
fn spread(
    mpi: &Mpi,
    count: usize,
    state: &dyn Fn(usize) -> Result<State>,
    found: &mut i32,
) -> Result<Finding> {
    let (bookmark, mut reach) = (mpi.bookmark.0.get() % count, STRIDE);
    loop {
        let mut finding = Finding::Idle;
        for step in 0..reach.min(count) {
            keep_moving(mpi, step);
            let index = bookmark + if step % 2 == 1 { step / 2 + 1 } else { count - step / 2 };
            let index = if index < count { index } else { index - count };
            match state(index)? {
                State::Idle => {}
                State::Pending => finding = Finding::Pending,
                State::Complete => {
                    mpi.bookmark.0.set(index);
                    *found = index as i32;
                    return Ok(Finding::Complete(1));
                }
            }
        }
        if reach >= count {
            return Ok(finding);
        }
        reach *= 4;
    }
}
