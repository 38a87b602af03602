//! How C code recognises Fortran's `MPI_STATUS_IGNORE` and `MPI_STATUSES_IGNORE`.

#![allow(non_upper_case_globals)]

/// Exports a Fortran program's common block, and pointers to it. The program's own takes its place.
macro_rules! sentinels {
    ($($block:ident: $($pointer:ident)*,)*) => {$(
        #[unsafe(no_mangle)]
        static mut $block: [i32; 6] = [0; 6];
        $(
            #[unsafe(no_mangle)]
            static mut $pointer: *mut [i32; 6] = &raw mut $block;
        )*
    )*};
}

sentinels! {
    mpi_fortran_status_ignore_: MPI_F_STATUS_IGNORE MPI_F08_STATUS_IGNORE,
    mpi_fortran_statuses_ignore_: MPI_F_STATUSES_IGNORE MPI_F08_STATUSES_IGNORE,
}
