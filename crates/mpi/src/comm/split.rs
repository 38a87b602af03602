//! Communicators of some of a parent's ranks, chosen by colour or by group.

use std::rc::Rc;

use engine::Peer;

use super::Comm;
use super::roll::{Entry, Ids, Roll};
use crate::constants::{COMM_NULL, Class};
use crate::group::Group;
use crate::{Error, Handle, Mpi, Result, call};

/// The ranks of this one's colour, ordered by key and then by their rank in `comm`. A rank with no
/// colour gets nothing, and so does one whose colour the remote group lacks.
pub(crate) fn partition(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    color: Option<u32>,
    key: i32,
) -> Result<Option<Comm>> {
    partition_among(mpi, comm, color, key, |_| true)
}

/// As [`partition`], but only with the peers that are `near`. Ranks that are near each other must
/// find the same others near.
pub(super) fn partition_among(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    color: Option<u32>,
    key: i32,
    near: impl Fn(Peer) -> bool,
) -> Result<Option<Comm>> {
    comm.require_ready("comm")?;
    let ids = Ids::like(mpi, comm);
    let mut mine = ids.entry();
    (mine.color, mine.key) = (color, key);
    let mut roll = call::blocking(mpi, comm, async |call| Roll::of(call, mine).await)?;
    if color.is_none() {
        return Ok(None);
    }
    for entries in std::iter::once(&mut roll.local).chain(&mut roll.remote) {
        entries.retain(|entry: &Entry| entry.color == color && near(entry.peer));
        entries.sort_by_key(|entry| entry.key);
    }
    let unmatched = roll.remote.as_ref().is_some_and(Vec::is_empty);
    Ok((!unmatched).then(|| ids.connect(&roll, comm)))
}

/// `color` is `None` for `MPI_UNDEFINED`.
pub fn comm_split(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    color: Option<i32>,
    key: i32,
) -> Result<Handle> {
    if let Some(color @ ..0) = color {
        return Err(Error::negative(Class::Arg, "color", color.into())
            .help("pass MPI_UNDEFINED to leave this rank out"));
    }
    let part = partition(mpi, comm, color.map(i32::cast_unsigned), key)?;
    part.map_or(Ok(COMM_NULL), |part| part.register(mpi, comm))
}

pub fn comm_create(mpi: &'static Mpi, comm: &Rc<Comm>, group: &Group) -> Result<Handle> {
    comm.require_ready("comm")?;
    let ranks = ranks_in(comm, group)?;
    // Disjoint groups differ in their first member. An intercommunicator has one group a side.
    let color = group.rank().map(|_| if comm.local.is_some() { 0 } else { ranks[0] as u32 });
    let key = group.rank().unwrap_or(0) as i32;
    let Some(part) = partition(mpi, comm, color, key)? else { return Ok(COMM_NULL) };
    if **part.within_group().peers() != *group.peers() {
        return Err(Error::new(Class::Group, "group is not the same on all of its members").help(
            "every member of a group must pass that group, with its ranks in the same order",
        ));
    }
    part.register(mpi, comm)
}

pub fn comm_create_group(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    group: &Group,
    tag: engine::Tag,
) -> Result<Handle> {
    comm.require_intra("comm")?;
    let ranks = ranks_in(comm, group)?;
    if group.rank().is_none() {
        return Ok(COMM_NULL);
    }
    let ids = Ids::intra(mpi);
    let roll =
        call::among(mpi, comm, &ranks, tag, async |link| Roll::within(link, ids.entry()).await)?;
    ids.connect(&roll, comm).register(mpi, comm)
}

/// The rank in `comm` of each member of `group`, which must be a subset of it.
fn ranks_in(comm: &Comm, group: &Group) -> Result<Vec<usize>> {
    let whole = comm.group();
    let stranger = |rank| {
        Error::new(Class::Group, format!("rank {rank} of group is not in {}", comm.label()))
            .help("pass a subset of the group that MPI_Comm_group gives for comm")
    };
    let members = group.peers().iter().enumerate();
    members.map(|(rank, &peer)| whole.rank_of(peer).ok_or_else(|| stranger(rank))).collect()
}
