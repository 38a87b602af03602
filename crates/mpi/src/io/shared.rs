//! The shared file pointer: eight bytes in a small file of their own, changed under a lock. So a
//! rank moves it without the help of any other. Once all have opened it, that file has no name.

use std::cell::Cell;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use coll::Link;
use sys::file::{Lock, create_unlisted, open_unlisted};

use super::agree;
use super::fault::cannot;
use super::two_phase::Team;
use crate::constants::Class;
use crate::{Error, Result};

pub(super) struct SharedPointer {
    home: Home,
    /// This rank has changed it since it was last set to 0.
    was_moved: Cell<bool>,
}

enum Home {
    /// There is one rank.
    Here(Cell<i64>),
    /// An empty file stands for 0.
    File(File),
    /// Most programs never use the pointer, so this is no error until one does.
    Nowhere(Error),
}

impl SharedPointer {
    /// Collective. On one node it is in memory; else beside `file`, or in the working directory.
    pub async fn create(link: &impl Link, team: &Team, file: &Path) -> SharedPointer {
        let mut home = Home::Here(Cell::new(0));
        let in_memory = (team.nodes == 1).then_some(None);
        let beside = team.is_regular.then(|| Some(file.parent().unwrap_or(file)));
        let places = [in_memory, beside, Some(Some(Path::new(".")))];
        for directory in places.into_iter().flatten().filter(|_| link.size() > 1) {
            home = open_everywhere(link, directory).await.map_or_else(Home::Nowhere, Home::File);
            if let Home::File(_) = home {
                break;
            }
        }
        SharedPointer { home, was_moved: Cell::new(false) }
    }

    pub fn exists(&self) -> bool {
        !matches!(self.home, Home::Nowhere(_))
    }

    pub fn was_moved(&self) -> bool {
        self.was_moved.get()
    }

    pub fn get(&self) -> Result<i64> {
        self.update(|position| Ok((position, position)))
    }

    /// Collective. No rank may be using the pointer still.
    pub async fn set(&self, link: &impl Link, position: i64) -> Result<()> {
        let set = (link.rank() == 0).then(|| self.update(|_| Ok((position, ()))));
        agree::all_succeed(link, set.unwrap_or(Ok(()))).await?;
        self.was_moved.set(position != 0);
        Ok(())
    }

    /// Replaces the position in one step. The library's lock keeps out other threads.
    pub fn update<T>(&self, change: impl FnOnce(i64) -> Result<(i64, T)>) -> Result<T> {
        let change = |old| {
            let (new, value) = change(old)?;
            self.was_moved.set(self.was_moved() || new != old);
            Ok((new, value))
        };
        let file = match &self.home {
            Home::Here(position) => {
                let (new, value) = change(position.get())?;
                position.set(new);
                return Ok(value);
            }
            Home::File(file) => file,
            Home::Nowhere(cause) => return Err(homeless(cause)),
        };
        let failed =
            |cause| Error::new(Class::Io, format!("cannot use the shared pointer: {cause}"));
        let mut bytes = [0; size_of::<i64>()];
        let _lock = Lock::wait(file, 0..bytes.len() as isize, true).map_err(failed)?;
        file.read_at(&mut bytes, 0).map_err(failed)?;
        let (new, value) = change(i64::from_le_bytes(bytes))?;
        if new.to_le_bytes() != bytes {
            file.write_all_at(&new.to_le_bytes(), 0).map_err(failed)?;
        }
        Ok(value)
    }
}

fn homeless(cause: &Error) -> Error {
    Error::new(Class::UnsupportedOperation, "there is nowhere to keep the file's shared pointer")
        .detail(cause.0.summary.clone())
        .help("let the file's directory, or the working one, be writable and seen by every host")
}

/// A new file in `directory`, or in memory, that is open on all ranks or on none.
async fn open_everywhere(link: &impl Link, directory: Option<&Path>) -> Result<File> {
    let name = |token: u64| format!(".verbatim-pointer-{token:016x}");
    let path = |token| directory.unwrap_or(Path::new("")).join(name(token));
    let mut options = File::options();
    options.read(true).write(true).mode(0o600).create_new(link.rank() == 0);
    let create = || -> io::Result<_> {
        let token = sys::host::random_u128()? as u64;
        let (file, [process, descriptor]) = match directory {
            Some(_) => (options.open(path(token))?, [0; 2]),
            None => create_unlisted(&name(token))?,
        };
        Ok((Some(file), [token, u64::from(process) << 32 | u64::from(descriptor)]))
    };
    let failed = |cause| cannot("share a file in", directory.unwrap_or(Path::new("memory")), cause);

    let mine = if link.rank() == 0 { create().map_err(failed) } else { Ok((None, [u64::MAX; 2])) };
    let (file, [token, place]) = agree::least(link, mine).await?;
    let opened = match (file, directory) {
        (Some(file), _) => Ok(file),
        (None, Some(_)) => options.open(path(token)),
        (None, None) => open_unlisted(&name(token), [(place >> 32) as u32, place as u32]),
    };
    let opened = agree::all_succeed(link, opened.map_err(failed)).await;
    if directory.is_some() {
        let removed = if link.rank() == 0 { fs::remove_file(path(token)) } else { Ok(()) };
        agree::all_succeed(link, removed.map_err(failed)).await?;
    }
    opened
}
