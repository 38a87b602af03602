//! The arrays that describe graphs.

use mpi::topology::Weights;
use mpi::{Integer, OpenArray, Result};

use crate::constants::{self, PerAbi};
use crate::{Abi, arrays, scalars};

/// What the symbols `MPI_UNWEIGHTED` and `MPI_WEIGHTS_EMPTY` point to, in ABIs that have them. A
/// program may hold its own copy of such a symbol, but the copy points here too.
pub static UNWEIGHTED: i32 = 0;
pub static WEIGHTS_EMPTY: i32 = 0;

fn is<A: Abi>(pointer: *mut i32, values: PerAbi<Option<isize>>, target: &'static i32) -> bool {
    match values[A::COLUMN] {
        Some(value) => pointer.addr().cast_signed() == value,
        None => std::ptr::eq(pointer, target),
    }
}

/// The values of `MPI_UNWEIGHTED` and `MPI_WEIGHTS_EMPTY`.
pub fn sentinels<A: Abi>() -> [usize; 2] {
    [(constants::UNWEIGHTED, &UNWEIGHTED), (constants::WEIGHTS_EMPTY, &WEIGHTS_EMPTY)].map(
        |(values, target)| {
            values[A::COLUMN].map_or((&raw const *target).addr(), isize::cast_unsigned)
        },
    )
}

fn is_unweighted<A: Abi>(pointer: *mut i32) -> bool {
    is::<A>(pointer, constants::UNWEIGHTED, &UNWEIGHTED)
}

/// `MPI_WEIGHTS_EMPTY` becomes a null pointer, which serves for an array of no items.
fn items<A: Abi>(pointer: *mut i32) -> *mut i32 {
    let is_empty = is::<A>(pointer, constants::WEIGHTS_EMPTY, &WEIGHTS_EMPTY);
    if is_empty { std::ptr::null_mut() } else { pointer }
}

pub unsafe fn weights<A: Abi>(name: &'static str, start: *mut i32) -> Weights {
    match is_unweighted::<A>(start) {
        true => Weights::Unweighted,
        // SAFETY: the crate's contract.
        false => Weights::Listed(unsafe { arrays::open(name, items::<A>(start)) }),
    }
}

/// Stores as many weights as there is room for, unless the program asks for none.
pub unsafe fn weights_out<A: Abi>(
    name: &'static str,
    start: *mut i32,
    capacity: usize,
) -> Result<impl FnOnce(Vec<u32>) -> Result<()>> {
    let capacity = if is_unweighted::<A>(start) { 0 } else { capacity };
    // SAFETY: the crate's contract.
    unsafe { arrays::out::<A, _, _>(name, items::<A>(start), Some(capacity)) }
}

pub unsafe fn ranks<A: Abi>(name: &'static str, start: *mut i32) -> OpenArray<Integer> {
    // SAFETY: the crate's contract; the reader is given only `start`, which points to `int`s.
    unsafe {
        OpenArray::new(name, start.cast(), |start, index| {
            scalars::integer::<A>(start.cast::<i32>().add(index).read())
        })
    }
}
