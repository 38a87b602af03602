//! Seeking, and asking where the pointers are. They count etypes of the view.

use super::{File, agree};
use crate::constants::Class;
use crate::{Error, Mpi, Result};

#[derive(Clone, Copy)]
pub enum Whence {
    Set,
    Current,
    End,
    Unknown(i32),
}

impl File {
    fn target(
        &self,
        offset: i64,
        whence: Whence,
        current: impl FnOnce() -> Result<i64>,
    ) -> Result<i64> {
        self.require_random_access()?;
        let from = match whence {
            Whence::Set => 0,
            Whence::Current => current()?,
            Whence::End => self.view().end(self.size()?)?,
            Whence::Unknown(raw) => {
                return Err(Error::new(
                    Class::Arg,
                    format!("whence is {raw}, which has no meaning"),
                )
                .help("pass MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END, not C's SEEK_ constants"));
            }
        };
        from.checked_add(offset).filter(|target| *target >= 0).ok_or_else(|| {
            let summary = format!("offset is {offset}, which from position {from} leaves the view");
            Error::new(Class::Arg, summary)
        })
    }
}

pub fn file_seek(_: &Mpi, file: &File, offset: i64, whence: Whence) -> Result<()> {
    file.position.set(file.target(offset, whence, || Ok(file.position.get()))?);
    Ok(())
}

pub fn file_get_position(_: &Mpi, file: &File) -> Result<i64> {
    file.require_random_access()?;
    Ok(file.position.get())
}

pub fn file_seek_shared(mpi: &'static Mpi, file: &File, offset: i64, whence: Whence) -> Result<()> {
    file.settle(mpi, async |link| {
        // The pointer, and the end of the file, come to rest.
        coll::message::barrier(link).await;
        let target = file.target(offset, whence, || file.shared.get());
        agree::all_give(link, "the new position", target.clone().map(i64::cast_unsigned)).await?;
        file.shared.set(link, target?).await
    })
}

pub fn file_get_position_shared(_: &Mpi, file: &File) -> Result<i64> {
    file.require_random_access()?;
    file.shared.get()
}
