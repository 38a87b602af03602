//! Waiting: spin briefly, then yield the core, then sleep until a peer rings.

use std::io;
use std::os::fd::BorrowedFd;
use std::task::Poll;
use std::time::{Duration, Instant};

use data::Buffer;
use proto::{Completion, Envelope};
use transport::shm::Sleep;

use crate::{Engine, Moment, lock};

/// Polls before the first yield: some tens of microseconds, or many round trips.
const SPINS: u32 = 2048;
/// Polls before a blocking receive is posted. After so long a wait, posting costs nothing to speak of.
pub(crate) const UNPOSTED_SPINS: u32 = 256;
/// Polls that take about as long as a short collective.
const GLANCES: u32 = 16;
/// Yields that a short collective takes of ranks that share cores. Other traffic waits meanwhile.
const GLANCING_TURNS: u32 = 4;
/// Yields of a rank that shares its core, before its patience begins to count, and after a ring.
const TURNS: u32 = 64;
/// The first nap is short because a ring can be missed just then. Each next one is twice as long.
const FIRST_NAP: Duration = Duration::from_millis(1);
const LONGEST_NAP: Duration = Duration::from_millis(128);
/// For what nobody rings about: room made in an inbox that others filled, or another thread's work.
const LONGEST_WATCHFUL_NAP: Duration = Duration::from_millis(4);

enum Idleness {
    Spinning {
        polls: u32,
    },
    /// With no clock, which would count the time of the others that share the core.
    TakingTurns {
        left: u32,
    },
    Yielding {
        since: Instant,
    },
    /// With the yields that follow a ring.
    Sleeping {
        nap: Duration,
        turns: u32,
    },
}

const BUSY: Idleness = Idleness::Spinning { polls: 0 };

impl Engine {
    /// Makes progress until `ready` gives something.
    #[inline(always)]
    pub fn wait<T>(&self, mut ready: impl FnMut() -> Option<T>) -> T {
        let mut idleness = BUSY;
        let mut polled = false;
        loop {
            if let Some(value) = ready() {
                self.rouse(&mut idleness);
                return value;
            }
            if std::mem::replace(&mut polled, true) {
                self.idle(&mut idleness);
                // What has come meanwhile may be for a receive that the caller is about to post.
                if self.is_shy.get() {
                    polled = false;
                    continue;
                }
            }
            self.progress();
        }
    }

    /// Asks `ready` for a moment, and makes no progress meanwhile: it sees a change at once, and
    /// touches little memory after a context switch.
    #[inline(always)]
    pub fn glance<T>(&self, ready: &mut impl FnMut() -> Option<T>) -> Option<T> {
        for glance in 0..GLANCES {
            match ready() {
                None if !self.is_shy.get() => std::hint::spin_loop(),
                None if glance < GLANCING_TURNS.min(self.turns()) => {
                    lock::unlocked(std::thread::yield_now)
                }
                outcome => return outcome,
            }
        }
        None
    }

    /// Does a whole blocking receive without posting it, if its message is the next thing to happen,
    /// and happens soon. If not, nothing has changed.
    #[inline(always)]
    pub fn receive_at_once(&self, pattern: Envelope, into: Buffer<'_>) -> Option<Completion> {
        if !self.links.is_plain.get() {
            return self.receive_checked_at_once(pattern, into);
        }
        let mut endpoint = self.endpoint();
        if !endpoint.is_at_rest() {
            return None;
        }
        for _ in 0..UNPOSTED_SPINS {
            let offered = self.links.shm.offer_sole_frame(
                #[inline(always)]
                |_, header, payload| endpoint.receive_frame(pattern, into, header, payload),
            );
            match offered {
                Poll::Ready(completion) => return completion,
                Poll::Pending if self.is_shy.get() || lock::is_wanted() => break,
                Poll::Pending => std::hint::spin_loop(),
            }
        }
        None
    }

    /// Runs `waiting`, during which naps end also while `source` can be read.
    pub fn watching<T>(
        &self,
        source: BorrowedFd<'_>,
        waiting: impl FnOnce() -> T,
    ) -> io::Result<T> {
        self.links.shm.watch(source)?;
        let value = self.open_ended(waiting);
        self.links.shm.unwatch(source);
        Ok(value)
    }

    /// For a call that found nothing ready and is likely to be repeated: lets others run first.
    #[inline]
    pub fn give_way(&self) {
        self.count_miss();
        if !self.links.take_moved() && self.is_shy.get() || lock::is_wanted() {
            lock::unlocked(std::thread::yield_now);
        }
    }

    /// Ends the naps of other threads, for which this one has done something.
    pub fn nudge(&self) {
        self.links.shm.wake_self();
    }

    #[inline(always)]
    fn rouse(&self, idleness: &mut Idleness) {
        if let Idleness::Sleeping { .. } = std::mem::replace(idleness, BUSY) {
            self.get_up();
        }
    }

    #[inline(always)]
    fn idle(&self, idleness: &mut Idleness) {
        if !self.is_shy.get() {
            self.links.shm.do_favour();
        }
        if self.links.take_moved() {
            self.rouse(idleness);
            // A long transfer must not keep the other threads out.
            if lock::is_wanted() {
                lock::unlocked(std::thread::yield_now);
            }
            return;
        }
        match idleness {
            Idleness::Spinning { polls }
                if *polls < SPINS && !self.is_shy.get() && !lock::is_wanted() =>
            {
                *polls += 1;
                std::hint::spin_loop();
            }
            _ => self.rest(idleness),
        }
    }

    #[inline(always)]
    fn turns(&self) -> u32 {
        if self.is_shy.get() && !self.patience.is_zero() { TURNS } else { 0 }
    }

    #[inline(never)]
    fn rest(&self, idleness: &mut Idleness) {
        let has_backlog = self.endpoint().has_backlog() || self.links.is_checker_due();
        match idleness {
            Idleness::Spinning { .. } if self.turns() > 0 => {
                *idleness = Idleness::TakingTurns { left: self.turns() };
                lock::unlocked(std::thread::yield_now);
            }
            Idleness::TakingTurns { left: left @ 1.. } => {
                *left -= 1;
                lock::unlocked(std::thread::yield_now);
            }
            Idleness::Spinning { .. } | Idleness::TakingTurns { .. } => {
                *idleness = Idleness::Yielding { since: Instant::now() };
                lock::unlocked(std::thread::yield_now);
            }
            Idleness::Yielding { since } if since.elapsed() < self.patience => {
                lock::unlocked(std::thread::yield_now);
            }
            Idleness::Sleeping { .. } if self.give_turn(Moment::Sleeping) => {}
            Idleness::Sleeping { nap, .. } if self.links.shm.is_armed() => {
                self.links.sleepers.nap(*nap, self.links.shm.nap(*nap));
                self.links.arm_network();
                let watchful = has_backlog || lock::is_on();
                *nap = (*nap * 2).min(if watchful { LONGEST_WATCHFUL_NAP } else { LONGEST_NAP });
            }
            // Asleep again, it would be rung for each move of every rank on a board.
            Idleness::Sleeping { turns: turns @ 1.., .. } if !lock::is_on() => {
                *turns -= 1;
                std::thread::yield_now();
            }
            Idleness::Yielding { .. } | Idleness::Sleeping { .. } => {
                self.links.arm(if has_backlog { Sleep::ForFramesOrRoom } else { Sleep::ForFrames });
                *idleness = Idleness::Sleeping { nap: FIRST_NAP, turns: self.turns() };
            }
        }
    }
}
