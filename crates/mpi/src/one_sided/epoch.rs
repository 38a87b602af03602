//! Which members this rank may access now, and which calls may come next.

use std::cell::{Cell, OnceCell, RefCell};

use data::{Buffer, Detached};
use engine::{Sharing, TransferId};

use super::command::{LOCKED, Packet, Verb};
use super::{Member, Win};
use crate::constants::Class;
use crate::errors::Responsible;
use crate::group::Group;
use crate::{Error, Mpi, Result};

/// The assertions that change what a call does.
#[derive(Clone, Copy)]
pub struct Assertions {
    pub no_check: bool,
    pub no_succeed: bool,
}

/// This rank's access epoch.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Epoch {
    #[default]
    None,
    /// A fence may have begun one. An access decides that it did, and another call that it did not.
    AfterFence,
    Fence,
    Started,
    /// On this many members, each by a call of its own.
    Locks(usize),
    LockAll,
}

/// This rank's right to one member, outside fences.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Grant {
    #[default]
    None,
    /// With the lock that is to be released, if one was taken.
    Held(Option<Sharing>),
    /// It is held once this message has come.
    Coming(TransferId, Option<Sharing>),
    /// A lock on another node, which `MPI_Win_lock_all` leaves to the first access.
    Deferred,
}

#[derive(Default)]
pub(super) struct Epochs {
    pub access: Cell<Epoch>,
    /// The members that `MPI_Win_start` named.
    pub started: RefCell<Vec<usize>>,
    /// From `MPI_Win_post` on: the messages that the exposure epoch waits for.
    pub exposure: RefCell<Option<Vec<TransferId>>>,
    /// The window's, which finds a peer's rank in constant time.
    pub group: OnceCell<Group>,
    /// Locks on `MPI_PROC_NULL`, which allow a flush and nothing else.
    pub null_locks: Cell<usize>,
    /// Counts the calls that a program may poll with.
    pub polls: Cell<u8>,
}

impl Win {
    #[inline(always)]
    pub(super) fn may_access(&self, member: &Member) -> bool {
        matches!(member.grant.get(), Grant::Held(_)) || self.epochs.access.get() == Epoch::Fence
    }

    #[inline(always)]
    pub(super) fn require_access(&self, mpi: &Mpi, rank: usize) -> Result<()> {
        if self.may_access(&self.members[rank]) { Ok(()) } else { self.gain_access(mpi, rank) }
    }

    #[inline(never)]
    fn gain_access(&self, mpi: &Mpi, rank: usize) -> Result<()> {
        match (self.epochs.access.get(), self.members[rank].grant.get()) {
            (Epoch::AfterFence, _) => self.epochs.access.set(Epoch::Fence),
            (_, Grant::None) => {
                return Err(self.out_of_step(&format!("there is no access epoch for target_rank {rank}"))
                    .help("open one with MPI_Win_fence, MPI_Win_start, MPI_Win_lock or MPI_Win_lock_all"));
            }
            (_, Grant::Deferred) => self.ask_for_lock(mpi, rank, Sharing::Overtaking),
            _ => {}
        }
        self.await_grant(mpi, rank);
        Ok(())
    }

    pub(super) fn ask_for_lock(&self, mpi: &Mpi, rank: usize, sharing: Sharing) {
        let answer = self.receive(mpi, rank, LOCKED, Detached::empty());
        self.members[rank].grant.set(Grant::Coming(answer, Some(sharing)));
        self.command(mpi, rank, Packet::new(Verb::Lock(sharing), &[], Buffer::empty()));
    }

    /// Several threads may wait for one grant.
    pub(super) fn await_grant(&self, mpi: &Mpi, rank: usize) {
        let grant = &self.members[rank].grant;
        mpi.wait(|| match grant.get() {
            Grant::Coming(message, lock) => {
                mpi.engine().reap(message).map(|_| grant.set(Grant::Held(lock)))
            }
            _ => Some(()),
        });
    }

    /// Checks that a new access epoch may begin.
    pub(super) fn require_no_access(&self) -> Result<()> {
        let end = match self.epochs.access.get() {
            Epoch::None | Epoch::AfterFence => return Ok(()),
            Epoch::Fence => "MPI_Win_fence",
            Epoch::Started => "MPI_Win_complete",
            Epoch::Locks(_) => "MPI_Win_unlock",
            Epoch::LockAll => "MPI_Win_unlock_all",
        };
        Err(self
            .out_of_step("an access epoch is still open")
            .help(format!("end it with {end} first")))
    }

    pub(super) fn require_no_exposure(&self) -> Result<()> {
        match *self.epochs.exposure.borrow() {
            None => Ok(()),
            Some(_) => Err(self
                .out_of_step("an exposure epoch is still open")
                .help("end it with MPI_Win_wait first")),
        }
    }

    pub(super) fn require_no_epoch(&self) -> Result<()> {
        self.require_no_access().and_then(|()| self.require_no_exposure())
    }

    #[cold]
    #[inline(never)]
    pub(super) fn out_of_step(&self, summary: &str) -> Error {
        let state = match self.epochs.access.get() {
            Epoch::None => "is in no access epoch".into(),
            Epoch::AfterFence => "has last called MPI_Win_fence".into(),
            Epoch::Fence => "has made accesses since its last MPI_Win_fence".into(),
            Epoch::Started => format!(
                "has called MPI_Win_start with a group of {}",
                self.epochs.started.borrow().len()
            ),
            Epoch::Locks(count) => format!("has called MPI_Win_lock on {count} of the ranks"),
            Epoch::LockAll => "has called MPI_Win_lock_all".into(),
        };
        Error::new(Class::RmaSync, summary)
            .detail(format!("on {}, this rank {state}", self.label()))
    }
}
