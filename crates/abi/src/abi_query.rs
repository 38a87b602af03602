//! Answers that depend on the ABI.

use mpi::{Handle, Result};

use crate::{Abi, Standard, handles, scalars};

/// Stores a number in the standard ABI, and -1 in any other.
pub unsafe fn number_out<A: Abi>(
    name: &'static str,
    pointer: *mut i32,
) -> Result<impl FnOnce(i32) -> Result<()>> {
    // SAFETY: the crate's contract.
    let store = unsafe { scalars::out::<A, i32, i32>(name, pointer) }?;
    Ok(move |value| store(if A::COLUMN == Standard::COLUMN { value } else { -1 }))
}

/// Stores a constant of the ABI.
pub unsafe fn constant_out<A: Abi>(
    name: &'static str,
    pointer: *mut i32,
    value: i32,
) -> Result<impl FnOnce(()) -> Result<()>> {
    // SAFETY: the crate's contract.
    let store = unsafe { scalars::out::<A, i32, i32>(name, pointer) }?;
    Ok(move |()| store(value))
}

/// Stores the handle that an answer gives once it is told whether the ABI is the standard's.
pub unsafe fn handle_out<A: Abi, F: FnOnce(bool) -> Result<Handle>>(
    name: &'static str,
    pointer: *mut A::Handle,
) -> Result<impl FnOnce(F) -> Result<()>> {
    // SAFETY: the crate's contract.
    let store = unsafe { handles::out::<A, _, Handle>(name, pointer) }?;
    Ok(move |answer: F| store(answer(A::COLUMN == Standard::COLUMN)?))
}
