//! What an RDMA adapter needs in order to reach a device's memory by itself.

use std::ops::Range;
use std::os::fd::OwnedFd;

use sys::cuda::{Allocation, Kind};

use super::station::Station;
use super::{allocation_at, gpu};
use crate::Buffer;

/// One run of bytes on a device.
pub struct DeviceRun {
    pub bytes: Range<usize>,
    allocation: Allocation,
}

impl Buffer<'_> {
    /// This view, if it is one run on a device and GPUDirect is to be tried.
    #[inline]
    pub fn for_gpudirect(self) -> Option<DeviceRun> {
        (self.is_on_device() && gpu().options.uses_gpudirect).then(|| DeviceRun::of(self))?
    }
}

impl DeviceRun {
    fn of(view: Buffer<'_>) -> Option<DeviceRun> {
        let start = view.run()?;
        let allocation = allocation_at(start).filter(|it| it.kind == Kind::Device)?;
        let bytes = start..start + view.len();
        (bytes.end <= allocation.range.end).then_some(DeviceRun { bytes, allocation })
    }

    /// Names the memory for as long as the process lives. Pools and virtual memory can put other
    /// memory at the same address, and so have no such name.
    pub fn identity(&self) -> Option<u64> {
        self.allocation.is_classic().then_some(self.allocation.id)
    }

    /// Whether the memory with this identity is still at `address`.
    pub fn is_still_at(identity: u64, address: usize) -> bool {
        allocation_at(address).is_some_and(|now| now.id == identity)
    }

    /// `pages` are those of the run.
    pub fn dma_buf(&self, pages: Range<usize>) -> Option<OwnedFd> {
        Station::of(&self.allocation).ok()?.enter().ok()?.dma_buf(self.allocation.device, pages)
    }
}
