//! The locks on one rank's part of a window, in memory that its node shares. Zeros are a valid state.

use crate::sync::Apart;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicBool, AtomicU32};

/// In place of a count of shared holders.
const EXCLUSIVELY: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Exclusive,
    Shared,
    /// Shared, for a rank that holds another lock. If it queued, it could wait behind an exclusive
    /// request that waits for a rank that waits for that other lock.
    Overtaking,
}

/// A request for the lock.
#[derive(Clone, Copy)]
pub struct Ticket {
    number: u32,
    sharing: Sharing,
}

/// Requests queue, so a rank that polls under the lock cannot starve the one that it waits for.
#[repr(C)]
struct EpochLock {
    drawn: AtomicU32,
    served: AtomicU32,
    overtaking: AtomicU32,
    holders: AtomicU32,
}

#[repr(C)]
pub struct Guards {
    epochs: Apart<EpochLock>,
    /// Held for the length of one accumulate.
    accumulating: Apart<AtomicBool>,
}

impl Guards {
    pub fn request(&self, sharing: Sharing) -> Ticket {
        let EpochLock { drawn, overtaking, .. } = &self.epochs.0;
        let queue = if sharing == Sharing::Overtaking { overtaking } else { drawn };
        Ticket { number: queue.fetch_add(1, Relaxed), sharing }
    }

    /// Takes the lock, if it is the ticket's turn and the holders allow it. The ticket is then spent.
    pub fn try_take(&self, Ticket { number, sharing }: Ticket) -> bool {
        let EpochLock { served, overtaking, holders, .. } = &self.epochs.0;
        let admit = |held| match sharing {
            Sharing::Exclusive => (held == 0).then_some(EXCLUSIVELY),
            _ => (held != EXCLUSIVELY).then(|| held + 1),
        };
        let has_turn = sharing == Sharing::Overtaking || served.load(Relaxed) == number;
        // Pairs with `release`.
        if !has_turn || holders.fetch_update(Acquire, Relaxed, admit).is_err() {
            return false;
        }
        match sharing {
            Sharing::Overtaking => _ = overtaking.fetch_sub(1, Relaxed),
            _ => served.store(number.wrapping_add(1), Relaxed),
        }
        true
    }

    pub fn release(&self, sharing: Sharing) {
        let held = if sharing == Sharing::Exclusive { EXCLUSIVELY } else { 1 };
        self.epochs.0.holders.fetch_sub(held, Release);
    }

    /// If so, taking or releasing the lock may have let one of them in.
    pub fn has_requests(&self) -> bool {
        let EpochLock { drawn, served, overtaking, .. } = &self.epochs.0;
        drawn.load(Relaxed) != served.load(Relaxed) || overtaking.load(Relaxed) != 0
    }

    /// Runs `update`, which never waits, while no other process does so.
    #[inline(always)]
    pub fn atomically<T>(&self, update: impl FnOnce() -> T) -> T {
        // Pairs with the store below.
        while self.accumulating.0.compare_exchange(false, true, Acquire, Relaxed).is_err() {
            self.await_accumulate();
        }
        let result = update();
        self.accumulating.0.store(false, Release);
        result
    }

    #[cold]
    fn await_accumulate(&self) {
        /// After a few microseconds, the holder has probably lost its core.
        const SPINS: u32 = if cfg!(loom) { 0 } else { 128 };
        let mut spins = 0;
        while self.accumulating.0.load(Relaxed) {
            if spins == SPINS {
                crate::sync::yield_now();
            } else {
                spins += 1;
                std::hint::spin_loop();
            }
        }
    }
}

#[cfg(all(test, loom))]
mod models {
    use loom::sync::Arc;
    use loom::thread;

    use super::*;
    use crate::sync::UnsafeCell;

    struct Guarded(Guards, UnsafeCell<u32>);

    // SAFETY: that the cell may be shared is what the models check.
    unsafe impl Sync for Guarded {}

    impl Guarded {
        fn increment(&self) {
            // SAFETY: loom reports a race.
            self.1.with_mut(|count| unsafe { *count += 1 });
        }

        fn read(&self) -> u32 {
            // SAFETY: loom reports a race.
            self.1.with(|count| unsafe { *count })
        }

        fn epoch(&self, sharing: Sharing, body: impl FnOnce()) {
            let ticket = self.0.request(sharing);
            while !self.0.try_take(ticket) {
                thread::yield_now();
            }
            body();
            self.0.release(sharing);
        }
    }

    /// Runs two parties, from just before the tickets wrap.
    fn race(first: fn(&Guarded), second: fn(&Guarded), expected: u32) {
        loom::model(move || {
            let [drawn, served, overtaking, holders] =
                [u32::MAX, u32::MAX, 0, 0].map(AtomicU32::new);
            let epochs = Apart(EpochLock { drawn, served, overtaking, holders });
            let guards = Guards { epochs, accumulating: Apart(AtomicBool::new(false)) };
            let shared = Arc::new(Guarded(guards, UnsafeCell::new(0)));
            let theirs = shared.clone();
            let other = thread::spawn(move || first(&theirs));
            second(&shared);
            other.join().unwrap();
            assert_eq!(shared.read(), expected);
        });
    }

    fn write(it: &Guarded) {
        it.epoch(Sharing::Exclusive, || it.increment());
    }

    #[test]
    fn an_exclusive_lock_excludes_every_kind() {
        race(write, write, 2);
        race(write, |it| it.epoch(Sharing::Shared, || assert!(it.read() < 2)), 1);
        race(write, |it| it.epoch(Sharing::Overtaking, || assert!(it.read() < 2)), 1);
    }

    #[test]
    fn accumulates_take_turns() {
        let accumulate = |it: &Guarded| it.0.atomically(|| it.increment());
        race(accumulate, accumulate, 2);
    }
}
