//! What Open MPI's header means by `MPI_COMM_DUP_FN`, `MPI_COMM_NULL_COPY_FN` and their kin.

use std::ffi::c_void;

macro_rules! attribute_callbacks {
    ($($dup:ident $null_copy:ident $null_delete:ident,)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $dup(
            _object: usize,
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

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $null_copy(
            _object: usize,
            _keyval: i32,
            _extra_state: *mut c_void,
            _value: *mut c_void,
            _copy: *mut *mut c_void,
            flag: *mut i32,
        ) -> i32 {
            // SAFETY: as above.
            unsafe { *flag = 0 };
            0
        }

        #[unsafe(no_mangle)]
        extern "C" fn $null_delete(
            _object: usize,
            _keyval: i32,
            _value: *mut c_void,
            _extra_state: *mut c_void,
        ) -> i32 {
            0
        }
    )*};
}

attribute_callbacks! {
    OMPI_C_MPI_COMM_DUP_FN OMPI_C_MPI_COMM_NULL_COPY_FN OMPI_C_MPI_COMM_NULL_DELETE_FN,
    OMPI_C_MPI_TYPE_DUP_FN OMPI_C_MPI_TYPE_NULL_COPY_FN OMPI_C_MPI_TYPE_NULL_DELETE_FN,
    OMPI_C_MPI_WIN_DUP_FN OMPI_C_MPI_WIN_NULL_COPY_FN OMPI_C_MPI_WIN_NULL_DELETE_FN,
    OMPI_C_MPI_DUP_FN OMPI_C_MPI_NULL_COPY_FN OMPI_C_MPI_NULL_DELETE_FN,
}
