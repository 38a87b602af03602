//! Strings, which in Fortran are padded with blanks and have no terminator.

use alloc::vec;
use alloc::vec::Vec;

use crate::{Argument, Length, Reference, SUCCESS, Word, words};

/// A string for C to read.
pub struct In(Vec<u8>);

impl In {
    /// Without trailing blanks.
    #[inline(never)]
    pub unsafe fn trimmed(start: Reference, len: Length) -> In {
        // SAFETY: the crate's contract.
        let text = unsafe { borrow(start, len) };
        let end = text.iter().rposition(|byte| *byte != b' ').map_or(0, |last| last + 1);
        In([&text[..end], &[0]].concat())
    }

    /// Without leading blanks either.
    #[inline(never)]
    pub unsafe fn stripped(start: Reference, len: Length) -> In {
        // SAFETY: the crate's contract.
        let In(mut text) = unsafe { In::trimmed(start, len) };
        text.drain(..text.iter().take_while(|byte| **byte == b' ').count());
        In(text)
    }

    pub fn is_empty(&self) -> bool {
        self.0.len() == 1
    }
}

impl Argument for In {
    fn word(&mut self) -> Word {
        self.0.as_ptr().expose_provenance()
    }
}

/// An empty string may have any address.
unsafe fn borrow<'a>(start: Reference, len: Length) -> &'a [u8] {
    // SAFETY: the crate's contract.
    if len == 0 { &[] } else { unsafe { core::slice::from_raw_parts(start, len as usize) } }
}

/// `MPI_MAX_LIBRARY_VERSION_STRING`, which no other limit of any ABI exceeds.
const LONGEST: usize = 8192;

/// A string for C to write. Fortran's gets as much as fits, and is left alone if C writes nothing.
pub struct Out {
    start: Reference,
    len: usize,
    /// It has no terminator until C writes one.
    room: Vec<u8>,
    result_len: Option<*mut i32>,
}

impl Out {
    #[inline(never)]
    pub fn new(start: Reference, len: Length) -> Out {
        let len = len as usize;
        Out { start, len, room: vec![b' '; len.max(LONGEST) + 1], result_len: None }
    }

    /// `place` gets the number of characters that were stored.
    pub fn counted_in(self, place: Reference) -> Out {
        Out { result_len: Some(place.cast()), ..self }
    }
}

impl Argument for Out {
    fn word(&mut self) -> Word {
        self.room.as_mut_ptr().expose_provenance()
    }

    #[inline(never)]
    unsafe fn finish(&mut self, _: i32) {
        let Some(end) = self.room.iter().position(|byte| *byte == 0) else { return };
        let stored = end.min(self.len);
        // SAFETY: the crate's contract, and `stored` is within both strings.
        unsafe {
            self.start.copy_from_nonoverlapping(self.room.as_ptr(), stored);
            self.start.add(stored).write_bytes(b' ', self.len - stored);
            self.result_len.inspect(|place| place.write(stored as i32));
        }
    }
}

/// An [`Out`] for which the program gives the most characters to store.
pub struct Prefix {
    text: Out,
    limit: isize,
}

impl Prefix {
    pub fn new(start: Reference, len: Length, limit: Word) -> Prefix {
        Prefix { text: Out::new(start, len), limit: limit.cast_signed().min(len as isize) }
    }

    pub fn limit(&self) -> Word {
        self.limit.cast_unsigned()
    }
}

impl Argument for Prefix {
    fn word(&mut self) -> Word {
        self.text.word()
    }

    unsafe fn finish(&mut self, code: i32) {
        // SAFETY: the crate's contract.
        unsafe { self.text.finish(code) }
    }
}

/// An [`Out`] with a size, which the call replaces by the size that the whole text needs. C's sizes
/// count the terminator, and Fortran's do not.
pub struct Measured {
    text: Out,
    place: *mut i32,
    given: i32,
    size: i32,
}

impl Measured {
    pub unsafe fn new(start: Reference, len: Length, size: Reference) -> Measured {
        // SAFETY: the crate's contract.
        let given = match unsafe { words::int(size) } as i32 {
            positive @ 1.. => positive.min(len as i32) + 1,
            other => other,
        };
        Measured { text: Out::new(start, len), place: size.cast(), given, size: given }
    }

    pub fn size(&mut self) -> Word {
        (&raw mut self.size).expose_provenance()
    }
}

impl Argument for Measured {
    fn word(&mut self) -> Word {
        self.text.word()
    }

    unsafe fn finish(&mut self, code: i32) {
        let is_found = self.size != self.given || self.text.room.contains(&0);
        if code == SUCCESS && is_found {
            // SAFETY: the crate's contract.
            unsafe {
                self.text.finish(code);
                self.place.write(self.size - 1);
            }
        }
    }
}
