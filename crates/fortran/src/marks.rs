//! Callbacks and attributes, which the C library treats by Fortran's rules once they are marked.

use fortran_hooks::Form;

use crate::{Argument, LIBRARY, Reference, SUCCESS, Word, sentinels, words};

pub unsafe fn keyval(place: Reference) -> Word {
    // SAFETY: the crate's contract.
    (LIBRARY.keyval)(unsafe { words::int(place) } as i32) as Word
}

pub struct Procedure {
    address: Word,
    form: Form,
}

impl Procedure {
    pub fn new(procedure: Reference, form: Form) -> Procedure {
        Procedure { address: procedure.expose_provenance(), form }
    }

    /// It may be `MPI_CONVERSION_FN_NULL`.
    pub fn conversion(procedure: Reference) -> Procedure {
        let is_null = sentinels::is_conversion_null(procedure);
        Procedure::new(if is_null { core::ptr::null_mut() } else { procedure }, Form::AddressSized)
    }
}

impl Argument for Procedure {
    fn word(&mut self) -> Word {
        (LIBRARY.mark)(self.address, self.form);
        self.address
    }

    unsafe fn finish(&mut self, _: i32) {
        (LIBRARY.unmark)(self.address);
    }
}

/// An attribute's value. C is given a pointer to it, as an `MPI_Aint`.
pub struct Attribute {
    value: Word,
    form: Form,
    /// For an output: its place, and that of the flag which says whether there is one.
    output: Option<[Reference; 2]>,
}

impl Attribute {
    pub unsafe fn new(place: Reference, form: Form) -> Attribute {
        let read = if form == Form::Integer { words::int } else { words::wide };
        // SAFETY: the crate's contract.
        Attribute { value: unsafe { read(place) }, form, output: None }
    }

    pub fn out(place: Reference, form: Form, flag: Reference) -> Attribute {
        Attribute { value: 0, form, output: Some([place, flag]) }
    }
}

impl Argument for Attribute {
    fn word(&mut self) -> Word {
        let address = (&raw mut self.value).expose_provenance();
        (LIBRARY.mark)(address, self.form);
        address
    }

    unsafe fn finish(&mut self, code: i32) {
        (LIBRARY.unmark)((&raw const self.value).addr());
        let Some([place, flag]) = self.output else { return };
        // SAFETY: the crate's contract.
        unsafe {
            match self.form {
                _ if code != SUCCESS || words::int(flag) == 0 => {}
                Form::Integer => place.cast::<i32>().write(self.value as i32),
                Form::AddressSized => place.cast::<Word>().write_unaligned(self.value),
            }
        }
    }
}
