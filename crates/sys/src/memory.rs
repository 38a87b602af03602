//! Shared memory that has no name, so that nothing is left of it after a crash.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::ptr::{self, NonNull};

use rustix::fs::{self, MemfdFlags};
use rustix::mm::{self, Advice, MapFlags, ProtFlags};
use rustix::process::{self, Resource};

/// Makes `len` bytes of zeros. A page takes memory only once it is touched.
pub fn create(len: usize) -> io::Result<OwnedFd> {
    // Growing a file past this limit would kill the process with SIGXFSZ.
    if process::getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < len as u64) {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let file = fs::memfd_create(c"verbatim", MemfdFlags::CLOEXEC)?;
    fs::ftruncate(&file, len as u64)?;
    Ok(file)
}

/// Maps a whole file for reading and writing, for as long as the process lives.
pub fn map(file: impl AsFd) -> io::Result<NonNull<[u8]>> {
    let len = fs::fstat(&file)?.st_size as usize;
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: the kernel picks the address, so no other memory is affected.
    let start = unsafe { mm::mmap(ptr::null_mut(), len, access, MapFlags::SHARED, file, 0) }?;
    // SAFETY: this advice changes no contents. Without it, a core dump would touch every page.
    unsafe { mm::madvise(start, len, Advice::LinuxDontDump) }?;
    let start = NonNull::new(start.cast()).ok_or(io::ErrorKind::AddrNotAvailable)?;
    Ok(NonNull::slice_from_raw_parts(start, len))
}

/// Gives shared memory that begins a page all its pages now. Before Linux 5.14 they come as they
/// are touched.
pub fn populate<T>(memory: &[T]) {
    let start = memory.as_ptr().cast_mut().cast();
    // SAFETY: this advice changes no contents.
    let _ = unsafe { mm::madvise(start, size_of_val(memory), Advice::LinuxPopulateWrite) };
}
