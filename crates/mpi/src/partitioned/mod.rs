//! Partitioned communication.
//!
//! When they are made, the two ends greet each other, once. Greetings are matched as any messages
//! are, so ends pair up in the order of their making. The sender says how it cuts its buffer, and
//! the receiver names a context of the pair's own. There each of the sender's partitions is one
//! message, with its number as the tag, which lands straight in its place. Messages of one tag keep
//! their order, so the sender may be rounds ahead.

mod receive;
mod send;

pub use receive::{parrived, precv_init};
pub use send::{pready, pready_list, pready_range, psend_init};

use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;

use coll::Link;
use data::Buffer;
use engine::{Rank, Tag};

use crate::call::{Background, Call, Task, Wakeup};
use crate::channel::Lane;
use crate::collective::check_repeated;
use crate::comm::Comm;
use crate::constants::Class;
use crate::{Data, Error, Handle, Mpi, Result, Status, UserBuffer, request};

type Greeting = [u64; 2];

/// What the two ends have alike.
struct End {
    mpi: &'static Mpi,
    comm: Rc<Comm>,
    /// `None` for `MPI_PROC_NULL`.
    partner: Option<Rank>,
    tag: Tag,
    data: Data,
    partitions: usize,
    /// The round that is under way.
    round: Cell<Option<Wakeup>>,
}

impl End {
    /// `buffer` has the count of one partition.
    fn new(
        mpi: &'static Mpi,
        buffer: UserBuffer,
        partitions: i32,
        partner: Option<Rank>,
        tag: Tag,
        comm: &Rc<Comm>,
    ) -> Result<End> {
        let partitions = usize::try_from(partitions)
            .map_err(|_| Error::negative(Class::Arg, "partitions", partitions.into()))?;
        let is_whole = mpi.datatypes.with("", buffer.datatype, |it| it.is_section.get());
        let data =
            check_repeated(mpi, buffer, if is_whole.unwrap_or(false) { 1 } else { partitions })?;
        Ok(End { mpi, comm: comm.clone(), partner, tag, data, partitions, round: Cell::new(None) })
    }

    fn partition_bytes(&self) -> usize {
        self.data.len().checked_div(self.partitions).unwrap_or(0)
    }

    fn check_partition(&self, name: &str, partition: i32) -> Result<usize> {
        usize::try_from(partition).ok().filter(|&index| index < self.partitions).ok_or_else(|| {
            Error::new(Class::Arg, format!("{name} is {partition}, which is not a partition"))
                .detail(format!("the request has {}, counted from 0", self.partitions))
        })
    }

    fn wake_round(&self) {
        self.round.get().inspect(|round| round.wake());
    }

    /// Trades greetings on the lanes `outward` and `inward`. It goes on if the request is freed, or
    /// the partner's greeting would be taken by the wrong end.
    fn greet(
        &self,
        [outward, inward]: [Lane; 2],
        mut mine: Greeting,
        on_answer: impl FnOnce(Greeting) + 'static,
    ) {
        let Some(Rank(partner)) = self.partner else { return };
        let (mpi, comm, tag) = (self.mpi, self.comm.clone(), self.tag);
        Background::start(mpi, Task::default(), |wakeup| async move {
            let calls =
                [outward, inward].map(|lane| Call::apart(mpi, &comm, lane, tag, Some(wakeup)));
            let [outward, inward] = calls.each_ref().map(Call::link);
            let mut theirs = Greeting::default();
            let sending = outward.send(partner as usize, Buffer::from_slice(&mut mine));
            inward.recv(partner as usize, Buffer::from_slice(&mut theirs)).await;
            on_answer(theirs);
            sending.await;
            (Status::BLANK, Ok(()))
        });
    }
}

/// The end that `request` is, if `maker` made it.
fn find<T: Any>(mpi: &Mpi, request: Handle, maker: &str) -> Result<Rc<T>> {
    request::persistent::<T>(mpi, request)?.ok_or_else(|| {
        Error::new(Class::Request, format!("request is not from {maker}"))
            .help("MPI_Pready and its kin are for the sender, and MPI_Parrived for the receiver")
    })
}
