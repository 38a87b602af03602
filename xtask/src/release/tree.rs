//! Lists and copies the files of an installation.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Everything under `root` but the directories, relative to it and sorted.
pub fn files(root: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, mut pending) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(dir) = pending.pop() {
        let entries = fs::read_dir(root.join(&dir));
        for entry in entries.with_context(|| format!("cannot list {}", root.display()))? {
            let entry = entry?;
            let list = if entry.file_type()?.is_dir() { &mut pending } else { &mut files };
            list.push(dir.join(entry.file_name()));
        }
    }
    files.sort();
    Ok(files)
}

/// A link stays a link. A file becomes everyone's to read, whatever umask it was built under.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    if from.is_symlink() {
        return Ok(symlink(fs::read_link(from)?, to)?);
    }
    fs::copy(from, to)?;
    let is_executable = fs::metadata(from)?.permissions().mode() & 0o100 != 0;
    set_mode(to, if is_executable { 0o755 } else { 0o644 })
}

pub fn set_mode(path: &Path, mode: u32) -> Result<()> {
    Ok(fs::set_permissions(path, Permissions::from_mode(mode))?)
}
