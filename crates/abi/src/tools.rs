//! Arguments of the tool information interface, most of whose outputs may be null pointers.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::mem::transmute;
use std::ptr::NonNull;
use std::rc::Rc;

use mpi::constants::CallbackSafety;
use mpi::info::Info;
use mpi::tools::{Elements, Input, OnDropped, OnEvent, OnFree, Token};
use mpi::{Mpi, Result};

use crate::scalars::{encode, non_null};
use crate::{Abi, constants, handles, strings};

/// Makes `store` an output that the program may decline.
pub fn unless_null<P, T, S: FnOnce(T) -> Result<()>>(
    pointer: *mut P,
    store: impl FnOnce() -> Result<S>,
) -> Result<impl FnOnce(T) -> Result<()>> {
    let store = (!pointer.is_null()).then(store).transpose()?;
    Ok(move |value| store.map_or(Ok(()), |store| store(value)))
}

/// Stores as much as fits `*size` bytes, and sets `*size` to that, or with no room to what all
/// would need. Both count the terminator.
pub unsafe fn text_out<T: AsRef<str>>(
    start: *mut c_char,
    size: *mut i32,
) -> impl FnOnce(T) -> Result<()> {
    move |text: T| {
        let text = text.as_ref().as_bytes();
        // SAFETY: the crate's contract.
        if let Some(size) = unsafe { size.as_mut() } {
            *size = 1 + match *size {
                // SAFETY: the crate's contract.
                room @ 1.. if !start.is_null() => unsafe {
                    strings::write(start, room as usize, text)
                },
                _ => text.len(),
            } as i32;
        }
        Ok(())
    }
}

pub unsafe fn info_out<A: Abi>(
    mpi: &Mpi,
    name: &'static str,
    pointer: *mut A::Handle,
) -> Result<impl FnOnce(Info) -> Result<()>> {
    // SAFETY: the crate's contract.
    let store = unsafe { handles::out::<A, _, _>(name, pointer) }?;
    Ok(move |info| store(mpi.infos.insert(Rc::new(info))?))
}

/// Stores as many as `*count` has room for, and sets it to how many there are.
pub unsafe fn elements_out<A: Abi>(
    datatypes: *mut A::Handle,
    displacements: *mut isize,
    count: *mut i32,
) -> impl FnOnce(Elements) -> Result<()> {
    move |elements: Elements| {
        // SAFETY: the crate's contract.
        let Some(count) = (unsafe { count.as_mut() }) else { return Ok(()) };
        let room = usize::try_from(std::mem::replace(count, elements.len() as i32)).unwrap_or(0);
        for (index, (datatype, displacement)) in elements.into_iter().take(room).enumerate() {
            // SAFETY: the crate's contract; an array that is given has this much room.
            unsafe {
                if !datatypes.is_null() {
                    datatypes.add(index).write(handles::encode::<A, _>(datatype));
                }
                if !displacements.is_null() {
                    displacements.add(index).write(displacement as isize);
                }
            }
        }
        Ok(())
    }
}

/// In an ABI that has no value for `MPI_T_PVAR_ALL_HANDLES`, that symbol holds the token itself.
pub fn pvar_handle<A: Abi>(raw: usize) -> Token {
    match constants::T_PVAR_ALL_HANDLES[A::COLUMN] == Some(raw.cast_signed()) {
        true => Token::ALL,
        false => Token(raw),
    }
}

pub unsafe fn token_out(
    name: &'static str,
    pointer: *mut c_void,
) -> Result<impl FnOnce(Token) -> Result<()>> {
    let pointer = non_null(name, pointer)?.cast::<usize>();
    Ok(move |token: Token| {
        // SAFETY: the crate's contract.
        unsafe { pointer.write(token.0) };
        Ok(())
    })
}

/// A handle that the function may replace.
pub struct InOut<A: Abi> {
    pointer: NonNull<usize>,
    token: Token,
    abi: PhantomData<A>,
}

impl<A: Abi> InOut<A> {
    pub unsafe fn new(name: &'static str, pointer: *mut c_void) -> Result<Self> {
        let pointer = non_null(name, pointer)?.cast::<usize>();
        // SAFETY: the crate's contract.
        Ok(InOut { pointer, token: Token(unsafe { pointer.read() }), abi: PhantomData })
    }
}

lends!(<A: Abi> InOut<A>, token: Token);

impl<A: Abi> Drop for InOut<A> {
    fn drop(&mut self) {
        // SAFETY: the contract of `new`.
        unsafe { self.pointer.write(self.token.0) };
    }
}

/// Stores the bytes of a variable or an event.
pub unsafe fn value_out<T: AsRef<[u8]>>(
    name: &'static str,
    start: *mut c_void,
) -> Result<impl FnOnce(T) -> Result<()>> {
    let start = non_null(name, start)?.cast::<u8>().as_ptr();
    Ok(move |value: T| {
        // SAFETY: the program has room for the count and datatype that it was told.
        unsafe { start.copy_from_nonoverlapping(value.as_ref().as_ptr(), value.as_ref().len()) };
        Ok(())
    })
}

/// Points to a value of the variable's datatype.
struct Value(NonNull<c_void>);

pub unsafe fn value(name: &'static str, start: *mut c_void) -> Result<impl Input> {
    non_null(name, start).map(Value)
}

impl Input for Value {
    fn int(&self) -> i32 {
        // SAFETY: the contract of `value`.
        unsafe { self.0.cast().read_unaligned() }
    }

    fn unsigned(&self) -> u64 {
        // SAFETY: the contract of `value`.
        unsafe { self.0.cast().read_unaligned() }
    }

    fn text(&self) -> &[u8] {
        // SAFETY: the contract of `value`.
        unsafe { CStr::from_ptr(self.0.cast().as_ptr()) }.to_bytes()
    }
}

/// This and the next two: `function` must stay callable for as long as it is registered.
pub unsafe fn on_event<A: Abi>(function: usize) -> Option<OnEvent> {
    type Raw = unsafe extern "C" fn(usize, usize, i32, *mut u8);
    // SAFETY: the standard gives the argument this type.
    let function = unsafe { transmute::<usize, Option<Raw>>(function) }?;
    Some(Rc::new(move |Token(instance), Token(registration), safety, data| {
        // SAFETY: the caller's contract.
        unsafe { function(instance, registration, encode::<A, CallbackSafety>(safety), data) }
    }))
}

pub unsafe fn on_dropped<A: Abi>(function: usize) -> Option<OnDropped> {
    type Raw = unsafe extern "C" fn(i64, usize, i32, i32, *mut u8);
    const ONLY_SOURCE: i32 = 0;
    // SAFETY: the standard gives the argument this type.
    let function = unsafe { transmute::<usize, Option<Raw>>(function) }?;
    Some(Rc::new(move |count, Token(registration), safety, data| {
        // SAFETY: the caller's contract.
        unsafe { function(count, registration, ONLY_SOURCE, encode::<A, _>(safety), data) }
    }))
}

pub unsafe fn on_free<A: Abi>(function: usize, data: *mut c_void) -> Option<OnFree> {
    type Raw = unsafe extern "C" fn(usize, i32, *mut c_void);
    // SAFETY: the standard gives the argument this type.
    let function = unsafe { transmute::<usize, Option<Raw>>(function) }?;
    Some(Box::new(move |Token(registration), safety| {
        // SAFETY: the caller's contract.
        unsafe { function(registration, encode::<A, CallbackSafety>(safety), data) }
    }))
}
