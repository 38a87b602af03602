//! Synchronisation in which the targets take no part: locks and flushes.
//!
//! A rank takes the lock of a member of its own node itself. For any other, that member's server does.

use std::sync::atomic::{Ordering, fence};

use engine::{Guards, Rank, Sharing, Tag, Ticket};

use super::epoch::{Epoch, Grant};
use super::{Assertions, Route, Win};
use crate::channel::Lane;
use crate::constants::LockType;
use crate::watch::Purpose;
use crate::{Mpi, Result};

/// Programs poll a window with calls that need not wait. One in so many of those makes progress, and
/// lets others have the core.
const POLLS_PER_PROGRESS: u8 = 32;

impl Win {
    fn acquire(&self, mpi: &Mpi, rank: usize, sharing: Sharing) {
        let Some(guards) = self.guards(rank) else {
            self.ask_for_lock(mpi, rank, sharing);
            return self.await_grant(mpi, rank);
        };
        let ticket = guards.request(sharing);
        if !self.try_take(mpi, guards, ticket) {
            self.await_lock(mpi, rank, guards, ticket);
        }
        self.members[rank].grant.set(Grant::Held(Some(sharing)));
    }

    #[inline(never)]
    fn await_lock(&self, mpi: &Mpi, rank: usize, guards: &Guards, ticket: Ticket) {
        let target = self.comm.channel.pattern(Lane::PointToPoint, Rank(rank as u32), Tag::ANY);
        let take = || self.try_take(mpi, guards, ticket).then_some(());
        mpi.watch.with_purpose(Purpose::Lock(target), || mpi.wait(take));
    }

    pub(super) fn try_take(&self, mpi: &Mpi, guards: &Guards, ticket: Ticket) -> bool {
        let is_taken = guards.try_take(ticket);
        if is_taken {
            self.wake_requesters(mpi, guards);
        }
        is_taken
    }

    /// Gives up a lock on a member of this node.
    pub(super) fn release(&self, mpi: &Mpi, rank: usize, sharing: Sharing) {
        if let Some(guards) = self.guards(rank) {
            guards.release(sharing);
            self.wake_requesters(mpi, guards);
        }
    }

    fn wake_requesters(&self, mpi: &Mpi, guards: &Guards) {
        if guards.has_requests() {
            self.neighbours.iter().for_each(|&peer| mpi.engine().wake(peer));
        }
    }

    /// Completes the accesses to these members, and gives up their locks.
    fn end_epochs(&self, mpi: &Mpi, ranks: &[usize]) -> Result<()> {
        let lock_on = |rank: usize| match self.members[rank].grant.get() {
            Grant::Held(lock) => lock,
            _ => None,
        };
        fence(Ordering::SeqCst);
        // An unlock is in order with commands, but not with RDMA.
        let has_key = |rank: &usize| {
            self.members[*rank].key.is_some() && self.members[*rank].grant.get() != Grant::Deferred
        };
        let confirmed = self.confirm(mpi, &Vec::from_iter(ranks.iter().copied().filter(has_key)));
        for &rank in ranks {
            let member = &self.members[rank];
            if member.route == Route::Commands && member.grant.get() != Grant::Deferred {
                self.await_grant(mpi, rank);
                self.ask_for_confirmation(
                    mpi,
                    rank,
                    lock_on(rank).filter(|_| member.seat.is_none()),
                );
            }
        }
        let outcome = self.await_traffic(mpi, ranks);
        for &rank in ranks {
            lock_on(rank).into_iter().for_each(|sharing| self.release(mpi, rank, sharing));
            self.members[rank].grant.set(Grant::None);
        }
        self.breathe(mpi);
        confirmed.and(outcome)
    }

    #[inline(always)]
    pub(super) fn breathe(&self, mpi: &Mpi) {
        let polls = self.epochs.polls.get().wrapping_add(1);
        self.epochs.polls.set(polls);
        if polls.is_multiple_of(POLLS_PER_PROGRESS) {
            make_way(mpi);
        }
    }

    #[inline(always)]
    fn require_lock(&self, rank: Option<usize>) -> Result<()> {
        let is_passive = matches!(self.epochs.access.get(), Epoch::Locks(_) | Epoch::LockAll)
            || rank.is_none() && self.epochs.null_locks.get() > 0;
        if is_passive && rank.is_none_or(|rank| self.members[rank].grant.get() != Grant::None) {
            return Ok(());
        }
        let summary =
            rank.map_or("no rank is locked".into(), |rank| format!("rank {rank} is not locked"));
        Err(self.out_of_step(&summary).help("call MPI_Win_lock or MPI_Win_lock_all first"))
    }
}

#[inline(never)]
fn make_way(mpi: &Mpi) {
    mpi.progress();
    mpi.engine().give_way();
}

pub fn win_lock(
    mpi: &Mpi,
    lock_type: LockType,
    rank: Option<usize>,
    assertions: Assertions,
    win: &Win,
) -> Result<()> {
    let Some(rank) = rank else {
        win.epochs.null_locks.update(|count| count + 1);
        return Ok(());
    };
    let held = match win.epochs.access.get() {
        Epoch::Locks(_) if win.members[rank].grant.get() != Grant::None => {
            return Err(win
                .out_of_step(&format!("rank {rank} is already locked"))
                .help("call MPI_Win_unlock first"));
        }
        Epoch::Locks(held) => held,
        _ => win.require_no_access().map(|()| 0)?,
    };
    win.epochs.access.set(Epoch::Locks(held + 1));
    match lock_type {
        _ if assertions.no_check => win.members[rank].grant.set(Grant::Held(None)),
        LockType::Exclusive => win.acquire(mpi, rank, Sharing::Exclusive),
        LockType::Shared if held > 0 => win.acquire(mpi, rank, Sharing::Overtaking),
        LockType::Shared => win.acquire(mpi, rank, Sharing::Shared),
    }
    Ok(())
}

pub fn win_unlock(mpi: &Mpi, rank: Option<usize>, win: &Win) -> Result<()> {
    let Some(rank) = rank else {
        win.epochs.null_locks.update(|count| count.saturating_sub(1));
        return Ok(());
    };
    win.require_lock(Some(rank))?;
    if win.epochs.access.get() == Epoch::LockAll {
        return win.require_no_access();
    }
    let outcome = win.end_epochs(mpi, &[rank]);
    win.epochs.access.update(|epoch| match epoch {
        Epoch::Locks(held @ 2..) => Epoch::Locks(held - 1),
        _ => Epoch::None,
    });
    outcome
}

pub fn win_lock_all(mpi: &Mpi, assertions: Assertions, win: &Win) -> Result<()> {
    win.require_no_access()?;
    win.epochs.access.set(Epoch::LockAll);
    for (rank, member) in win.members.iter().enumerate() {
        match member.seat {
            _ if assertions.no_check => member.grant.set(Grant::Held(None)),
            Some(0) => win.acquire(mpi, rank, Sharing::Shared),
            Some(_) => win.acquire(mpi, rank, Sharing::Overtaking),
            None => member.grant.set(Grant::Deferred),
        }
    }
    Ok(())
}

pub fn win_unlock_all(mpi: &Mpi, win: &Win) -> Result<()> {
    if win.epochs.access.get() != Epoch::LockAll {
        return Err(win.out_of_step("there is no MPI_Win_lock_all to end"));
    }
    let outcome = win.end_epochs(mpi, &Vec::from_iter(0..win.members.len()));
    win.epochs.access.set(Epoch::None);
    outcome
}

#[inline(always)]
pub fn win_flush(mpi: &Mpi, rank: Option<usize>, win: &Win) -> Result<()> {
    let Some(rank) = rank else { return Ok(()) };
    win.require_lock(Some(rank))?;
    win_sync(mpi, win)?;
    if win.members[rank].route == Route::Commands { win.confirm(mpi, &[rank]) } else { Ok(()) }
}

pub fn win_flush_all(mpi: &Mpi, win: &Win) -> Result<()> {
    win.require_lock(None)?;
    win_sync(mpi, win)?;
    win.confirm(mpi, &win.traffic.members())
}

#[inline(always)]
pub fn win_flush_local(mpi: &Mpi, rank: Option<usize>, win: &Win) -> Result<()> {
    let Some(rank) = rank else { return Ok(()) };
    win.require_lock(Some(rank))?;
    win.breathe(mpi);
    if win.members[rank].route == Route::Commands {
        win.await_traffic(mpi, &[rank])
    } else {
        Ok(())
    }
}

pub fn win_flush_local_all(mpi: &Mpi, win: &Win) -> Result<()> {
    win.require_lock(None)?;
    win.breathe(mpi);
    win.await_traffic(mpi, &win.traffic.members())
}

/// It is allowed outside an epoch too: programs use it there as a memory barrier.
#[inline(always)]
pub fn win_sync(mpi: &Mpi, win: &Win) -> Result<()> {
    fence(Ordering::SeqCst);
    win.breathe(mpi);
    Ok(())
}
