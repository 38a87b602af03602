//! An attribute's value, which each language may read whichever set it.

use std::rc::Rc;

#[derive(Clone)]
pub enum Stored {
    /// From C. Fortran reads it as an integer.
    Address(*mut u8),
    /// From Fortran. C reads a pointer to these, so they stay where they are.
    Integer(Rc<i32>),
    AddressSized(Rc<isize>),
}

impl Stored {
    pub fn for_c(&self) -> *mut u8 {
        match self {
            Stored::Address(address) => *address,
            Stored::Integer(value) => Rc::as_ptr(value).cast_mut().cast(),
            Stored::AddressSized(value) => Rc::as_ptr(value).cast_mut().cast(),
        }
    }

    pub fn for_fortran(&self) -> isize {
        match self {
            Stored::Address(address) => address.expose_provenance().cast_signed(),
            Stored::Integer(value) => **value as isize,
            Stored::AddressSized(value) => **value,
        }
    }
}
