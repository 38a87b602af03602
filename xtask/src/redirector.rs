//! Builds the library for `LD_AUDIT`. It has no C library, so it cannot unwind as the others do, and
//! it runs on any glibc.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::paths;
use crate::process::{Run, cargo};

pub fn build(output: &Path) -> Result<()> {
    cargo()
        .args(["rustc", "--release", "-p", "verbatim-redirect", "--"])
        .args(["-Cpanic=abort", "-Copt-level=s", "-Cstrip=symbols"])
        .args(["-Clink-arg=-nostdlib", "-Clink-arg=-Wl,-z,defs"])
        // `core` was built to unwind, and names a routine that nothing here can reach.
        .arg("-Clink-arg=-Wl,--defsym=rust_eh_personality=0")
        .run()?;
    fs::copy(paths::target().join("release").join(api::library::REDIRECTOR), output)?;
    Ok(())
}
