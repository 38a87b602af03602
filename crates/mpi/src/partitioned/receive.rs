//! The receiving end.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use engine::{Envelope, Rank, Tag, TransferId};

use super::{End, find};
use crate::call::{Outcome, Wakeup};
use crate::channel::{ContextId, Lane};
use crate::comm::Comm;
use crate::constants::{Class, REQUEST_NULL};
use crate::info::Info;
use crate::request::{self, Activity, Persistent};
use crate::{Error, Handle, Mpi, Result, Status, UserBuffer};

struct Receiver {
    end: End,
    id: ContextId,
    /// From the sender's greeting.
    cut: Cell<Option<Cut>>,
    /// For each of the sender's partitions in this round, its receive until that is reaped.
    moving: RefCell<Vec<Option<TransferId>>>,
}

/// How the sender cuts its buffer.
#[derive(Clone, Copy)]
struct Cut {
    partitions: usize,
    bytes: usize,
}

impl Persistent for Receiver {
    fn start(self: Rc<Self>, _: &Mpi) -> Result<Activity> {
        Ok(Activity::parking(self.end.mpi, |wakeup| self.round(wakeup)))
    }
}

impl Receiver {
    async fn round(self: Rc<Self>, wakeup: Wakeup) -> Outcome {
        let Some(source) = self.end.partner else { return (Status::FROM_NOWHERE, Ok(())) };
        self.end.round.set(Some(wakeup));
        let cut = loop {
            match self.cut.get() {
                Some(cut) => break cut,
                None => wakeup.parked().await,
            }
        };
        self.moving
            .replace((0..cut.partitions).map(|it| Some(self.post(source, cut, it))).collect());
        for partition in 0..cut.partitions {
            let transfer = self.moving.borrow()[partition].expect("it is reaped only here");
            wakeup.reap(transfer).await;
            self.moving.borrow_mut()[partition] = None;
        }
        self.moving.take();
        self.end.round.set(None);
        self.outcome(source, cut.partitions * cut.bytes)
    }

    /// What does not fit the buffer is dropped.
    fn post(&self, source: Rank, cut: Cut, partition: usize) -> TransferId {
        let End { mpi, data, .. } = &self.end;
        let start = data.len().min(partition * cut.bytes);
        let place = data.detach_range(start, cut.bytes.min(data.len() - start));
        mpi.engine().receive(Envelope::new(self.id.context(), source, Tag(partition as u32)), place)
    }

    fn outcome(&self, source: Rank, sent: usize) -> Outcome {
        let End { comm, tag, data, .. } = &self.end;
        let status =
            Status::of(Envelope::new(self.id.context(), source, *tag), sent.min(data.len()));
        if sent <= data.len() {
            return (status, Ok(()));
        }
        let (room, contents) = (data.len(), data.describe());
        let error =
            Error::new(Class::Truncate, "the partitioned message is longer than the buffer")
                .detail(format!(
                    "rank {} sent {sent} bytes; the buffer holds {room} ({contents})",
                    source.0
                ))
                .help("make partitions times count describe the same data at both ends");
        (status, Err(error.on(comm)))
    }

    /// Whether all of the sender's partitions that overlap this end's `partition` are in.
    fn has_arrived(&self, partition: usize) -> bool {
        if self.end.round.get().is_none() {
            return true;
        }
        let moving = self.moving.borrow();
        let Some(cut) = self.cut.get().filter(|_| !moving.is_empty()) else { return false };
        let (len, bytes) = match (self.end.partition_bytes(), cut.bytes) {
            // Empty partitions still signal, as equal shares of the whole.
            (0, _) | (_, 0) => (cut.partitions, self.end.partitions),
            lengths => lengths,
        };
        let start = partition * len;
        let overlapping = moving.iter().take((start + len).div_ceil(bytes)).skip(start / bytes);
        overlapping.flatten().all(|&transfer| self.end.mpi.engine().completion(transfer).is_some())
    }
}

pub fn precv_init(
    mpi: &'static Mpi,
    buffer: UserBuffer,
    partitions: i32,
    source: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
    _hints: Option<Rc<Info>>,
) -> Result<Handle> {
    let end = End::new(mpi, buffer, partitions, source, tag, comm)?;
    let (id, cut, moving) = (ContextId::new(mpi), Cell::new(None), RefCell::default());
    let receiver = Rc::new(Receiver { end, id, cut, moving });
    let request = request::persist_shared(mpi, receiver.clone())?;
    let lanes = [Lane::FromPartitionedReceiver, Lane::FromPartitionedSender];
    let greeted = receiver.clone();
    receiver.end.greet(lanes, [receiver.id.context().0.into(), 0], move |[partitions, bytes]| {
        greeted.cut.set(Some(Cut { partitions: partitions as usize, bytes: bytes as usize }));
        greeted.end.wake_round();
    });
    Ok(request)
}

pub fn parrived(mpi: &Mpi, request: Handle, partition: i32) -> Result<bool> {
    if request == REQUEST_NULL {
        return Ok(true);
    }
    let receiver = find::<Receiver>(mpi, request, "MPI_Precv_init")?;
    let end = &receiver.end;
    let partition = end.check_partition("partition", partition).map_err(|it| it.on(&end.comm))?;
    Ok(mpi.test(|| receiver.has_arrived(partition).then_some(())).is_some())
}
