//! What the engine does for those who watch a waiting rank: it gives them a turn between naps, and
//! says whether anything has happened. None of it runs before a rank first sleeps, or polls in vain.

use std::cell::{Cell, OnceCell};
use std::time::Duration;

use proto::{Envelope, Peer, TransferId, Unmatched};

use crate::card::Card;
use crate::{Engine, lock, places};

/// The least time between two turns.
const PAUSE: Duration = Duration::from_millis(20);
/// The clock is read at one in so many polls that find nothing.
const MISSES_PER_GLANCE: u8 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// A poll has found nothing, the wait is not over, and a nap comes next.
    Sleeping,
    /// A call that does not wait has found nothing.
    Polling,
    /// Something has happened after a nap. This one is never left out.
    Roused,
}

/// Says whether it wants another turn after the next poll, with no nap between. It must not wait.
pub type Watcher = Box<dyn Fn(Moment) -> bool>;

/// Equal at two times only if the rank has stayed in one wait, and has done nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    pub events: u64,
    /// Frames over the network. One in shared memory is seen by the next poll, so needs no count.
    pub sent: u64,
    pub received: u64,
}

pub struct Vigil {
    watcher: OnceCell<Watcher>,
    next_turn: Cell<Duration>,
    misses: Cell<u8>,
    stirrings: Cell<u64>,
    /// The waits under way that something other than the job's ranks may end.
    open_waits: Cell<usize>,
    /// The ranks of this host, ascending, with their processes.
    housemates: Box<[(Peer, u32)]>,
    /// The lowest rank of each host, ascending.
    spokesmen: Box<[Peer]>,
}

impl Vigil {
    pub fn new(me: Peer, cards: &[Card]) -> Vigil {
        let hosts = places::group(cards, |_, card| card.identity);
        let here = hosts.iter().filter(|ranks| ranks.contains(&me)).flatten();
        let (watcher, next_turn, misses, stirrings, open_waits) = Default::default();
        Vigil {
            watcher,
            next_turn,
            misses,
            stirrings,
            open_waits,
            housemates: here.map(|&peer| (peer, cards[peer.index()].contact.pid)).collect(),
            spokesmen: hosts.iter().map(|ranks| ranks[0]).collect(),
        }
    }
}

impl Engine {
    pub fn set_watcher(&self, watcher: Watcher) {
        self.vigil.watcher.get_or_init(|| watcher);
    }

    pub fn housemates(&self) -> &[(Peer, u32)] {
        &self.vigil.housemates
    }

    pub fn spokesmen(&self) -> &[Peer] {
        &self.vigil.spokesmen
    }

    /// Whether all of the job shares memory.
    pub fn is_one_node(&self) -> bool {
        self.links.remote.is_none()
    }

    pub fn activity(&self) -> Activity {
        let (sent, received) = self.links.remote.as_ref().map_or((0, 0), |it| it.aside.frames());
        let events = self.vigil.stirrings.get() + self.endpoint().messages();
        Activity { events: events.wrapping_add(lock::visits()), sent, received }
    }

    /// Whether only a frame or a board of this job's ranks can move this one. While that is so, the
    /// network's own traffic does not rouse it.
    pub fn settle(&self) -> bool {
        let remote = self.links.remote.as_deref();
        let has_access = |peer| self.rdma(peer).is_some_and(|verbs| verbs.accesses(peer).1 > 0);
        let is_settled = self.vigil.open_waits.get() == 0
            && !self.endpoint().is_moving()
            && !self.abroad().is_some_and(|abroad| abroad.has_bridges())
            && remote
                .is_none_or(|it| it.is_sound() && !(0..self.job.size()).map(Peer).any(has_access));
        remote.inspect(|remote| remote.aside.hush(is_settled));
        is_settled
    }

    /// Runs a wait that a device, a timer or another program may end, and so is never a deadlock.
    pub fn open_ended<T>(&self, waiting: impl FnOnce() -> T) -> T {
        self.vigil.open_waits.update(|count| count + 1);
        let value = waiting();
        self.vigil.open_waits.update(|count| count - 1);
        value
    }

    pub fn unmatched(&self) -> Vec<(TransferId, Unmatched)> {
        self.endpoint().unmatched()
    }

    pub fn unreceived(&self) -> Vec<Envelope> {
        self.endpoint().unreceived()
    }

    /// Says whether to poll again at once.
    pub(crate) fn give_turn(&self, moment: Moment) -> bool {
        let (vigil, now) = (&self.vigil, sys::clock::coarse());
        if now < vigil.next_turn.get() {
            return false;
        }
        let is_urgent = vigil.watcher.get().is_some_and(|watcher| watcher(moment));
        vigil.next_turn.set(if is_urgent { now } else { now + PAUSE });
        is_urgent
    }

    #[inline(always)]
    pub(crate) fn count_miss(&self) {
        self.vigil.misses.update(|misses| misses.wrapping_add(1));
        if self.vigil.misses.get().is_multiple_of(MISSES_PER_GLANCE) {
            self.give_turn_while_polling();
        }
    }

    #[cold]
    #[inline(never)]
    fn give_turn_while_polling(&self) {
        self.give_turn(Moment::Polling);
    }

    /// For movement that a sleeping thread would not hear of.
    pub(crate) fn stir(&self) {
        self.vigil.stirrings.update(|count| count + 1);
        self.links.remote.as_ref().inspect(|remote| remote.aside.hush(false));
    }

    /// Ends a thread's sleep.
    #[cold]
    #[inline(never)]
    pub(crate) fn get_up(&self) {
        self.links.disarm();
        self.stir();
        self.vigil.watcher.get().inspect(|watcher| _ = watcher(Moment::Roused));
    }
}
