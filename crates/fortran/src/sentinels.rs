//! `MPI_IN_PLACE` and its kin, which in Fortran are variables, known by their addresses.

use crate::{Argument, LIBRARY, Reference, SUCCESS, Word};

/// The first of a list of addresses that ends with zero. Interfaces and compilers have variables of
/// their own for one sentinel, which `api/bindings` lists for each ABI.
#[repr(transparent)]
pub struct Sentinel(Word);

macro_rules! sentinels {
    ($($function:ident $symbol:ident,)*) => {$(
        #[inline(always)]
        pub fn $function(place: Reference) -> bool {
            unsafe extern "C" {
                static $symbol: Sentinel;
            }
            // SAFETY: the list is constant, and has its end.
            unsafe { contains((&raw const $symbol).cast(), place) }
        }
    )*};
}

sentinels! {
    is_bottom verbatim_sentinel_bottom,
    is_in_place verbatim_sentinel_in_place,
    is_automatic verbatim_sentinel_automatic,
    is_status_ignore verbatim_sentinel_status_ignore,
    is_errcodes_ignore verbatim_sentinel_errcodes_ignore,
    is_unweighted verbatim_sentinel_unweighted,
    is_weights_empty verbatim_sentinel_weights_empty,
    is_argv_null verbatim_sentinel_argv_null,
    is_conversion_null verbatim_sentinel_conversion_null,
}

#[inline(always)]
unsafe fn contains(list: *const Word, place: Reference) -> bool {
    // SAFETY: the caller's list ends with zero.
    let addresses = (0..).map(|index| unsafe { list.add(index).read() });
    addresses.take_while(|address| *address != 0).any(|address| address == place.addr())
}

#[inline(never)]
pub fn buffer(place: Reference) -> Word {
    match place {
        _ if is_in_place(place) => LIBRARY.in_place,
        _ if is_bottom(place) => 0,
        _ => place.expose_provenance(),
    }
}

/// One status or an array of them, which have the same words as in C.
#[inline(never)]
pub fn status(place: Reference) -> Word {
    if is_status_ignore(place) { LIBRARY.status_ignore } else { place.expose_provenance() }
}

pub fn attached(place: Reference) -> Word {
    if is_automatic(place) { (LIBRARY.sentinels)().buffer_automatic } else { buffer(place) }
}

pub fn errcodes(place: Reference) -> Word {
    if is_errcodes_ignore(place) { 0 } else { place.expose_provenance() }
}

pub fn weights(place: Reference) -> Word {
    match place {
        _ if is_unweighted(place) => (LIBRARY.sentinels)().unweighted,
        _ if is_weights_empty(place) => (LIBRARY.sentinels)().weights_empty,
        _ => place.expose_provenance(),
    }
}

/// The `C_PTR` that gets the address of a detached buffer, which may be `MPI_BUFFER_AUTOMATIC`'s.
pub struct Detached(pub Reference);

impl Argument for Detached {
    fn word(&mut self) -> Word {
        self.0.expose_provenance()
    }

    unsafe fn finish(&mut self, code: i32) {
        unsafe extern "C" {
            safe static verbatim_sentinel_automatic: Sentinel;
        }
        let place = self.0.cast::<Word>();
        // SAFETY: the crate's contract.
        unsafe {
            if code == SUCCESS && place.read() == (LIBRARY.sentinels)().buffer_automatic {
                place.write(verbatim_sentinel_automatic.0);
            }
        }
    }
}
