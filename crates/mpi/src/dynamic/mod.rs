//! Dynamic processes: jobs that are spawned or found, and the communicators that reach them.
//!
//! Every way in ends alike: two leaders have a line, and their groups hold a parley over it. A
//! spawned job opens a port in `MPI_Init`, and its parent connects to that.

mod line;
mod names;
mod port;
mod spawn;
mod ties;

use std::cell::{OnceCell, RefCell};

use boot::Job;
use boot::errand::Errand;
use engine::lock::unlocked;

use crate::Mpi;
pub use line::comm_join;
pub use names::{lookup_name, publish_name, unpublish_name};
pub use port::{close_port, comm_accept, comm_connect, open_port};
pub(crate) use spawn::meet_parent;
pub use spawn::{Program, comm_get_parent, comm_spawn};
pub use ties::comm_disconnect;
pub(crate) use ties::{Ties, tidy};

#[derive(Default)]
pub(crate) struct State {
    parent: OnceCell<spawn::Parent>,
    ports: RefCell<port::Ports>,
    published: RefCell<names::Published>,
}

/// For when MPI is closed: withdraws this process's names and ports.
pub(crate) fn finish(mpi: &Mpi) {
    names::withdraw_all(mpi);
    mpi.dynamic.ports.take();
}

pub(crate) fn has_open_port(mpi: &Mpi) -> bool {
    !mpi.dynamic.ports.borrow().is_empty()
}

fn job(mpi: &Mpi) -> &'static Job {
    mpi.job.get().expect("MPI is open")
}

/// Runs an errand at the launcher. The error is the launcher's report, or why there is none.
fn ask(mpi: &Mpi, errand: &Errand) -> Result<Vec<Vec<u8>>, String> {
    let (job, id) = (job(mpi), mpi.engine().name_of(mpi.engine().me()).job);
    unlocked(|| job.ask(id.0, errand)).unwrap_or_else(|error| Err(error.report("error")))
}

fn quoted(text: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(text))
}
