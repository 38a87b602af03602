//! `MPI_Status` in each ABI.

use std::ptr::NonNull;

use mpi::{Error, ErrorCode, Integer, Result, Status, Statuses};

use crate::scalars::{self, non_null};
use crate::{Abi, constants};

/// A C status, seen as what every ABI's holds. Fortran's has the same words, so a status needs no
/// more alignment than an `int`.
pub trait RawStatus: Default + 'static {
    /// Source, tag and error.
    fn public(&mut self) -> &mut [i32; 3];
    /// The number of bytes, and whether the operation was cancelled.
    fn hidden(&self) -> (usize, bool);
    fn set_hidden(&mut self, bytes: usize, cancelled: bool);
}

#[derive(Default)]
#[repr(C)]
pub struct StandardStatus {
    public: [i32; 3],
    hidden: [u32; 2],
    unused: [u32; 3],
}

#[derive(Default)]
#[repr(C)]
pub struct MpichStatus {
    hidden: [u32; 2],
    public: [i32; 3],
}

/// The hidden words are the byte count's low half; then its high half, above a bit for "cancelled".
macro_rules! raw_statuses {
    ($($raw:ty)*) => {$(
        impl RawStatus for $raw {
            #[inline(always)]
            fn public(&mut self) -> &mut [i32; 3] {
                &mut self.public
            }

            #[inline(always)]
            fn hidden(&self) -> (usize, bool) {
                let [low, high] = self.hidden;
                ((high as usize >> 1) << 32 | low as usize, high & 1 != 0)
            }

            #[inline(always)]
            fn set_hidden(&mut self, bytes: usize, cancelled: bool) {
                self.hidden = [bytes as u32, ((bytes >> 32) as u32) << 1 | u32::from(cancelled)];
            }
        }
    )*};
}
raw_statuses!(StandardStatus MpichStatus);

#[inline(always)]
fn store<A: Abi>(raw: &mut A::Status, status: &Status) {
    raw.set_hidden(status.bytes, status.cancelled);
    let [source, tag, error] = raw.public();
    *source = scalars::encode_integer::<A>(status.source) as i32;
    *tag = scalars::encode_integer::<A>(status.tag) as i32;
    if let Some(code) = status.error {
        *error = scalars::encode_error_code::<A>(code);
    }
}

#[inline(always)]
fn is_ignored<A: Abi>(pointer: *mut A::Status) -> bool {
    pointer.addr().cast_signed() == constants::STATUS_IGNORE[A::COLUMN]
}

#[inline]
pub unsafe fn read<A: Abi>(name: &'static str, pointer: *mut A::Status) -> Result<Status> {
    if is_ignored::<A>(pointer) {
        return Err(Error::null_pointer(name).help("MPI_STATUS_IGNORE holds no status to look at"));
    }
    // SAFETY: the crate's contract.
    Ok(load::<A>(&mut unsafe { non_null(name, pointer)?.read() }))
}

#[inline]
fn load<A: Abi>(raw: &mut A::Status) -> Status {
    let ([source, tag, error], (bytes, cancelled)) = (*raw.public(), raw.hidden());
    Status {
        source: scalars::integer::<A>(source),
        tag: Integer::from(tag),
        error: Some(scalars::error_code::<A>(error)),
        bytes,
        cancelled,
    }
}

/// Lets the program's callback edit `status` in its C form.
pub fn lend<A: Abi, R>(status: &mut Status, callback: impl FnOnce(*mut A::Status) -> R) -> R {
    let mut raw = A::Status::default();
    store::<A>(&mut raw, status);
    let result = callback(&raw mut raw);
    *status = load::<A>(&mut raw);
    result
}

/// A status that the function edits.
pub struct InOut<A: Abi> {
    pointer: NonNull<A::Status>,
    status: Status,
}

impl<A: Abi> InOut<A> {
    pub unsafe fn new(name: &'static str, pointer: *mut A::Status) -> Result<Self> {
        // SAFETY: the crate's contract.
        let status = unsafe { read::<A>(name, pointer) }?;
        Ok(InOut { pointer: non_null(name, pointer)?, status })
    }
}

lends!(<A: Abi> InOut<A>, status: Status);

impl<A: Abi> Drop for InOut<A> {
    fn drop(&mut self) {
        // SAFETY: the contract of `new`.
        store::<A>(unsafe { self.pointer.as_mut() }, &self.status);
    }
}

/// Statuses that the function fills in. Ignored ones are an empty array.
pub struct Out<'a, A: Abi>(&'a mut [A::Status]);

impl<A: Abi> Out<'_, A> {
    #[inline(always)]
    pub unsafe fn new(name: &'static str, start: *mut A::Status, len: usize) -> Result<Self> {
        let len = if is_ignored::<A>(start) { 0 } else { len };
        // SAFETY: the crate's contract.
        Ok(Out(unsafe { crate::arrays::borrow(name, start, len) }?))
    }
}

impl<A: Abi> Statuses for Out<'_, A> {
    #[inline(always)]
    fn set(&mut self, index: usize, status: &Status) {
        if let Some(raw) = self.0.get_mut(index) {
            store::<A>(raw, status);
        }
    }

    fn set_error(&mut self, index: usize, code: ErrorCode) {
        if let Some(raw) = self.0.get_mut(index) {
            raw.public()[2] = scalars::encode_error_code::<A>(code);
        }
    }
}
