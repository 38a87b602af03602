//! Memory that the library allocates for the program.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::constants::Class;
use crate::info::Info;
use crate::{Error, Mpi, Result};

/// A cache line, so that copies to and from shared memory never straddle one.
const DEFAULT_ALIGNMENT: usize = 64;
const ALIGNMENT_KEY: &str = "mpi_minimum_memory_alignment";

/// What is allocated, by address, so that freeing anything else is an error and not a crash.
#[derive(Default)]
pub struct Allocations(RefCell<FxHashMap<*mut u8, Layout>>);

pub fn alloc_mem(mpi: &Mpi, size: isize, hints: Option<Rc<Info>>) -> Result<*mut u8> {
    let len =
        usize::try_from(size).map_err(|_| Error::negative(Class::Arg, "size", size as i64))?;
    let alignment = alignment(hints.as_deref())?;
    let no_memory = || Error::new(Class::NoMem, format!("cannot allocate {size} bytes"));
    let layout = Layout::from_size_align(len.max(1), alignment).map_err(|_| no_memory())?;
    // SAFETY: the size is not zero.
    let address = unsafe { alloc::alloc(layout) };
    if address.is_null() {
        return Err(no_memory());
    }
    mpi.allocations.0.borrow_mut().insert(address, layout);
    Ok(address)
}

// The address is used only if it is one that `alloc_mem` gave.
#[allow(clippy::not_unsafe_ptr_arg_deref)]
pub fn free_mem(mpi: &Mpi, base: *mut u8) -> Result<()> {
    match mpi.allocations.0.borrow_mut().remove(&base) {
        // SAFETY: it was allocated with this layout, and has not been freed.
        Some(layout) => unsafe { alloc::dealloc(base, layout) },
        None if base.is_null() => {}
        None => {
            return Err(Error::new(
                Class::Base,
                format!("base is {base:p}, which is not allocated"),
            )
            .help("pass what MPI_Alloc_mem gave, once, and not the pointer's own address"));
        }
    }
    Ok(())
}

/// What memory that is allocated with these hints is aligned to.
pub(crate) fn alignment(hints: Option<&Info>) -> Result<usize> {
    let asked = hints.and_then(|hints| hints.get(ALIGNMENT_KEY.as_bytes()));
    Ok(asked.map_or(Ok(1), |text| parse_alignment(&text))?.max(DEFAULT_ALIGNMENT))
}

fn parse_alignment(text: &[u8]) -> Result<usize> {
    let text = String::from_utf8_lossy(text);
    let alignment = text.trim().parse().ok().filter(|bytes: &usize| bytes.is_power_of_two());
    alignment.ok_or_else(|| {
        Error::new(
            Class::InfoValue,
            format!("{ALIGNMENT_KEY} is {text:?}, which is not a power of two"),
        )
    })
}
