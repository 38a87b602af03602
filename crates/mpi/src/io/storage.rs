//! One rank's open file. Nothing here touches the library's state, so all may run without its lock.

#![allow(unsafe_code)]

use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use data::Buffer;
use sys::file::{self, FileSystem, Lock};

use super::{Amode, Direction};

pub(super) struct Creation {
    pub exclusive: bool,
    pub permissions: u32,
}

pub(super) struct Storage {
    pub file: std::fs::File,
    pub system: FileSystem,
    /// Not a device: it has a size, and gives back what was written.
    pub is_regular: bool,
    pub is_readable: bool,
    /// Changed since it was last flushed.
    is_dirty: AtomicBool,
    /// Threads share the open file and so its range locks. They take turns at having any.
    locker: Mutex<()>,
}

impl Storage {
    pub fn open(name: &Path, amode: Amode, creation: Option<Creation>) -> io::Result<Storage> {
        let mut options = std::fs::File::options();
        options.write(!amode.has(Amode::RDONLY));
        if let Some(Creation { exclusive, permissions }) = creation {
            options.create(true).create_new(exclusive).mode(permissions);
        }
        // Writing through a sieve needs to read, where that is permitted.
        let (file, is_readable) = match options.read(true).open(name) {
            Err(error)
                if error.kind() == ErrorKind::PermissionDenied && amode.has(Amode::WRONLY) =>
            {
                (options.read(false).open(name)?, false)
            }
            opened => (opened?, true),
        };
        let kind = file.metadata()?.file_type();
        if kind.is_dir() {
            return Err(ErrorKind::IsADirectory.into());
        }
        Ok(Storage {
            system: file::file_system(&file),
            file,
            is_regular: kind.is_file(),
            is_readable,
            is_dirty: AtomicBool::new(false),
            locker: Mutex::new(()),
        })
    }

    pub fn is_local(&self) -> bool {
        self.system == FileSystem::Local
    }

    pub fn turn_to_lock(&self) -> MutexGuard<'_, ()> {
        self.locker.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn size(&self) -> io::Result<i64> {
        if self.system == FileSystem::Nfs {
            // Taking a lock makes the client forget the size that it knew.
            let _turn = self.turn_to_lock();
            drop(Lock::wait_briefly(&self.file, 0..1, !self.is_readable));
        }
        Ok(self.file.metadata()?.len().cast_signed())
    }

    pub fn set_size(&self, size: i64) -> io::Result<()> {
        self.is_dirty.store(true, Relaxed);
        self.file.set_len(size.cast_unsigned())
    }

    pub fn allocate(&self, size: i64) -> io::Result<()> {
        self.is_dirty.store(true, Relaxed);
        if size == 0 { Ok(()) } else { file::allocate(&self.file, size) }
    }

    pub fn flush(&self) -> io::Result<()> {
        if !self.is_dirty.swap(false, Relaxed) {
            return Ok(());
        }
        match self.file.sync_data() {
            // A device that keeps nothing has nothing to flush.
            Err(error) if error.kind() == ErrorKind::InvalidInput && !self.is_regular => Ok(()),
            flushed => flushed.inspect_err(|_| self.is_dirty.store(true, Relaxed)),
        }
    }

    /// Moves the contiguous `bytes`, and says how many moved: all, unless there is an error or a
    /// read reaches the end of the file.
    pub fn transfer(
        &self,
        direction: Direction,
        offset: isize,
        bytes: Buffer<'_>,
    ) -> (usize, io::Result<()>) {
        let start = bytes.contiguous().expect("the view is contiguous");
        let call = match direction {
            Direction::Read => file::read_at,
            Direction::Write => file::write_at,
        };
        let mut done = 0;
        let result = loop {
            if done == bytes.len() {
                break Ok(());
            }
            let (rest, offset) = (bytes.len() - done, offset + done as isize);
            // SAFETY: these are the view's last bytes.
            match unsafe { call(&self.file, start.add(done), rest, offset) } {
                Ok(0) if direction == Direction::Read => break Ok(()),
                Ok(0) => break Err(ErrorKind::WriteZero.into()),
                // After a short write, the next one tells why.
                Ok(moved) => done += moved,
                Err(error) => break Err(error),
            }
        };
        if direction == Direction::Write {
            self.is_dirty.store(true, Relaxed);
        }
        (done, result)
    }
}
