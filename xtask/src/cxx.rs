//! Builds the libraries of the C++ bindings, from C that `api` generates.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use api::library::{self, Library};

use crate::dist::{link_alias, replace};
use crate::paths;
use crate::process::Run;

/// The C libraries must be in `lib` already.
pub fn build(lib: &Path) -> Result<()> {
    for library in library::ALL {
        let Some((soname, aliases)) = library.companions.split_first() else { continue };
        replace(&lib.join(soname), |new| link(&library, lib, new))?;
        for alias in aliases {
            replace(&lib.join(alias), |new| link_alias(alias, &lib.join(soname), new))?;
        }
    }
    Ok(())
}

/// It is not linked to glibc, which the C library brings, so it asks for no version of that. It has
/// a DT_RPATH for the reason that an alias has.
fn link(library: &Library, lib: &Path, output: &Path) -> Result<()> {
    let source = output.with_extension("c");
    fs::write(&source, api::cxx_bindings(library))?;
    Command::new("cc")
        .args(["-std=gnu11", "-Wall", "-Wextra", "-Werror", "-O1", "-fPIC", "-fexceptions", "-I"])
        .arg(paths::root().join("crates/abi/cxx"))
        .args(["-shared", "-nostdlib", "-Wl,--no-as-needed,--disable-new-dtags,-rpath,$ORIGIN"])
        .arg(format!("-Wl,-z,noexecstack,-soname,{}", library.companions[0]))
        .arg(source)
        .arg(lib.join(library.soname))
        .arg("-o")
        .arg(output)
        .run()
}
