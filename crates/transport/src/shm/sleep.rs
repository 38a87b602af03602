//! Sleeping, and waking a peer that sleeps.
//!
//! A sleeper raises its flag, looks for work once more, and waits for its doorbell. A sender looks
//! at that flag after writing, with no fence between: a fence would stall every send until its
//! cache line arrived. So both can miss each other, for as long as a store takes to drain. The
//! sleeper covers that by making its first nap a short one.

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use proto::Peer;
use sys::doorbell::Doorbell;

use super::{Link, Shm};
use crate::sync::atomic::Ordering::{Relaxed, SeqCst};
use crate::sync::atomic::fence;

const AWAKE: u32 = 0;

/// What a rank wants to be woken for. Each includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sleep {
    /// A frame arrives, or a board moves.
    ForFrames = 1,
    /// Also, a peer takes one of its frames off a queue.
    ForFramesOrRoom = 2,
}

pub(super) fn doorbell_name(token: u128) -> String {
    format!("verbatim-doorbell-{token:032x}")
}

impl Shm {
    /// Asks peers to ring. Look for work once more before sleeping.
    pub fn arm(&self, sleep: Sleep) {
        self.own_link().notices.sleep.store(sleep as u32, Relaxed);
        fence(SeqCst);
    }

    /// False once a peer has rung.
    pub fn is_armed(&self) -> bool {
        self.own_link().notices.sleep.load(Relaxed) != AWAKE
    }

    pub fn disarm(&self) {
        self.own_link().notices.sleep.store(AWAKE, Relaxed);
    }

    /// What to call, without the engine's lock, to sleep until a ring or for at most `limit`.
    pub fn nap(&self, limit: Duration) -> impl FnOnce() + Send {
        let doorbell: &Doorbell = &self.identity.doorbell;
        move || doorbell.wait(limit)
    }

    /// Makes naps end also while `source` can be read.
    pub fn watch(&self, source: BorrowedFd<'_>) -> io::Result<()> {
        self.identity.doorbell.watch(source)
    }

    /// Wakes a thread of this rank, if one sleeps.
    pub fn wake_self(&self) {
        self.wake(&self.links[self.me.index()], Sleep::ForFrames);
    }

    pub fn unwatch(&self, source: BorrowedFd<'_>) {
        self.identity.doorbell.unwatch(source);
    }

    /// Wakes a peer for which something has changed in memory that the two share.
    #[inline(never)]
    pub fn wake_peer(&self, peer: Peer) {
        self.wake(&self.links[peer.index()], Sleep::ForFrames);
    }

    /// Wakes the peer if it sleeps for `event`.
    #[inline(always)]
    pub(super) fn wake(&self, link: &Link, event: Sleep) {
        if link.notices.sleep.load(Relaxed) >= event as u32 {
            self.ring(link);
        }
    }

    #[cold]
    #[inline(never)]
    fn ring(&self, link: &Link) {
        if link.notices.sleep.swap(AWAKE, SeqCst) != AWAKE {
            self.identity.doorbell.ring(&doorbell_name(link.contact.token));
        }
    }
}
