//! Handles. One that the call leaves as it was is not written, since it may be a constant.

use alloc::vec::Vec;
use core::mem::MaybeUninit;

use crate::{Argument, LIBRARY, Reference, Word, words};

/// A kind of object.
pub struct Object {
    f2c: extern "C" fn(i32) -> Word,
    c2f: extern "C" fn(Word) -> i32,
}

macro_rules! objects {
    ($($name:ident $f2c:ident $c2f:ident,)*) => {$(
        unsafe extern "C" {
            safe fn $f2c(handle: i32) -> Word;
            safe fn $c2f(handle: Word) -> i32;
        }
        pub static $name: Object = Object { f2c: $f2c, c2f: $c2f };
    )*};
}

objects! {
    COMM PMPI_Comm_f2c PMPI_Comm_c2f,
    DATATYPE PMPI_Type_f2c PMPI_Type_c2f,
    ERRHANDLER PMPI_Errhandler_f2c PMPI_Errhandler_c2f,
    FILE PMPI_File_f2c PMPI_File_c2f,
    GROUP PMPI_Group_f2c PMPI_Group_c2f,
    INFO PMPI_Info_f2c PMPI_Info_c2f,
    MESSAGE PMPI_Message_f2c PMPI_Message_c2f,
    OP PMPI_Op_f2c PMPI_Op_c2f,
    REQUEST PMPI_Request_f2c PMPI_Request_c2f,
    SESSION PMPI_Session_f2c PMPI_Session_c2f,
    WIN PMPI_Win_f2c PMPI_Win_c2f,
}

/// No ABI has a handle of this value in C.
const UNSET: Word = 1;

impl Object {
    #[inline(never)]
    pub fn to_c(&self, handle: i32) -> Word {
        if LIBRARY.converts_handles { (self.f2c)(handle) } else { handle.cast_unsigned() as Word }
    }

    fn to_fortran(&self, handle: Word) -> i32 {
        if LIBRARY.converts_handles { (self.c2f)(handle) } else { handle as i32 }
    }

    #[inline(always)]
    pub unsafe fn value(&self, place: Reference) -> Word {
        // SAFETY: the crate's contract.
        self.to_c(unsafe { place.cast::<i32>().read() })
    }

    #[inline(always)]
    pub fn out(&'static self, place: Reference) -> Handle {
        Handle { object: self, place: place.cast(), given: UNSET, handle: UNSET }
    }

    #[inline(always)]
    pub unsafe fn inout(&'static self, place: Reference) -> Handle {
        // SAFETY: the crate's contract.
        let given = unsafe { self.value(place) };
        Handle { object: self, place: place.cast(), given, handle: given }
    }

    #[inline(always)]
    pub fn array(&'static self, start: Reference, count: Word) -> Array {
        let (start, len, few) = (start.cast(), words::length(count), MaybeUninit::uninit());
        Array { object: self, start, len, is_output: false, few, many: Vec::new() }
    }

    pub fn array_out(&'static self, start: Reference, count: Word) -> Array {
        Array { is_output: true, ..self.array(start, count) }
    }
}

/// A handle that the call may set.
pub struct Handle {
    object: &'static Object,
    place: *mut i32,
    given: Word,
    handle: Word,
}

impl Argument for Handle {
    #[inline(always)]
    fn word(&mut self) -> Word {
        (&raw mut self.handle).expose_provenance()
    }

    #[inline(never)]
    unsafe fn finish(&mut self, _: i32) {
        if self.handle != self.given {
            // SAFETY: the crate's contract.
            unsafe { self.place.write(self.object.to_fortran(self.handle)) };
        }
    }
}

/// So many handles are converted on the stack: enough for a wait on 26 neighbours, both ways, twice.
const FEW: usize = 128;

/// Handles that the call may set. Where C's are integers too, it is given Fortran's own array.
pub struct Array {
    object: &'static Object,
    start: *mut i32,
    len: usize,
    is_output: bool,
    few: MaybeUninit<[Word; FEW]>,
    many: Vec<Word>,
}

impl Array {
    fn is_shared() -> bool {
        LIBRARY.handle_bytes == size_of::<i32>()
    }

    fn room(&mut self) -> *mut Word {
        if self.len <= FEW { self.few.as_mut_ptr().cast() } else { self.many.as_mut_ptr() }
    }

    fn given(&self, index: usize) -> Word {
        if self.is_output {
            UNSET
        } else {
            // SAFETY: the crate's contract, and both callers keep below `len`.
            self.object.to_c(unsafe { self.start.add(index).read() })
        }
    }
}

impl Argument for Array {
    #[inline(never)]
    fn word(&mut self) -> Word {
        if Array::is_shared() {
            return self.start.expose_provenance();
        }
        if self.len > FEW {
            self.many.reserve_exact(self.len);
        }
        let room = self.room();
        // SAFETY: there is room for `len` words.
        (0..self.len).for_each(|index| unsafe { room.add(index).write(self.given(index)) });
        room.expose_provenance()
    }

    #[inline(never)]
    unsafe fn finish(&mut self, _: i32) {
        if Array::is_shared() {
            return;
        }
        let room = self.room();
        for index in 0..self.len {
            // SAFETY: the crate's contract, and `word` has filled the room.
            unsafe {
                let handle = room.add(index).read();
                if handle != self.given(index) {
                    self.start.add(index).write(self.object.to_fortran(handle));
                }
            }
        }
    }
}
