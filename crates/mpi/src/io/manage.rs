//! An open file's size, consistency and properties.

use std::io;

use coll::Link;
use engine::lock::unlocked;

use super::fault::cannot;
use super::storage::Storage;
use super::{Amode, Direction, File, agree};
use crate::constants::Class;
use crate::{Error, Handle, Mpi, Result};

impl File {
    pub(super) fn size(&self) -> Result<i64> {
        self.ask("find the size of", Storage::size)
    }

    pub(super) fn flush(&self) -> Result<()> {
        self.ask("store what was written to", Storage::flush)
    }

    fn ask<T>(&self, action: &str, call: impl FnOnce(&Storage) -> io::Result<T>) -> Result<T> {
        unlocked(|| call(&self.storage)).map_err(|cause| cannot(action, &self.name, cause))
    }

    /// Rank 0 changes the size once every rank is in the call, and before any leaves it.
    fn resize(
        &self,
        mpi: &'static Mpi,
        size: i64,
        action: &str,
        change: fn(&Storage, i64) -> io::Result<()>,
    ) -> Result<()> {
        let allowed = self.require_random_access().and(self.require(Direction::Write));
        let checked = u64::try_from(size).map_err(|_| Error::negative(Class::Arg, "size", size));
        self.settle(mpi, async |link| {
            agree::all_give(link, "size", allowed.and(checked)).await?;
            let changed = (link.rank() == 0).then(|| self.ask(action, |it| change(it, size)));
            agree::all_succeed(link, changed.unwrap_or(Ok(()))).await
        })
    }
}

pub fn file_set_size(mpi: &'static Mpi, file: &File, size: i64) -> Result<()> {
    file.resize(mpi, size, "set the size of", Storage::set_size)
}

pub fn file_preallocate(mpi: &'static Mpi, file: &File, size: i64) -> Result<()> {
    file.resize(mpi, size, "reserve space for", Storage::allocate)
}

pub fn file_get_size(_: &Mpi, file: &File) -> Result<i64> {
    file.size()
}

/// One rank's data may have been written by another, so all wait for all.
pub fn file_sync(mpi: &'static Mpi, file: &File) -> Result<()> {
    file.settle(mpi, async |link| agree::all_succeed(link, file.flush()).await)
}

pub fn file_set_atomicity(mpi: &'static Mpi, file: &File, flag: bool) -> Result<()> {
    file.settle(mpi, async |link| agree::all_give(link, "flag", Ok(flag.into())).await)?;
    file.atomic.set(flag);
    Ok(())
}

pub fn file_get_atomicity(_: &Mpi, file: &File) -> Result<bool> {
    Ok(file.atomic.get())
}

pub fn file_get_amode(_: &Mpi, file: &File) -> Result<Amode> {
    Ok(file.amode)
}

pub fn file_get_group(mpi: &Mpi, file: &File) -> Result<Handle> {
    file.comm.group().register(mpi)
}
