//! Writing for another core to read: past the caches, or into a line taken early.

#![allow(unsafe_code)]

use crate::Buffer;

impl Buffer<'_> {
    /// As [`Buffer::copy_from`], but with streaming stores where this view is contiguous and the
    /// processor has them. They are ordered before later stores, as ordinary ones would be.
    pub fn stream_from(self, source: Buffer<'_>) {
        #[cfg(target_arch = "x86_64")]
        if let Some(start) = self.contiguous().filter(|_| !source.is_on_device()) {
            return x86::stream(self, start, source);
        }
        self.copy_from(source);
    }
}

/// Starts to take the cache line of `place` from whichever core has it.
#[inline(always)]
pub fn prefetch_for_writing<T>(place: &T) {
    // SAFETY: a prefetch changes no memory, and processors that lack this one ignore it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) place, options(nostack, readonly, preserves_flags));
    }
    // SAFETY: a prefetch changes no memory.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pstl1keep, [{}]", in(reg) place, options(nostack, readonly, preserves_flags));
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};
    use std::mem::MaybeUninit;

    use crate::Buffer;

    type Line = [__m128i; 4];
    const LINE: usize = size_of::<Line>();
    /// Scattered data is packed this much at a time, in the first-level cache.
    const STAGE: usize = 2 << 10;

    /// `start` is the address of `into`.
    pub(super) fn stream(into: Buffer<'_>, start: *mut u8, source: Buffer<'_>) {
        let len = into.len();
        assert!(len == source.len(), "the buffers differ in length");
        let head = start.align_offset(LINE).min(len);
        let end = len - (len - head) % LINE;
        for (offset, len) in [(0, head), (end, len - end)] {
            into.range(offset, len).copy_from(source.range(offset, len));
        }
        // SAFETY: `head..end` is whole, aligned lines of both views, and the stage holds a piece.
        unsafe {
            if let Some(from) = source.contiguous() {
                lines(from.add(head), start.add(head), end - head);
            } else {
                let mut stage = MaybeUninit::<[u8; STAGE]>::uninit();
                for offset in (head..end).step_by(STAGE) {
                    let (piece, len) = (stage.as_mut_ptr().cast(), STAGE.min(end - offset));
                    Buffer::from_raw_bytes(piece, len).copy_from(source.range(offset, len));
                    lines(piece, start.add(offset), len);
                }
            }
            _mm_sfence();
        }
    }

    /// `to` is aligned to a line, and both are valid for `len` bytes.
    #[inline(always)]
    unsafe fn lines(from: *const u8, to: *mut u8, len: usize) {
        for index in 0..len / LINE {
            // SAFETY: the caller's contract. SSE2 is part of x86-64.
            unsafe {
                let line = from.cast::<Line>().add(index).read_unaligned();
                for (part, value) in line.into_iter().enumerate() {
                    _mm_stream_si128(
                        to.cast::<Line>().add(index).cast::<__m128i>().add(part),
                        value,
                    );
                }
            }
        }
    }
}
