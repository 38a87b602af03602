//! Builds for an old C library, and finds out which one an installation needs.
//!
//! Zig can make what a linker needs of any glibc: start-up code, and empty libraries with that
//! version's symbols. The machine's own compiler then links against those. Zig does not link,
//! because it would put its own unwinder in place of libgcc_s, and a program's C++ exceptions pass
//! through our frames.

use std::collections::BTreeSet;
use std::env::{self, consts::ARCH};
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::tree;
use crate::bundle::{Bundle, Registry};
use crate::process::Run;
use crate::{paths, symbols};

pub type Version = (u32, u32);

/// That of CentOS 7, and the oldest that Rust supports.
pub const OLDEST: Version = (2, 17);

const ZIG: Bundle =
    Bundle { name: "zig", registry: Registry::PyPi, packages: &["ziglang==0.15.2"] };

/// What Zig leaves in its cache, and what the linker must find it as.
const PARTS: [(&str, &str); 9] = [
    ("Scrt1.o", "Scrt1.o"),
    ("libc_nonshared.a", "libc_nonshared.a"),
    ("libc.so.6", "libc.so.6"),
    ("libld.so.2", "libld.so.2"),
    ("libdl.so.2", "libdl.so"),
    ("libm.so.6", "libm.so"),
    ("libpthread.so.0", "libpthread.so"),
    ("librt.so.1", "librt.so"),
    ("libutil.so.1", "libutil.so"),
];

/// Runs the machine's `cc`. Its libgcc_s needs the machine's glibc, which is no concern of what we
/// link.
const CC: &str = r#"#!/bin/sh
here=${0%/*}
PATH=${PATH%%"$here":*}${PATH#*"$here":}
case " $* " in *" -c "*) exec cc "$@" ;; esac
exec cc -B"$here/../lib" -L"$here/../lib" -Wl,--allow-shlib-undefined "$@"
"#;

/// Lays out a second `dist`, in a target directory of its own, and returns it.
pub fn build_portable() -> Result<PathBuf> {
    let target = paths::target().join("portable");
    let mut xtask = Command::new(env::current_exe()?);
    xtask.arg("dist").env("CARGO_TARGET_DIR", &target).env("PATH", search_path()?).run()?;
    let dist = target.join("dist");
    check(&dist)?;
    Ok(dist)
}

/// A C compiler that links for [`OLDEST`].
pub fn compiler() -> Result<Command> {
    let mut cc = Command::new("cc");
    cc.env("PATH", search_path()?);
    Ok(cc)
}

/// Every link of the build goes through `cc`, whether rustc or xtask runs it.
fn search_path() -> Result<OsString> {
    let others = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths([sysroot()?.join("bin")].into_iter().chain(env::split_paths(&others)))?)
}

/// Makes it unless that is done. Processes may call this at once.
fn sysroot() -> Result<PathBuf> {
    let target = format!("{ARCH}-linux-gnu.{}.{}", OLDEST.0, OLDEST.1);
    let sysroot = paths::target().join(&target);
    fs::create_dir_all(paths::target())?;
    let lock = File::create(sysroot.with_added_extension("lock"))?;
    lock.lock()?;
    if sysroot.exists() {
        return Ok(sysroot);
    }
    ZIG.install()?;
    let work = tempfile::tempdir_in(paths::target())?;
    let (cache, new) = (work.path().join("cache"), work.path().join("new"));
    fs::write(work.path().join("empty.c"), "int main(void) { return 0; }\n")?;
    Command::new(ZIG.prefix().join("bin/python"))
        .args(["-m", "ziglang", "cc", "-target", &target, "-O2", "-s", "-fPIE", "-pie", "empty.c"])
        .envs([("ZIG_GLOBAL_CACHE_DIR", &cache), ("ZIG_LOCAL_CACHE_DIR", &cache)])
        .current_dir(&work)
        .run()?;

    let (bin, lib, made) = (new.join("bin"), new.join("lib"), tree::files(&cache)?);
    [&bin, &lib].into_iter().try_for_each(fs::create_dir_all)?;
    for (part, name) in PARTS {
        let file = made.iter().find(|file| file.ends_with(part));
        fs::copy(cache.join(file.with_context(|| format!("Zig made no {part}"))?), lib.join(name))?;
    }
    fs::write(lib.join("libc.so"), "GROUP(libc.so.6 libc_nonshared.a AS_NEEDED(libld.so.2))\n")?;
    fs::write(bin.join("cc"), CC)?;
    tree::set_mode(&bin.join("cc"), 0o755)?;
    fs::rename(new, &sysroot)?;
    Ok(sysroot)
}

/// The oldest glibc that has every symbol version which the files under `root` ask for.
pub fn needed(root: &Path) -> Result<Version> {
    binaries(root)?.iter().try_fold(OLDEST, |newest, file| Ok(newest.max(needed_by(file)?)))
}

fn needed_by(file: &Path) -> Result<Version> {
    let number = |version: &String| {
        let mut parts = version.strip_prefix("GLIBC_")?.split('.');
        Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
    };
    Ok(symbols::needed_versions(file)?.iter().filter_map(number).max().unwrap_or(OLDEST))
}

/// Refuses any file under `root` that [`OLDEST`] could not load.
pub fn check(root: &Path) -> Result<()> {
    // A library may be linked with symbols missing, and those have no version.
    let too_new = newer_symbols()?;
    for file in binaries(root)? {
        let (major, minor) = needed_by(&file)?;
        ensure!((major, minor) <= OLDEST, "{} needs glibc {major}.{minor}", file.display());
        let mut imports = symbols::imported(&file)?.into_iter();
        if let Some(symbol) = imports.find(|it| !it.is_weak && too_new.contains(&it.name)) {
            bail!("{} needs {}, which an old glibc lacks", file.display(), symbol.name);
        }
    }
    Ok(())
}

/// What this machine's libc exports, and no library of [`OLDEST`] does.
fn newer_symbols() -> Result<BTreeSet<String>> {
    let mut cc = Command::new("cc");
    let own = cc.arg("-print-file-name=libc.so.6").capture(symbols::TIME_LIMIT)?.success()?.stdout;
    let own = symbols::exported(Path::new(own.trim_end()))?;
    let mut names = BTreeSet::from_iter(own.into_iter().map(|symbol| symbol.name));
    let lib = sysroot()?.join("lib");
    for (_, library) in PARTS.iter().filter(|(_, name)| name.contains(".so")) {
        for symbol in symbols::exported(&lib.join(library))? {
            names.remove(&symbol.name);
        }
    }
    Ok(names)
}

fn binaries(root: &Path) -> Result<Vec<PathBuf>> {
    let mut binaries = Vec::new();
    for file in tree::files(root)?.into_iter().map(|file| root.join(file)) {
        if !file.is_symlink() && symbols::is_elf(&file)? {
            binaries.push(file);
        }
    }
    Ok(binaries)
}
