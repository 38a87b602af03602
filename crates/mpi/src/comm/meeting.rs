//! Messages among processes that have no communicator in common yet.
//!
//! Every process listens on one context that is the same everywhere. There a message's source says
//! which process sent it, and a hash of the string tag says for which call. Calls with one tag come
//! in the same order on any two processes, so the order of messages tells those apart.

#![allow(unsafe_code)]

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::pin::{Pin, pin};
use std::task::{self, Poll, Waker};

use data::Buffer;
use engine::{Context, Engine, Envelope, Mode, Name, Peer, Rank, Tag, TransferId};

use crate::Mpi;

/// Keeps a hash clear of the wildcards.
const ADDRESS_MASK: u32 = u32::MAX >> 1;

pub(super) struct Meeting<'a> {
    mpi: &'static Mpi,
    members: &'a [Peer],
    /// This process's place in `members`.
    rank: usize,
    purpose: u64,
}

impl<'a> Meeting<'a> {
    pub fn new(mpi: &'static Mpi, members: &'a [Peer], rank: usize, purpose: impl Hash) -> Self {
        Meeting { mpi, members, rank, purpose: hash(purpose) }
    }

    /// What each member gives, in their order.
    pub fn gather(&self, mine: Context) -> Vec<Context> {
        let (mut mine, mut all) = ([mine.0], vec![0; self.members.len()]);
        let (send, receive) = (Buffer::from_slice(&mut mine), Buffer::from_slice(&mut all));
        self.run(coll::message::allgather(self, send, receive));
        all.into_iter().map(Context).collect()
    }

    /// What the other of two members gives. They need not agree on who is first.
    pub fn swap(&self, mine: Context) -> Context {
        use coll::Link;
        let (mut mine, mut theirs, other) = ([mine.0], [0], 1 - self.rank);
        let receiving = self.recv(other, Buffer::from_slice(&mut theirs));
        self.run(self.send(other, Buffer::from_slice(&mut mine)));
        self.run(receiving);
        Context(theirs[0])
    }

    fn run(&self, steps: impl Future<Output = ()>) {
        let (mut steps, mut context) = (pin!(steps), task::Context::from_waker(Waker::noop()));
        self.mpi.wait(|| steps.as_mut().poll(&mut context).is_ready().then_some(()));
    }

    /// The source has half of the hash too, so that two tags collide once in 2^62.
    fn envelope(&self, sender: usize) -> Envelope {
        let Name { job, rank } = self.mpi.engine().name_of(self.members[sender]);
        let hash = hash((self.purpose, job));
        let (source, tag) =
            ((rank ^ (hash >> 32) as u32) & ADDRESS_MASK, hash as u32 & ADDRESS_MASK);
        Envelope::new(super::reserved(self.mpi).meeting.context(), Rank(source), Tag(tag))
    }
}

/// The same in every process, since all have one version of the library.
fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

impl coll::Link for Meeting<'_> {
    type Transfer<'a>
        = Transfer<'a>
    where
        Self: 'a;

    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.members.len()
    }

    /// Members may be of jobs that differ in this.
    fn crowded(&self) -> bool {
        false
    }

    fn send<'a>(&'a self, to: usize, data: Buffer<'a>) -> Transfer<'a> {
        let (engine, envelope) = (self.mpi.engine(), self.envelope(self.rank));
        // SAFETY: the transfer borrows the buffer, and is awaited.
        let id = engine.send(self.members[to], envelope, unsafe { data.detach() }, Mode::Standard);
        Transfer { engine, id: Some(id) }
    }

    fn recv<'a>(&'a self, from: usize, into: Buffer<'a>) -> Transfer<'a> {
        let engine = self.mpi.engine();
        // SAFETY: as for `send`.
        let id = engine.receive(self.envelope(from), unsafe { into.detach() });
        Transfer { engine, id: Some(id) }
    }
}

pub(super) struct Transfer<'a> {
    engine: &'a Engine,
    /// `None` once it is complete.
    id: Option<TransferId>,
}

impl Future for Transfer<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, _: &mut task::Context<'_>) -> Poll<()> {
        self.id = self.id.filter(|&id| self.engine.reap(id).is_none());
        if self.id.is_some() { Poll::Pending } else { Poll::Ready(()) }
    }
}
