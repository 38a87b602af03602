//! What keeps a process connected to other jobs, and what ends that.

use std::rc::Rc;

use engine::{BridgeId, Peer, Rank, Tag};
use rustc_hash::FxHashSet;

use crate::channel::Lane;
use crate::comm::{self, gather};
use crate::{Handle, Mpi, Result, call};

/// Keeps the routes to the processes of other jobs among some peers.
pub(crate) struct Ties {
    mpi: &'static Mpi,
    peers: Rc<[Peer]>,
}

impl Ties {
    /// `None` if all are of this job.
    pub fn new(mpi: &'static Mpi, peers: &Rc<[Peer]>) -> Option<Ties> {
        mpi.engine().hold(peers).then(|| Ties::adopt(mpi, peers.clone()))
    }

    /// For peers that the engine holds already.
    pub fn adopt(mpi: &'static Mpi, peers: Rc<[Peer]>) -> Ties {
        Ties { mpi, peers }
    }
}

impl Drop for Ties {
    fn drop(&mut self) {
        if self.mpi.engine().let_go(&self.peers) {
            tidy(self.mpi);
        }
    }
}

/// Gives up the routes to other jobs that nothing needs.
pub(crate) fn tidy(mpi: &Mpi) {
    // Until it is disconnected, a process can be given a new communicator through a group.
    let (engine, mut in_groups) = (mpi.engine(), FxHashSet::default());
    mpi.groups.each(|group| {
        in_groups.extend(group.peers().iter().filter(|&&peer| engine.is_foreign(peer)));
    });
    engine.tidy(&in_groups);
}

pub fn comm_disconnect(mpi: &'static Mpi, handle: &mut Handle) -> Result<()> {
    let (engine, comm) = (mpi.engine(), mpi.comms.get("comm", *handle)?);
    comm::comm_free(mpi, handle)?;
    let context = comm.channel.pattern(Lane::PointToPoint, Rank::ANY, Tag::ANY).context();
    mpi.wait(|| (!engine.has_orphan_receives(context)).then_some(()));
    // Whoever comes here has all its messages, so afterwards none is owed to anybody.
    call::blocking(mpi, &comm, async |call| match call.local_link() {
        None => coll::message::barrier(&call.link()).await,
        Some(local) => coll::message::inter::barrier(&local, &call.link()).await,
    })?;
    let channels = || std::iter::once(&comm.channel).chain(&comm.local);
    if !channels().any(|channel| channel.spans_jobs()) {
        return Ok(());
    }

    let peers = channels().flat_map(|channel| channel.peers().iter().copied()).collect();
    let parting = engine.plan_parting(&peers, Rc::strong_count(&comm) == 1);
    let mine: Vec<_> = parting.kept.iter().flat_map(|id| id.0.to_le_bytes()).collect();
    let kept = call::blocking(mpi, &comm, async |call| {
        let (link, Some(local)) = (call.link(), call.local_link()) else {
            return gather(&call.link(), None, &mine).await;
        };
        [gather(&local, None, &mine).await, gather(&local, Some(&link), &mine).await].concat()
    })?;
    let kept = kept.iter().flat_map(|ids| ids.as_chunks().0);
    drop(comm);
    engine.part(parting, &kept.map(|id| BridgeId(u64::from_le_bytes(*id))).collect());
    mpi.dynamic.parent.get().inspect(|parent| parent.report_if_detached(mpi));
    Ok(())
}
