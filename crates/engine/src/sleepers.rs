//! The threads of this rank that sleep in a wait.
//!
//! A ring wakes one thread, which cannot know whom the news is for. So only one sleeps at the
//! doorbell, and it wakes the others whenever it wakes itself.

use std::cell::{Cell, RefCell};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::lock::{self, unlocked};

#[derive(Default)]
pub struct Sleepers {
    has_doorkeeper: Cell<bool>,
    others: RefCell<Vec<Thread>>,
    count: Cell<usize>,
}

impl Sleepers {
    /// If so, the peers must go on ringing, whatever another thread has found.
    pub fn has_doorkeeper(&self) -> bool {
        self.has_doorkeeper.get()
    }

    /// With those that have been woken, and wait for the lock.
    pub fn count(&self) -> usize {
        self.count.get()
    }

    /// Sleeps for at most `limit`, as `await_ring` does.
    pub fn nap(&self, limit: Duration, await_ring: impl FnOnce()) {
        self.count.update(|count| count + 1);
        if self.has_doorkeeper.replace(true) {
            let me = thread::current();
            self.others.borrow_mut().push(me.clone());
            unlocked(|| thread::park_timeout(limit));
            self.others.borrow_mut().retain(|other| other.id() != me.id());
        } else {
            unlocked(await_ring);
            self.has_doorkeeper.set(false);
            self.others.borrow_mut().drain(..).for_each(|other| other.unpark());
        }
        self.count.update(|count| count - 1);
        lock::discount_visit();
    }
}
