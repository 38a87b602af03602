//! Message buffers.

use std::ffi::c_void;
use std::ptr;

use mpi::bsend::Attachment;
use mpi::constants::Object;
use mpi::{Address, Names, Result, UserBuffer};

use crate::scalars::{self, RawInteger};
use crate::{Abi, constants, handles};

#[inline(always)]
pub fn address<A: Abi>(raw: *mut c_void) -> Address {
    match raw.addr().cast_signed() == constants::IN_PLACE[A::COLUMN] {
        true => Address::InPlace,
        false => Address::At(raw.cast()),
    }
}

#[inline(always)]
pub unsafe fn user<A: Abi>(
    names: Names,
    start: *mut c_void,
    count: impl RawInteger,
    datatype: A::Handle,
) -> UserBuffer {
    let datatype = handles::decode::<A, _>(Object::Datatype, datatype);
    // SAFETY: the standard has the program keep a buffer valid until its operation completes.
    unsafe { UserBuffer::new(names, address::<A>(start), count.wide(), datatype) }
}

pub fn attached<A: Abi>(start: *mut c_void, len: usize) -> Attachment {
    match start.addr().cast_signed() == constants::BUFFER_AUTOMATIC[A::COLUMN] {
        true => Attachment::Automatic,
        false => Attachment::Memory { address: start.cast(), len },
    }
}

pub unsafe fn attached_out<A: Abi>(
    name: &'static str,
    pointer: *mut c_void,
) -> Result<impl FnOnce(Attachment) -> Result<()>> {
    // SAFETY: the crate's contract.
    let store = unsafe { scalars::address_out(name, pointer) }?;
    let automatic = ptr::without_provenance_mut(constants::BUFFER_AUTOMATIC[A::COLUMN] as usize);
    Ok(move |attachment| match attachment {
        Attachment::Memory { address, .. } => store(address),
        Attachment::Automatic => store(automatic),
    })
}
