//! `libmpi.so.12`: the ABI that MPICH, MVAPICH and Intel MPI share.

#![allow(unsafe_code)]

use std::ffi::c_void;

abi::export_entry_points!(abi::Mpich);

/// Exports pointers that stand for nothing but their own value.
macro_rules! sentinels {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        static $name: &[i32; 5] = {
            static TARGET: [i32; 5] = [0; 5];
            &TARGET
        };
    )*};
}

sentinels!(MPI_F_STATUS_IGNORE MPI_F_STATUSES_IGNORE MPI_F08_STATUS_IGNORE MPI_F08_STATUSES_IGNORE);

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
