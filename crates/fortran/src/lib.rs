//! Fortran's entry points. Each converts its arguments, as `api/bindings/conversions.api` says, and
//! calls C's function by its exported name, so that a profiler of C's calls sees it.
//!
//! The code is compiled once and linked for each ABI, so it takes what differs between them from
//! the C library, at run time. It has no state. Without `std`, it can share a static link with that
//! library.
//!
//! Every `unsafe fn` has the same contract, which is the standard's: a [`Reference`] is to what the
//! procedure's interface says, until the call returns.

#![no_std]
#![allow(unsafe_code)]

extern crate alloc;

mod argv;
mod comms;
mod descriptor;
mod handles;
mod marks;
mod procedures;
#[cfg(not(test))]
mod runtime;
mod sections;
mod sentinels;
mod stage;
mod strings;
mod words;

use fortran_hooks::Library;

/// An argument of Fortran's.
type Reference = *mut u8;

/// The hidden length of a string. Some compilers pass 32 bits and others 64, in the same place.
type Length = u32;

/// An argument of C's. Each is an integer or a pointer, and takes one register or one slot of the
/// stack, of which a narrower type is the low part.
type Word = usize;

const _: () = assert!(cfg!(target_endian = "little") && size_of::<Word>() == 8);

/// An argument that needs memory during the call, or work after it. It is not moved in between.
trait Argument {
    fn word(&mut self) -> Word;

    /// `code` is what C's function returned.
    unsafe fn finish(&mut self, _code: i32) {}
}

const SUCCESS: i32 = 0;

unsafe extern "C" {
    #[link_name = "verbatim_fortran"]
    safe static LIBRARY: Library;
}

#[allow(non_snake_case, unused_variables, clippy::all, clippy::undocumented_unsafe_blocks)]
mod entries {
    use fortran_hooks::{Anchor, Form, Site};

    use crate::*;

    include!(concat!(env!("OUT_DIR"), "/entries.rs"));
}
