//! Someone with a copy of `tests/projects` outside the checkout, and a bare environment.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;
use xtask::paths;
use xtask::process::{Outcome, Run};

use crate::job::LONG_TIME_LIMIT;

const SYSTEM_PATH: &str = "/usr/bin:/bin";

/// What a project's build makes.
pub const PROGRAMS: [&str; 3] = ["sum_c", "sum_cxx", "sum_fortran"];

pub struct User {
    home: TempDir,
    variables: Vec<(&'static str, OsString)>,
}

impl User {
    pub fn new() -> Result<User> {
        // The Fortran modules are built once for all tests.
        let cache = paths::target().join("tmp/cache");
        let variables = vec![("PATH", SYSTEM_PATH.into()), ("XDG_CACHE_HOME", cache.into())];
        let user = User { home: tempfile::tempdir()?, variables };
        let sources = ["tests/projects/.", "examples"].map(|dir| paths::root().join(dir));
        user.command("cp").arg("-R").args(sources).arg(".").run()?;
        Ok(user)
    }

    /// With only `dist/bin` added to `PATH`.
    pub fn of_dist() -> Result<User> {
        Ok(User::new()?.with_commands_of(&paths::dist()))
    }

    pub fn with(mut self, name: &'static str, value: impl AsRef<OsStr>) -> User {
        self.variables.push((name, value.as_ref().into()));
        self
    }

    /// `prefix` may be relative to the home.
    pub fn with_commands_of(self, prefix: &Path) -> User {
        let path = format!("{}/bin:{SYSTEM_PATH}", self.path(prefix).display());
        self.with("PATH", path)
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.home).env_clear().env("HOME", self.home.path());
        command.envs(self.variables.iter().cloned());
        command
    }

    /// Runs a script, every command of which must succeed.
    pub fn sh(&self, script: &str) -> Result<Outcome> {
        self.command("/bin/sh").args(["-ec", script]).capture(LONG_TIME_LIMIT)?.success()
    }

    pub fn sees(&self, script: &str, parts: &[&str]) -> Result<()> {
        let outcome = self.sh(script)?;
        crate::job::mentions(&outcome, &outcome.stdout, parts)
    }

    /// Checks that one of the `sum` programs runs on the installation in `prefix`.
    ///
    /// `mpiexec` would put a program that was built for another MPI on Verbatim too. So the program
    /// first runs alone, and must load the standard ABI from there and no other MPI.
    pub fn runs(&self, program: &str, prefix: &Path) -> Result<()> {
        let (program, prefix) = (self.path(program), self.path(prefix).canonicalize()?);
        let alone = self.command(&program).env("LD_DEBUG", "libs").capture(LONG_TIME_LIMIT)?;
        let alone = alone.success()?;
        let started = alone.stderr.lines().filter_map(|line| line.split_once("calling init: "));
        let mpis: Vec<_> = started.map(|(_, it)| it).filter(|it| it.contains("/libmpi")).collect();
        let is_ours = |file: &&str| {
            let dir = Path::new(file).parent().and_then(|dir| dir.canonicalize().ok());
            file.contains("/libmpi_abi") && dir == Some(prefix.join("lib"))
        };
        ensure!(!mpis.is_empty() && mpis.iter().all(is_ours), "it loaded {mpis:?}: {alone}");

        let mut mpiexec = self.command(prefix.join("bin/mpiexec"));
        let job = mpiexec.args(["-n", "3"]).arg(program).capture(LONG_TIME_LIMIT)?.success()?;
        ensure!(job.stdout.starts_with("3 from Verbatim"), "{job}");
        Ok(())
    }

    /// The same, for the programs of each language in `dir`.
    pub fn runs_all(&self, dir: &str, prefix: &Path) -> Result<()> {
        PROGRAMS.iter().try_for_each(|program| self.runs(&format!("{dir}/{program}"), prefix))
    }
}
