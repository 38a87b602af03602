//! What an address is, and how its memory is allocated and shared.

use std::ffi::c_void;
use std::ops::Range;
use std::os::fd::{FromRawFd, OwnedFd};
use std::ptr;

use super::driver::call;
use super::raw::*;
use super::{Context, Current, Driver, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Device,
    Managed,
    /// The host's, and locked in place for the devices.
    Pinned,
}

/// Memory that the driver knows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub kind: Kind,
    /// Of virtual memory, all that is reserved, which may have holes.
    pub range: Range<usize>,
    /// No other allocation of this process ever has it.
    pub id: u64,
    pub device: i32,
    /// Pools and virtual memory belong to a device, and to no context.
    pub context: Option<Context>,
    /// Whether the program's `cudaMemcpy` to it returns only when the bytes are there.
    pub is_synchronous: bool,
}

impl Allocation {
    /// For a driver that no longer answers. What the processor cannot read is taken for a device's,
    /// so that copying it gives the driver's error, and no fault.
    #[cold]
    fn guess(address: usize) -> Option<Allocation> {
        // SAFETY: there is room for the one byte.
        let read = unsafe { crate::cross_memory::read(std::process::id(), address, &mut 0, 1) };
        read.is_err_and(|error| error.raw_os_error() == Some(libc::EFAULT)).then_some(Allocation {
            kind: Kind::Device,
            range: address..address,
            id: 0,
            device: 0,
            context: None,
            is_synchronous: false,
        })
    }

    /// Whether it came from `cuMemAlloc`. Only that can be shared by an [`IpcHandle`].
    pub fn is_classic(&self) -> bool {
        self.kind == Kind::Device && self.context.is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IpcHandle(pub [u64; 8]);

impl Driver {
    /// `None` for ordinary memory, as all is until the program starts CUDA. It needs no context.
    pub fn allocation_at(&self, address: usize) -> Option<Allocation> {
        const ATTRIBUTES: [u32; 8] = [
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CU_POINTER_ATTRIBUTE_CONTEXT,
            CU_POINTER_ATTRIBUTE_BUFFER_ID,
            CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        ];
        // The header does not say how wide a boolean is. Any width reads rightly from a zeroed word.
        let mut values = [0_usize; ATTRIBUTES.len()];
        let places = values.each_mut().map(|value| ptr::from_mut(value).cast::<c_void>());
        let count = if self.is_too_old() { 2 } else { ATTRIBUTES.len() as u32 };
        let ask = self.functions.cuPointerGetAttributes;
        // SAFETY: there is a place for each attribute, and none is longer than a word.
        let status = unsafe { ask(count, ATTRIBUTES.as_ptr(), places.as_ptr(), address) };
        let [memory, is_managed, context, id, is_synchronous, device, start, len] = values;
        let kind = match memory as u32 {
            _ if status == CUDA_ERROR_NOT_INITIALIZED => return None,
            _ if status != CUDA_SUCCESS => return Allocation::guess(address),
            _ if is_managed != 0 => Kind::Managed,
            CU_MEMORYTYPE_DEVICE => Kind::Device,
            CU_MEMORYTYPE_HOST => Kind::Pinned,
            _ => return None,
        };
        Some(Allocation {
            kind,
            range: start..start + len,
            id: id as u64,
            device: device as i32,
            context: (context != 0).then_some(Context(context)),
            is_synchronous: is_synchronous != 0,
        })
    }
}

impl Current<'_> {
    /// Sets [`Allocation::is_synchronous`], and waits for such copies as are under way.
    pub fn make_synchronous(&self, address: usize) -> Result<()> {
        let (on, attribute) = (ptr::from_ref(&1_u32).cast(), CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
        // SAFETY: it reads one number.
        unsafe { call!(self.driver, cuPointerSetAttribute(on, attribute, address)) }
    }

    /// Device memory that lasts as long as the context.
    pub fn allocate(&self, len: usize) -> Result<usize> {
        let mut address = 0;
        // SAFETY: it stores one address.
        unsafe { call!(self.driver, cuMemAlloc_v2(&mut address, len)) }.map(|()| address)
    }

    /// The host's memory, which kernels reach at the same address. It lasts as long as the context.
    pub fn allocate_pinned(&self, len: usize) -> Result<usize> {
        let (flags, mut address) = (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP, 0);
        // SAFETY: it stores one address.
        unsafe { call!(self.driver, cuMemHostAlloc(&mut address, len, flags)) }.map(|()| address)
    }

    pub fn export(&self, allocation: &Allocation) -> Result<IpcHandle> {
        let mut handle = IpcMemHandle::default();
        // SAFETY: it stores one handle.
        unsafe { call!(self.driver, cuIpcGetMemHandle(&mut handle, allocation.range.start)) }?;
        let (words, _) = handle.reserved.as_chunks();
        Ok(IpcHandle(std::array::from_fn(|index| u64::from_ne_bytes(words[index]))))
    }

    /// Maps another process's allocation, and gives its start.
    pub fn import(&self, handle: &IpcHandle) -> Result<usize> {
        const CALL: &str = "cuIpcOpenMemHandle";
        let Ok(open) = self.driver.functions.cuIpcOpenMemHandle_v2 else {
            return Err(self.driver.error(CALL, CUDA_ERROR_NOT_SUPPORTED));
        };
        let (mut raw, mut address) = (IpcMemHandle::default(), 0);
        raw.reserved.copy_from_slice(handle.0.map(u64::to_ne_bytes).as_flattened());
        // SAFETY: it stores one address.
        let status = unsafe { open(&mut address, raw, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS) };
        self.driver.check(CALL, status).map(|()| address)
    }

    /// # Safety
    /// [`Current::import`] gave the address, and nothing uses the mapping any more.
    pub unsafe fn close_import(&self, address: usize) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { call!(self.driver, cuIpcCloseMemHandle(address)) }
    }

    /// Whole pages of a device's memory, as a file that an RDMA adapter can register.
    pub fn dma_buf(&self, device: i32, pages: Range<usize>) -> Option<OwnedFd> {
        let export = self.driver.functions.cuMemGetHandleForAddressRange.as_ref().ok();
        let export = export.filter(|_| self.driver.has_dma_buf(device))?;
        let (kind, mut file) = (CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, -1);
        // SAFETY: it stores one descriptor, which is then ours.
        unsafe {
            let status = export((&raw mut file).cast(), pages.start, pages.len(), kind, 0);
            (status == CUDA_SUCCESS).then(|| OwnedFd::from_raw_fd(file))
        }
    }
}
