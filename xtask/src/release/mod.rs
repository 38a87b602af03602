//! The ways that `dist` reaches users: a prefix, a tarball and a wheel. Each takes whatever it holds.

pub mod glibc;
mod install;
mod tarball;
mod tree;
mod wheel;

use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::{dist, paths};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Prefix,
    Tarball,
    Wheel,
}

impl Form {
    pub fn destination_flag(self) -> &'static str {
        if self == Form::Prefix { "prefix" } else { "out" }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Build {
    /// For [`glibc::OLDEST`] and later.
    Portable,
    /// For this machine's C library.
    Native,
    /// Take `dist` as it is.
    None,
}

pub struct Options {
    pub form: Form,
    pub build: Build,
    /// The prefix, or the directory that gets the file.
    pub destination: Option<PathBuf>,
}

impl Options {
    pub fn new(form: Form) -> Self {
        let build = if form == Form::Prefix { Build::Native } else { Build::Portable };
        Options { form, build, destination: None }
    }
}

/// Prints the path of what it made.
pub fn run(options: &Options) -> Result<()> {
    // Before the build, so that a mistake is found at once.
    let destination = destination(options)?;
    install::make_directory(&destination)?;
    let dist = match options.build {
        Build::Portable => glibc::build_portable()?,
        Build::Native => dist::build().map(|()| paths::dist())?,
        Build::None => paths::dist(),
    };
    let is_built = dist.join("bin/verbatim").exists();
    ensure!(is_built, "nothing is built in {}: run `cargo xtask dist`", dist.display());
    let is_inside = destination.canonicalize()?.starts_with(dist.canonicalize()?);
    ensure!(!is_inside, "{} is part of the build: choose another place", destination.display());

    let made = match options.form {
        Form::Prefix => install::install(&dist, &destination).map(|()| destination),
        Form::Tarball => tarball::make(&dist, &destination),
        Form::Wheel => wheel::make(&dist, options.build, &destination),
    }?;
    println!("{}", made.display());
    Ok(())
}

fn destination(options: &Options) -> Result<PathBuf> {
    let given = options.destination.as_deref().map(path::absolute).transpose();
    let given = given.context("the directory needs a name")?;
    if options.form != Form::Prefix {
        return Ok(given.unwrap_or_else(|| paths::target().join("packages")));
    }
    let prefix = given.context("say where to install, with --prefix DIR")?;
    Ok(match env::var_os("DESTDIR").filter(|stage| !stage.is_empty()) {
        Some(stage) => path::absolute(stage)?.join(prefix.strip_prefix("/")?),
        None => prefix,
    })
}

/// Has `make` create a file at the path that it is given, then renames that over `path`. Whoever has
/// the old file open or mapped keeps it.
fn place(path: &Path, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let place = || -> Result<()> {
        let dir = path.parent().context("it has no directory")?;
        install::make_directory(dir)?;
        let staging = tempfile::tempdir_in(dir)?;
        let new = staging.path().join("new");
        make(&new)?;
        Ok(fs::rename(new, path)?)
    };
    place().with_context(|| format!("cannot make {}", path.display()))
}
