//! `mpifort`, `mpif.h` and the modules. gfortran's tests are quick, and the other compilers' long.

mod cache;
mod interfaces;
mod programs;
mod wrapper;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::bundle::{Bundle, Registry};
use xtask::process::{Outcome, Run};
use xtask::{packages, paths};

use crate::compile::{Workshop, ours};
use crate::job::{Binding, Job, TIME_LIMIT};
use crate::test;

pub fn tests() -> Vec<Trial> {
    [programs::tests(), interfaces::tests(), wrapper::tests(), cache::tests()]
        .into_iter()
        .flatten()
        .collect()
}

const GFORTRAN: Bundle =
    Bundle { name: "gfortran", registry: Registry::CondaForge, packages: &["gfortran=15"] };

#[derive(Clone, Copy, PartialEq)]
pub enum Compiler {
    Gfortran,
    /// conda-forge's, which is years ahead of Debian's.
    NewGfortran,
    Flang,
    /// gfortran under a name that `mpifort` does not know, as it does not know most compilers'.
    Unknown,
}

impl Compiler {
    const ALL: [Self; 4] = [Self::Gfortran, Self::NewGfortran, Self::Flang, Self::Unknown];

    fn name(self) -> &'static str {
        match self {
            Self::Gfortran => "gfortran",
            Self::NewGfortran => "new_gfortran",
            Self::Flang => "flang",
            Self::Unknown => "unknown",
        }
    }

    /// Installs it if need be.
    pub fn program(self) -> Result<PathBuf> {
        match self {
            Self::Gfortran => packages::install(&["gfortran"]).map(|()| "gfortran".into()),
            Self::NewGfortran => {
                GFORTRAN.install().map(|()| GFORTRAN.prefix().join("bin/gfortran"))
            }
            Self::Flang => packages::install(&["flang-19"]).map(|()| "flang-new-19".into()),
            Self::Unknown => Self::Gfortran.program().map(|_| source("unknown_compiler.sh")),
        }
    }

    /// With a cache that the tests share.
    fn mpifort(self) -> Result<Command> {
        let mut mpifort = ours("mpifort");
        use_compiler(&mut mpifort, &self.program()?)?;
        mpifort.env("XDG_CACHE_HOME", paths::target().join("tmp/cache"));
        Ok(mpifort)
    }

    /// A test with this compiler, which gets a directory of its own.
    fn test(
        self,
        name: &str,
        body: impl FnOnce(Self, &Workshop) -> Result<()> + Send + 'static,
    ) -> Trial {
        let directory = format!("fortran/{name}/{}", self.name());
        let trial =
            test(directory.replace('/', "::"), move || body(self, &Workshop::new(&directory)?));
        trial.with_ignored_flag(self != Self::Gfortran)
    }
}

fn use_compiler(mpifort: &mut Command, program: &Path) -> Result<()> {
    mpifort.env("VERBATIM_FC", &*shlex::try_quote(&program.to_string_lossy())?);
    Ok(())
}

/// A file in `tests/fortran`.
fn source(name: &str) -> PathBuf {
    paths::root().join("tests/fortran").join(name)
}

/// Runs `command` in `workshop`, where a compiler leaves a program's own modules.
fn succeed(workshop: &Workshop, command: &mut Command) -> Result<Outcome> {
    command.current_dir(workshop.path("")).capture(TIME_LIMIT)?.success()
}

fn script(workshop: &Workshop, name: &str, body: &str) -> Result<PathBuf> {
    let text = workshop.write(&format!("{name}.txt"), &format!("#!/bin/sh\n{body}\n"))?;
    fs::set_permissions(&text, fs::Permissions::from_mode(0o755))?;
    // Another test's child may still hold what this process wrote, which then could not be run.
    Command::new("cp").arg(text).arg(workshop.path(name)).run()?;
    Ok(workshop.path(name))
}

/// Runs the program `name` of `workshop`, which checks itself.
fn launch(workshop: &Workshop, name: &str, ranks: usize) -> Result<()> {
    let outcome = Job::new(workshop, Binding::Standard)?.run(ranks, &workshop.path(name), &[])?;
    ensure!(outcome.stdout.is_empty() && outcome.stderr.is_empty(), "not silent: {outcome}");
    Ok(())
}
