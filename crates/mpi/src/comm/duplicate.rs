//! Duplicates: the same ranks, topology and copied attributes, in a context of their own.

use std::cell::Cell;
use std::rc::Rc;

use super::hints::Hints;
use super::roll::{Ids, Roll};
use super::{Comm, Stage};
use crate::constants::Class;
use crate::info::Info;
use crate::tools::Event;
use crate::{Error, Handle, Mpi, Result, call};

pub fn comm_dup(mpi: &'static Mpi, comm: &Rc<Comm>) -> Result<Handle> {
    comm_dup_with_info(mpi, comm, None)
}

pub fn comm_dup_with_info(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    info: Option<Rc<Info>>,
) -> Result<Handle> {
    comm.require_ready("comm")?;
    let ids = Ids::like(mpi, comm);
    let roll = call::blocking(mpi, comm, async |call| Roll::of(call, ids.entry()).await)?;
    inherit(mpi, ids.connect(&roll, comm), comm, info.as_deref())
}

impl Comm {
    /// A duplicate for the library's own traffic, with no handle and nothing inherited. Collective.
    pub(crate) fn private_copy(self: &Rc<Self>, mpi: &'static Mpi, name: &str) -> Result<Rc<Comm>> {
        let ids = Ids::like(mpi, self);
        let roll = call::blocking(mpi, self, async |call| Roll::of(call, ids.entry()).await)?;
        let copy = Comm { session: self.session.clone(), ..ids.connect(&roll, self) };
        copy.name.replace(name.as_bytes().into());
        Ok(Rc::new(copy))
    }
}

pub fn comm_idup(mpi: &'static Mpi, comm: &Rc<Comm>) -> Result<(Handle, Handle)> {
    comm_idup_with_info(mpi, comm, None)
}

/// The duplicate gets its handle and its inheritance now, and its channels when the roll is in.
pub fn comm_idup_with_info(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    info: Option<Rc<Info>>,
) -> Result<(Handle, Handle)> {
    comm.require_ready("comm")?;
    let (ids, parent) = (Ids::like(mpi, comm), comm.clone());
    let forming = Comm { stage: Stage::Forming, ..Comm::alone(mpi) };
    let handle = inherit(mpi, forming, comm, info.as_deref())?;
    let request = call::nonblocking(mpi, comm, async move |call| {
        let roll = Roll::of(call, ids.entry()).await;
        if let Err(error) = finish_forming(mpi, handle, ids.connect(&roll, &parent)) {
            call.fail(error);
        }
    });
    Ok((handle, request.inspect_err(|_| discard(mpi, handle))?))
}

/// Registers `copy`, with all that a duplicate takes from its parent. Hints are not among that.
fn inherit(mpi: &Mpi, copy: Comm, parent: &Comm, info: Option<&Info>) -> Result<Handle> {
    let hints = Cell::new(Hints::default().updated(info));
    let handle = Comm { hints, topology: parent.topology.clone(), ..copy }.register(mpi, parent)?;
    let copy = mpi.comms.get("newcomm", handle)?;
    let copied = parent.attributes.copy_into(mpi, parent.handle, &copy.attributes);
    copied.inspect_err(|_| discard(mpi, handle))?;
    Ok(handle)
}

/// Undoes `inherit`. The caller already has an error to report, so further ones are dropped.
fn discard(mpi: &Mpi, mut handle: Handle) {
    if let Ok(copy) = mpi.comms.get("newcomm", handle) {
        let _ = copy.attributes.delete_all(mpi, handle);
        copy.announce(mpi, Event::CommFreed);
        let _ = mpi.comms.remove("newcomm", &mut handle);
    }
}

/// Gives the communicator that `handle` names the channels of `connected`.
fn finish_forming(mpi: &Mpi, handle: Handle, mut connected: Comm) -> Result<()> {
    mpi.comms.with("newcomm", handle, |forming| {
        let forming = Rc::get_mut(forming).ok_or_else(|| {
            Error::new(Class::Comm, "newcomm was used before MPI_Comm_idup completed")
                .help("wait for the request of MPI_Comm_idup first")
        })?;
        std::mem::swap(&mut forming.channel, &mut connected.channel);
        forming.local = connected.local.take();
        forming.stage = Stage::Ready;
        Result::Ok(())
    })??;
    mpi.comms.get("newcomm", handle)?.announce(mpi, Event::CommCreated);
    Ok(())
}
