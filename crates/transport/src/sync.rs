//! The atomics and cells of lock-free code, which are loom's when it is model-checked.

#[cfg(loom)]
pub use loom::{cell::UnsafeCell, sync::atomic, thread::yield_now};
#[cfg(not(loom))]
pub use std::{sync::atomic, thread::yield_now};

#[cfg(not(loom))]
#[repr(transparent)]
pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

#[cfg(not(loom))]
impl<T> UnsafeCell<T> {
    #[inline(always)]
    pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    #[inline(always)]
    pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

/// Keeps a value apart from its neighbours. Processors fetch cache lines in pairs.
#[repr(C, align(128))]
pub struct Apart<T>(pub T);
