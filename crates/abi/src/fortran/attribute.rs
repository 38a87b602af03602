//! Attributes as Fortran sets and reads them, and its callbacks.

use std::ffi::c_void;
use std::mem::transmute;
use std::rc::Rc;

use fortran_hooks::Form;
use mpi::attribute::{OnCopy, OnDelete, Stored, Value};

use crate::attribute::outcome;
use crate::{Abi, constants, handles, scalars};

/// A value or an extra state of either form. A default integer is its low part, which comes first.
type Place = isize;

const _: () = assert!(cfg!(target_endian = "little"));

type RawCopy = unsafe extern "C-unwind" fn(
    object: &mut i32,
    key: &mut i32,
    extra_state: &mut Place,
    value: &mut Place,
    copy: &mut Place,
    flag: &mut i32,
    ierror: &mut i32,
);

type RawDelete = unsafe extern "C-unwind" fn(
    object: &mut i32,
    key: &mut i32,
    value: &mut Place,
    extra_state: &mut Place,
    ierror: &mut i32,
);

pub fn stored(form: Form, value: isize) -> Stored {
    match form {
        Form::Integer => Stored::Integer(Rc::new(value as i32)),
        Form::AddressSized => Stored::AddressSized(Rc::new(value)),
    }
}

/// Fortran reads a predefined attribute's number, where C reads a pointer to it.
pub fn number<A: Abi>(value: &Value) -> isize {
    match *value {
        Value::Stored(ref stored) => stored.for_fortran(),
        Value::Field(number, _) => number,
        Value::Number(_, number) => scalars::encode_integer::<A>(number) as isize,
        Value::LastPredefinedCode => constants::ERR_LASTCODE[A::COLUMN] as isize,
        Value::Flavor(flavor) => scalars::encode::<A, _>(flavor) as isize,
        Value::Model(model) => scalars::encode::<A, _>(model) as isize,
    }
}

/// The program's variable need not outlast the call that gives it.
pub(super) unsafe fn extra_state(place: *mut c_void, form: Form) -> isize {
    // SAFETY: the crate's contract.
    unsafe {
        match form {
            Form::Integer => place.cast::<i32>().read() as isize,
            Form::AddressSized => place.cast::<isize>().read_unaligned(),
        }
    }
}

/// `function` must stay callable for as long as the key is in use.
pub unsafe fn on_copy<A: Abi>(function: *mut c_void, form: Form, state: *mut c_void) -> OnCopy {
    // SAFETY: the standard gives the arguments these types.
    let (function, state) =
        unsafe { (transmute::<*mut c_void, RawCopy>(function), extra_state(state, form)) };
    OnCopy::Call(Box::new(move |object, key, value| {
        let (mut object, mut key) = (handles::encode::<A, i32>(object), key.0.cast_signed());
        let (given, mut copy, mut flag, mut code) = (value.for_fortran(), 0, 0, 0);
        // SAFETY: the caller's contract.
        unsafe {
            function(
                &mut object,
                &mut key,
                &mut { state },
                &mut { given },
                &mut copy,
                &mut flag,
                &mut code,
            );
        }
        // A value that is passed on keeps its language and its size.
        let is_same =
            if form == Form::Integer { copy as i32 == given as i32 } else { copy == given };
        let copy = if is_same { value.clone() } else { stored(form, copy) };
        outcome::<A>(code).map(|()| (flag != 0).then_some(copy))
    }))
}

/// `function` must stay callable for as long as the key is in use.
pub unsafe fn on_delete<A: Abi>(function: *mut c_void, form: Form, state: *mut c_void) -> OnDelete {
    // SAFETY: the standard gives the arguments these types.
    let (function, state) =
        unsafe { (transmute::<*mut c_void, RawDelete>(function), extra_state(state, form)) };
    Box::new(move |object, key, value| {
        let (mut object, mut key) = (handles::encode::<A, i32>(object), key.0.cast_signed());
        let mut code = 0;
        // SAFETY: the caller's contract.
        unsafe {
            function(&mut object, &mut key, &mut value.for_fortran(), &mut { state }, &mut code)
        };
        outcome::<A>(code)
    })
}
