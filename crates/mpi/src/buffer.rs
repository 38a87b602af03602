//! A program's buffer: an address, a count and a datatype, before and after they are checked.

#![allow(unsafe_code)]

use std::rc::Rc;

use data::{Buffer, Detached, Elements};

use crate::constants::{BYTE, Class, DATATYPE_NULL};
use crate::datatype::Datatype;
use crate::{Error, Handle, Mpi, Result};

/// No mapping begins below this, so data that would is reached through a null pointer.
const LOWEST_ADDRESS: isize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Address {
    At(*mut u8),
    InPlace,
}

/// What the function calls the buffer, and its datatype.
pub type Names = &'static [&'static str; 2];

/// The arguments as the program gave them.
#[derive(Clone, Copy)]
pub struct UserBuffer {
    pub(crate) names: Names,
    pub(crate) address: Address,
    pub(crate) count: i64,
    pub(crate) datatype: Handle,
}

impl UserBuffer {
    /// # Safety
    /// Wherever the standard says that the argument matters, the memory that it says the call uses
    /// stays valid, and is left alone by the program, until the operation completes.
    #[inline(always)]
    pub unsafe fn new(names: Names, address: Address, count: i64, datatype: Handle) -> Self {
        UserBuffer { names, address, count, datatype }
    }

    #[inline(always)]
    pub(crate) fn is_in_place(&self) -> bool {
        self.address == Address::InPlace
    }

    #[inline(always)]
    pub fn check(self, mpi: &Mpi) -> Result<Data> {
        self.check_shifted(mpi, 0)
    }

    #[inline(always)]
    fn check_shifted(self, mpi: &Mpi, offset: isize) -> Result<Data> {
        let UserBuffer { names: [name, datatype_name], address, count, datatype } = self;
        let datatype = match mpi.datatypes.get(datatype_name, datatype) {
            Ok(datatype) => datatype,
            // MPICH lets an empty message go without a type, and programs rely on that.
            Err(_) if count == 0 && datatype == DATATYPE_NULL => mpi.datatypes.get("", BYTE)?,
            Err(error) => return Err(error),
        };
        let size = datatype.layout.size() as i64;
        match address {
            Address::At(address)
                if count >= 0
                    && count.checked_mul(size).is_some()
                    && datatype.is_committed()
                    && (!address.is_null() || may_be_null(count, &datatype)) =>
            {
                let address = address.wrapping_offset(offset);
                let elements = mpi.elements(address, count as usize, &datatype.layout);
                Ok(Data { address, elements, datatype })
            }
            _ => Err(refusal(name, address, count, &datatype)),
        }
    }

    /// The bytes, if the buffer is in order and is one run of the host's memory. For fast paths,
    /// which leave all else to [`UserBuffer::check`].
    #[inline(always)]
    pub(crate) fn plain(self, mpi: &Mpi, offset: isize) -> Option<Buffer<'static>> {
        let Address::At(address) = self.address else { return None };
        let count = usize::try_from(self.count).ok().filter(|_| !address.is_null())?;
        if mpi.devices.may_be_in_use() {
            return None;
        }
        mpi.datatypes.peek(
            self.datatype,
            #[inline(always)]
            |datatype| {
                let (address, layout) = (address.wrapping_offset(offset), &datatype.layout);
                self.count.checked_mul(layout.size() as i64).filter(|_| datatype.is_committed())?;
                // SAFETY: the contract of `new`, and the length fits. One run needs no layout.
                unsafe {
                    let view = Buffer::new(address, count, layout);
                    Some(Buffer::from_raw_bytes(view.contiguous()?, view.len()))
                }
            },
        )?
    }

    /// Checks the buffer as if it began `offset` bytes further on.
    pub(crate) fn check_at(self, mpi: &Mpi, offset: isize) -> Result<Data> {
        // From `MPI_BOTTOM`, the offset may itself be the address.
        if self.address == Address::At(std::ptr::null_mut()) && offset >= LOWEST_ADDRESS {
            let address = Address::At(std::ptr::with_exposed_provenance_mut(offset as usize));
            return UserBuffer { address, ..self }.check(mpi);
        }
        self.check_shifted(mpi, offset)
    }
}

/// Whether the buffer is empty, or is `MPI_BOTTOM` with a datatype of absolute addresses.
#[cold]
fn may_be_null(count: i64, datatype: &Datatype) -> bool {
    let layout = &datatype.layout;
    count == 0 || layout.size() == 0 || layout.true_lower_bound() >= LOWEST_ADDRESS
}

#[cold]
#[inline(never)]
fn refusal(name: &str, address: Address, count: i64, datatype: &Datatype) -> Error {
    let contents = format!("{count} x {}", datatype.label());
    if count < 0 {
        Error::negative(Class::Count, &format!("the count of {name}"), count)
            .help("if an int overflowed, call the large-count form, whose name ends in _c")
    } else if !datatype.is_committed() {
        Error::new(Class::Type, format!("the datatype of {name} is not committed"))
            .help("call MPI_Type_commit on it first")
    } else if address == Address::InPlace {
        Error::new(Class::Buffer, format!("{name} is MPI_IN_PLACE, which is not allowed here"))
    } else if count.checked_mul(datatype.layout.size() as i64).is_none() {
        Error::new(Class::Count, format!("{name} would be larger than memory: {contents}"))
    } else {
        Error::new(Class::Buffer, format!("{name} is a null pointer, but should hold {contents}"))
            .help("check that the memory was allocated")
    }
}

/// A checked buffer. It keeps its datatype alive, so an operation may hold it until it completes.
pub struct Data {
    address: *mut u8,
    elements: Elements,
    datatype: Rc<Datatype>,
}

impl Clone for Data {
    #[inline(always)]
    fn clone(&self) -> Data {
        Data { address: self.address, elements: self.elements, datatype: self.datatype.clone() }
    }
}

impl Data {
    #[inline(always)]
    pub(crate) fn view(&self) -> Buffer<'_> {
        // SAFETY: the contract of `UserBuffer::new`, and `check` saw that the length fits.
        unsafe { Buffer::of(self.address, self.elements, &self.datatype.layout) }
    }

    #[inline(always)]
    pub(crate) fn detach(&self) -> Detached {
        // SAFETY: by the contract of `UserBuffer::new`, the memory outlives the operation.
        unsafe { self.view().detach() }
    }

    /// Part of the packed bytes.
    pub(crate) fn detach_range(&self, offset: usize, len: usize) -> Detached {
        // SAFETY: as for `detach`.
        unsafe { self.view().range(offset, len).detach() }
    }

    pub(crate) fn address(&self) -> *mut u8 {
        self.address
    }

    #[inline(always)]
    pub(crate) fn count(&self) -> usize {
        self.elements.count()
    }

    /// In packed bytes.
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.count() * self.datatype.layout.size()
    }

    #[inline(always)]
    pub(crate) fn datatype(&self) -> &Rc<Datatype> {
        &self.datatype
    }

    /// For error messages: "256 x MPI_INT".
    pub(crate) fn describe(&self) -> String {
        format!("{} x {}", self.count(), self.datatype.label())
    }
}
