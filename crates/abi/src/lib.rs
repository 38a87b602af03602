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
pub mod datatype;
pub mod dynamic;
pub mod entry;
pub mod errors;
pub mod generalized_request;
pub mod handles;
pub mod info;
pub mod io;
pub mod one_sided;
pub mod scalars;
pub mod status;
pub mod strings;
pub mod tools;
pub mod topology;

/// Each constant's value in each ABI.
pub mod constants {
    use mpi::Handle;
    use mpi::constants::*;

    use crate::scalars::Coded;

    include!(concat!(env!("OUT_DIR"), "/constants.rs"));
}

/// What differs between ABIs, beyond the values of constants.
pub trait Abi: 'static {
    /// Its column in `api/constants`.
    const COLUMN: usize;
    type Handle: handles::RawHandle;
    type Status: status::RawStatus;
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

            include!(concat!(env!("OUT_DIR"), "/entries.rs"));
        }
    };
}
