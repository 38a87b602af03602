//! The constants and functions of `cuda.h` that are used. The library has no symbol versions: a
//! function that has changed has a new name.

#![allow(non_snake_case)]

use std::ffi::{c_char, c_int, c_uint, c_void};

use crate::dynamic::functions;
use crate::layout::{constants, structs};

constants! {
    c_uint {
        CUDA_SUCCESS = 0,
        CUDA_ERROR_OUT_OF_MEMORY = 2,
        CUDA_ERROR_NOT_INITIALIZED = 3,
        CUDA_ERROR_NOT_SUPPORTED = 801,
        CU_POINTER_ATTRIBUTE_CONTEXT = 1,
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
        CU_POINTER_ATTRIBUTE_SYNC_MEMOPS = 6,
        CU_POINTER_ATTRIBUTE_BUFFER_ID = 7,
        CU_POINTER_ATTRIBUTE_IS_MANAGED = 8,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR = 11,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE = 12,
        CU_MEMORYTYPE_HOST = 1,
        CU_MEMORYTYPE_DEVICE = 2,
        CU_STREAM_NON_BLOCKING = 1,
        CU_MEMHOSTALLOC_PORTABLE = 1,
        CU_MEMHOSTALLOC_DEVICEMAP = 2,
        CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS = 1,
        CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD = 1,
        CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED = 124,
    }
}

structs! {
    whole IpcMemHandle = "CUipcMemHandle" {
        reserved: [u8; 64],
    }
}

/// A context, stream, module or function.
pub type Handle = usize;
/// A `CUdeviceptr`, which with unified addressing is also how the host's memory is named.
pub type Address = usize;
pub type Status = c_uint;

functions! {
    pub(crate) struct Functions;
    required {
        cuInit (c_uint) -> Status;
        cuDriverGetVersion (*mut c_int) -> Status;
        cuGetErrorName (Status, *mut *const c_char) -> Status;
        cuGetErrorString (Status, *mut *const c_char) -> Status;
        cuDeviceGetCount (*mut c_int) -> Status;
        cuDeviceGet (*mut c_int, c_int) -> Status;
        cuDeviceGetName (*mut c_char, c_int, c_int) -> Status;
        cuDeviceGetAttribute (*mut c_int, c_uint, c_int) -> Status;
        cuDevicePrimaryCtxRetain (*mut Handle, c_int) -> Status;
        cuCtxGetCurrent (*mut Handle) -> Status;
        cuCtxGetDevice (*mut c_int) -> Status;
        cuCtxPushCurrent_v2 (Handle) -> Status;
        cuCtxPopCurrent_v2 (*mut Handle) -> Status;
        cuStreamCreate (*mut Handle, c_uint) -> Status;
        cuStreamSynchronize (Handle) -> Status;
        cuPointerGetAttributes (c_uint, *const c_uint, *const *mut c_void, Address) -> Status;
        cuPointerSetAttribute (*const c_void, c_uint, Address) -> Status;
        cuMemAlloc_v2 (*mut Address, usize) -> Status;
        cuMemHostAlloc (*mut Address, usize, c_uint) -> Status;
        cuMemcpyAsync (Address, Address, usize, Handle) -> Status;
        cuIpcGetMemHandle (*mut IpcMemHandle, Address) -> Status;
        cuIpcCloseMemHandle (Address) -> Status;
        cuModuleLoadData (*mut Handle, *const c_void) -> Status;
        cuModuleGetFunction (*mut Handle, Handle, *const c_char) -> Status;
        cuLaunchKernel (
            Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle,
            *const *const c_void, *const *const c_void
        ) -> Status;
    }
    optional {
        cuIpcOpenMemHandle_v2 (*mut Address, IpcMemHandle, c_uint) -> Status;
        cuMemGetHandleForAddressRange (*mut c_void, Address, usize, c_uint, u64) -> Status;
    }
}
