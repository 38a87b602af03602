//! `MPI_COMM_WORLD` and `MPI_COMM_SELF`, and the contexts that every process has from the start.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use engine::Peer;

use super::Comm;
use crate::channel::{Channel, ContextId};
use crate::constants::{COMM_SELF, COMM_WORLD, Class, ERRORS_ARE_FATAL};
use crate::{Error, Mpi, Result, environment};

/// The first ids that a process takes, and so the same in all.
pub(crate) struct Reserved {
    /// Kept for `MPI_Init`, which may come after any number of sessions.
    world: Cell<Option<ContextId>>,
    pub(super) meeting: ContextId,
}

pub(crate) fn reserve_contexts(mpi: &'static Mpi) {
    let (world, meeting) = (Cell::new(Some(ContextId::new(mpi))), ContextId::new(mpi));
    mpi.reserved.get_or_init(|| Reserved { world, meeting });
}

pub(super) fn reserved(mpi: &Mpi) -> &Reserved {
    mpi.reserved.get().expect("the process has joined its job")
}

/// The processes of this job, in the order of their ranks.
pub(crate) fn everyone(mpi: &Mpi) -> impl Iterator<Item = Peer> + use<> {
    (0..mpi.job.get().expect("the process has joined its job").size()).map(Peer)
}

pub(crate) fn predefine(mpi: &'static Mpi) -> Result<()> {
    let id = reserved(mpi).world.take();
    let id = id.ok_or_else(|| Error::new(Class::Other, "another thread has initialised MPI"))?;
    let rank = mpi.job.get().expect("the process has joined its job").rank() as usize;
    let context = id.context();
    let world = Comm::new(Channel::new(rank, everyone(mpi).collect(), id, &[context]), None);
    let initial = environment::initial_errhandler(mpi);
    for (handle, name, comm) in
        [(COMM_WORLD, "MPI_COMM_WORLD", world), (COMM_SELF, "MPI_COMM_SELF", Comm::alone(mpi))]
    {
        if initial != ERRORS_ARE_FATAL {
            comm.errhandler.set(mpi.errhandlers.get("errhandler", initial)?);
        }
        let name = RefCell::new(name.as_bytes().into());
        mpi.comms.predefine(handle, Rc::new(Comm { handle, name, ..comm }));
    }
    Ok(())
}
