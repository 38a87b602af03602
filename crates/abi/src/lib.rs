//! Converts between C arguments and the `mpi` crate's values, for every ABI.
//!
//! The generated entry points call these modules as `api/kinds` says. Nothing here decides
//! anything. Every `unsafe fn` has the same contract, which is the standard's: a pointer from the
//! program is null, or valid for what the function's signature says, until the call returns.

#![allow(unsafe_code, clippy::missing_safety_doc)]

/// Lets a guard that writes itself back be passed as `&mut` of the value that it holds.
macro_rules! lends {
    (<$($generic:ident: $bound:path),*> $guard:ty, $field:ident: $value:ty) => {
        impl<$($generic: $bound),*> std::ops::Deref for $guard {
            type Target = $value;

            #[inline(always)]
            fn deref(&self) -> &$value {
                &self.$field
            }
        }

        impl<$($generic: $bound),*> std::ops::DerefMut for $guard {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut $value {
                &mut self.$field
            }
        }
    };
}

pub mod abi_query;
pub mod arrays;
pub mod attribute;
pub mod buffers;
pub mod collective;
pub mod comm;
pub mod cxx;
pub mod datatype;
pub mod dynamic;
pub mod entry;
pub mod errors;
pub mod fortran;
pub mod generalized_request;
pub mod gpu;
pub mod handles;
pub mod info;
pub mod io;
pub mod one_sided;
pub mod scalars;
pub mod status;
pub mod strings;
pub mod tools;
pub mod topology;

use mpi::Handle;
use mpi::constants::Object;

/// Each constant's value in each ABI.
pub mod constants {
    use mpi::Handle;
    use mpi::constants::*;

    use crate::scalars::Coded;

    include!(concat!(env!("OUT_DIR"), "/constants.rs"));
}

/// What differs between ABIs, beyond the values of constants.
pub trait Abi: Sized + 'static {
    /// Its column in `api/constants`.
    const COLUMN: usize;
    type Handle: handles::RawHandle;
    type Status: status::RawStatus;
    /// What `MPI_Get_version` gives.
    const VERSION: (i32, i32) = (5, 0);
    /// The integer that is no handle.
    const NO_HANDLE: u32 = 0;
    /// A handle in C is not just Fortran's, widened.
    const CONVERTS_HANDLES: bool = false;
    /// How much greater a predefined attribute key is in Fortran than in C.
    const FORTRAN_KEY_SHIFT: i32 = 0;

    /// Unless an ABI says otherwise, a handle has one value, whether a pointer or an integer
    /// holds it.
    #[inline(always)]
    fn decode_pointer(object: Object, pointer: usize) -> Handle {
        // No such ABI gives a handle the value 1, whereas 0 is MPICH's MPI_FILE_NULL.
        handles::decode_number::<Self>(object, u32::try_from(pointer).unwrap_or(1))
    }

    #[inline(always)]
    fn encode_pointer(handle: Handle) -> usize {
        handles::encode_number::<Self>(handle) as usize
    }
}

pub struct Standard;

impl Abi for Standard {
    const COLUMN: usize = 0;
    type Handle = usize;
    type Status = status::StandardStatus;
}

pub struct Mpich;

impl Abi for Mpich {
    const COLUMN: usize = 1;
    type Handle = i32;
    type Status = status::MpichStatus;
    const FORTRAN_KEY_SHIFT: i32 = 1;
}

/// Exports the entry points that the calling crate's build script generated, in the given ABI.
#[macro_export]
macro_rules! export_entry_points {
    ($abi:ty) => {
        #[allow(non_snake_case, unused_parens, unused_unsafe, unused_variables)]
        #[allow(clippy::undocumented_unsafe_blocks)]
        mod entries {
            use std::ffi::{c_char, c_void};

            use mpi::constants::Object;
            use $crate::*;

            type A = $abi;

            #[unsafe(export_name = "verbatim_fortran")]
            static FORTRAN: fortran::Library = fortran::library::<A>();

            include!(concat!(env!("OUT_DIR"), "/entries.rs"));
        }
    };
}
