//! Synchronisation in which the targets take part: fences, and post, start, complete and wait.

use std::sync::atomic::{Ordering, fence};

use data::Detached;

use super::command::{COMPLETED, POSTED};
use super::epoch::{Epoch, Grant};
use super::{Assertions, Win};
use crate::constants::Class;
use crate::errors::Responsible;
use crate::group::Group;
use crate::{Error, Mpi, Result, collective};

pub fn win_fence(mpi: &'static Mpi, assertions: Assertions, win: &Win) -> Result<()> {
    if win.epochs.access.get() != Epoch::Fence {
        win.require_no_access()?;
    }
    win.require_no_exposure()?;
    let confirmed = win.confirm(mpi, &win.traffic.members());
    fence(Ordering::SeqCst);
    collective::barrier(mpi, &win.comm)?;
    win.epochs.access.set(if assertions.no_succeed { Epoch::None } else { Epoch::AfterFence });
    confirmed
}

pub fn win_post(mpi: &Mpi, group: &Group, assertions: Assertions, win: &Win) -> Result<()> {
    win.require_no_exposure()?;
    let origins = ranks_in(win, group)?;
    fence(Ordering::SeqCst);
    let mut awaited: Vec<_> =
        origins.iter().map(|&rank| win.receive(mpi, rank, COMPLETED, Detached::empty())).collect();
    if !assertions.no_check {
        awaited.extend(origins.iter().filter_map(|&rank| win.signal(mpi, rank, POSTED)));
    }
    win.epochs.exposure.replace(Some(awaited));
    if win.epochs.access.get() == Epoch::AfterFence {
        win.epochs.access.set(Epoch::None);
    }
    Ok(())
}

/// It does not wait: the first access to each target does.
pub fn win_start(mpi: &Mpi, group: &Group, assertions: Assertions, win: &Win) -> Result<()> {
    win.require_no_access()?;
    let targets = ranks_in(win, group)?;
    for &rank in &targets {
        win.members[rank].grant.set(match assertions.no_check {
            true => Grant::Held(None),
            false => Grant::Coming(win.receive(mpi, rank, POSTED, Detached::empty()), None),
        });
    }
    win.epochs.started.replace(targets);
    win.epochs.access.set(Epoch::Started);
    Ok(())
}

pub fn win_complete(mpi: &Mpi, win: &Win) -> Result<()> {
    if win.epochs.access.get() != Epoch::Started {
        return Err(win.out_of_step("there is no MPI_Win_start to complete"));
    }
    let (targets, sent) = (win.epochs.started.take(), win.traffic.members());
    let confirmed = win.confirm(mpi, &sent);
    fence(Ordering::SeqCst);
    let signals: Vec<_> =
        targets.iter().filter_map(|&rank| win.signal(mpi, rank, COMPLETED)).collect();
    for rank in targets {
        win.await_grant(mpi, rank);
        win.members[rank].grant.set(Grant::None);
    }
    for signal in signals {
        mpi.await_transfer(signal);
    }
    win.epochs.access.set(Epoch::None);
    confirmed
}

pub fn win_wait(mpi: &Mpi, win: &Win) -> Result<()> {
    require_exposure(win)?;
    mpi.wait(|| end_exposure(mpi, win));
    Ok(())
}

pub fn win_test(mpi: &Mpi, win: &Win) -> Result<bool> {
    require_exposure(win)?;
    Ok(mpi.test(|| end_exposure(mpi, win)).is_some())
}

fn require_exposure(win: &Win) -> Result<()> {
    match *win.epochs.exposure.borrow() {
        Some(_) => Ok(()),
        None => Err(Error::new(
            Class::RmaSync,
            format!("there is no exposure epoch on {}", win.label()),
        )
        .help("each MPI_Win_post has one MPI_Win_wait, or one MPI_Win_test that gives true")),
    }
}

/// Ends the epoch if every origin has completed.
fn end_exposure(mpi: &Mpi, win: &Win) -> Option<()> {
    let mut exposure = win.epochs.exposure.borrow_mut();
    exposure.take_if(|awaited| {
        while awaited.pop_if(|message| mpi.engine().reap(*message).is_some()).is_some() {}
        awaited.is_empty()
    });
    exposure.is_none().then_some(())
}

fn ranks_in(win: &Win, group: &Group) -> Result<Vec<usize>> {
    let whole = win.epochs.group.get_or_init(|| win.comm.group());
    let stranger = |rank| {
        Error::new(Class::Group, format!("rank {rank} of group is not in {}", win.label()))
            .help("pass a subset of the group that MPI_Win_get_group gives")
    };
    let members = group.peers().iter().enumerate();
    members.map(|(rank, &peer)| whole.rank_of(peer).ok_or_else(|| stranger(rank))).collect()
}
