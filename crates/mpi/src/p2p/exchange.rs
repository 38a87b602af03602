//! A send and a receive in one call.

use std::rc::Rc;

use engine::{Completion, Mode, Rank, Tag, TransferId};

use super::{Receiving, send};
use crate::call::{Outcome, Wakeup};
use crate::channel::Lane;
use crate::comm::Comm;
use crate::snapshot::Snapshot;
use crate::{Data, Handle, Mpi, Result, Status, Statuses, check, request};

pub fn sendrecv(
    mpi: &Mpi,
    outgoing: &Data,
    dest: Option<Rank>,
    send_tag: Tag,
    incoming: &Data,
    source: Option<Rank>,
    receive_tag: Tag,
    comm: &Rc<Comm>,
    status: &mut impl Statuses,
) -> Result<()> {
    let sending = send::start(mpi, outgoing, dest, send_tag, comm, Mode::Standard);
    if sending.is_none() {
        return super::recv(mpi, incoming, source, receive_tag, comm, status);
    }
    let receiving = Receiving::start(mpi, incoming, source, receive_tag, comm);
    send::finish(mpi, sending);
    receiving.finish(mpi, status)
}

pub fn sendrecv_replace(
    mpi: &Mpi,
    data: &Data,
    dest: Option<Rank>,
    send_tag: Tag,
    source: Option<Rank>,
    receive_tag: Tag,
    comm: &Rc<Comm>,
    status: &mut impl Statuses,
) -> Result<()> {
    let snapshot = send_copy(mpi, data, dest, send_tag, comm)?;
    let receiving = Receiving::start(mpi, data, source, receive_tag, comm);
    send::finish(mpi, snapshot.as_ref().map(Snapshot::transfer));
    receiving.finish(mpi, status)
}

pub fn isendrecv(
    mpi: &'static Mpi,
    outgoing: &Data,
    dest: Option<Rank>,
    send_tag: Tag,
    incoming: &Data,
    source: Option<Rank>,
    receive_tag: Tag,
    comm: &Rc<Comm>,
) -> Result<Handle> {
    let (outgoing, incoming, comm) = (outgoing.clone(), incoming.clone(), comm.clone());
    request::spawn_parking(mpi, |wakeup| async move {
        let sending = send::start(mpi, &outgoing, dest, send_tag, &comm, Mode::Standard);
        let receiving = Receiving::start(mpi, &incoming, source, receive_tag, &comm);
        completion(wakeup, sending).await;
        sending.filter(|_| check::is_on()).inspect(|&sending| check::sent(mpi, sending));
        conclude(wakeup, receiving).await
    })
}

pub fn isendrecv_replace(
    mpi: &'static Mpi,
    data: &Data,
    dest: Option<Rank>,
    send_tag: Tag,
    source: Option<Rank>,
    receive_tag: Tag,
    comm: &Rc<Comm>,
) -> Result<Handle> {
    let (data, comm) = (data.clone(), comm.clone());
    request::spawn_parking(mpi, |wakeup| async move {
        let snapshot = match send_copy(mpi, &data, dest, send_tag, &comm) {
            Ok(snapshot) => snapshot,
            Err(error) => return (Status::BLANK, Err(error.on(&comm))),
        };
        let receiving = Receiving::start(mpi, &data, source, receive_tag, &comm);
        completion(wakeup, snapshot.as_ref().map(Snapshot::transfer)).await;
        conclude(wakeup, receiving).await
    })
}

fn send_copy(
    mpi: &Mpi,
    data: &Data,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Comm,
) -> Result<Option<Snapshot>> {
    let Some(dest) = dest else { return Ok(None) };
    let (peer, envelope) = comm.channel.address(Lane::PointToPoint, dest, tag);
    Snapshot::send(mpi, peer, envelope, data)
}

async fn conclude(wakeup: Wakeup, receiving: Receiving) -> Outcome {
    let mut status = Status::BLANK;
    let result = receiving.report(completion(wakeup, receiving.transfer).await, &mut status, 0);
    (status, result)
}

async fn completion(wakeup: Wakeup, transfer: Option<TransferId>) -> Option<Completion> {
    Some(wakeup.reap(transfer?).await)
}
