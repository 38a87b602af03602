//! Handles. A user's handle has the same bits in every ABI; only the predefined ones differ.

use std::marker::PhantomData;
use std::ptr::NonNull;

use mpi::constants::Object;
use mpi::{Handle, Handles, Result};

use crate::scalars::non_null;
use crate::{Abi, Standard, arrays, constants};

/// A handle as the program holds it: an `int` or a pointer.
pub trait RawHandle: Copy + 'static {
    fn decode<A: Abi>(self, object: Object) -> Handle;
    fn encode<A: Abi>(handle: Handle) -> Self;
}

impl RawHandle for i32 {
    #[inline(always)]
    fn decode<A: Abi>(self, object: Object) -> Handle {
        decode_number::<A>(object, self.cast_unsigned())
    }

    #[inline(always)]
    fn encode<A: Abi>(handle: Handle) -> Self {
        encode_number::<A>(handle).cast_signed()
    }
}

impl RawHandle for usize {
    #[inline(always)]
    fn decode<A: Abi>(self, object: Object) -> Handle {
        A::decode_pointer(object, self)
    }

    #[inline(always)]
    fn encode<A: Abi>(handle: Handle) -> Self {
        A::encode_pointer(handle)
    }
}

#[inline(always)]
pub fn decode<A: Abi, R: RawHandle>(object: Object, raw: R) -> Handle {
    raw.decode::<A>(object)
}

#[inline(always)]
pub fn encode<A: Abi, R: RawHandle>(handle: Handle) -> R {
    R::encode::<A>(handle)
}

#[inline(always)]
pub(crate) fn decode_number<A: Abi>(object: Object, number: u32) -> Handle {
    let handle = Handle(number);
    if A::COLUMN == Standard::COLUMN || handle.is_user() {
        handle
    } else {
        constants::decode_predefined(A::COLUMN, object, number)
    }
}

#[inline(always)]
pub(crate) fn encode_number<A: Abi>(handle: Handle) -> u32 {
    if A::COLUMN == Standard::COLUMN || handle.is_user() {
        handle.0
    } else {
        constants::encode_predefined(A::COLUMN, handle).unwrap_or(A::NO_HANDLE)
    }
}

/// The handle at `pointer`, or an invalid one if that is null.
pub unsafe fn peek<A: Abi, R: RawHandle>(object: Object, pointer: *mut R) -> Handle {
    // SAFETY: the crate's contract.
    unsafe { pointer.as_ref() }.map_or(Handle::INVALID, |raw| decode::<A, R>(object, *raw))
}

/// Stores a `Handle`, or an `Option` of one: `None` leaves the output alone.
#[inline(always)]
pub unsafe fn out<A: Abi, R: RawHandle, T: Into<Option<Handle>>>(
    name: &'static str,
    pointer: *mut R,
) -> Result<impl FnOnce(T) -> Result<()>> {
    let pointer = non_null(name, pointer)?;
    Ok(move |handle: T| {
        if let Some(handle) = handle.into() {
            // SAFETY: the crate's contract.
            unsafe { pointer.write(encode::<A, R>(handle)) };
        }
        Ok(())
    })
}

/// As [`out`], but stores `initial` first, which stays if the call fails.
pub unsafe fn preset<A: Abi, R: RawHandle>(
    name: &'static str,
    pointer: *mut R,
    initial: Handle,
) -> Result<impl FnOnce(Handle) -> Result<()>> {
    // SAFETY: the crate's contract.
    unsafe {
        out::<A, R, Handle>(name, pointer)?(initial)?;
        out::<A, R, Handle>(name, pointer)
    }
}

/// A handle that the function may replace.
pub struct InOut<A: Abi, R: RawHandle> {
    pointer: NonNull<R>,
    given: Handle,
    handle: Handle,
    abi: PhantomData<A>,
}

impl<A: Abi, R: RawHandle> InOut<A, R> {
    #[inline(always)]
    pub unsafe fn new(object: Object, name: &'static str, pointer: *mut R) -> Result<Self> {
        let pointer = non_null(name, pointer)?;
        // SAFETY: the crate's contract.
        let given = decode::<A, R>(object, unsafe { pointer.read() });
        Ok(InOut { pointer, given, handle: given, abi: PhantomData })
    }
}

lends!(<A: Abi, R: RawHandle> InOut<A, R>, handle: Handle);

impl<A: Abi, R: RawHandle> Drop for InOut<A, R> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.handle != self.given {
            // SAFETY: the contract of `new`.
            unsafe { self.pointer.write(encode::<A, R>(self.handle)) };
        }
    }
}

/// The program's own array of handles, converted one at a time.
pub struct Array<'a, A: Abi, R: RawHandle> {
    object: Object,
    raw: &'a mut [R],
    abi: PhantomData<A>,
}

impl<A: Abi, R: RawHandle> Array<'_, A, R> {
    #[inline(always)]
    pub unsafe fn new(
        object: Object,
        name: &'static str,
        start: *mut R,
        len: usize,
    ) -> Result<Self> {
        // SAFETY: the crate's contract.
        Ok(Array { object, raw: unsafe { arrays::borrow(name, start, len) }?, abi: PhantomData })
    }
}

impl<A: Abi, R: RawHandle> Handles for Array<'_, A, R> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.raw.len()
    }

    #[inline(always)]
    fn get(&self, index: usize) -> Handle {
        decode::<A, R>(self.object, self.raw[index])
    }

    #[inline(always)]
    fn set(&mut self, index: usize, handle: Handle) {
        self.raw[index] = encode::<A, R>(handle);
    }
}
