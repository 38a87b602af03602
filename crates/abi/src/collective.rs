//! Buffers with a block for each rank.

use std::ffi::c_void;

use mpi::collective::{Shape, UserBlocks};
use mpi::constants::{DATATYPE_NULL, Object};
use mpi::{Handle, Names, OpenArray};

use crate::scalars::RawInteger;
use crate::{Abi, buffers, handles};

#[inline(always)]
pub unsafe fn even<A: Abi>(
    names: Names,
    start: *mut c_void,
    count: impl RawInteger,
    datatype: A::Handle,
) -> UserBlocks {
    // SAFETY: the crate's contract.
    let buffer = unsafe { buffers::user::<A>(names, start, count, datatype) };
    UserBlocks { buffer, shape: Shape::Even }
}

pub unsafe fn varied<A: Abi>(
    names: Names,
    start: *mut c_void,
    counts: OpenArray<i64>,
    displacements: OpenArray<i64>,
    datatype: A::Handle,
) -> UserBlocks {
    // SAFETY: the crate's contract.
    let buffer = unsafe { buffers::user::<A>(names, start, 0_i32, datatype) };
    UserBlocks { buffer, shape: Shape::Varied { counts, displacements, datatypes: None } }
}

pub unsafe fn typed<A: Abi>(
    names: Names,
    start: *mut c_void,
    counts: OpenArray<i64>,
    displacements: OpenArray<i64>,
    datatypes: OpenArray<Handle>,
) -> UserBlocks {
    // SAFETY: the crate's contract.
    let buffer =
        unsafe { buffers::user::<A>(names, start, 0_i32, handles::encode::<A, _>(DATATYPE_NULL)) };
    UserBlocks {
        buffer,
        shape: Shape::Varied { counts, displacements, datatypes: Some(datatypes) },
    }
}

pub unsafe fn datatypes<A: Abi>(name: &'static str, start: *mut A::Handle) -> OpenArray<Handle> {
    // SAFETY: the crate's contract; the reader is given only `start`, which points to handles.
    unsafe {
        OpenArray::new(name, start.cast(), |start, index| {
            handles::decode::<A, _>(Object::Datatype, start.cast::<A::Handle>().add(index).read())
        })
    }
}
