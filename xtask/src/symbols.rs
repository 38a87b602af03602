//! Reads the dynamic symbols of executables and shared libraries, with binutils' `nm`.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::process::Run;

/// It is there to end a hang.
pub(crate) const TIME_LIMIT: Duration = Duration::from_secs(600);

pub struct Symbol {
    pub name: String,
    pub is_weak: bool,
}

pub fn is_elf(file: &Path) -> Result<bool> {
    let mut start = Vec::new();
    File::open(file)
        .and_then(|file| file.take(4).read_to_end(&mut start))
        .with_context(|| format!("cannot read {}", file.display()))?;
    Ok(start == b"\x7fELF")
}

pub fn exported(file: &Path) -> Result<Vec<Symbol>> {
    list(file, "--defined-only")
}

pub fn imported(file: &Path) -> Result<Vec<Symbol>> {
    list(file, "--undefined-only")
}

fn list(file: &Path, which: &str) -> Result<Vec<Symbol>> {
    let mut nm = Command::new("nm");
    let listing = nm.args(["--dynamic", "--portability", which]).arg(file).capture(TIME_LIMIT)?;
    let symbol = |line: &str| {
        let mut words = line.split(' ');
        let name = words.next()?.split('@').next()?.to_owned();
        Some(Symbol { name, is_weak: matches!(words.next()?, "v" | "V" | "w" | "W") })
    };
    Ok(listing.success()?.stdout.lines().filter_map(symbol).collect())
}

/// The symbol versions that the file needs, such as `GLIBC_2.17`.
pub fn needed_versions(file: &Path) -> Result<Vec<String>> {
    let mut objdump = Command::new("objdump");
    objdump.env("LC_ALL", "C").arg("--private-headers").arg(file);
    let headers = objdump.capture(TIME_LIMIT)?.success()?.stdout;
    let (_, references) = headers.split_once("Version References:").unwrap_or_default();
    let entries = references.lines().filter(|line| line.trim_start().starts_with("0x"));
    Ok(entries.filter_map(|line| line.split(' ').next_back()).map(String::from).collect())
}
