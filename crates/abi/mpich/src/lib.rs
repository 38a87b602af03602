//! `libmpi.so.12`: the ABI that MPICH, MVAPICH and Intel MPI share.

#![allow(unsafe_code)]

mod extensions;

use std::ffi::c_void;

abi::export_entry_points!(abi::Mpich);
abi::export_cxx_hooks!(abi::Mpich);

abi::export_status_sentinels! {
    // `MPI_BOTTOM` and `MPI_IN_PLACE` come first in this block.
    mpipriv1_[7] at 2: MPI_F_STATUS_IGNORE,
    mpipriv2_[6] at 0: MPI_F_STATUSES_IGNORE,
    MPIR_F08_MPI_STATUS_IGNORE_OBJ[5] at 0: MPI_F08_STATUS_IGNORE,
    MPIR_F08_MPI_STATUSES_IGNORE_OBJ[5] at 0: MPI_F08_STATUSES_IGNORE,
}

#[unsafe(no_mangle)]
static MPI_UNWEIGHTED: &i32 = &abi::topology::UNWEIGHTED;
#[unsafe(no_mangle)]
static MPI_WEIGHTS_EMPTY: &i32 = &abi::topology::WEIGHTS_EMPTY;

#[unsafe(no_mangle)]
static MPI_T_PVAR_ALL_HANDLES: usize = mpi::tools::Token::ALL.0;

/// What MPICH's header means by `MPI_COMM_DUP_FN` and its kin.
#[unsafe(no_mangle)]
unsafe extern "C" fn MPIR_Dup_fn(
    _object: i32,
    _keyval: i32,
    _extra_state: *mut c_void,
    value: *mut c_void,
    copy: *mut *mut c_void,
    flag: *mut i32,
) -> i32 {
    // SAFETY: a copy callback is given valid places for its two results.
    unsafe { (*copy, *flag) = (value, 1) };
    0
}
