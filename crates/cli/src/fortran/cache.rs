//! Directories of files that are made once for each user, and can be deleted at any time.
//!
//! An entry's files are made elsewhere and renamed into it, and its list of them comes last. So
//! nobody sees half a file, and two makers do no harm. The lock only spares the second its work.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, io};

use boot::Error;

use crate::Failure;

const LIST: &str = "contents";
const LOCK: &str = "lock";
const WRITABLE_BY_OTHERS: u32 = 0o022;

/// The directory of the entry `key`. If there is none, `make` is given an empty one to fill.
pub(super) fn entry(
    key: &str,
    make: impl FnOnce(&Path) -> Result<(), Failure>,
) -> Result<PathBuf, Failure> {
    let mut refusals = String::new();
    for cache in caches() {
        let entry = cache.join(key);
        let opened = claim(&cache).and_then(|()| {
            if is_complete(&entry) { Ok(None) } else { open_lock(&entry).map(Some) }
        });
        match opened {
            Ok(None) => return Ok(entry),
            Ok(Some(lock)) => {
                // Some network file systems have no locks.
                let _ = lock.lock();
                return if is_complete(&entry) { Ok(entry) } else { fill(entry, make) };
            }
            Err(cause) => refusals += &format!("\n  {}: {cause}", cache.display()),
        }
    }
    let error = Error::new(format!("there is nowhere to keep the Fortran modules{refusals}"));
    Err(Failure(1, error.with_help(HELP)))
}

const HELP: &str = "set XDG_CACHE_HOME to a directory that you can write";

pub(super) fn cannot_write(place: &Path, cause: &io::Error) -> Failure {
    let error = format!("cannot write the Fortran modules to {}: {cause}", place.display());
    Failure(1, Error::new(error).with_help(HELP))
}

fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// The best comes first.
fn caches() -> impl Iterator<Item = PathBuf> {
    let named = |variable| env::var_os(variable).map(PathBuf::from).filter(|it| it.is_absolute());
    // Under sudo HOME may be another's, who could not use a `.cache` that root had made.
    let home = named("HOME").filter(|home| home.metadata().is_ok_and(|it| it.uid() == user()));
    let lasting = [named("XDG_CACHE_HOME"), home.map(|home| home.join(".cache"))];
    let shared = [named("TMPDIR"), Some("/tmp".into()), Some("/var/tmp".into())];
    let lasting = lasting.into_iter().flatten().map(|parent| parent.join("verbatim"));
    lasting.chain(shared.into_iter().flatten().map(|it| it.join(format!("verbatim-{}", user()))))
}

/// Makes `cache` if need be. Code in it goes into the user's programs, so nobody else may write it.
fn claim(cache: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(cache)?;
    let (link, directory) = (cache.symlink_metadata()?, cache.metadata()?);
    if link.uid() != user() || directory.uid() != user() {
        Err(io::Error::other("it belongs to another user"))
    } else if directory.mode() & WRITABLE_BY_OTHERS != 0 {
        Err(io::Error::other("other users can write it"))
    } else {
        Ok(())
    }
}

/// What cleans a temporary directory may have taken any of the files.
fn is_complete(entry: &Path) -> bool {
    fs::read(entry.join(LIST)).is_ok_and(|list| {
        let mut names = list.split(|&byte| byte == b'\n');
        names.all(|name| entry.join(OsStr::from_bytes(name)).is_file())
    })
}

fn open_lock(entry: &Path) -> io::Result<File> {
    fs::create_dir_all(entry)?;
    File::create(entry.join(LOCK))
}

fn fill(
    entry: PathBuf,
    make: impl FnOnce(&Path) -> Result<(), Failure>,
) -> Result<PathBuf, Failure> {
    let refuse = |cause| cannot_write(&entry, &cause);
    let workplace = tempfile::tempdir_in(&entry).map_err(refuse)?;
    make(workplace.path())?;
    publish(workplace.path(), &entry).map_err(refuse)?;
    Ok(entry)
}

fn publish(workplace: &Path, entry: &Path) -> io::Result<()> {
    let names = fs::read_dir(workplace)?.map(|file| Ok(file?.file_name()));
    let names = names.collect::<io::Result<Vec<_>>>()?;
    fs::write(workplace.join(LIST), names.join("\n".as_ref()).as_bytes())?;
    let mut in_order = names.iter().map(|name| &**name).chain([LIST.as_ref()]);
    in_order.try_for_each(|name| fs::rename(workplace.join(name), entry.join(name)))
}
