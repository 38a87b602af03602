//! Sends in every mode: blocking, nonblocking and persistent.

use std::rc::Rc;

use engine::{Mode, Rank, Sent, Tag, TransferId};

use crate::channel::Lane;
use crate::comm::Comm;
use crate::request::{self, Activity};
use crate::{Data, Handle, Mpi, Result, check};

/// Starts a send, and gives its transfer unless it is already complete.
#[inline(always)]
pub(super) fn start(
    mpi: &Mpi,
    data: &Data,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Comm,
    mode: Mode,
) -> Option<TransferId> {
    let (peer, envelope) = comm.channel.address(Lane::PointToPoint, dest?, tag);
    if check::is_on() {
        return Some(check::send(mpi, peer, envelope, (data.clone(), data.detach()), mode));
    }
    let engine = mpi.engine();
    if mode == Mode::Standard && engine.send_at_once(peer, envelope, data.view()) == Sent::Done {
        return None;
    }
    Some(engine.send(peer, envelope, data.detach(), mode))
}

#[inline(always)]
pub(super) fn finish(mpi: &Mpi, transfer: Option<TransferId>) {
    if let Some(transfer) = transfer {
        mpi.await_transfer(transfer);
    }
}

#[inline(always)]
pub fn send(mpi: &Mpi, data: &Data, dest: Option<Rank>, tag: Tag, comm: &Rc<Comm>) -> Result<()> {
    finish(mpi, start(mpi, data, dest, tag, comm, Mode::Standard));
    Ok(())
}

pub fn ssend(mpi: &Mpi, data: &Data, dest: Option<Rank>, tag: Tag, comm: &Rc<Comm>) -> Result<()> {
    finish(mpi, start(mpi, data, dest, tag, comm, Mode::Synchronous));
    Ok(())
}

pub fn bsend(mpi: &Mpi, data: &Data, dest: Option<Rank>, tag: Tag, comm: &Rc<Comm>) -> Result<()> {
    let Some(dest) = dest else { return Ok(()) };
    let (peer, envelope) = comm.channel.address(Lane::PointToPoint, dest, tag);
    mpi.bsend.send(mpi, comm, peer, envelope, data)
}

#[inline(always)]
pub fn isend(
    mpi: &Mpi,
    data: &Data,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
) -> Result<Handle> {
    request::begin(
        mpi,
        #[inline(always)]
        || Activity::Send(start(mpi, data, dest, tag, comm, Mode::Standard)),
    )
}

pub fn issend(
    mpi: &Mpi,
    data: &Data,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
) -> Result<Handle> {
    request::begin(
        mpi,
        #[inline(always)]
        || Activity::Send(start(mpi, data, dest, tag, comm, Mode::Synchronous)),
    )
}

pub fn ibsend(
    mpi: &Mpi,
    data: &Data,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
) -> Result<Handle> {
    mpi.requests.reserve()?;
    bsend(mpi, data, dest, tag, comm)?;
    request::begin(mpi, || Activity::Send(None))
}

pub fn send_init(
    mpi: &Mpi,
    data: &Data,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
) -> Result<Handle> {
    persist(mpi, data, dest, tag, comm.clone(), Mode::Standard)
}

pub fn ssend_init(
    mpi: &Mpi,
    data: &Data,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
) -> Result<Handle> {
    persist(mpi, data, dest, tag, comm.clone(), Mode::Synchronous)
}

pub fn bsend_init(
    mpi: &Mpi,
    data: &Data,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
) -> Result<Handle> {
    let (data, comm) = (data.clone(), comm.clone());
    request::persist(mpi, move |mpi| {
        bsend(mpi, &data, dest, tag, &comm).map_err(|error| error.on(&comm))?;
        Ok(Activity::Send(None))
    })
}

fn persist(
    mpi: &Mpi,
    data: &Data,
    dest: Option<Rank>,
    tag: Tag,
    comm: Rc<Comm>,
    mode: Mode,
) -> Result<Handle> {
    let data = data.clone();
    request::persist(mpi, move |mpi| Ok(Activity::Send(start(mpi, &data, dest, tag, &comm, mode))))
}
