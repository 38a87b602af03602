//! The procedures that only Fortran has. `api/bindings` gives them their names.

use crate::descriptor::Descriptor;
use crate::{Reference, SUCCESS, words};

/// `MPI_COMM_DUP_FN` and its kin, for values of one type.
macro_rules! duplicators {
    ($($name:ident $value:ty,)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            _object: Reference,
            _keyval: Reference,
            _extra_state: Reference,
            value: *const $value,
            copy: *mut $value,
            flag: *mut i32,
            ierror: Reference,
        ) {
            // SAFETY: the crate's contract.
            unsafe {
                copy.write(value.read());
                flag.write(1);
                words::report(ierror, SUCCESS);
            }
        }
    )*};
}

duplicators! { verbatim_dup isize, verbatim_dup_integer i32, }

#[unsafe(no_mangle)]
unsafe extern "C" fn verbatim_null_copy(
    _object: Reference,
    _keyval: Reference,
    _extra_state: Reference,
    _value: Reference,
    _copy: Reference,
    flag: *mut i32,
    ierror: Reference,
) {
    // SAFETY: the crate's contract.
    unsafe {
        flag.write(0);
        words::report(ierror, SUCCESS);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn verbatim_null_delete(
    _object: Reference,
    _keyval: Reference,
    _value: Reference,
    _extra_state: Reference,
    ierror: Reference,
) {
    // SAFETY: the crate's contract.
    unsafe { words::report(ierror, SUCCESS) }
}

/// `MPI_F_SYNC_REG`, whose whole use is that the compiler cannot see into it, and
/// `MPI_CONVERSION_FN_NULL`, which is only ever passed.
#[unsafe(no_mangle)]
extern "C" fn verbatim_nothing() {}

/// The operators on handles.
#[unsafe(no_mangle)]
extern "C" fn verbatim_equal(first: &i32, second: &i32) -> i32 {
    (first == second).into()
}

#[unsafe(no_mangle)]
extern "C" fn verbatim_unequal(first: &i32, second: &i32) -> i32 {
    (first != second).into()
}

/// `MPI_SIZEOF` for any array or scalar.
#[unsafe(no_mangle)]
unsafe extern "C" fn verbatim_sizeof(array: Reference, size: &mut i32, ierror: Reference) {
    // SAFETY: the crate's contract.
    unsafe {
        *size = Descriptor::new(array).element() as i32;
        words::report(ierror, SUCCESS);
    }
}

/// `MPI_SIZEOF` in modules that have a procedure for each type.
macro_rules! sizes {
    ($($name:ident $bytes:literal,)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(_value: Reference, size: &mut i32, ierror: Reference) {
            *size = $bytes;
            // SAFETY: the crate's contract.
            unsafe { words::report(ierror, SUCCESS) }
        }
    )*};
}

sizes! {
    verbatim_sizeof_1 1,
    verbatim_sizeof_2 2,
    verbatim_sizeof_4 4,
    verbatim_sizeof_8 8,
    verbatim_sizeof_16 16,
    verbatim_sizeof_32 32,
}
