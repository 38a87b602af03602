//! Choice buffers that come as descriptors. The call treats an array section as if its elements had
//! been copied to contiguous memory. A contiguous array costs nothing.

use alloc::boxed::Box;
use core::ffi::CStr;

use fortran_hooks::{Refusal, Site};

use crate::descriptor::Descriptor;
use crate::stage::Stage;
use crate::{Argument, LIBRARY, Reference, SUCCESS, Word, handles, sentinels};

/// The error has been raised, and this is its code.
type Result<T> = core::result::Result<T, i32>;

pub unsafe fn start(place: Reference) -> Word {
    // SAFETY: the crate's contract.
    sentinels::buffer(unsafe { Descriptor::new(place) }.start())
}

/// For memory that the library goes on using as it is.
#[inline(never)]
pub unsafe fn contiguous(site: Site, name: &CStr, place: Reference) -> Result<Reference> {
    // SAFETY: the crate's contract.
    unsafe {
        let array = Descriptor::new(place);
        match array.is_contiguous() {
            true => Ok(array.start()),
            false => Err((LIBRARY.refuse)(&site, Refusal::NotContiguous(name.as_ptr()))),
        }
    }
}

/// A buffer that, if it is a section, the call sees a copy of.
pub struct Staged {
    start: Word,
    stage: Option<Box<Stage>>,
    /// Where the call puts the request that the copy must last for.
    request: Option<Reference>,
}

impl Staged {
    #[inline(always)]
    pub unsafe fn input(site: Site, place: Reference) -> Result<Staged> {
        // SAFETY: the crate's contract.
        unsafe { Staged::new(&site, place, false) }
    }

    #[inline(always)]
    pub unsafe fn output(site: Site, place: Reference) -> Result<Staged> {
        // SAFETY: the crate's contract.
        unsafe { Staged::new(&site, place, true) }
    }

    #[inline(never)]
    unsafe fn new(site: &Site, place: Reference, is_output: bool) -> Result<Staged> {
        // SAFETY: the crate's contract, and the standard has the array outlive the operation.
        unsafe {
            let array = Descriptor::new(place);
            if array.is_contiguous() {
                return Ok(Staged { start: start(place), stage: None, request: None });
            }
            if (LIBRARY.is_out_of_reach)(array.section().start) {
                return Err((LIBRARY.refuse)(site, Refusal::OnDevice));
            }
            let stage = Stage::new(array, is_output);
            let mut stage = stage.map_err(|len| (LIBRARY.refuse)(site, Refusal::NoMemory(len)))?;
            Ok(Staged { start: stage.start(), stage: Some(Box::new(stage)), request: None })
        }
    }

    #[inline(always)]
    pub fn until(self, request: Reference) -> Staged {
        Staged { request: Some(request), ..self }
    }
}

impl Argument for Staged {
    fn word(&mut self) -> Word {
        self.start
    }

    #[inline(never)]
    unsafe fn finish(&mut self, code: i32) {
        let Some(stage) = self.stage.take() else { return };
        match self.request {
            // SAFETY: the crate's contract.
            Some(request) if code == SUCCESS => unsafe {
                (LIBRARY.follow)(request.cast::<i32>().read(), stage.into_follower());
            },
            _ => stage.copy_out(),
        }
    }
}

/// A buffer with its count and datatype. For a section they are replaced by one of a datatype that
/// picks the same data out of it.
pub struct Typed {
    start: Word,
    count: Word,
    datatype: Word,
    is_section: bool,
}

unsafe extern "C" {
    fn PMPI_Type_free(datatype: Word) -> i32;
}

impl Typed {
    #[inline(always)]
    pub unsafe fn new(
        site: Site,
        name: &CStr,
        place: Reference,
        count: Word,
        datatype: Reference,
    ) -> Result<Typed> {
        // SAFETY: the crate's contract.
        unsafe { Typed::repeated(site, name, place, count, datatype, 1) }
    }

    /// For a buffer that holds its count once for each partition.
    #[inline(never)]
    pub unsafe fn repeated(
        site: Site,
        name: &CStr,
        place: Reference,
        count: Word,
        datatype: Reference,
        repeats: Word,
    ) -> Result<Typed> {
        // SAFETY: the crate's contract.
        unsafe {
            let (array, mut datatype) = (Descriptor::new(place), datatype.cast::<i32>().read());
            let (items, repeats) = (count.cast_signed(), repeats.cast_signed());
            // With no data the address does not matter, and C's function refuses what is negative.
            let is_section = items > 0 && repeats > 0 && !array.is_contiguous();
            if is_section {
                let section = array.section();
                match (LIBRARY.select)(
                    &site,
                    name.as_ptr(),
                    &section,
                    items,
                    repeats,
                    &mut datatype,
                ) {
                    SUCCESS => {}
                    code => return Err(code),
                }
            }
            let (count, datatype) =
                (if is_section { 1 } else { count }, handles::DATATYPE.to_c(datatype));
            Ok(Typed { start: start(place), count, datatype, is_section })
        }
    }

    pub fn count(&self) -> Word {
        self.count
    }

    pub fn datatype(&self) -> Word {
        self.datatype
    }
}

impl Argument for Typed {
    fn word(&mut self) -> Word {
        self.start
    }
}

impl Drop for Typed {
    fn drop(&mut self) {
        if self.is_section {
            // SAFETY: it is this value's own handle. An operation keeps its datatype alive.
            unsafe { PMPI_Type_free((&raw mut self.datatype).expose_provenance()) };
        }
    }
}
