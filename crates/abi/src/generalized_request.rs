//! The callbacks of a generalised request.

use std::ffi::c_void;
use std::mem::transmute;

use mpi::generalized_request::Callbacks;
use mpi::{ErrorCode, Result, Status};

use crate::scalars::{error_code, non_null};
use crate::{Abi, fortran, status};

type RawQuery<A> = unsafe extern "C-unwind" fn(*mut c_void, *mut <A as Abi>::Status) -> i32;
type RawFree = unsafe extern "C-unwind" fn(*mut c_void) -> i32;
type RawCancel = unsafe extern "C-unwind" fn(*mut c_void, i32) -> i32;

struct Raw<A: Abi> {
    query: RawQuery<A>,
    free: RawFree,
    cancel: RawCancel,
    extra_state: *mut c_void,
}

/// Takes the query, free and cancel functions with their names. They must stay callable for as
/// long as the request lives.
pub unsafe fn callbacks<A: Abi>(
    functions: [(&'static str, *mut c_void); 3],
    extra_state: *mut c_void,
) -> Result<Box<dyn Callbacks>> {
    let [query, free, cancel] = functions.map(|(name, function)| non_null(name, function));
    if fortran::take_mark(functions[0].1).is_some() {
        // SAFETY: the caller's contract.
        return Ok(unsafe {
            fortran::callbacks::request::<A>([query?, free?, cancel?], extra_state)
        });
    }
    // SAFETY: the standard gives the arguments these types, and they are not null.
    Ok(Box::new(unsafe {
        Raw::<A> {
            query: transmute::<*mut c_void, RawQuery<A>>(query?.as_ptr()),
            free: transmute::<*mut c_void, RawFree>(free?.as_ptr()),
            cancel: transmute::<*mut c_void, RawCancel>(cancel?.as_ptr()),
            extra_state,
        }
    }))
}

impl<A: Abi> Callbacks for Raw<A> {
    fn query(&self, status: &mut Status) -> ErrorCode {
        // SAFETY: the contract of `callbacks`, and the status outlives the call.
        let query = |raw| unsafe { (self.query)(self.extra_state, raw) };
        error_code::<A>(status::lend::<A, _>(status, query))
    }

    fn free(&self) -> ErrorCode {
        // SAFETY: the contract of `callbacks`.
        error_code::<A>(unsafe { (self.free)(self.extra_state) })
    }

    fn cancel(&self, is_complete: bool) -> ErrorCode {
        // SAFETY: the contract of `callbacks`.
        error_code::<A>(unsafe { (self.cancel)(self.extra_state, is_complete.into()) })
    }
}
