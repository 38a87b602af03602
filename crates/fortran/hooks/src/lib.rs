//! What the Fortran library needs of the C library, beyond its API.
//!
//! Each C library exports one [`Library`], as `verbatim_fortran`. Handles here are Fortran's.

#![no_std]

use core::ffi::{c_char, c_void};

#[repr(C)]
pub struct Library {
    /// A handle in C is not just Fortran's, widened.
    pub converts_handles: bool,
    /// Of a handle in C, other than a file's.
    pub handle_bytes: usize,
    pub sentinels: extern "C" fn() -> Sentinels,
    /// C's values for the sentinels that most calls may be given.
    pub in_place: usize,
    pub status_ignore: usize,
    /// C's value for an attribute key.
    pub keyval: extern "C" fn(i32) -> i32,
    /// What is no communicator has no blocks, and a rank that is no root.
    pub shape: unsafe extern "C" fn(comm: i32) -> Shape,

    /// Says that a pointer in this thread's next call is to a Fortran procedure or attribute value.
    /// The call can then be the usual one, which a profiler sees.
    pub mark: extern "C" fn(pointer: usize, form: Form),
    pub unmark: extern "C" fn(pointer: usize),

    /// Makes a datatype, of which one is `repeats` times `count` of `datatype` in the section, and
    /// puts it in the place of `datatype`.
    pub select: unsafe extern "C" fn(
        site: &Site,
        name: *const c_char,
        section: &Section,
        count: isize,
        repeats: isize,
        datatype: &mut i32,
    ) -> i32,
    /// Has the request of a collective or of file I/O tell `follower` of its starts and ends.
    pub follow: unsafe extern "C" fn(request: i32, follower: Follower),
    /// Whether the address is in a GPU's memory that the processor cannot touch.
    pub is_out_of_reach: unsafe extern "C" fn(address: *mut u8) -> bool,
    /// Raises an error, and gives the code to return.
    pub refuse: unsafe extern "C" fn(site: &Site, refusal: Refusal) -> i32,
}

/// C's values for the rarer sentinels.
#[repr(C)]
pub struct Sentinels {
    pub buffer_automatic: usize,
    pub unweighted: usize,
    pub weights_empty: usize,
}

#[derive(Default)]
#[repr(C)]
pub struct Shape {
    pub rank: usize,
    /// How many ranks a collective has blocks for.
    pub peers: usize,
    pub sources: usize,
    pub destinations: usize,
}

/// The size of Fortran's attribute values and extra state.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub enum Form {
    /// In the calls of MPI 1.
    Integer,
    AddressSized,
}

/// Where an error is raised.
#[repr(C)]
pub struct Site {
    /// A string that is never freed.
    pub function: *const c_char,
    pub anchor: Anchor,
}

#[repr(C)]
pub enum Anchor {
    None,
    Comm(i32),
    Win(i32),
    File(i32),
    Session(i32),
}

#[repr(C)]
pub enum Refusal {
    /// The name of the argument.
    NotContiguous(*const c_char),
    /// For a copy of so many bytes.
    NoMemory(usize),
    /// For a section that the processor would have to copy.
    OnDevice,
}

/// The most that any compiler allows.
pub const MAX_RANK: usize = 31;

/// An array that is not contiguous: pieces of `piece` bytes, along `rank` axes, the fastest first.
#[repr(C)]
pub struct Section {
    pub start: *mut u8,
    pub piece: usize,
    pub rank: usize,
    pub axes: [Axis; MAX_RANK],
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Axis {
    pub len: usize,
    /// In bytes.
    pub stride: isize,
}

#[repr(C)]
pub struct Follower {
    pub state: *mut c_void,
    /// Before each `MPI_Start`.
    pub starting: unsafe extern "C" fn(*mut c_void),
    /// Before the program can learn that the operation has completed.
    pub ended: unsafe extern "C" fn(*mut c_void),
    pub free: unsafe extern "C" fn(*mut c_void),
}
