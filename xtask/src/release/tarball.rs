//! An installation in one directory, to unpack anywhere.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{glibc, install, place};
use crate::process::Run;
use crate::{VERSION, paths};

pub fn make(dist: &Path, directory: &Path) -> Result<PathBuf> {
    let top = format!("verbatim-{VERSION}");
    let staging = tempfile::tempdir_in(paths::target())?;
    install::install(dist, &staging.path().join(&top))?;

    let (major, minor) = glibc::needed(dist)?;
    let tarball = directory.join(format!("{top}-linux-{ARCH}-glibc{major}.{minor}.tar.gz"));
    place(&tarball, |new| {
        let mut tar = Command::new("tar");
        tar.current_dir(&staging).args(["--owner=0", "--group=0", "--numeric-owner"]);
        tar.args(["--force-local", "--create", "--gzip", "--file"]).arg(new).arg(&top).run()
    })?;
    Ok(tarball)
}
