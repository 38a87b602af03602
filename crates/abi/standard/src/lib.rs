//! `libmpi_abi.so.1`: the standard ABI of MPI 5.0.

#![allow(unsafe_code)]

abi::export_entry_points!(abi::Standard);

abi::export_status_sentinels! {
    mpifstatus_[8] at 0: MPI_F_STATUS_IGNORE MPI_F08_STATUS_IGNORE,
    mpifstatuses_[8] at 0: MPI_F_STATUSES_IGNORE MPI_F08_STATUSES_IGNORE,
}

abi::gpu_queries!(abi::Standard);
