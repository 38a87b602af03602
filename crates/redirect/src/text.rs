//! A path or a message, built without an allocator.

use core::ffi::CStr;
use core::mem::MaybeUninit;

/// What does not fit is cut off. A zero follows the last byte.
pub struct Text {
    bytes: [MaybeUninit<u8>; Self::MOST + 1],
    length: usize,
}

impl Text {
    /// Enough for a message with several paths. No more, since a thread's stack may be small.
    pub const MOST: usize = 2047;

    pub fn of(parts: &[&[u8]]) -> Self {
        let mut text = Self { bytes: [MaybeUninit::uninit(); _], length: 0 };
        text.set(parts);
        text
    }

    pub fn set(&mut self, parts: &[&[u8]]) {
        self.length = 0;
        self.add(parts);
    }

    pub fn add(&mut self, parts: &[&[u8]]) {
        for &byte in parts.iter().copied().flatten().take(Self::MOST - self.length) {
            self.bytes[self.length].write(byte);
            self.length += 1;
        }
        self.bytes[self.length].write(0);
    }

    pub fn with_number(mut self, number: usize) -> Self {
        for place in (0..=number.checked_ilog10().unwrap_or(0)).rev() {
            self.add(&[&[b'0' + (number / 10_usize.pow(place) % 10) as u8]]);
        }
        self
    }

    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: they have been written.
        unsafe { self.bytes[..self.length].assume_init_ref() }
    }

    pub fn as_c_str(&self) -> &CStr {
        // SAFETY: the bytes and the zero after them have been written.
        unsafe { CStr::from_ptr(self.bytes.as_ptr().cast()) }
    }
}

/// The directory with its last slash, and the file's name.
pub fn split_path(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(path.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1))
}
