//! The one lock around all of the library's state. It takes no atomic operation until threads
//! switch it on, and it is never switched off.
//!
//! It is released only inside [`unlocked`]: around a user's callback, and while waiting. The state
//! is built of `Rc` and `RefCell`, which is sound because only the lock's holder touches it.
//!
//! While the lock is off, the one thread that may be in the library raises a plain flag. So another
//! thread can switch the lock on at any time, and wait for that one to leave.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, compiler_fence};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

static ON: AtomicBool = AtomicBool::new(false);
/// A thread is in the library without the lock.
static INSIDE: AtomicBool = AtomicBool::new(false);
static LOCK: Mutex<()> = Mutex::new(());
/// Threads that wait for the lock. A holder that has nothing to do hands it over.
static WANTING: AtomicUsize = AtomicUsize::new(0);
/// How often the lock has been taken past waiting threads, since one of them last got it.
static OVERTAKINGS: AtomicUsize = AtomicUsize::new(0);
/// A handover takes as long as hundreds of short calls, so it is not forced sooner.
const MOST_OVERTAKINGS: usize = 256;
/// How often the lock has been taken, other than to see that there is nothing to do.
static VISITS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// Never dropped with its thread, so MPI can still be called from exit handlers.
    static GUARD: Cell<Option<ManuallyDrop<MutexGuard<'static, ()>>>> = const { Cell::new(None) };
}

/// Gives the lock to this thread, which is in the library, and makes every later call take it.
/// Other calls may come in first, as in [`unlocked`].
pub fn switch_on() {
    unlocked(|| {
        // In turn with `take_over`, which may be half done.
        let _turn = lock();
        ON.store(true, Relaxed);
    });
}

#[inline(always)]
pub fn is_on() -> bool {
    ON.load(Relaxed)
}

#[inline(always)]
pub(crate) fn is_wanted() -> bool {
    WANTING.load(Relaxed) != 0
}

/// Changes when a thread makes a call, once the lock is on.
pub(crate) fn visits() -> u64 {
    VISITS.load(Relaxed)
}

/// For a thread that has just taken the lock after a nap.
pub(crate) fn discount_visit() {
    VISITS.store(visits().wrapping_sub(is_on().into()), Relaxed);
}

/// This thread is in the library.
pub struct Held {
    on_this_thread: PhantomData<*const ()>,
}

/// # Safety
/// Unless the lock is switched on, no other thread calls this until the result is dropped.
#[inline(always)]
pub unsafe fn enter() -> Held {
    come_in();
    Held { on_this_thread: PhantomData }
}

/// Enters at any thread level. The second thread that ever does so switches the lock on.
///
/// # Safety
/// The first thread that calls this keeps to the contract of [`enter`].
pub unsafe fn enter_from_any_thread() -> Held {
    static HAS_FIRST: AtomicBool = AtomicBool::new(false);
    thread_local!(static IS_FIRST: bool = !HAS_FIRST.swap(true, Relaxed));
    match !is_on() && IS_FIRST.with(|is_first| *is_first) {
        true => come_in(),
        false => take_over(),
    }
    Held { on_this_thread: PhantomData }
}

impl Held {
    /// Leaves, or gives this back if the lock is on.
    #[inline(always)]
    pub fn leave_if_unlocked(self) -> Option<Held> {
        if is_on() {
            return Some(self);
        }
        std::mem::forget(self);
        INSIDE.store(false, Release);
        None
    }
}

impl Drop for Held {
    #[inline(always)]
    fn drop(&mut self) {
        go_out();
    }
}

/// Runs `outside` without the lock. It must not touch the library's state, except by calling in
/// through an entry point.
#[inline]
pub fn unlocked<R>(outside: impl FnOnce() -> R) -> R {
    struct Return;
    impl Drop for Return {
        fn drop(&mut self) {
            come_in();
        }
    }
    go_out();
    let _return = Return;
    outside()
}

#[inline(always)]
fn come_in() {
    INSIDE.store(true, Relaxed);
    // With the fence in `take_over`: either that thread sees the flag, or this one sees the switch.
    compiler_fence(SeqCst);
    if is_on() {
        acquire();
    }
}

#[inline(always)]
fn go_out() {
    if is_on() {
        release();
    }
    // Pairs with the load in `take_over`.
    INSIDE.store(false, Release);
}

/// Takes the lock, having switched it on and waited for the thread that is inside without it.
fn take_over() {
    let guard = lock();
    if !ON.swap(true, SeqCst) {
        WANTING.fetch_add(1, Relaxed);
        sys::process::fence_all_threads();
        while INSIDE.load(Acquire) {
            std::thread::sleep(Duration::from_micros(100));
        }
        WANTING.fetch_sub(1, Relaxed);
    }
    GUARD.set(Some(ManuallyDrop::new(guard)));
}

#[cold]
fn acquire() {
    INSIDE.store(false, Release);
    GUARD.set(Some(ManuallyDrop::new(lock())));
    VISITS.store(visits().wrapping_add(1), Relaxed);
}

fn lock() -> MutexGuard<'static, ()> {
    while is_wanted() && OVERTAKINGS.load(Relaxed) >= MOST_OVERTAKINGS {
        std::thread::yield_now();
    }
    if let Ok(guard) = LOCK.try_lock() {
        OVERTAKINGS.store(OVERTAKINGS.load(Relaxed) + usize::from(is_wanted()), Relaxed);
        return guard;
    }
    WANTING.fetch_add(1, Relaxed);
    let guard = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    WANTING.fetch_sub(1, Relaxed);
    OVERTAKINGS.store(0, Relaxed);
    guard
}

/// Does nothing for a thread that came in before the lock was switched on.
#[cold]
fn release() {
    drop(GUARD.take().map(ManuallyDrop::into_inner));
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
