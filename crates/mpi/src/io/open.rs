//! Opening, closing and deleting.

use std::cell::{Cell, RefCell};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path};
use std::rc::Rc;

use coll::Link;
use engine::lock::unlocked;

use super::fault::cannot;
use super::hints::{Hint, Hints};
use super::shared::SharedPointer;
use super::storage::{Creation, Storage};
use super::two_phase::Team;
use super::{Amode, File, View, agree};
use crate::comm::Comm;
use crate::constants::Class;
use crate::info::Info;
use crate::{Error, Handle, Mpi, Result, call};

/// What ROMIO takes before a colon as the name of a driver. All of these can be mounted.
#[rustfmt::skip]
const PREFIXES: [&str; 10] = [
    "ufs", "nfs", "lustre", "gpfs", "panfs", "pvfs2", "xfs", "beegfs", "quobyte", "daos",
];

/// Before the umask.
const USUAL_PERMISSIONS: usize = 0o666;

fn path(filename: Option<&[u8]>) -> Result<&Path> {
    let filename = filename.ok_or_else(|| Error::null_pointer("filename"))?;
    let is_driver =
        |word: &[u8]| PREFIXES.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(word));
    let name = match filename.iter().position(|byte| *byte == b':') {
        Some(colon) if is_driver(&filename[..colon]) => &filename[colon + 1..],
        _ => filename,
    };
    if name.is_empty() {
        return Err(Error::new(Class::BadFile, "filename is empty"));
    }
    Ok(Path::new(OsStr::from_bytes(name)))
}

pub fn file_open(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    filename: Option<&[u8]>,
    amode: Amode,
    info: Handle,
) -> Result<Handle> {
    comm.require_intra("comm")?;
    let comm = comm.private_copy(mpi, "a file's group")?;
    let file = call::blocking(mpi, &comm, async |call| {
        let link = call.link();
        let (name, info) = (path(filename), mpi.infos.get_unless_null("info", info));
        let checks = [name.clone().map(drop), info.clone().map(drop), amode.check()];
        let checked = checks.into_iter().collect::<Result<()>>().and(mpi.files.reserve());
        agree::all_give(&link, "amode", checked.map(|()| amode.0.into())).await?;
        open(mpi, &link, &comm, name?, amode, info?.as_deref()).await
    })??;
    mpi.files.insert_with(|handle| Rc::new(File { handle, ..file }))
}

async fn open(
    mpi: &Mpi,
    link: &impl Link,
    comm: &Rc<Comm>,
    name: &Path,
    amode: Amode,
    info: Option<&Info>,
) -> Result<File> {
    let failed = |cause| cannot("open", name, cause);
    let open = |creation| unlocked(|| Storage::open(name, amode, creation)).map_err(failed);
    // Rank 0 goes first, so that the file is made once.
    let permissions = Hints::default().updated(info).optional(Hint::Permissions);
    let creation = amode.has(Amode::CREATE).then(|| Creation {
        exclusive: amode.has(Amode::EXCL),
        permissions: permissions.unwrap_or(USUAL_PERMISSIONS) as u32,
    });
    let first = (link.rank() == 0).then(|| open(creation)).transpose();
    let first = agree::all_succeed(link, first).await?;

    let opened = first.map_or_else(|| open(None), Ok).and_then(|storage| {
        let start = if amode.has(Amode::APPEND) { storage.size().map_err(failed)? } else { 0 };
        let doomed = amode.has(Amode::DELETE_ON_CLOSE).then(|| path::absolute(name));
        let facts = [storage.is_local(), storage.is_regular].map(u64::from);
        Ok(((storage, start, doomed.transpose().map_err(failed)?), facts))
    });
    let ((storage, start, doomed), [is_local, is_regular]) = agree::least(link, opened).await?;
    let team = Team::new(mpi, comm, is_local != 0, is_regular != 0);
    let hints = Hints::defaults(&team).updated(info).agreed(link).await;

    let shared = SharedPointer::create(link, &team, name).await;
    if amode.has(Amode::APPEND) && shared.exists() {
        shared.set(link, start).await?;
    }
    Ok(File {
        handle: Handle::INVALID,
        errhandler: mpi.errors.no_file.0.errhandler.clone(),
        comm: comm.clone(),
        name: name.into(),
        doomed,
        amode,
        storage,
        team,
        hints: Cell::new(hints),
        atomic: Cell::new(false),
        view: RefCell::new(Rc::new(View::of_bytes(mpi)?)),
        position: Cell::new(start),
        shared,
        pending: Cell::new(0),
        split: Cell::new(None),
    })
}

/// The file is closed even if this fails.
pub fn file_close(mpi: &'static Mpi, handle: &mut Handle) -> Result<()> {
    let file = mpi.files.get("fh", *handle)?;
    let closed = file.settle(mpi, async |link| {
        // A local file has every write already. Others may have yet to report one that failed.
        let needless = file.storage.is_local() || file.doomed.is_some();
        let flushed = agree::all_succeed(link, if needless { Ok(()) } else { file.flush() }).await;
        let Some(doomed) = &file.doomed else { return flushed };
        agree::all_succeed(link, if link.rank() == 0 { delete(doomed) } else { Ok(()) }).await
    });
    mpi.files.remove("fh", handle)?;
    let unreported = file.split.take().map_or(Ok(()), super::split::Split::abandon);
    unreported.and(closed).map_err(|error| error.on(&file))
}

pub fn file_delete(_: &Mpi, filename: Option<&[u8]>, _: Option<Rc<Info>>) -> Result<()> {
    delete(path(filename)?)
}

fn delete(name: &Path) -> Result<()> {
    unlocked(|| std::fs::remove_file(name)).map_err(|cause| cannot("delete", name, cause))
}
