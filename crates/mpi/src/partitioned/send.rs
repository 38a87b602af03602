//! The sending end.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use engine::{Context, Envelope, Mode, Rank, Sent, Tag, TransferId};

use super::{End, find};
use crate::call::{Outcome, Wakeup};
use crate::channel::Lane;
use crate::comm::Comm;
use crate::constants::Class;
use crate::info::Info;
use crate::request::{self, Activity, Persistent};
use crate::{Error, Handle, Mpi, Result, Status, UserBuffer};

struct Sender {
    end: End,
    /// From the receiver's greeting.
    context: Cell<Option<Context>>,
    progress: RefCell<Progress>,
}

/// Of one round.
#[derive(Default)]
struct Progress {
    is_ready: Vec<bool>,
    /// The partitions that are ready before the receiver's greeting is in.
    held: Vec<usize>,
    unsent: usize,
    moving: Vec<TransferId>,
}

impl Persistent for Sender {
    fn start(self: Rc<Self>, _: &Mpi) -> Result<Activity> {
        if self.end.partner.is_none() {
            return Ok(Activity::Send(None));
        }
        Ok(Activity::parking(self.end.mpi, |wakeup| self.round(wakeup)))
    }
}

impl Sender {
    async fn round(self: Rc<Self>, wakeup: Wakeup) -> Outcome {
        let unsent = self.end.partitions;
        self.progress.replace(Progress {
            is_ready: vec![false; unsent],
            unsent,
            ..Default::default()
        });
        self.end.round.set(Some(wakeup));
        while self.progress.borrow().unsent > 0 {
            wakeup.parked().await;
        }
        for transfer in self.progress.take().moving {
            wakeup.reap(transfer).await;
        }
        self.end.round.set(None);
        (Status::BLANK, Ok(()))
    }

    /// Marks all of `partitions` as ready, or none.
    fn mark(&self, name: &str, partitions: impl Iterator<Item = i32>) -> Result<()> {
        let checked = partitions.map(|partition| self.end.check_partition(name, partition));
        let partitions = checked.collect::<Result<Vec<_>>>()?;
        if self.end.partner.is_none() || partitions.is_empty() {
            return Ok(());
        }
        if self.end.round.get().is_none() {
            return Err(Error::new(Class::Request, "request is not under way")
                .help("call MPI_Start first, and mark each partition once after each start"));
        }
        self.progress.borrow_mut().hold(&partitions)?;
        self.send_held();
        // The greeting, or the answer to an earlier partition's offer, may be waiting.
        self.end.mpi.progress();
        Ok(())
    }

    fn send_held(&self) {
        let End { mpi, comm, data, .. } = &self.end;
        let (Some(context), Some(partner)) = (self.context.get(), self.end.partner) else { return };
        let (peer, me) =
            (comm.channel.peers()[partner.0 as usize], Rank(comm.channel.rank() as u32));
        let Progress { held, unsent, moving, .. } = &mut *self.progress.borrow_mut();
        let len = self.end.partition_bytes();
        for partition in held.drain(..) {
            let envelope = Envelope::new(context, me, Tag(partition as u32));
            let (engine, start) = (mpi.engine(), partition * len);
            if engine.send_at_once(peer, envelope, data.view().range(start, len)) == Sent::Full {
                let part = data.detach_range(start, len);
                moving.push(engine.send(peer, envelope, part, Mode::Standard));
            }
            *unsent -= 1;
        }
        if *unsent == 0 {
            self.end.wake_round();
            mpi.engine().nudge();
        }
    }
}

impl Progress {
    fn hold(&mut self, partitions: &[usize]) -> Result<()> {
        for (index, &partition) in partitions.iter().enumerate() {
            // The list is empty once every partition has been sent.
            if self.is_ready.get_mut(partition).is_none_or(|ready| std::mem::replace(ready, true)) {
                partitions[..index].iter().for_each(|&marked| self.is_ready[marked] = false);
                return Err(Error::new(
                    Class::Arg,
                    format!("partition {partition} is already ready"),
                )
                .help("mark each partition once after each MPI_Start"));
            }
        }
        self.held.extend(partitions);
        Ok(())
    }
}

pub fn psend_init(
    mpi: &'static Mpi,
    buffer: UserBuffer,
    partitions: i32,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Rc<Comm>,
    _hints: Option<Rc<Info>>,
) -> Result<Handle> {
    let end = End::new(mpi, buffer, partitions, dest, tag, comm)?;
    let sender = Rc::new(Sender { end, context: Cell::new(None), progress: RefCell::default() });
    let request = request::persist_shared(mpi, sender.clone())?;
    let cut = [sender.end.partitions as u64, sender.end.partition_bytes() as u64];
    let lanes = [Lane::FromPartitionedSender, Lane::FromPartitionedReceiver];
    let greeted = sender.clone();
    sender.end.greet(lanes, cut, move |[context, _]| {
        greeted.context.set(Some(Context(context as u32)));
        greeted.send_held();
    });
    Ok(request)
}

fn mark(mpi: &Mpi, request: Handle, mark: impl FnOnce(&Sender) -> Result<()>) -> Result<()> {
    let sender = find::<Sender>(mpi, request, "MPI_Psend_init")?;
    mark(&sender).map_err(|error| error.on(&sender.end.comm))
}

pub fn pready(mpi: &Mpi, partition: i32, request: Handle) -> Result<()> {
    mark(mpi, request, |sender| sender.mark("partition", std::iter::once(partition)))
}

pub fn pready_range(mpi: &Mpi, low: i32, high: i32, request: Handle) -> Result<()> {
    mark(mpi, request, |sender| {
        sender.end.check_partition("partition_low", low)?;
        if high < low {
            let summary = format!("partition_high is {high}, which is below partition_low, {low}");
            return Err(Error::new(Class::Arg, summary));
        }
        sender.end.check_partition("partition_high", high)?;
        sender.mark("partition", low..=high)
    })
}

pub fn pready_list(mpi: &Mpi, partitions: &[i32], request: Handle) -> Result<()> {
    let name = "an entry of array_of_partitions";
    mark(mpi, request, |sender| sender.mark(name, partitions.iter().copied()))
}
