//! The messages of one collective call, over the engine.

#![allow(unsafe_code)]

use std::pin::Pin;
use std::task::{Context, Poll};

use data::Buffer;
use engine::{Completion, Mode, Peer, Rank, Sent, TransferId};

use super::Call;
use crate::Error;
use crate::channel::{Channel, Lane};
use crate::constants::Class;

#[derive(Clone, Copy)]
pub struct CallLink<'a> {
    pub(super) call: &'a Call<'a>,
    pub(super) channel: &'a Channel,
    pub(super) lane: Lane,
    /// This rank's place among those that take part, and their ranks in the channel.
    pub(super) subset: Option<(usize, &'a [usize])>,
}

impl CallLink<'_> {
    #[inline(always)]
    fn channel_rank(&self, rank: usize) -> Rank {
        Rank(self.subset.map_or(rank, |(_, ranks)| ranks[rank]) as u32)
    }

    pub(crate) fn peer(&self, rank: usize) -> Peer {
        self.channel.peers()[self.channel_rank(rank).0 as usize]
    }
}

impl coll::Link for CallLink<'_> {
    type Transfer<'a>
        = Transfer<'a>
    where
        Self: 'a;

    #[inline(always)]
    fn rank(&self) -> usize {
        self.subset.map_or(self.channel.rank(), |(me, _)| me)
    }

    #[inline(always)]
    fn size(&self) -> usize {
        self.subset.map_or(self.channel.size(), |(_, ranks)| ranks.len())
    }

    #[inline(always)]
    fn crowded(&self) -> bool {
        // Jobs may differ in this.
        self.call.mpi.engine().is_crowded() && !self.channel.spans_jobs()
    }

    #[inline(never)]
    fn send<'a>(&'a self, to: usize, data: Buffer<'a>) -> Transfer<'a> {
        let engine = self.call.mpi.engine();
        let (peer, envelope) =
            self.channel.address(self.lane, self.channel_rank(to), self.call.tag);
        let id = (engine.send_at_once(peer, envelope, data) == Sent::Full).then(|| {
            // SAFETY: the transfer borrows the buffer; it is awaited, and no call is dropped early.
            engine.send(peer, envelope, unsafe { data.detach() }, Mode::Standard)
        });
        Transfer { call: self.call, id, room: usize::MAX }
    }

    #[inline(never)]
    fn recv<'a>(&'a self, from: usize, into: Buffer<'a>) -> Transfer<'a> {
        let pattern = self.channel.pattern(self.lane, self.channel_rank(from), self.call.tag);
        // SAFETY: as for `send`.
        let id = self.call.mpi.engine().receive(pattern, unsafe { into.detach() });
        Transfer { call: self.call, id: Some(id), room: into.len() }
    }
}

pub struct Transfer<'a> {
    call: &'a Call<'a>,
    /// `None` once it is complete.
    id: Option<TransferId>,
    room: usize,
}

impl Future for Transfer<'_> {
    type Output = ();

    #[inline(never)]
    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        let Some(id) = self.id else { return Poll::Ready(()) };
        let Some(completion) = self.call.mpi.engine().reap(id) else {
            if let Some(wakeup) = self.call.wakeup {
                wakeup.after(id);
                self.call.will_be_woken.set(true);
            }
            return Poll::Pending;
        };
        self.id = None;
        if let Completion::Done { envelope, len } = completion
            && len > self.room
        {
            self.call.fail(self.truncation(envelope.source(), len));
        }
        Poll::Ready(())
    }
}

impl Transfer<'_> {
    #[cold]
    fn truncation(&self, Rank(source): Rank, len: usize) -> Error {
        let (comm, room) = (self.call.comm.label(), self.room);
        Error::new(Class::Truncate, "a rank sent more than this one expects")
            .detail(format!("rank {source} sent {len} bytes on {comm}; there is room for {room}"))
            .help("give counts and datatypes that describe the same amount of data on every rank")
    }
}
