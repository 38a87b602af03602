//! The extensions by which programs ask other MPIs about GPUs.

use crate::{Abi, entry, scalars};

/// `MPIX_GPU_SUPPORT_CUDA`.
const CUDA: i32 = 0;

pub fn supports_cuda() -> i32 {
    mpi::device::supports_cuda().into()
}

pub unsafe fn query_support<A: Abi>(gpu_type: i32, is_supported: *mut i32) -> i32 {
    // SAFETY: the crate's contract.
    unsafe {
        entry::stateless::<A>("MPIX_GPU_query_support", None, || {
            let store = scalars::out::<A, _, _>("is_supported", is_supported)?;
            store(gpu_type == CUDA && mpi::device::supports_cuda())
        })
    }
}

/// Exports the queries from the library of one ABI.
#[macro_export]
macro_rules! gpu_queries {
    ($abi:ty) => {
        #[unsafe(no_mangle)]
        extern "C" fn MPIX_Query_cuda_support() -> i32 {
            $crate::gpu::supports_cuda()
        }

        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn MPIX_GPU_query_support(kind: i32, flag: *mut i32) -> i32 {
            // SAFETY: `flag` is null or valid.
            unsafe { $crate::gpu::query_support::<$abi>(kind, flag) }
        }
    };
}
