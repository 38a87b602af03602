//! The lengths of arrays that follow from a communicator.

use fortran_hooks::Shape;

use crate::{LIBRARY, Reference, Word};

pub unsafe fn shape(comm: Reference) -> Shape {
    // SAFETY: the crate's contract.
    unsafe { (LIBRARY.shape)(comm.cast::<i32>().read()) }
}

/// How many blocks `buffer` has in a collective.
pub unsafe fn blocks(comm: Reference, buffer: Word) -> Word {
    // SAFETY: the crate's contract.
    if buffer == LIBRARY.in_place { 0 } else { unsafe { shape(comm) }.peers }
}

/// `count` at the root. Elsewhere it and its array may be anything.
pub unsafe fn at_root(comm: Reference, root: Word, count: Word) -> Word {
    // SAFETY: the crate's contract.
    if unsafe { shape(comm) }.rank == root { count } else { 0 }
}
