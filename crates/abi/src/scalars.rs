//! Numbers, named constants and addresses.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::NonNull;

use mpi::constants::{Class, Distribution, Order};
use mpi::{Error, ErrorCode, Integer, Result};

use crate::Abi;
use crate::constants::{self, PerAbi};

/// `int`, `MPI_Aint` or `MPI_Count`.
pub trait RawInteger: Copy + TryFrom<i64> + From<i16> + 'static {
    fn wide(self) -> i64;
}

macro_rules! raw_integers {
    ($($raw:ty)*) => {$(
        impl RawInteger for $raw {
            #[inline(always)]
            fn wide(self) -> i64 {
                self as i64
            }
        }
    )*};
}
raw_integers!(i32 isize i64);

#[inline(always)]
pub fn wide(raw: impl RawInteger) -> i64 {
    raw.wide()
}

pub fn truth(raw: i32) -> bool {
    raw != 0
}

#[inline(always)]
pub fn count(name: &'static str, raw: impl RawInteger) -> Result<usize> {
    usize::try_from(raw.wide()).map_err(|_| Error::negative(Class::Count, name, raw.wide()))
}

/// The length of an array that does not hold data.
#[inline]
pub fn length(name: &'static str, raw: impl RawInteger) -> Result<usize> {
    usize::try_from(raw.wide()).map_err(|_| Error::negative(Class::Arg, name, raw.wide()))
}

#[inline(always)]
pub fn non_null<T>(name: &'static str, pointer: *mut T) -> Result<NonNull<T>> {
    NonNull::new(pointer).ok_or_else(|| Error::null_pointer(name))
}

/// An enum whose variants have an integer value in each ABI, unless the standard lacks them.
pub trait Coded: Copy + PartialEq + 'static {
    const ROWS: &[(Self, &str, PerAbi<Option<i32>>)];
}

pub fn try_decode<A: Abi, T: Coded>(raw: i32) -> Option<T> {
    T::ROWS.iter().find(|row| row.2[A::COLUMN] == Some(raw)).map(|row| row.0)
}

pub fn decode<A: Abi, T: Coded>(name: &'static str, raw: i32) -> Result<T> {
    try_decode::<A, T>(raw).ok_or_else(|| {
        let names: Vec<&str> =
            T::ROWS.iter().filter_map(|row| row.2[A::COLUMN].and(Some(row.1))).collect();
        Error::new(Class::Arg, format!("{name} is {raw}, which has no meaning here"))
            .help(format!("pass one of {}", names.join(", ")))
    })
}

pub fn encode<A: Abi, T: Coded>(value: T) -> i32 {
    *in_table::<A, T>(value)
}

pub(crate) fn in_table<A: Abi, T: Coded>(value: T) -> &'static i32 {
    let row = T::ROWS.iter().find(|row| row.0 == value);
    row.and_then(|row| row.2[A::COLUMN].as_ref()).expect("a result has a value in every ABI")
}

/// A rank, or one of the constants that may stand for one.
#[inline(always)]
pub fn integer<A: Abi>(raw: i32) -> Integer {
    match raw {
        0.. => Integer::Plain(raw.into()),
        _ if raw == constants::PROC_NULL[A::COLUMN] => Integer::ProcNull,
        _ if raw == constants::ANY_SOURCE[A::COLUMN] => Integer::AnySource,
        _ if raw == constants::ROOT[A::COLUMN] => Integer::Root,
        _ if raw == constants::UNDEFINED[A::COLUMN] => Integer::Undefined,
        _ => Integer::Plain(raw.into()),
    }
}

#[inline(always)]
pub fn encode_integer<A: Abi>(value: Integer) -> i64 {
    i64::from(match value {
        Integer::Plain(value) | Integer::Size(value) => return value,
        Integer::ProcNull => constants::PROC_NULL[A::COLUMN],
        Integer::AnySource => constants::ANY_SOURCE[A::COLUMN],
        Integer::AnyTag => constants::ANY_TAG[A::COLUMN],
        Integer::Root => constants::ROOT[A::COLUMN],
        Integer::Undefined => constants::UNDEFINED[A::COLUMN],
        Integer::DefaultDistribution => constants::DISTRIBUTE_DFLT_DARG[A::COLUMN],
        Integer::Order(order) => encode::<A, Order>(order),
        Integer::Distribution(distribution) => encode::<A, Distribution>(distribution),
        Integer::Error(code) => encode_error_code::<A>(code),
    })
}

pub fn error_code<A: Abi>(raw: i32) -> ErrorCode {
    match raw {
        0 => ErrorCode::Success,
        _ => try_decode::<A, Class>(raw).map_or(ErrorCode::Other(raw), ErrorCode::Class),
    }
}

#[inline]
pub fn encode_error_code<A: Abi>(code: ErrorCode) -> i32 {
    match code {
        ErrorCode::Success => 0,
        ErrorCode::Class(class) => encode::<A, Class>(class),
        ErrorCode::Other(raw) => raw,
    }
}

/// `value` in the C type of the output called `name`.
#[inline(always)]
pub fn narrow<A: Abi, R: RawInteger>(name: &'static str, value: Integer) -> Result<R> {
    match (R::try_from(encode_integer::<A>(value)), value) {
        (Ok(raw), _) => Ok(raw),
        (Err(_), Integer::Size(_)) => Ok(R::from(constants::UNDEFINED[A::COLUMN] as i16)),
        (Err(_), _) => Err(too_large(name, encode_integer::<A>(value))),
    }
}

#[cold]
fn too_large(name: &str, value: i64) -> Error {
    Error::new(Class::ValueTooLarge, format!("{name} would be {value}, which does not fit an int"))
        .help("call the large-count form, whose name ends in _c")
}

/// A result that is stored as an integer, or not at all.
pub trait Output {
    fn integer(self) -> Option<Integer>;
}

impl<T: Into<Integer>> Output for Option<T> {
    #[inline(always)]
    fn integer(self) -> Option<Integer> {
        self.map(T::into)
    }
}

macro_rules! outputs {
    ($($value:ty)*) => {$(
        impl Output for $value {
            #[inline(always)]
            fn integer(self) -> Option<Integer> {
                Some(self.into())
            }
        }
    )*};
}
outputs!(bool i32 u32 i64 isize usize Integer ErrorCode);

#[inline(always)]
pub unsafe fn out<A: Abi, R: RawInteger, T: Output>(
    name: &'static str,
    pointer: *mut R,
) -> Result<impl FnOnce(T) -> Result<()>> {
    let pointer = non_null(name, pointer)?;
    Ok(move |value: T| {
        if let Some(value) = value.integer() {
            // SAFETY: the crate's contract.
            unsafe { pointer.write(narrow::<A, R>(name, value)?) };
        }
        Ok(())
    })
}

pub unsafe fn coded_out<A: Abi, T: Coded>(
    name: &'static str,
    pointer: *mut i32,
) -> Result<impl FnOnce(T) -> Result<()>> {
    // SAFETY: the crate's contract.
    let store = unsafe { out::<A, i32, i32>(name, pointer) }?;
    Ok(move |value| store(encode::<A, T>(value)))
}

/// An output that C declares as `void *`, though it points to a pointer.
pub unsafe fn address_out(
    name: &'static str,
    pointer: *mut c_void,
) -> Result<impl FnOnce(*mut u8) -> Result<()>> {
    let pointer = non_null(name, pointer)?.cast::<*mut u8>();
    Ok(move |address| {
        // SAFETY: the crate's contract.
        unsafe { pointer.write_unaligned(address) };
        Ok(())
    })
}

/// An `int` output that is written if the function sets it, whether or not the call succeeds.
pub struct Set<A: Abi> {
    pointer: NonNull<i32>,
    value: Option<Integer>,
    abi: PhantomData<A>,
}

impl<A: Abi> Set<A> {
    #[inline(always)]
    pub unsafe fn new(name: &'static str, pointer: *mut i32) -> Result<Self> {
        Ok(Set { pointer: non_null(name, pointer)?, value: None, abi: PhantomData })
    }
}

lends!(<A: Abi> Set<A>, value: Option<Integer>);

impl<A: Abi> Drop for Set<A> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(value) = self.value {
            // SAFETY: the contract of `new`.
            unsafe { self.pointer.write(encode_integer::<A>(value) as i32) };
        }
    }
}
