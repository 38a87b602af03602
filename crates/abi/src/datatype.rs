//! Arguments of datatype constructors, of packing, and of users' operations.

use std::ffi::c_void;
use std::ptr::NonNull;

use mpi::constants::{BYTE, Distribution};
use mpi::operation::UserFunction;
use mpi::{Address, Handle, Integer, Names, Result, UserBuffer};

use crate::handles::RawHandle;
use crate::scalars::{self, RawInteger, non_null};
use crate::{Abi, arrays, constants, fortran, handles};

pub unsafe fn distributions<A: Abi>(
    name: &'static str,
    start: *mut i32,
    len: usize,
) -> Result<Vec<Distribution>> {
    // SAFETY: the crate's contract.
    unsafe { arrays::read(name, start, len, |raw| scalars::decode::<A, _>(name, raw)) }?
        .into_iter()
        .collect()
}

pub fn distribution_argument<A: Abi>(raw: i32) -> Integer {
    if raw == constants::DISTRIBUTE_DFLT_DARG[A::COLUMN] {
        Integer::DefaultDistribution
    } else {
        raw.into()
    }
}

pub unsafe fn handles_out<A: Abi>(
    name: &'static str,
    start: *mut A::Handle,
) -> impl FnOnce(Vec<Handle>) -> Result<()> {
    move |list| {
        // SAFETY: the crate's contract.
        let slots = unsafe { arrays::borrow(name, start, list.len()) }?;
        for (slot, handle) in slots.iter_mut().zip(list) {
            *slot = handles::encode::<A, _>(handle);
        }
        Ok(())
    }
}

pub unsafe fn packed(names: Names, start: *mut c_void, len: usize) -> UserBuffer {
    // SAFETY: the crate's contract.
    unsafe { UserBuffer::new(names, Address::At(start.cast()), len as i64, BYTE) }
}

/// A place in packed bytes, which the function advances.
pub struct Position<R: RawInteger> {
    pointer: NonNull<R>,
    offset: usize,
}

impl<R: RawInteger> Position<R> {
    pub unsafe fn new(name: &'static str, pointer: *mut R) -> Result<Self> {
        let pointer = non_null(name, pointer)?;
        // SAFETY: the crate's contract.
        Ok(Position { pointer, offset: scalars::length(name, unsafe { pointer.read() })? })
    }
}

lends!(<R: RawInteger> Position<R>, offset: usize);

impl<R: RawInteger> Drop for Position<R> {
    fn drop(&mut self) {
        // It never passes the buffer's size, which has the same type.
        if let Ok(raw) = R::try_from(self.offset as i64) {
            // SAFETY: the contract of `new`.
            unsafe { self.pointer.write(raw) };
        }
    }
}

/// `R` is the type of the function's count. It must stay callable while the operation is in use.
pub unsafe fn user_function<A: Abi, R: RawInteger>(
    name: &'static str,
    function: *mut c_void,
) -> Result<UserFunction> {
    let function = non_null(name, function)?;
    // SAFETY: the caller's contract. Fortran's differs only in the type of the handle.
    Ok(unsafe {
        match fortran::take_mark(function.as_ptr()) {
            Some(_) => reduction::<A, R, i32>(function),
            None => reduction::<A, R, A::Handle>(function),
        }
    })
}

unsafe fn reduction<A: Abi, R: RawInteger, H: RawHandle>(
    function: NonNull<c_void>,
) -> UserFunction {
    type Raw<R, H> = unsafe extern "C-unwind" fn(*mut u8, *mut u8, *mut R, *mut H);
    // SAFETY: the standard gives the argument this type.
    let function = unsafe { std::mem::transmute::<NonNull<c_void>, Raw<R, H>>(function) };
    Box::new(move |input, inout, count, datatype| {
        let mut count =
            R::try_from(count.into()).unwrap_or_else(|_| unreachable!("any count holds an int"));
        let mut datatype = handles::encode::<A, _>(datatype);
        // SAFETY: the caller's contract; the library passes `count` elements at each address.
        unsafe { function(input, inout, &raw mut count, &raw mut datatype) }
    })
}
