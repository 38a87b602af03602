//! Communicators that are made from groups alone, with no parent.

use std::rc::Rc;

use engine::{Peer, Tag};

use super::Comm;
use super::hints::Hints;
use super::inter::Leaders;
use super::meeting::Meeting;
use crate::channel::{Channel, ContextId};
use crate::constants::{COMM_NULL, Class, Object};
use crate::errors::Errhandler;
use crate::group::Group;
use crate::info::Info;
use crate::{Error, Handle, Mpi, Result};

/// Keeps the steps of different calls apart, whatever their string tags.
#[derive(Hash)]
enum Step {
    Group,
    LocalGroup,
    Leaders,
}

/// Checks a string tag against the ABI's `MPI_MAX_STRINGTAG_LEN`.
pub fn string_tag<'a>(name: &str, tag: &'a [u8], limit: i32) -> Result<&'a [u8]> {
    if tag.len() > limit as usize {
        return Err(Error::new(Class::Arg, format!("{name} is too long"))
            .detail(format!("it has {} bytes, and the limit is {limit}", tag.len())));
    }
    Ok(tag)
}

pub fn comm_create_from_group(
    mpi: &'static Mpi,
    group: &Group,
    tag: &[u8],
    info: Option<Rc<Info>>,
    errhandler: &Rc<Errhandler>,
) -> Result<Handle> {
    if group.peers().is_empty() {
        return errhandler.require_for(Object::Comm).map(|()| COMM_NULL);
    }
    let comm = convene(mpi, "group", group, (Step::Group, tag), errhandler)?;
    // Only now, so that the other members are not left waiting.
    errhandler.require_for(Object::Comm)?;
    comm.hints.set(Hints::default().updated(info.as_deref()));
    comm.publish(mpi)
}

/// As `MPI_Intercomm_create`, over communicators that are made for the purpose. Only
/// the local leader looks at the remote group.
pub fn intercomm_create_from_groups(
    mpi: &'static Mpi,
    local_group: &Group,
    local_leader: i32,
    remote_group: Handle,
    remote_leader: i32,
    tag: &[u8],
    info: Option<Rc<Info>>,
    errhandler: &Rc<Errhandler>,
) -> Result<Handle> {
    let remote_group = mpi.groups.get("remote_group", remote_group);
    let is_empty = |group: &Group| group.peers().is_empty();
    if is_empty(local_group) {
        return Ok(COMM_NULL);
    }
    let leader = member(local_group, "local_leader", local_leader)?;
    let local = convene(mpi, "local_group", local_group, (Step::LocalGroup, tag), errhandler)?;
    local.name.replace(b"local_group"[..].into());
    let local = Rc::new(local);
    let leads = leader == mpi.engine().me();
    if share(mpi, &local, local_leader, remote_group.as_deref().is_ok_and(is_empty))? {
        return Ok(COMM_NULL);
    }

    let line = leads.then(|| bridge(mpi, local_group, &*remote_group?, remote_leader, tag));
    let mut handle = super::introduce(mpi, &local, (local_leader as usize, line), Class::Other)?;
    if let Err(error) = errhandler.require_for(Object::Comm) {
        return super::comm_free(mpi, &mut handle).and(Err(error));
    }
    mpi.comms.get("newintercomm", handle)?.hints.set(Hints::default().updated(info.as_deref()));
    Ok(handle)
}

/// The communicator of the argument called `name`. It has no handle yet.
fn convene(
    mpi: &'static Mpi,
    name: &str,
    group: &Group,
    purpose: (Step, &[u8]),
    errhandler: &Rc<Errhandler>,
) -> Result<Comm> {
    let rank = group.rank().ok_or_else(|| {
        Error::new(Class::Group, format!("this process is not in {name}"))
            .help("only the members of the group make this call")
    })?;
    require_reach(mpi, name, group.peers())?;
    let id = ContextId::new(mpi);
    let contexts = Meeting::new(mpi, group.peers(), rank, purpose).gather(id.context());
    let channel = Channel::new(rank, group.shared_peers(), id, &contexts);
    let comm = Comm { session: group.session.clone(), ..Comm::new(channel, None) };
    comm.errhandler.set(errhandler.clone());
    Ok(comm)
}

/// The `answer` of the rank `leader`.
fn share(mpi: &'static Mpi, comm: &Rc<Comm>, leader: i32, answer: bool) -> Result<bool> {
    let mut answer = [u8::from(answer)];
    crate::call::blocking(mpi, comm, async |call| {
        let answer = data::Buffer::from_slice(&mut answer);
        coll::message::bcast(&call.link(), answer, leader as usize).await;
    })?;
    Ok(answer != [0])
}

/// A line between this leader and the other.
fn bridge(
    mpi: &'static Mpi,
    local: &Group,
    remote: &Group,
    remote_leader: i32,
    tag: &[u8],
) -> Result<Leaders> {
    let other = member(remote, "remote_leader", remote_leader)?;
    if let Some(rank) = remote.peers().iter().find_map(|&peer| local.rank_of(peer)) {
        let summary = format!("rank {rank} of local_group is in remote_group too");
        return Err(Error::new(Class::Group, summary)
            .help("the groups of an intercommunicator must be disjoint"));
    }
    require_reach(mpi, "remote_group", &[other])?;
    let (id, leaders) = (ContextId::new(mpi), [mpi.engine().me(), other]);
    let theirs = Meeting::new(mpi, &leaders, 0, (Step::Leaders, tag)).swap(id.context());
    let channel = Channel::new(0, Rc::new([other]), id, &[theirs]);
    let peer_comm = Rc::new(Comm::new(channel, Some(Comm::alone(mpi).channel)));
    Ok(Leaders { mpi, peer_comm, other: 0, tag: Tag(0) })
}

fn require_reach(mpi: &Mpi, name: &str, peers: &[Peer]) -> Result<()> {
    if peers.iter().all(|&peer| mpi.engine().reaches(peer)) {
        return Ok(());
    }
    Err(Error::new(Class::Group, format!("{name} has a process that is not connected to this one"))
        .help("make the call before disconnecting from the other job"))
}

fn member(group: &Group, name: &str, rank: i32) -> Result<Peer> {
    let peers = group.peers();
    usize::try_from(rank).ok().and_then(|rank| peers.get(rank).copied()).ok_or_else(|| {
        Error::new(Class::Rank, format!("{name} is {rank}, which is not a rank of its group"))
            .help(format!("pass a rank from 0 to {}", peers.len() - 1))
    })
}
