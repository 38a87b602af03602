//! MPICH's own functions that programs import, whether or not they call them. All are about GPUs.

use std::ffi::c_void;

use abi::{Mpich, entry, handles};
use mpi::Error;
use mpi::constants::{Class, Object};
use mpi::errors::Anchor;

abi::gpu_queries!(Mpich);

macro_rules! no_support {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> i32 {
            0
        }
    )*};
}

no_support!(MPIX_Query_hip_support MPIX_Query_ze_support);

/// These take only communicators and requests of a GPU's stream, and nothing here makes one.
fn no_stream(function: &'static str, anchor: Anchor) -> i32 {
    let error = Error::new(Class::UnsupportedOperation, "Verbatim has no GPU streams")
        .help("wait for the stream, and call the standard's function");
    // SAFETY: the program keeps to the thread level that it asked for.
    unsafe { entry::stateless::<Mpich>(function, anchor, || Err(error)) }
}

macro_rules! transfers {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C-unwind" fn $name(
            _buf: *mut c_void,
            _count: i32,
            _datatype: i32,
            _peer: i32,
            _tag: i32,
            comm: i32,
            _request: *mut i32,
        ) -> i32 {
            let comm = handles::decode::<Mpich, _>(Object::Comm, comm);
            no_stream(stringify!($name), Some((Object::Comm, comm)))
        }
    )*};
}

transfers!(MPIX_Isend_enqueue MPIX_Irecv_enqueue);

#[unsafe(no_mangle)]
extern "C-unwind" fn MPIX_Waitall_enqueue(
    _count: i32,
    _requests: *mut i32,
    _statuses: *mut c_void,
) -> i32 {
    no_stream("MPIX_Waitall_enqueue", None)
}
