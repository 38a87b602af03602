//! Owned, uninitialised bytes for data on its way somewhere.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::OnceLock;

use crate::Buffer;

/// Enough for every basic type, and what `malloc` gives without its slower aligned path.
const ALIGNMENT: usize = 16;

static LAST_WORDS: OnceLock<fn(usize) -> !> = OnceLock::new();

/// Bytes on the heap, aligned for any basic type. They must be written before they are read.
#[derive(Debug)]
pub struct Scratch {
    address: NonNull<u8>,
    allocation: Layout,
}

// SAFETY: the bytes are owned, and a view borrows the owner, so none is left behind by a move.
unsafe impl Send for Scratch {}

impl Scratch {
    /// Like `Vec`, treats a lack of memory as fatal.
    #[inline]
    pub fn new(len: usize) -> Self {
        Self::try_new(len).unwrap_or_else(|| match Layout::from_size_align(len, ALIGNMENT) {
            Ok(_) if let Some(end) = LAST_WORDS.get() => end(len),
            Ok(allocation) => alloc::handle_alloc_error(allocation),
            Err(_) => panic!("{len} bytes of scratch space exceed the address space"),
        })
    }

    /// Has `end` called with the length for which [`Scratch::new`] finds no memory.
    pub fn on_lack_of_memory(end: fn(usize) -> !) {
        LAST_WORDS.get_or_init(|| end);
    }

    /// `None` if there is not that much memory.
    #[inline]
    pub fn try_new(len: usize) -> Option<Self> {
        let allocation = Layout::from_size_align(len, ALIGNMENT).ok()?;
        let address = match len {
            0 => std::ptr::without_provenance_mut(ALIGNMENT),
            // SAFETY: the size is not zero.
            _ => unsafe { alloc::alloc(allocation) },
        };
        Some(Scratch { address: NonNull::new(address)?, allocation })
    }

    #[inline]
    pub fn view(&self) -> Buffer<'_> {
        // SAFETY: the bytes live as long as the borrow, and no reference to them exists.
        unsafe { Buffer::from_raw_bytes(self.address.as_ptr(), self.allocation.size()) }
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if self.allocation.size() != 0 {
            // SAFETY: `try_new` allocated it with this layout.
            unsafe { alloc::dealloc(self.address.as_ptr(), self.allocation) }
        }
    }
}
