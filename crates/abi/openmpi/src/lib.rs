//! `libmpi.so.40`: the ABI of Open MPI 3, 4 and 5. Programs of 4.1 and 5.0 have been run.

#![allow(unsafe_code)]

mod callbacks;
mod extensions;
mod objects;

use abi::status::RawStatus;
use mpi::Handle;
use mpi::constants::Object;

abi::export_entry_points!(crate::OpenMpi);
abi::export_cxx_hooks!(OpenMpi);

abi::export_status_sentinels! {
    mpi_fortran_status_ignore_[6] at 0: MPI_F_STATUS_IGNORE MPI_F08_STATUS_IGNORE,
    mpi_fortran_statuses_ignore_[6] at 0: MPI_F_STATUSES_IGNORE MPI_F08_STATUSES_IGNORE,
}

/// In C a predefined handle is the address of an exported object. Its column in `api/constants`
/// has the values that Fortran and `MPI_Comm_c2f` give the same handles.
struct OpenMpi;

impl abi::Abi for OpenMpi {
    const COLUMN: usize = 2;
    type Handle = usize;
    type Status = Status;
    /// Its headers lack the constants of 4.1. A program that saw a later version would pass its own
    /// stand-ins for them.
    const VERSION: (i32, i32) = (4, 0);
    /// Zero is `MPI_COMM_WORLD`.
    const NO_HANDLE: u32 = u32::MAX;
    const CONVERTS_HANDLES: bool = true;

    #[inline(always)]
    fn decode_pointer(_: Object, pointer: usize) -> Handle {
        // No object lies among these values: a program's copies are in its first 2 GiB, unless it
        // is position-independent, and then it is mapped far above them, as libraries are.
        match u32::try_from(pointer).map(Handle) {
            Ok(handle) if handle.is_user() => handle,
            _ => objects::handle_at(pointer),
        }
    }

    #[inline(always)]
    fn encode_pointer(handle: Handle) -> usize {
        if handle.is_user() { handle.0 as usize } else { objects::address_of(handle) }
    }
}

#[derive(Default)]
#[repr(C)]
struct Status {
    public: [i32; 3],
    cancelled: i32,
    /// A `size_t`, which in Fortran's array of integers may be misaligned.
    bytes: [u8; size_of::<usize>()],
}

impl RawStatus for Status {
    #[inline(always)]
    fn public(&mut self) -> &mut [i32; 3] {
        &mut self.public
    }

    #[inline(always)]
    fn hidden(&self) -> (usize, bool) {
        (usize::from_ne_bytes(self.bytes), self.cancelled != 0)
    }

    #[inline(always)]
    fn set_hidden(&mut self, bytes: usize, cancelled: bool) {
        (self.bytes, self.cancelled) = (bytes.to_ne_bytes(), cancelled.into());
    }
}
