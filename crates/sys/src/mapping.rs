//! Memory that is mapped for a while, at a chosen alignment.

use std::io;
use std::os::fd::BorrowedFd;
use std::ptr;

use rustix::mm::{self, MapFlags, ProtFlags};

pub use crate::unmaps::page_size;

/// All the memory and swap space of this machine, in bytes.
pub fn machine_memory() -> u64 {
    let info = rustix::system::sysinfo();
    (info.totalram + info.totalswap).saturating_mul(info.mem_unit.into())
}

pub struct Mapping {
    start: *mut u8,
    /// Address space that includes the mapping, and is given back with it.
    reserved: (*mut std::ffi::c_void, usize),
}

impl Mapping {
    /// The first `len` bytes of `file`, shared; or without one, zeros of this process's own.
    /// `len` is not zero, and `alignment` is a power of two.
    pub fn new(file: Option<BorrowedFd<'_>>, len: usize, alignment: usize) -> io::Result<Mapping> {
        let slack = alignment.saturating_sub(page_size());
        let room = len.checked_add(slack).ok_or(io::ErrorKind::OutOfMemory)?;
        // SAFETY: the kernel picks the address, so no other memory is affected.
        let reserved = unsafe {
            mm::mmap_anonymous(ptr::null_mut(), room, ProtFlags::empty(), MapFlags::PRIVATE)
        }?;
        let start = reserved.map_addr(|address| address.next_multiple_of(alignment));
        let mapping = Mapping { start: start.cast(), reserved: (reserved, room) };
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: this replaces only what was just reserved.
        unsafe {
            match file {
                Some(file) => {
                    mm::mmap(start, len, access, MapFlags::SHARED | MapFlags::FIXED, file, 0)
                }
                None => mm::mmap_anonymous(start, len, access, MapFlags::PRIVATE | MapFlags::FIXED),
            }
        }?;
        Ok(mapping)
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is this mapping's own.
        let _ = unsafe { mm::munmap(self.reserved.0, self.reserved.1) };
    }
}
