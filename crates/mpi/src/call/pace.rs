//! Progress for a rank whose collectives never have to wait.
//!
//! The last rank to come to a board finds all that it needs there. In a loop of such calls its other
//! requests would stand still for ever, and with them the peers' that the loop may be waiting for.

use std::cell::Cell;

use crate::Mpi;

/// With nothing under way here, so many calls go by between two looks for what has come unasked.
const QUIET_CALLS: u8 = 16;

/// The calls that are left before the next look.
#[derive(Default)]
pub struct Pace(Cell<u8>);

/// Every collective calls this.
#[inline(always)]
pub(super) fn keep_up(mpi: &Mpi) {
    match mpi.pace.0.get() {
        0 => catch_up(mpi),
        left => mpi.pace.0.set(left - 1),
    }
}

#[cold]
#[inline(never)]
fn catch_up(mpi: &Mpi) {
    mpi.progress();
    let is_quiet = mpi.background.is_idle() && !mpi.engine().has_transfers();
    mpi.pace.0.set(if is_quiet { QUIET_CALLS } else { 0 });
}
