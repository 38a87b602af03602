//! The locks on one rank's part of a window, in memory that its node shares. Zeros are a valid state.

use crate::sync::Apart;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicBool, AtomicU64};

/// Each word counts exclusive locks in its low half, and shared ones in its high half. A carry from
/// one to the other happens alike in both words.
const EXCLUSIVE: u64 = 1;
const SHARED: u64 = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Exclusive,
    Shared,
}

impl Sharing {
    fn increment(self) -> u64 {
        if self == Sharing::Exclusive { EXCLUSIVE } else { SHARED }
    }
}

/// A place in the queue for the lock.
#[derive(Clone, Copy)]
pub struct Ticket {
    earlier: u64,
    sharing: Sharing,
}

#[repr(C)]
pub struct Guards {
    /// The epoch lock: requests made, and requests that have ended. It is granted in order, so a
    /// rank that polls under it cannot starve the one that it waits for.
    epochs: Apart<[AtomicU64; 2]>,
    /// Held for the length of one accumulate.
    accumulating: Apart<AtomicBool>,
}

impl Guards {
    pub fn request(&self, sharing: Sharing) -> Ticket {
        Ticket { earlier: self.epochs.0[0].fetch_add(sharing.increment(), Relaxed), sharing }
    }

    pub fn is_granted(&self, Ticket { earlier, sharing }: Ticket) -> bool {
        // Pairs with `release`.
        let ended = self.epochs.0[1].load(Acquire);
        match sharing {
            Sharing::Exclusive => ended == earlier,
            Sharing::Shared => ended as u32 == earlier as u32,
        }
    }

    /// Says whether another request may be waiting for this one.
    pub fn release(&self, sharing: Sharing) -> bool {
        let [requested, ended] = &self.epochs.0;
        let before = ended.fetch_add(sharing.increment(), Release);
        let requested = requested.load(Relaxed);
        match sharing {
            Sharing::Exclusive => requested != before.wrapping_add(EXCLUSIVE),
            Sharing::Shared => requested as u32 != before as u32,
        }
    }

    /// Runs `update`, which never waits, while no other process does so.
    #[inline(always)]
    pub fn atomically<T>(&self, update: impl FnOnce() -> T) -> T {
        // Pairs with the store below.
        while self.accumulating.0.swap(true, Acquire) {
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
            while !self.0.is_granted(ticket) {
                thread::yield_now();
            }
            body();
            self.0.release(sharing);
        }
    }

    /// Runs two parties, from just before the count of exclusive locks carries.
    fn race(first: fn(&Guarded), second: fn(&Guarded), expected: u32) {
        loom::model(move || {
            let epochs = Apart([(); 2].map(|()| AtomicU64::new(u32::MAX.into())));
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
    fn an_exclusive_lock_excludes_both_kinds() {
        race(write, write, 2);
        race(write, |it| it.epoch(Sharing::Shared, || assert!(it.read() < 2)), 1);
    }

    #[test]
    fn accumulates_take_turns() {
        let accumulate = |it: &Guarded| it.0.atomically(|| it.increment());
        race(accumulate, accumulate, 2);
    }
}
