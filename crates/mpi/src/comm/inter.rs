//! Joining two groups into an intercommunicator, and merging one into an intracommunicator.

use std::rc::Rc;

use coll::Link;
use data::Buffer;
use engine::Tag;

use super::Comm;
use super::parley::{Line, introduce};
use super::roll::{Ids, Roll};
use crate::constants::Class;
use crate::{Error, Handle, Mpi, Result, call};

/// Only the leader looks at the last three arguments.
pub fn intercomm_create(
    mpi: &'static Mpi,
    local_comm: &Rc<Comm>,
    local_leader: i32,
    peer_comm: Handle,
    remote_leader: i32,
    tag: Tag,
) -> Result<Handle> {
    local_comm.require_intra("local_comm")?;
    let leader = local_comm.check_rank("local_leader", local_leader)?;
    let line = (local_comm.channel.rank() == leader)
        .then(|| Leaders::new(mpi, local_comm, peer_comm, remote_leader, tag));
    introduce(mpi, local_comm, (leader, line), Class::Other)
}

/// A line over a communicator that has both leaders.
pub(super) struct Leaders {
    pub mpi: &'static Mpi,
    pub peer_comm: Rc<Comm>,
    pub other: usize,
    pub tag: Tag,
}

impl Leaders {
    fn new(
        mpi: &'static Mpi,
        local_comm: &Comm,
        peer_comm: Handle,
        remote_leader: i32,
        tag: Tag,
    ) -> Result<Leaders> {
        let peer_comm = mpi.comms.get("peer_comm", peer_comm)?;
        peer_comm.require_ready("peer_comm")?;
        let other = peer_comm.check_rank("remote_leader", remote_leader)?;
        if let Some(rank) = local_comm.group().rank_of(peer_comm.channel.peers()[other]) {
            let summary = format!("remote_leader is {other}, which is in the local group");
            return Err(Error::new(Class::Rank, summary)
                .detail(format!("it is rank {rank} of {}", local_comm.label()))
                .help("pass the rank in peer_comm of the other group's leader"));
        }
        Ok(Leaders { mpi, peer_comm, other, tag })
    }
}

impl Line for Leaders {
    fn swap(&mut self, mut mine: Vec<u8>) -> Result<Vec<u8>> {
        let ranks = [self.peer_comm.channel.rank(), self.other];
        call::among(self.mpi, &self.peer_comm, &ranks, self.tag, async |link| {
            let mut len = [0_usize];
            swap(link, Buffer::from_slice(&mut [mine.len()]), Buffer::from_slice(&mut len)).await;
            let mut theirs = vec![0; len[0]];
            swap(link, Buffer::from_slice(&mut mine), Buffer::from_slice(&mut theirs)).await;
            theirs
        })
    }
}

/// Each leader is rank 0 of its own link, and the other is rank 1. So `peer_comm` may also be an
/// intercommunicator, where the two ranks have no common order.
async fn swap(link: &impl Link, send: Buffer<'_>, receive: Buffer<'_>) {
    let (receiving, sending) = (link.recv(1, receive), link.send(1, send));
    receiving.await;
    sending.await;
}

pub fn intercomm_merge(mpi: &'static Mpi, intercomm: &Rc<Comm>, high: bool) -> Result<Handle> {
    intercomm.require_inter("intercomm")?;
    let ids = Ids::intra(mpi);
    let mut mine = ids.entry();
    mine.key = high.into();
    let roll = call::blocking(mpi, intercomm, async |call| Roll::of(call, mine).await)?;
    let mut groups = [roll.local, roll.remote.expect("an intercommunicator has a remote group")];
    // Where both groups ask for the same end, their first peers decide.
    groups.sort_by_key(|group| (group[0].key, mpi.engine().name_of(group[0].peer)));
    ids.connect(&Roll { local: groups.concat(), remote: None }, intercomm).register(mpi, intercomm)
}
