//! The way into and out of the library: the lock, the error handler, and no panic past C.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use mpi::constants::Class;
use mpi::errors::Anchor;
use mpi::{Error, ErrorCode, Mpi, Result};

use crate::{Abi, scalars};

/// Runs a function that needs MPI to be open. `anchor` is where its errors are raised.
#[inline(always)]
pub unsafe fn running<A: Abi>(
    function: &'static str,
    anchor: Anchor,
    body: impl FnOnce(&'static Mpi) -> Result<()>,
) -> i32 {
    // SAFETY: the program keeps to the thread level that it asked for.
    let (held, mpi) = unsafe { Mpi::enter_if_open() };
    let Some(mpi) = mpi else {
        drop(held);
        // SAFETY: the caller's contract is the same.
        return unsafe { fail::<A>(function, anchor, mpi::environment::not_open()) };
    };
    match without_panic(|| body(mpi)) {
        Ok(()) => match held.leave_if_unlocked() {
            None => 0,
            Some(_held) => finish_locked::<A>(mpi, function, anchor),
        },
        Err(error) => raise::<A>(mpi, function, anchor, error),
    }
}

/// The lock is on in every process that uses CUDA.
#[cold]
#[inline(never)]
fn finish_locked<A: Abi>(mpi: &Mpi, function: &'static str, anchor: Anchor) -> i32 {
    mpi::device::outcome().map_or_else(|error| raise::<A>(mpi, function, anchor, error), |()| 0)
}

/// Runs a function that any thread may call, whether or not MPI is open.
#[inline(always)]
pub unsafe fn anytime<A: Abi>(
    function: &'static str,
    anchor: Anchor,
    body: impl FnOnce(&'static Mpi) -> Result<()>,
) -> i32 {
    // SAFETY: the program keeps to the thread level that it asked for.
    let (_held, mpi) = unsafe { Mpi::enter_from_any_thread() };
    match without_panic(|| body(mpi)) {
        Ok(()) => 0,
        Err(error) => raise::<A>(mpi, function, anchor, error),
    }
}

/// Runs a function that touches no state unless it fails.
#[inline(always)]
pub unsafe fn stateless<A: Abi>(
    function: &'static str,
    anchor: Anchor,
    body: impl FnOnce() -> Result<()>,
) -> i32 {
    match without_panic(body) {
        Ok(()) => 0,
        // SAFETY: the caller's contract is the same.
        Err(error) => unsafe { fail::<A>(function, anchor, error) },
    }
}

/// Runs a function of the tool information interface, whose errors reach no handler.
pub unsafe fn quiet<A: Abi>(body: impl FnOnce(&'static Mpi) -> Result<()>) -> i32 {
    // SAFETY: the program keeps to the thread level that it asked for.
    let (_held, mpi) = unsafe { Mpi::enter_from_any_thread() };
    match without_panic(|| body(mpi)) {
        Ok(()) => 0,
        Err(error) => scalars::encode_error_code::<A>(mpi::tools::code_of(&error)),
    }
}

#[cold]
#[inline(never)]
unsafe fn fail<A: Abi>(function: &'static str, anchor: Anchor, error: Error) -> i32 {
    // SAFETY: the caller's contract is the same.
    unsafe { anytime::<A>(function, anchor, |_| Err(error)) }
}

/// Runs outside `catch_unwind`, so that a C++ error handler may throw.
#[cold]
#[inline(never)]
fn raise<A: Abi>(mpi: &Mpi, function: &'static str, anchor: Anchor, error: Error) -> i32 {
    // An ABI that lacks a class has another in its place, whose text the program will ask for.
    let known = |code| scalars::error_code::<A>(scalars::encode_error_code::<A>(code));
    let code: ErrorCode = mpi::errors::raise(mpi, function, anchor, error.map_code(known));
    scalars::encode_error_code::<A>(code)
}

#[inline(always)]
fn without_panic(body: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(bug(panic)))
}

/// The panic hook has already printed what went wrong, and where.
#[cold]
fn bug(_panic: Box<dyn Any + Send>) -> Error {
    Error::new(Class::Intern, "Verbatim failed an internal check")
        .help("this is a bug in Verbatim; please report it with the message above")
}
