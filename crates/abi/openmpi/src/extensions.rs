//! The functions of Open MPI's `mpi-ext.h` that programs import.
//!
//! Those for fault tolerance are left out, so that a program which looks for them finds none.

use std::arch::naked_asm;

abi::gpu_queries!(crate::OpenMpi);

#[unsafe(no_mangle)]
extern "C" fn MPIX_Query_rocm_support() -> i32 {
    0
}

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    ($name:ident) => {
        concat!("jmp PMPI_", stringify!($name), "@PLT")
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    ($name:ident) => {
        concat!("b PMPI_", stringify!($name))
    };
}

/// Exports the names that Open MPI 4 gave to functions before the standard had them.
macro_rules! early_names {
    ($($name:ident)*) => {$(
        const _: () = {
            #[unsafe(naked)]
            #[unsafe(export_name = concat!("MPIX_", stringify!($name)))]
            extern "C" fn plain() {
                naked_asm!(jump!($name))
            }

            #[unsafe(naked)]
            #[unsafe(export_name = concat!("PMPIX_", stringify!($name)))]
            extern "C" fn profiled() {
                naked_asm!(jump!($name))
            }
        };
    )*};
}

early_names! {
    Allgather_init Allgatherv_init Allreduce_init Alltoall_init Alltoallv_init Alltoallw_init
    Barrier_init Bcast_init Exscan_init Gather_init Gatherv_init Reduce_init Reduce_scatter_init
    Reduce_scatter_block_init Scan_init Scatter_init Scatterv_init
    Neighbor_allgather_init Neighbor_allgatherv_init
    Neighbor_alltoall_init Neighbor_alltoallv_init Neighbor_alltoallw_init
}
