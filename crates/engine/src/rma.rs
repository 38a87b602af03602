//! What one-sided calls need of the engine beside messages.

use std::cell::Ref;
use std::ops::ControlFlow;
use std::time::Duration;

use proto::Peer;
use transport::net::Network;
use transport::shm::{Shm, Sleep};
use transport::verbs::Verbs;

use crate::links::Route;
use crate::{Engine, lock};

/// Short, because a ring can be missed, and nobody rings about some things.
const NAP: Duration = Duration::from_millis(2);

impl Engine {
    /// The peer's process, if cross-memory attach reaches it.
    pub fn attachable(&self, peer: Peer) -> Option<u32> {
        let Route::Near(seat) = self.links.route(peer) else { return None };
        self.links.shm.attachable(seat)
    }

    /// The node's shared memory and the peer's number there, if it is on this node.
    #[inline]
    pub fn neighbour(&self, peer: Peer) -> Option<(&Shm, Peer)> {
        let Route::Near(seat) = self.links.route(peer) else { return None };
        Some((&self.links.shm, seat))
    }

    /// Wakes a peer of this node, for which something has changed in memory that the two share.
    pub fn wake(&self, peer: Peer) {
        if let Route::Near(seat) | Route::Checked(_, seat) = self.links.route(peer) {
            self.links.shm.wake_peer(seat);
        }
    }

    /// The job's network, if that reaches the peer and can read and write its memory.
    pub fn rdma(&self, peer: Peer) -> Option<Ref<'_, Verbs>> {
        let Route::Far(remote) = self.links.route(peer) else { return None };
        Ref::filter_map(remote.network(), |network| match network {
            Network::Verbs(verbs) => Some(verbs).filter(|verbs| verbs.has_direct_access()),
            _ => None,
        })
        .ok()
    }

    /// Makes progress until `serve` breaks. It never spins, as the program is using the core.
    pub fn tend(&self, mut serve: impl FnMut() -> ControlFlow<()>) {
        lock::discount_visit();
        let mut is_armed = false;
        while serve().is_continue() {
            if self.links.take_moved() {
                self.stir();
                if lock::is_wanted() {
                    lock::unlocked(std::thread::yield_now);
                }
            } else if is_armed && self.links.shm.is_armed() {
                self.links.sleepers.nap(NAP, self.links.shm.nap(NAP));
                is_armed = false;
            } else {
                self.links.arm(Sleep::ForFramesOrRoom);
                is_armed = true;
            }
            self.progress();
        }
        self.links.disarm();
    }
}
