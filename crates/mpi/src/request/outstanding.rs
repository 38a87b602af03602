//! What the program's requests have under way, for reports.

use engine::TransferId;
use rustc_hash::FxHashSet;

use super::Activity;
use crate::Mpi;

pub(crate) fn transfers(mpi: &Mpi) -> FxHashSet<TransferId> {
    let mut transfers = FxHashSet::default();
    mpi.requests.each(|request| transfers.extend(request.activity.transfer()));
    transfers
}

pub(crate) fn has_running_generalized(mpi: &Mpi) -> bool {
    let mut has = false;
    mpi.requests.each(|request| {
        has |= matches!(&request.activity, Activity::Generalized(it) if it.is_running());
    });
    has
}
