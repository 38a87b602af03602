//! Files that several processes read and write at once: transfers at offsets, and range locks.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;

use rustix::fs::MemfdFlags;

/// What a file system promises, and what it charges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileSystem {
    /// One kernel has all of its state, and a lock costs a system call.
    Local,
    /// A client sees others' writes, and keeps from undoing them, only under a lock.
    Nfs,
    /// Parallel file systems, and any that is unknown. Locks may not reach other hosts.
    Other,
}

pub fn file_system(file: &File) -> FileSystem {
    const NFS: u32 = 0x6969;
    // ext2 to ext4, XFS, Btrfs, F2FS, ZFS, bcachefs, tmpfs, ramfs and overlayfs.
    #[rustfmt::skip]
    const LOCAL: [u32; 9] = [
        0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, 0x2fc1_2fc1, 0xca45_1a4e, 0x0102_1994,
        0x8584_58f6, 0x794c_7630,
    ];
    match rustix::fs::fstatfs(file).map(|facts| facts.f_type as u32) {
        Ok(NFS) => FileSystem::Nfs,
        Ok(magic) if LOCAL.contains(&magic) => FileSystem::Local,
        _ => FileSystem::Other,
    }
}

/// One `pread`.
///
/// # Safety
/// `into` is valid to write for `len` bytes.
pub unsafe fn read_at(file: &File, into: *mut u8, len: usize, offset: isize) -> io::Result<usize> {
    // SAFETY: the caller's contract.
    retry(|| unsafe { libc::pread(file.as_raw_fd(), into.cast(), len, offset as i64) })
}

/// One `pwrite`.
///
/// # Safety
/// `from` is valid to read for `len` bytes.
pub unsafe fn write_at(file: &File, from: *mut u8, len: usize, offset: isize) -> io::Result<usize> {
    // SAFETY: the caller's contract.
    retry(|| unsafe { libc::pwrite(file.as_raw_fd(), from.cast(), len, offset as i64) })
}

/// Reserves storage for the first `len` bytes, which must be some.
pub fn allocate(file: &File, len: i64) -> io::Result<()> {
    loop {
        // SAFETY: it takes no pointer. Unlike the system call, it works on every file system.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, len) } {
            0 => return Ok(()),
            libc::EINTR => {}
            code => return Err(io::Error::from_raw_os_error(code)),
        }
    }
}

/// A lock on some bytes of a file. It belongs to the open file, so it does not keep out other
/// threads that use the same one.
pub struct Lock<'a> {
    file: &'a File,
    pub range: Range<isize>,
}

impl<'a> Lock<'a> {
    /// Waits for a range, which must not be empty. This process's own `fcntl` lock on it is an error.
    pub fn wait(file: &'a File, range: Range<isize>, exclusive: bool) -> io::Result<Lock<'a>> {
        Lock::wait_unless(file, range, exclusive, |holder| holder == std::process::id() as i32)
    }

    /// Waits only for other locks of this kind, which are brief. A process's own `fcntl` lock may
    /// be the program's, held across this very call, so one of those is an error.
    pub fn wait_briefly(file: &'a File, range: Range<isize>, exclusive: bool) -> io::Result<Self> {
        Lock::wait_unless(file, range, exclusive, |holder| holder > 0)
    }

    fn wait_unless(
        file: &'a File,
        range: Range<isize>,
        exclusive: bool,
        is_futile: impl Fn(i32) -> bool,
    ) -> io::Result<Self> {
        if control(file, libc::F_OFD_SETLK, kind(exclusive), &range).is_err() {
            let holder = control(file, libc::F_OFD_GETLK, kind(exclusive), &range)?.l_pid;
            if is_futile(holder) {
                return Err(io::Error::other(format!(
                    "process {holder} holds an fcntl lock there"
                )));
            }
            control(file, libc::F_OFD_SETLKW, kind(exclusive), &range)?;
        }
        Ok(Lock { file, range })
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        // If it fails, closing the file lets go.
        let _ = control(self.file, libc::F_OFD_SETLK, libc::F_UNLCK, &self.range);
    }
}

fn kind(exclusive: bool) -> i32 {
    if exclusive { libc::F_WRLCK } else { libc::F_RDLCK }
}

fn control(file: &File, command: i32, kind: i32, range: &Range<isize>) -> io::Result<libc::flock> {
    let mut lock = libc::flock {
        l_type: kind as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: range.start as i64,
        l_len: range.len() as i64,
        l_pid: 0,
    };
    // SAFETY: these commands take a pointer to a `flock`.
    retry(|| unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } as isize)?;
    Ok(lock)
}

fn retry(mut call: impl FnMut() -> isize) -> io::Result<usize> {
    loop {
        match usize::try_from(call()).map_err(|_| io::Error::last_os_error()) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

/// An empty file in memory, in no directory, and the place where [`open_unlisted`] finds it.
pub fn create_unlisted(name: &str) -> io::Result<(File, [u32; 2])> {
    let file = File::from(rustix::fs::memfd_create(name, MemfdFlags::CLOEXEC)?);
    let place = [std::process::id(), file.as_raw_fd().cast_unsigned()];
    Ok((file, place))
}

/// Opens what another process of this host made. The name tells it from a descriptor of some
/// process that has the same id in another namespace.
pub fn open_unlisted(name: &str, [process, descriptor]: [u32; 2]) -> io::Result<File> {
    let link = format!("/proc/{process}/fd/{descriptor}");
    if !fs::read_link(&link)?.to_string_lossy().starts_with(&format!("/memfd:{name}")) {
        return Err(io::ErrorKind::NotFound.into());
    }
    File::options().read(true).write(true).open(link)
}
