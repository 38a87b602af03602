//! Puts and gets that go straight to a member's memory on another node.
//!
//! Accumulates never do: an adapter's atomics are not atomic with the processor's.

#![allow(unsafe_code)]

use data::{Buffer, Detached, Series};
use engine::{Exposure, Peer};
use sys::verbs::Remote;

use super::access::{Access, Action};
use super::{Target, Win};
use crate::Mpi;

/// Registers this rank's part, if some rank could use that and there is room.
pub(super) fn expose(mpi: &Mpi, peers: &[Peer], base: usize, size: usize) -> Option<Exposure> {
    let verbs = peers.iter().find_map(|&peer| mpi.engine().rdma(peer))?;
    verbs.expose(base, Some(size).filter(|&size| size > 0)?)
}

/// Shorter runs are better packed into a command than posted one by one.
const SHORTEST_STRIDED_RUN: usize = 4 << 10;

impl Win {
    /// Says whether the access was one for RDMA.
    pub(super) fn try_rdma(&self, mpi: &Mpi, target: &Target, access: Access<'_>) -> bool {
        let Some(key) = self.members[target.rank].key.filter(|_| !access.is_atomic()) else {
            return false;
        };
        let series = target.series_at(0).within(access.len);
        if series.bytes() < access.len || series.count > 1 && series.len < SHORTEST_STRIDED_RUN {
            return false;
        }
        let local = if access.action == Action::Put { access.outgoing } else { access.incoming };
        self.transfer(mpi, target.rank, access.action, (series, key), local);
        self.traffic.note_rdma(target.rank, access.action == Action::Put);
        true
    }

    fn transfer(
        &self,
        mpi: &Mpi,
        rank: usize,
        action: Action,
        (series, key): (Series, u32),
        local: Buffer<'_>,
    ) {
        for (run, start) in series.starts().enumerate() {
            let mut done = 0;
            while done < series.len {
                // SAFETY: the program leaves its buffer alone until the access is complete.
                let rest =
                    unsafe { local.range(run * series.len + done, series.len - done).detach() };
                done += self.post(
                    mpi,
                    rank,
                    action,
                    Remote { address: start as u64 + done as u64, key },
                    &rest,
                );
            }
        }
    }

    /// Begins a read that ends only when this rank's earlier writes are in place.
    pub(super) fn read_back(&self, mpi: &Mpi, rank: usize) {
        let member = &self.members[rank];
        let place =
            Remote { address: member.base as u64, key: member.key.expect("it has been written") };
        self.post(mpi, rank, Action::Get, place, &Detached::empty());
    }

    fn post(
        &self,
        mpi: &Mpi,
        rank: usize,
        action: Action,
        place: Remote,
        local: &Detached,
    ) -> usize {
        let peer = self.comm.channel.peers()[rank];
        let attempt = || {
            let verbs = mpi.engine().rdma(peer).expect("the member has a key");
            if action == Action::Put {
                verbs.write(peer, place, local)
            } else {
                verbs.read(peer, place, local)
            }
        };
        attempt().unwrap_or_else(|| mpi.engine().open_ended(|| mpi.wait(attempt)))
    }

    /// Of this process's RDMA accesses to the member: how many have ended, and how many not.
    pub(super) fn rdma_accesses(&self, mpi: &Mpi, rank: usize) -> (u64, usize) {
        let peer = self.comm.channel.peers()[rank];
        let verbs = self.members[rank].key.and_then(|_| mpi.engine().rdma(peer));
        verbs.map_or((0, 0), |verbs| verbs.accesses(peer))
    }
}
