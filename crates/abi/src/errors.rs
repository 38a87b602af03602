//! A program's error handlers.

use std::ffi::c_void;

use mpi::Result;
use mpi::constants::Object;
use mpi::errors::Callback;

use crate::handles::RawHandle;
use crate::scalars::{encode_error_code, error_code, non_null};
use crate::{Abi, fortran, handles};

/// It may unwind, so that a handler written in C++ can throw.
type RawHandler<R> = unsafe extern "C-unwind" fn(*mut R, *mut i32, ...);

/// `function` must stay callable for as long as the handler is in use.
pub unsafe fn handler<A: Abi, R: RawHandle>(
    name: &'static str,
    function: *mut c_void,
    serves: Object,
) -> Result<Callback> {
    let function = non_null(name, function)?.as_ptr();
    // SAFETY: the caller's contract. Fortran's differs only in the type of the handle.
    Ok(unsafe {
        match fortran::take_mark(function) {
            Some(_) => callback::<A, i32>(function, serves),
            None => callback::<A, R>(function, serves),
        }
    })
}

unsafe fn callback<A: Abi, R: RawHandle>(function: *mut c_void, serves: Object) -> Callback {
    // SAFETY: the standard gives the argument this type, and it is not null.
    let function = unsafe { std::mem::transmute::<*mut c_void, RawHandler<R>>(function) };
    let function = Box::new(move |object, code| {
        let mut object = handles::encode::<A, R>(object);
        let mut code = encode_error_code::<A>(code);
        // SAFETY: both places outlive the call. The null ends the list for a handler that reads
        // an optional message, as some that were written for other libraries do.
        unsafe { function(&raw mut object, &raw mut code, std::ptr::null::<c_void>()) };
        error_code::<A>(code)
    });
    Callback { serves, function }
}
