//! Looking at messages before receiving them.

use std::rc::Rc;

use engine::{Rank, Tag};

use super::Receiving;
use crate::channel::Lane;
use crate::comm::Comm;
use crate::constants::{COMM_SELF, MESSAGE_NO_PROC, MESSAGE_NULL};
use crate::request::{self, Activity};
use crate::watch::Purpose;
use crate::{Data, Handle, Mpi, Result, Status, Statuses, check};

/// A message that a matched probe took, and that only its handle can receive.
pub struct Message {
    claimed: engine::Message,
    comm: Rc<Comm>,
}

pub fn probe(
    mpi: &Mpi,
    source: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
    status: &mut impl Statuses,
) -> Result<()> {
    status.set(0, &await_match(mpi, source, tag, comm, || look(mpi, source, tag, comm)));
    Ok(())
}

pub fn iprobe(
    mpi: &Mpi,
    source: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
    status: &mut impl Statuses,
) -> Result<bool> {
    let found = mpi.test(|| look(mpi, source, tag, comm));
    Ok(found.inspect(|found| status.set(0, found)).is_some())
}

pub fn mprobe(
    mpi: &Mpi,
    source: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
    status: &mut impl Statuses,
) -> Result<Handle> {
    await_match(mpi, source, tag, comm, || claim(mpi, source, tag, comm, status))
}

pub fn improbe(
    mpi: &Mpi,
    source: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
    status: &mut impl Statuses,
) -> Result<(bool, Handle)> {
    let message = mpi.test(|| claim(mpi, source, tag, comm, status)).transpose()?;
    Ok((message.is_some(), message.unwrap_or(MESSAGE_NULL)))
}

pub fn mrecv(
    mpi: &Mpi,
    data: &Data,
    message: &mut Handle,
    status: &mut impl Statuses,
) -> Result<()> {
    receive_claimed(mpi, data, message)?.finish(mpi, status)
}

pub fn imrecv(mpi: &Mpi, data: &Data, message: &mut Handle) -> Result<Handle> {
    mpi.requests.reserve()?;
    let receiving = receive_claimed(mpi, data, message)?;
    request::begin(mpi, || Activity::Receive(receiving))
}

fn await_match<T>(
    mpi: &Mpi,
    source: Option<Rank>,
    tag: Tag,
    comm: &Comm,
    ready: impl FnMut() -> Option<T>,
) -> T {
    let pattern = comm.channel.pattern(Lane::PointToPoint, source.unwrap_or(Rank::ANY), tag);
    mpi.watch.with_purpose(Purpose::Probe(pattern), || mpi.wait(ready))
}

fn look(mpi: &Mpi, source: Option<Rank>, tag: Tag, comm: &Comm) -> Option<Status> {
    let Some(source) = source else { return Some(Status::FROM_NOWHERE) };
    let (envelope, len) =
        mpi.engine().probe(comm.channel.pattern(Lane::PointToPoint, source, tag))?;
    Some(Status::of(envelope, len))
}

fn claim(
    mpi: &Mpi,
    source: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
    status: &mut impl Statuses,
) -> Option<Result<Handle>> {
    status.set(0, &look(mpi, source, tag, comm)?);
    let Some(source) = source else { return Some(Ok(MESSAGE_NO_PROC)) };
    // The message is taken only once it is sure of a handle.
    Some(mpi.messages.insert_with(|_| {
        let claimed = mpi.engine().claim(comm.channel.pattern(Lane::PointToPoint, source, tag));
        Message { claimed: claimed.expect("the probe found it"), comm: comm.clone() }
    }))
}

fn receive_claimed(mpi: &Mpi, data: &Data, message: &mut Handle) -> Result<Receiving> {
    if *message == MESSAGE_NO_PROC {
        *message = MESSAGE_NULL;
        return Ok(Receiving {
            transfer: None,
            data: data.clone(),
            comm: mpi.comms.get("comm", COMM_SELF)?,
        });
    }
    let Message { claimed, comm } = mpi.messages.remove("message", message)?;
    let post = |into| mpi.engine().receive_claimed(claimed, into);
    let transfer = match check::is_on() {
        true => check::receive(mpi, &comm, data.clone(), post),
        false => post(data.detach()),
    };
    Ok(Receiving { transfer: Some(transfer), data: data.clone(), comm })
}
