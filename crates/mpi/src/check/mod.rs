//! `mpiexec --check`: errors that a program may get away with, found as it runs.
//!
//! A finding ends the job whatever its error handlers are, since a program that ignores return
//! codes would hide it. Leaks are only warned of. What involves another job goes unchecked, as
//! that job may not be checking.

mod claim;
pub mod collective;
mod leaks;
mod messages;
pub mod neighborhood;
mod stamp;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use status::Sources;

use crate::watch::{self, Caller};
use crate::{Mpi, environment};
pub(crate) use claim::await_comparisons;
pub(crate) use leaks::{Origins, report_leaks_alone, report_leaks_together};
pub(crate) use messages::{receive, send, sent};

static IS_ON: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

#[derive(Default)]
pub(crate) struct Checks {
    messages: messages::Ledger,
    /// Of nonblocking and persistent collectives, those that are under way.
    comparisons: std::cell::Cell<usize>,
    has_reported_leaks: std::cell::Cell<bool>,
}

pub(crate) fn begin(mpi: &'static Mpi) {
    if mpi.engine().settings().check {
        IS_ON.store(true, Relaxed);
        messages::compare_at_every_wait(mpi);
    }
}

struct Finding {
    summary: &'static str,
    evidence: String,
    help: &'static str,
}

impl Finding {
    fn report(self, mpi: &Mpi, caller: Caller) -> ! {
        let Finding { summary, evidence, help } = self;
        let (rank, host) = (mpi.engine().me().0, sys::host::name());
        let call = caller.describe(&mut Sources::default());
        let report = format!(
            "error: rank {rank} on {host}: {call}: {summary}\n  {evidence}\n  help: {help}\n"
        );
        environment::abort_job(watch::STATUS, &report)
    }
}
