//! Attribute keys, values and callbacks. A program's own key is a user's handle, held in an `int`.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::transmute;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicI32, Ordering};

use mpi::attribute::{Key, KeyArgument, OnCopy, OnDelete, Stored, Value};
use mpi::constants::PredefinedKey;
use mpi::{ErrorCode, Handle, Result};

use crate::scalars::{self, Coded, non_null};
use crate::{Abi, constants, fortran, handles};

type RawCopy<A> = unsafe extern "C-unwind" fn(
    object: <A as Abi>::Handle,
    key: i32,
    extra_state: *mut c_void,
    value: *mut u8,
    copy: *mut *mut u8,
    flag: *mut i32,
) -> i32;

type RawDelete<A> = unsafe extern "C-unwind" fn(
    object: <A as Abi>::Handle,
    key: i32,
    value: *mut u8,
    extra_state: *mut c_void,
) -> i32;

pub fn key<A: Abi>(name: &'static str, raw: i32) -> KeyArgument {
    let key = match Handle(raw.cast_unsigned()) {
        _ if raw == constants::KEYVAL_INVALID[A::COLUMN] => Key::Invalid,
        handle if handle.is_user() => Key::User(handle),
        handle => scalars::try_decode::<A, _>(raw).map_or(Key::User(handle), Key::Predefined),
    };
    KeyArgument { name, key }
}

/// A key that the function may make invalid.
pub struct InOut<A: Abi> {
    pointer: NonNull<i32>,
    argument: KeyArgument,
    abi: PhantomData<A>,
}

impl<A: Abi> InOut<A> {
    pub unsafe fn new(name: &'static str, pointer: *mut i32) -> Result<Self> {
        let pointer = non_null(name, pointer)?;
        // SAFETY: the crate's contract.
        Ok(InOut { pointer, argument: key::<A>(name, unsafe { pointer.read() }), abi: PhantomData })
    }
}

lends!(<A: Abi> InOut<A>, argument: KeyArgument);

impl<A: Abi> Drop for InOut<A> {
    fn drop(&mut self) {
        if self.argument.key == Key::Invalid {
            // SAFETY: the contract of `new`.
            unsafe { self.pointer.write(constants::KEYVAL_INVALID[A::COLUMN]) };
        }
    }
}

pub unsafe fn stored(value: *mut c_void) -> Stored {
    match fortran::take_mark(value) {
        // SAFETY: a marked value is the address of an `MPI_Aint`.
        Some(form) => fortran::attribute::stored(form, unsafe { value.cast::<isize>().read() }),
        None => Stored::Address(value.cast()),
    }
}

/// Stores an attribute's value. `None` leaves the output alone.
pub unsafe fn out<A: Abi>(
    name: &'static str,
    pointer: *mut c_void,
) -> Result<impl FnOnce(Option<Value>) -> Result<()>> {
    // SAFETY: the crate's contract.
    let store = unsafe { scalars::address_out(name, pointer) }?;
    let for_fortran = fortran::take_mark(pointer).is_some();
    Ok(move |value| match value {
        None => Ok(()),
        Some(value) if for_fortran => {
            let number = fortran::attribute::number::<A>(&value);
            store(std::ptr::without_provenance_mut(number.cast_unsigned()))
        }
        Some(Value::Stored(stored)) => store(stored.for_c()),
        Some(Value::Field(_, address)) => store(address),
        Some(Value::Number(key, number)) => {
            store(lasting(key, scalars::narrow::<A, _>(name, number)?))
        }
        Some(Value::Flavor(flavor)) => store(constant::<A, _>(flavor)),
        Some(Value::Model(model)) => store(constant::<A, _>(model)),
        Some(Value::LastPredefinedCode) => {
            store(lasting(PredefinedKey::Lastusedcode, constants::ERR_LASTCODE[A::COLUMN]))
        }
    })
}

/// The address of a constant's value, for the program to read.
fn constant<A: Abi, T: Coded>(value: T) -> *mut u8 {
    std::ptr::from_ref(scalars::in_table::<A, T>(value)).cast_mut().cast()
}

/// The address of an `int` that holds `number`, and that the program may keep.
fn lasting(key: PredefinedKey, number: i32) -> *mut u8 {
    const KEYS: usize = PredefinedKey::ROWS.len();
    static NUMBERS: [AtomicI32; KEYS] = [const { AtomicI32::new(0) }; KEYS];
    let place = &NUMBERS[key as usize];
    // The library's lock orders these. Another thread may be reading the place through a pointer
    // that it got earlier, so it is written only when the number changes.
    if place.load(Ordering::Relaxed) != number {
        place.store(number, Ordering::Relaxed);
    }
    place.as_ptr().cast()
}

/// `function` must stay callable, with `extra_state`, for as long as the key is in use.
pub unsafe fn on_copy<A: Abi>(function: *mut c_void, extra_state: *mut c_void) -> OnCopy {
    if let Some(form) = fortran::take_mark(function) {
        // SAFETY: the caller's contract.
        return unsafe { fortran::attribute::on_copy::<A>(function, form, extra_state) };
    }
    // In an ABI that has no value for `MPI_COMM_DUP_FN` and its kin, they are real functions.
    if constants::COMM_DUP_FN[A::COLUMN] == Some(function.addr().cast_signed()) {
        return OnCopy::Share;
    }
    // SAFETY: the standard gives the argument this type.
    let function = unsafe { transmute::<*mut c_void, Option<RawCopy<A>>>(function) };
    let Some(function) = function else { return OnCopy::Omit };
    OnCopy::Call(Box::new(move |object, key, value| {
        let (object, key) = (handles::encode::<A, _>(object), key.0.cast_signed());
        let given = value.for_c();
        let (mut copy, mut flag) = (std::ptr::null_mut(), 0);
        // SAFETY: the caller's contract; both places outlive the call.
        let code =
            unsafe { function(object, key, extra_state, given, &raw mut copy, &raw mut flag) };
        // A value that is passed on keeps its language, and any memory that it points to.
        let copy = if copy == given { value.clone() } else { Stored::Address(copy) };
        outcome::<A>(code).map(|()| (flag != 0).then_some(copy))
    }))
}

/// `function` must stay callable, with `extra_state`, for as long as the key is in use.
pub unsafe fn on_delete<A: Abi>(
    function: *mut c_void,
    extra_state: *mut c_void,
) -> Option<OnDelete> {
    if let Some(form) = fortran::take_mark(function) {
        // SAFETY: the caller's contract.
        return Some(unsafe { fortran::attribute::on_delete::<A>(function, form, extra_state) });
    }
    // SAFETY: the standard gives the argument this type.
    let function = unsafe { transmute::<*mut c_void, Option<RawDelete<A>>>(function) }?;
    Some(Box::new(move |object, key, value| {
        let (object, key) = (handles::encode::<A, _>(object), key.0.cast_signed());
        // SAFETY: the caller's contract.
        outcome::<A>(unsafe { function(object, key, value.for_c(), extra_state) })
    }))
}

pub(crate) fn outcome<A: Abi>(raw: i32) -> std::result::Result<(), ErrorCode> {
    match scalars::error_code::<A>(raw) {
        ErrorCode::Success => Ok(()),
        code => Err(code),
    }
}
