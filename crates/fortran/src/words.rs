//! Integers.

use alloc::vec::Vec;

use crate::{Argument, Reference, SUCCESS, Word};

#[inline(always)]
pub unsafe fn int(place: Reference) -> Word {
    // SAFETY: the crate's contract.
    unsafe { place.cast::<i32>().read() as Word }
}

#[inline(always)]
pub unsafe fn wide(place: Reference) -> Word {
    // SAFETY: the crate's contract. A common block may misalign it.
    unsafe { place.cast::<Word>().read_unaligned() }
}

/// How many elements an array has. C's function refuses a negative count.
#[inline(always)]
pub fn length(count: Word) -> usize {
    count.cast_signed().max(0).cast_unsigned()
}

/// `ierror` is optional in `mpi_f08`.
#[inline(always)]
pub unsafe fn report(ierror: Reference, code: i32) {
    if !ierror.is_null() {
        // SAFETY: the crate's contract.
        unsafe { ierror.cast::<i32>().write(code) };
    }
}

/// A place in an array, or `MPI_UNDEFINED`, which C sets even if the call fails.
pub struct Index {
    place: *mut i32,
    index: i32,
}

impl Index {
    const UNSET: i32 = i32::MIN;

    pub fn new(place: Reference) -> Index {
        Index { place: place.cast(), index: Index::UNSET }
    }
}

impl Argument for Index {
    fn word(&mut self) -> Word {
        (&raw mut self.index).expose_provenance()
    }

    unsafe fn finish(&mut self, _: i32) {
        if self.index != Index::UNSET {
            // SAFETY: the crate's contract.
            unsafe { self.place.write(self.index + i32::from(self.index >= 0)) };
        }
    }
}

/// As many places in an array as C sets `count` to.
pub struct Indices {
    start: *mut i32,
    count: *mut i32,
}

impl Indices {
    pub unsafe fn new(start: Reference, count: Reference) -> Indices {
        // SAFETY: the crate's contract. A call that fails may leave it so.
        unsafe { count.cast::<i32>().write(0) };
        Indices { start: start.cast(), count: count.cast() }
    }
}

impl Argument for Indices {
    fn word(&mut self) -> Word {
        self.start.expose_provenance()
    }

    unsafe fn finish(&mut self, _: i32) {
        // SAFETY: the crate's contract, and C has stored so many.
        unsafe { (0..length(int(self.count.cast()))).for_each(|index| *self.start.add(index) += 1) }
    }
}

/// Default integers, where C has an array of `MPI_Aint`.
pub struct Widened(Vec<Word>);

impl Widened {
    pub unsafe fn new(start: Reference, count: Word) -> Widened {
        // SAFETY: the crate's contract.
        let read = |index| unsafe { int(start.cast::<i32>().add(index).cast()) };
        Widened((0..length(count)).map(read).collect())
    }
}

impl Argument for Widened {
    fn word(&mut self) -> Word {
        self.0.as_ptr().expose_provenance()
    }
}

/// A default integer, where C stores an `MPI_Aint`. It wraps, so that two addresses still differ by
/// their distance.
pub struct Narrowed {
    place: *mut i32,
    value: isize,
}

impl Narrowed {
    pub fn new(place: Reference) -> Narrowed {
        Narrowed { place: place.cast(), value: 0 }
    }
}

impl Argument for Narrowed {
    fn word(&mut self) -> Word {
        (&raw mut self.value).expose_provenance()
    }

    unsafe fn finish(&mut self, code: i32) {
        if code == SUCCESS {
            // SAFETY: the crate's contract.
            unsafe { self.place.write(self.value as i32) };
        }
    }
}

/// An output of C's that Fortran has no place for.
pub struct Discarded(pub Word);

impl Argument for Discarded {
    fn word(&mut self) -> Word {
        (&raw mut self.0).expose_provenance()
    }
}
