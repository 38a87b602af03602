//! Temporary memory on a device.
//!
//! It is never freed: that would wait for all of the program's kernels, and would end the mappings
//! that other processes keep of it.

use std::sync::Arc;

use super::dock::pointer;
use super::station::Station;
use super::{gpu, lock};
use crate::Buffer;

/// What the driver takes from the device at a time, and shares with another process as one.
const BLOCK: usize = 2 << 20;
/// A block is cut into pieces of at least this.
const SMALLEST: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Pool {
    /// Addresses and capacities.
    idle: Vec<(usize, usize)>,
    allocated: usize,
}

/// Bytes on a device, which must be written before they are read.
pub struct DeviceScratch {
    station: Arc<Station>,
    address: usize,
    capacity: usize,
}

impl DeviceScratch {
    /// At least `len` bytes on the device of `view`. `None` if it is on none, or there is no room.
    #[cold]
    pub fn beside(view: Buffer<'_>, len: usize) -> Option<Box<DeviceScratch>> {
        DeviceScratch::at(&Station::of(&view.allocation()?).ok()?, len).map(Box::new)
    }

    pub(super) fn at(station: &Arc<Station>, len: usize) -> Option<DeviceScratch> {
        let mut pool = lock(&station.scratch);
        let fitting = pool.idle.iter().enumerate().filter(|(_, (_, capacity))| *capacity >= len);
        let (address, capacity) = match fitting.min_by_key(|(_, (_, capacity))| *capacity) {
            Some((index, _)) => pool.idle.swap_remove(index),
            None => {
                let capacity = len.checked_next_power_of_two()?.max(SMALLEST);
                let block = capacity.max(BLOCK);
                (block <= gpu().options.scratch_bytes - pool.allocated).then_some(())?;
                let address = station.enter().ok()?.allocate(block).ok()?;
                pool.allocated += block;
                let rest = (address..address + block).step_by(capacity).skip(1);
                pool.idle.extend(rest.map(|piece| (piece, capacity)));
                (address, capacity)
            }
        };
        Some(DeviceScratch { station: station.clone(), address, capacity })
    }

    pub(super) fn address(&self) -> usize {
        self.address
    }

    pub fn view(&self) -> Buffer<'_> {
        // SAFETY: the bytes are this value's.
        unsafe { Buffer::from_device_bytes(pointer(self.address), self.capacity) }
    }
}

impl Drop for DeviceScratch {
    fn drop(&mut self) {
        lock(&self.station.scratch).idle.push((self.address, self.capacity));
    }
}
