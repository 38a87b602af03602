//! A wheel that lays `dist` over a Python environment's own `bin`, `include` and `lib`.
//!
//! A wheel holds no symbolic links, so each kind of link has a small stand-in.

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{Build, glibc, place, tree};
use crate::dist::link_alias;
use crate::process::Run;
use crate::{VERSION, paths, symbols};

const NAME: &str = "verbatim_mpi";

pub fn make(dist: &Path, build: Build, directory: &Path) -> Result<PathBuf> {
    let staging = tempfile::tempdir_in(paths::target())?;
    let relay = staging.path().join("relay");
    let mut cc = if build == Build::Portable { glibc::compiler()? } else { Command::new("cc") };
    cc.args(["-Wall", "-Wextra", "-Werror", "-O1", "-s", "-fPIE", "-pie", "-o"]).arg(&relay);
    cc.arg(paths::root().join("xtask/src/release/relay.c")).run()?;

    let root = staging.path().join("wheel");
    let data = root.join(format!("{NAME}-{VERSION}.data"));
    for file in tree::files(dist)? {
        let to = match file.strip_prefix("bin") {
            Ok(command) => data.join("scripts").join(command),
            Err(_) => data.join("data").join(&file),
        };
        place(&to, |new| without_link(dist, &file, &relay, new))?;
    }

    let platform = match build {
        Build::Portable => {
            glibc::check(&data)?;
            format!("manylinux_{}_{}_{ARCH}", glibc::OLDEST.0, glibc::OLDEST.1)
        }
        // This tag promises nothing of any other machine.
        Build::Native | Build::None => format!("linux_{ARCH}"),
    };
    let tag = format!("py3-none-{platform}");
    describe(&root.join(format!("{NAME}-{VERSION}.dist-info")), &tag)?;

    let wheel = directory.join(format!("{NAME}-{VERSION}-{tag}.whl"));
    place(&wheel, |new| {
        let pack = paths::root().join("xtask/python/pack.py");
        Command::new("python3").arg(pack).arg(&root).arg(new).run()
    })?;
    Ok(wheel)
}

/// Makes `new` do the job of `file`.
fn without_link(dist: &Path, file: &Path, relay: &Path, new: &Path) -> Result<()> {
    let path = dist.join(file);
    let target = path.canonicalize()?;
    if !path.is_symlink() || !symbols::is_elf(&target)? {
        return tree::copy(&target, new);
    }
    if target == dist.join("bin/verbatim").canonicalize()? {
        return tree::copy(relay, new);
    }
    // A copy of a library could be loaded beside it.
    let name = |path: &Path| path.file_name().map(|name| name.to_string_lossy().into_owned());
    let (own, targets) = name(file).zip(name(&target)).context("a file has a name")?;
    if own.ends_with(".so") {
        fs::write(new, format!("/* GNU ld script */\nINPUT({targets})\n"))?;
        return tree::set_mode(new, 0o644);
    }
    link_alias(&own, &target, new)
}

fn describe(info: &Path, tag: &str) -> Result<()> {
    let metadata = format!(
        "Metadata-Version: 2.1\n\
         Name: {NAME}\n\
         Version: {VERSION}\n\
         Summary: An MPI library, with mpiexec and the compiler wrappers\n\
         License: {}\n\
         Description-Content-Type: text/markdown\n\n{}",
        env!("CARGO_PKG_LICENSE"),
        fs::read_to_string(paths::root().join("README.md"))?,
    );
    fs::create_dir(info)?;
    fs::write(info.join("METADATA"), metadata)?;
    let wheel =
        format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n");
    Ok(fs::write(info.join("WHEEL"), wheel)?)
}
