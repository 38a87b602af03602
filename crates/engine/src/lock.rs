//! The one lock around all of the library's state. It costs a branch until threads switch it on.
//!
//! It is released only inside [`unlocked`]: around a user's callback, and while waiting. The state
//! is built of `Rc` and `RefCell`, which is sound because only the lock's holder touches it.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};

static ON: AtomicBool = AtomicBool::new(false);
static LOCK: Mutex<()> = Mutex::new(());
/// Threads that wait for the lock. A holder that has nothing to do hands it over.
static WANTING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Never dropped with its thread, so MPI can still be called from exit handlers.
    static GUARD: Cell<Option<std::mem::ManuallyDrop<MutexGuard<'static, ()>>>> = const { Cell::new(None) };
}

/// Gives the lock to this thread, which is in the library, and makes every later call take it.
pub fn switch_on() {
    if !is_on() {
        acquire();
        ON.store(true, Relaxed);
    }
}

#[inline(always)]
pub(crate) fn is_on() -> bool {
    ON.load(Relaxed)
}

#[inline(always)]
pub(crate) fn is_wanted() -> bool {
    WANTING.load(Relaxed) != 0
}

/// This thread is in the library.
pub struct Held {
    on_this_thread: PhantomData<*const ()>,
}

/// # Safety
/// Unless the lock is switched on, no other thread is in the library until the result is dropped.
#[inline(always)]
pub unsafe fn enter() -> Held {
    if is_on() {
        acquire();
    }
    Held { on_this_thread: PhantomData }
}

impl Drop for Held {
    #[inline(always)]
    fn drop(&mut self) {
        if is_on() {
            release();
        }
    }
}

/// Runs `outside` without the lock. It must not touch the library's state, except by calling in
/// through an entry point.
#[inline]
pub fn unlocked<R>(outside: impl FnOnce() -> R) -> R {
    struct Reacquire;
    impl Drop for Reacquire {
        fn drop(&mut self) {
            // A call that `outside` made may have switched it on.
            if is_on() {
                acquire();
            }
        }
    }
    if is_on() {
        release();
    }
    let _reacquire = Reacquire;
    outside()
}

#[cold]
fn acquire() {
    let guard = LOCK.try_lock().unwrap_or_else(|refusal| {
        drop(refusal);
        WANTING.fetch_add(1, Relaxed);
        let guard = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        WANTING.fetch_sub(1, Relaxed);
        guard
    });
    GUARD.set(Some(std::mem::ManuallyDrop::new(guard)));
}

#[cold]
fn release() {
    drop(GUARD.take().map(std::mem::ManuallyDrop::into_inner));
}

/// State that belongs to whichever thread holds the lock.
pub struct Guarded<T>(T);

// SAFETY: `get` confines all use, of the value and of anything cloned from it, to the lock's holder.
unsafe impl<T> Sync for Guarded<T> {}

impl<T> Guarded<T> {
    pub const fn new(value: T) -> Self {
        Guarded(value)
    }

    /// # Safety
    /// The value, and all that is reached from it, is used only under a [`Held`], and never within
    /// [`unlocked`].
    #[inline(always)]
    pub unsafe fn get(&self) -> &T {
        &self.0
    }
}
