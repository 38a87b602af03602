//! Fortran's callbacks for generalised requests and data representations. Each takes its arguments
//! by reference, and gives its code in the last.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::transmute;
use std::ptr::NonNull;

use fortran_hooks::Form;
use mpi::generalized_request::Callbacks;
use mpi::io::{Conversion, Extent};
use mpi::{ErrorCode, Status};

use super::attribute::extra_state;
use crate::scalars::{RawInteger, error_code};
use crate::{Abi, constants, handles, status};

type Procedure = NonNull<c_void>;

type RawQuery = unsafe extern "C-unwind" fn(*mut c_void, *mut c_void, &mut i32);
type RawFree = unsafe extern "C-unwind" fn(*mut c_void, &mut i32);
type RawCancel = unsafe extern "C-unwind" fn(*mut c_void, &mut i32, &mut i32);

struct Request<A> {
    query: RawQuery,
    free: RawFree,
    cancel: RawCancel,
    /// The program's own variable, as in MPICH and Open MPI: programs read what `free` leaves there.
    extra_state: *mut c_void,
    abi: PhantomData<A>,
}

/// They must stay callable for as long as the request lives.
pub unsafe fn request<A: Abi>(
    [query, free, cancel]: [Procedure; 3],
    extra_state: *mut c_void,
) -> Box<dyn Callbacks> {
    // SAFETY: the standard gives the arguments these types.
    Box::new(unsafe {
        Request::<A> {
            query: transmute::<Procedure, RawQuery>(query),
            free: transmute::<Procedure, RawFree>(free),
            cancel: transmute::<Procedure, RawCancel>(cancel),
            extra_state,
            abi: PhantomData,
        }
    })
}

fn code_of(call: impl FnOnce(&mut i32)) -> i32 {
    let mut code = 0;
    call(&mut code);
    code
}

impl<A: Abi> Callbacks for Request<A> {
    fn query(&self, status: &mut Status) -> ErrorCode {
        error_code::<A>(status::lend::<A, _>(status, |raw| {
            // SAFETY: the contract of `request`, and the status outlives the call.
            code_of(|code| unsafe { (self.query)(self.extra_state, raw.cast(), code) })
        }))
    }

    fn free(&self) -> ErrorCode {
        // SAFETY: the contract of `request`.
        error_code::<A>(code_of(|code| unsafe { (self.free)(self.extra_state, code) }))
    }

    fn cancel(&self, is_complete: bool) -> ErrorCode {
        let mut flag = is_complete.into();
        // SAFETY: the contract of `request`.
        error_code::<A>(code_of(|code| unsafe { (self.cancel)(self.extra_state, &mut flag, code) }))
    }
}

/// `R` is the type of the function's count. It must stay callable for as long as MPI runs.
pub unsafe fn conversion<A: Abi, R: RawInteger>(
    function: Procedure,
    state: *mut c_void,
) -> Conversion {
    type Raw<R> = unsafe extern "C-unwind" fn(
        *mut u8,
        &mut i32,
        &mut R,
        *mut u8,
        &mut i64,
        &mut isize,
        &mut i32,
    );
    // SAFETY: the standard gives the arguments these types.
    let (function, state) = unsafe {
        (transmute::<Procedure, Raw<R>>(function), extra_state(state, Form::AddressSized))
    };
    Box::new(move |memory, datatype, count, stored, position| {
        let mut count =
            R::try_from(count as i64).unwrap_or_else(|_| unreachable!("a batch fits an int"));
        let (mut datatype, mut position) = (handles::encode::<A, i32>(datatype), position as i64);
        // SAFETY: the caller's contract; the library passes buffers that hold these items.
        code_of(|code| unsafe {
            function(
                memory,
                &mut datatype,
                &mut count,
                stored,
                &mut position,
                &mut { state },
                code,
            );
        })
    })
}

pub unsafe fn extent<A: Abi>(function: Procedure, state: *mut c_void) -> Extent {
    type Raw = unsafe extern "C-unwind" fn(&mut i32, &mut isize, &mut isize, &mut i32);
    // SAFETY: the standard gives the arguments these types.
    let (function, state) =
        unsafe { (transmute::<Procedure, Raw>(function), extra_state(state, Form::AddressSized)) };
    Box::new(move |datatype| {
        let (mut datatype, mut extent) = (handles::encode::<A, i32>(datatype), 0);
        // SAFETY: as for `conversion`.
        let code =
            code_of(|code| unsafe { function(&mut datatype, &mut extent, &mut { state }, code) });
        (code, (extent != constants::UNDEFINED[A::COLUMN] as isize).then_some(extent))
    })
}
