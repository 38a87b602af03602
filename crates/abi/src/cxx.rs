//! What the C++ companions need beyond the C interface: callbacks that are given a word of state.
//!
//! Each function must stay callable, with its state, for as long as its object is in use.

use std::ffi::c_void;

use mpi::constants::Object;
use mpi::errors::Callback;

use crate::scalars::{encode_error_code, error_code};
use crate::{Abi, entry, handles};

/// `MPI_User_function`, with the state last.
pub type Reducer<H> = unsafe extern "C-unwind" fn(*mut u8, *mut u8, &i32, &H, *mut c_void);

/// Takes the object's handle as an integer, the error code and the state.
pub type Handler = unsafe extern "C-unwind" fn(i32, &mut i32, *mut c_void);

pub unsafe fn set_reducer<A: Abi>(
    op: A::Handle,
    reducer: Reducer<A::Handle>,
    state: *mut c_void,
) -> i32 {
    let function = Box::new(move |input, inout, count, datatype| {
        // SAFETY: the caller's contract; the library passes `count` elements at each address.
        unsafe { reducer(input, inout, &count, &handles::encode::<A, _>(datatype), state) }
    });
    let op = handles::decode::<A, _>(Object::Op, op);
    // SAFETY: the program keeps to the thread level that it asked for.
    unsafe {
        entry::running::<A>("MPI::Op::Init", None, |mpi| {
            mpi::operation::replace_function(mpi, op, function)
        })
    }
}

pub unsafe fn create_errhandler<A: Abi>(
    serves: Object,
    handler: Handler,
    state: *mut c_void,
    errhandler: *mut A::Handle,
) -> i32 {
    // SAFETY: the module's contract, and the crate's.
    unsafe {
        entry::running::<A>("Create_errhandler", None, |mpi| {
            let store = handles::out::<A, _, _>("errhandler", errhandler)?;
            store(mpi::errors::create_errhandler(mpi, callback::<A>(serves, handler, state))?)
        })
    }
}

pub unsafe fn throw_through<A: Abi>(handler: Handler, state: *mut c_void) -> i32 {
    // SAFETY: the module's contract, and the crate's.
    unsafe {
        entry::anytime::<A>("MPI::Init", None, |mpi| {
            mpi::errors::throw_through(mpi, callback::<A>(Object::Comm, handler, state));
            Ok(())
        })
    }
}

unsafe fn callback<A: Abi>(serves: Object, handler: Handler, state: *mut c_void) -> Callback {
    let function = Box::new(move |object, code| {
        let mut code = encode_error_code::<A>(code);
        // SAFETY: the module's contract.
        unsafe { handler(handles::encode::<A, _>(object), &mut code, state) };
        error_code::<A>(code)
    });
    Callback { serves, function }
}

/// Exports this module in the given ABI. `cxx/runtime.c` declares the same functions.
#[macro_export]
macro_rules! export_cxx_hooks {
    ($abi:ty) => {
        #[allow(clippy::undocumented_unsafe_blocks)]
        const _: () = {
            use std::ffi::c_void;

            use mpi::constants::Object;
            use $crate::cxx::{self, Handler, Reducer};

            type Handle = <$abi as $crate::Abi>::Handle;

            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn verbatim_set_reducer(
                op: Handle,
                reducer: Reducer<Handle>,
                state: *mut c_void,
            ) -> i32 {
                unsafe { cxx::set_reducer::<$abi>(op, reducer, state) }
            }

            /// `serves` is 0 for communicators, 1 for windows and 2 for files.
            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn verbatim_create_errhandler(
                serves: usize,
                handler: Handler,
                state: *mut c_void,
                errhandler: *mut Handle,
            ) -> i32 {
                let serves = [Object::Comm, Object::Win, Object::File][serves];
                unsafe { cxx::create_errhandler::<$abi>(serves, handler, state, errhandler) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn verbatim_throw_through(
                handler: Handler,
                state: *mut c_void,
            ) -> i32 {
                unsafe { cxx::throw_through::<$abi>(handler, state) }
            }
        };
    };
}
