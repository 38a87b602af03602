//! Receives: blocking, nonblocking and persistent.

use std::rc::Rc;

use engine::{Completion, Envelope, Rank, Tag, TransferId};

use crate::channel::Lane;
use crate::comm::Comm;
use crate::constants::Class;
use crate::request::{self, Activity};
use crate::{Data, Error, Handle, Mpi, Result, Status, Statuses, check};

/// A receive that has been started.
pub(crate) struct Receiving {
    /// `None` for a receive from `MPI_PROC_NULL`.
    pub transfer: Option<TransferId>,
    pub data: Data,
    pub comm: Rc<Comm>,
}

impl Receiving {
    #[inline(always)]
    pub(super) fn start(
        mpi: &Mpi,
        data: &Data,
        source: Option<Rank>,
        tag: Tag,
        comm: &Rc<Comm>,
    ) -> Receiving {
        let transfer = match source {
            Some(source) => {
                let pattern = comm.channel.pattern(Lane::PointToPoint, source, tag);
                let post = move |into| mpi.engine().receive(pattern, into);
                Some(match check::is_on() {
                    true => check::receive(mpi, comm, data.clone(), post),
                    false => mpi.engine().receive(pattern, data.detach()),
                })
            }
            None => None,
        };
        Receiving { transfer, data: data.clone(), comm: comm.clone() }
    }

    #[inline(always)]
    pub(super) fn finish(self, mpi: &Mpi, status: &mut impl Statuses) -> Result<()> {
        self.report(self.transfer.map(|transfer| mpi.await_transfer(transfer)), status, 0)
    }

    /// Sets the status at `place`, given how the transfer ended if there was one.
    #[inline(always)]
    pub fn report(
        &self,
        completion: Option<Completion>,
        statuses: &mut impl Statuses,
        place: usize,
    ) -> Result<()> {
        match completion {
            Some(Completion::Done { envelope, len }) => {
                let room = self.data.len();
                statuses.set(place, &Status::of(envelope, len.min(room)));
                if len > room {
                    return Err(self.truncation(envelope, len));
                }
            }
            Some(Completion::Cancelled) => statuses.set(place, &Status::CANCELLED),
            None => statuses.set(place, &Status::FROM_NOWHERE),
        }
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn truncation(&self, envelope: Envelope, len: usize) -> Error {
        let (Rank(source), Tag(tag)) = (envelope.source(), envelope.tag());
        let (comm, room, contents) = (self.comm.label(), self.data.len(), self.data.describe());
        let help = match self.data.datatype().layout.size() {
            0 => "receive with a datatype that is not empty".into(),
            size => format!("receive with a count of at least {}", len.div_ceil(size)),
        };
        Error::new(Class::Truncate, "the message is longer than the buffer")
            .detail(format!(
                "rank {source} sent {len} bytes with tag {tag} on {comm}; the buffer holds {room} ({contents})"
            ))
            .help(help + ", or ask MPI_Probe for the size first")
            .on(&self.comm)
    }
}

#[inline(always)]
pub fn recv(
    mpi: &Mpi,
    data: &Data,
    source: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
    status: &mut impl Statuses,
) -> Result<()> {
    if let Some(source) = source
        && mpi.background.is_idle()
        && let pattern = comm.channel.pattern(Lane::PointToPoint, source, tag)
        && let Some(Completion::Done { envelope, len }) =
            mpi.engine().receive_at_once(pattern, data.view())
    {
        status.set(0, &Status::of(envelope, len));
        return Ok(());
    }
    post_and_wait(mpi, data, source, tag, comm, status)
}

#[inline(never)]
fn post_and_wait(
    mpi: &Mpi,
    data: &Data,
    source: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
    status: &mut impl Statuses,
) -> Result<()> {
    Receiving::start(mpi, data, source, tag, comm).finish(mpi, status)
}

#[inline(always)]
pub fn irecv(
    mpi: &Mpi,
    data: &Data,
    source: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
) -> Result<Handle> {
    request::begin(
        mpi,
        #[inline(always)]
        || Activity::Receive(Receiving::start(mpi, data, source, tag, comm)),
    )
}

pub fn recv_init(
    mpi: &Mpi,
    data: &Data,
    source: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
) -> Result<Handle> {
    let (data, comm) = (data.clone(), comm.clone());
    request::persist(mpi, move |mpi| {
        Ok(Activity::Receive(Receiving::start(mpi, &data, source, tag, &comm)))
    })
}
