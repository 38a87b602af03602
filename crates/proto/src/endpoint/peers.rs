//! What is kept for each peer.

use std::collections::VecDeque;
use std::ops::IndexMut;

use rustc_hash::FxHashMap;

use super::TransferId;
use super::receive::Unfinished;
use super::send::Outgoing;
use crate::Peer;

#[derive(Default)]
pub(super) struct PeerState {
    pub backlog: VecDeque<Outgoing>,
    pub unfinished: Option<Unfinished>,
    /// The receive that was waiting for the peer's last offer, and takes its head start.
    pub prompt_receive: Option<TransferId>,
}

pub(super) struct Peers {
    own_job: Box<[PeerState]>,
    /// These come and go.
    others: FxHashMap<Peer, PeerState>,
    untouched: PeerState,
}

impl Peers {
    pub fn new(own_job: usize) -> Peers {
        let own_job = (0..own_job).map(|_| PeerState::default()).collect();
        Peers { own_job, others: FxHashMap::default(), untouched: PeerState::default() }
    }

    pub fn remove(&mut self, peer: Peer) -> Option<PeerState> {
        self.others.remove(&peer)
    }

    #[inline(never)]
    fn other(&self, peer: Peer) -> &PeerState {
        self.others.get(&peer).unwrap_or(&self.untouched)
    }
}

impl std::ops::Index<Peer> for Peers {
    type Output = PeerState;

    #[inline(always)]
    fn index(&self, peer: Peer) -> &PeerState {
        self.own_job.get(peer.index()).unwrap_or_else(|| self.other(peer))
    }
}

impl IndexMut<Peer> for Peers {
    #[inline(always)]
    fn index_mut(&mut self, peer: Peer) -> &mut PeerState {
        #[inline(never)]
        fn other(others: &mut FxHashMap<Peer, PeerState>, peer: Peer) -> &mut PeerState {
            others.entry(peer).or_default()
        }
        self.own_job.get_mut(peer.index()).unwrap_or_else(|| other(&mut self.others, peer))
    }
}

#[cfg(test)]
mod tests {
    /// Every rank has one for every other. `docs/scale.md` counts on the figure.
    #[test]
    fn a_peer_costs_little() {
        assert_eq!(size_of::<super::PeerState>(), 112);
    }
}
