//! What the program's requests have under way, for reports.

use std::rc::Rc;

use engine::TransferId;
use rustc_hash::FxHashSet;

use super::{Activity, Request};
use crate::comm::Comm;
use crate::{Mpi, check};

impl Request {
    pub(crate) fn transfer(&self) -> Option<TransferId> {
        self.activity.transfer()
    }
}

impl Activity {
    /// For when the program is about to learn that it is complete.
    #[inline(always)]
    pub(super) fn check_buffer(&self, mpi: &Mpi) {
        if let Activity::Send(Some(transfer)) = self
            && check::is_on()
        {
            check::sent(mpi, *transfer);
        }
    }
}

pub(crate) fn transfers(mpi: &Mpi) -> FxHashSet<TransferId> {
    let mut transfers = FxHashSet::default();
    mpi.requests.each(|request| transfers.extend(request.activity.transfer()));
    transfers
}

/// The program may have freed some of these.
pub(crate) fn each_receiving_comm(mpi: &Mpi, mut visit: impl FnMut(&Rc<Comm>)) {
    mpi.requests.each(|request| {
        if let Activity::Receive(receiving) = &request.activity {
            visit(&receiving.comm);
        }
    });
}

pub(crate) fn has_running_generalized(mpi: &Mpi) -> bool {
    let mut has = false;
    mpi.requests.each(|request| {
        has |= matches!(&request.activity, Activity::Generalized(it) if it.is_running());
    });
    has
}
