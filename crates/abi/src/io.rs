//! Arguments of file I/O.

use std::ffi::{c_char, c_void};
use std::mem::transmute;
use std::ptr::NonNull;

use mpi::Result;
use mpi::io::{Amode, Conversion, Displacement, Extent, Whence};

use crate::constants::*;
use crate::scalars::{self, RawInteger, non_null};
use crate::{Abi, fortran, handles, strings};

const MODES: [(Amode, PerAbi<i32>); 9] = [
    (Amode::RDONLY, MODE_RDONLY),
    (Amode::RDWR, MODE_RDWR),
    (Amode::WRONLY, MODE_WRONLY),
    (Amode::CREATE, MODE_CREATE),
    (Amode::EXCL, MODE_EXCL),
    (Amode::DELETE_ON_CLOSE, MODE_DELETE_ON_CLOSE),
    (Amode::UNIQUE_OPEN, MODE_UNIQUE_OPEN),
    (Amode::SEQUENTIAL, MODE_SEQUENTIAL),
    (Amode::APPEND, MODE_APPEND),
];

pub fn amode<A: Abi>(raw: i32) -> Amode {
    let given = MODES.iter().filter(|(_, bits)| raw & bits[A::COLUMN] != 0);
    let amode = given.fold(Amode::default(), |amode, (flag, _)| amode.with(*flag));
    if encode_amode::<A>(amode) == raw { amode } else { amode.with(Amode::UNKNOWN) }
}

fn encode_amode<A: Abi>(amode: Amode) -> i32 {
    MODES.iter().filter(|(flag, _)| amode.has(*flag)).map(|(_, bits)| bits[A::COLUMN]).sum()
}

pub unsafe fn amode_out<A: Abi>(
    name: &'static str,
    pointer: *mut i32,
) -> Result<impl FnOnce(Amode) -> Result<()>> {
    // SAFETY: the crate's contract.
    let store = unsafe { scalars::out::<A, i32, i32>(name, pointer) }?;
    Ok(move |amode| store(encode_amode::<A>(amode)))
}

pub fn whence<A: Abi>(raw: i32) -> Whence {
    match raw {
        _ if raw == SEEK_SET[A::COLUMN] => Whence::Set,
        _ if raw == SEEK_CUR[A::COLUMN] => Whence::Current,
        _ if raw == SEEK_END[A::COLUMN] => Whence::End,
        _ => Whence::Unknown(raw),
    }
}

pub fn displacement<A: Abi>(raw: i64) -> Displacement {
    match raw as isize == DISPLACEMENT_CURRENT[A::COLUMN] {
        true => Displacement::Current,
        false => Displacement::Bytes(raw),
    }
}

pub unsafe fn datarep_out<A: Abi>(
    name: &'static str,
    start: *mut c_char,
) -> Result<impl FnOnce(Vec<u8>) -> Result<()>> {
    let start = non_null(name, start)?;
    Ok(move |text: Vec<u8>| {
        // SAFETY: the crate's contract.
        unsafe { strings::write(start.as_ptr(), MAX_DATAREP_STRING[A::COLUMN] as usize, &text) };
        Ok(())
    })
}

/// `R` is the type of the function's count. It must stay callable for as long as MPI runs.
pub unsafe fn conversion<A: Abi, R: RawInteger>(
    function: *mut c_void,
    state: *mut c_void,
) -> Option<Conversion> {
    if fortran::take_mark(function).is_some() {
        // SAFETY: the caller's contract.
        return Some(unsafe {
            fortran::callbacks::conversion::<A, R>(NonNull::new(function)?, state)
        });
    }
    type Raw<R, H> = unsafe extern "C-unwind" fn(*mut u8, H, R, *mut u8, i64, *mut c_void) -> i32;
    // SAFETY: the standard gives the argument this type.
    let function =
        unsafe { transmute::<NonNull<c_void>, Raw<R, A::Handle>>(NonNull::new(function)?) };
    Some(Box::new(move |memory, datatype, count, stored, position| {
        let count =
            R::try_from(count as i64).unwrap_or_else(|_| unreachable!("a batch fits an int"));
        let datatype = handles::encode::<A, _>(datatype);
        // SAFETY: the caller's contract; the library passes buffers that hold these items.
        unsafe { function(memory, datatype, count, stored, position as i64, state) }
    }))
}

pub unsafe fn extent<A: Abi>(
    name: &'static str,
    function: *mut c_void,
    state: *mut c_void,
) -> Result<Extent> {
    if fortran::take_mark(function).is_some() {
        // SAFETY: the caller's contract.
        return Ok(unsafe { fortran::callbacks::extent::<A>(non_null(name, function)?, state) });
    }
    type Raw<H> = unsafe extern "C-unwind" fn(H, *mut isize, *mut c_void) -> i32;
    // SAFETY: the standard gives the argument this type.
    let function =
        unsafe { transmute::<NonNull<c_void>, Raw<A::Handle>>(non_null(name, function)?) };
    Ok(Box::new(move |datatype| {
        let mut extent = 0;
        // SAFETY: as for `conversion`.
        let code = unsafe { function(handles::encode::<A, _>(datatype), &raw mut extent, state) };
        (code, (extent != UNDEFINED[A::COLUMN] as isize).then_some(extent))
    }))
}
