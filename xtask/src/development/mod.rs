//! The parts of an installation that only other people's builds use: the static library, the names
//! that linkers and pkg-config are asked for, and the environment module.

mod archive;
mod link_names;
mod pkg_config;

use std::fs;
use std::path::Path;

use anyhow::Result;
use api::library::{STANDARD, STATIC_NEEDS};

use crate::dist::replace;
use crate::{VERSION, paths};

const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

/// `products` is where cargo put what it built. The shared libraries are in `dist` already.
pub fn add_to(dist: &Path, products: &Path) -> Result<()> {
    let lib = dist.join("lib");
    archive::add_to(&lib, products)?;
    link_names::add_to(&lib)?;
    pkg_config::add_to(&lib)?;
    let module = include_str!("modulefile.tcl").replace("@VERSION@", VERSION);
    write(&dist.join("share/modulefiles/verbatim"), VERSION, &module)?;
    LICENCES.into_iter().try_for_each(|name| {
        let text = fs::read_to_string(paths::root().join(name))?;
        write(&dist.join("share/doc/verbatim"), name, &text)
    })
}

/// The sonames of what Fortran needs beside the standard ABI's own library.
fn companions() -> impl Iterator<Item = &'static str> {
    STANDARD.sonames().skip(1)
}

fn static_needs() -> String {
    STATIC_NEEDS.map(|name| format!("-l{name}")).join(" ")
}

fn write(dir: &Path, name: &str, text: &str) -> Result<()> {
    fs::create_dir_all(dir)?;
    replace(&dir.join(name), |new| Ok(fs::write(new, text)?))
}
