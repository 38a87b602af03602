//! Launches a program with Verbatim's `mpiexec`, and proves which MPI library its ranks ran on.
//!
//! The proof is each process's own memory map, which `programs/witness.c` saves as it exits. So it
//! covers whatever was loaded late, and does not depend on catching a short run in time.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use api::library::{MPICH, OPENMPI, STANDARD};
use xtask::paths;
use xtask::peers::Settings;
use xtask::process::{Outcome, Run};

use crate::compile::{STRICT, Workshop, program};

/// Far more than anything quick needs, on a busy machine too. It is there to end a hang.
pub const TIME_LIMIT: Duration = Duration::from_secs(60);
pub const LONG_TIME_LIMIT: Duration = Duration::from_secs(600);

/// Every rank is a node, and the nodes talk over loopback.
pub const OVER_TCP: Settings = &[("VERBATIM_SHM", "off"), ("VERBATIM_NETWORK", "tcp")];

/// The ABI that a program was built for, and so the library that mpiexec must lead it to.
#[derive(Clone, Copy)]
pub enum Binding {
    Standard,
    Mpich,
    OpenMpi,
}

pub struct Job<'a> {
    workshop: &'a Workshop,
    dist: PathBuf,
    binding: Binding,
    witness: PathBuf,
    limit: Duration,
    directory: PathBuf,
    variables: Vec<(&'static str, OsString)>,
}

impl<'a> Job<'a> {
    pub fn new(workshop: &'a Workshop, binding: Binding) -> Result<Self> {
        let (dist, directory, witness) = (paths::dist(), paths::target(), witness()?);
        Ok(Job {
            workshop,
            dist,
            binding,
            witness,
            limit: TIME_LIMIT,
            directory,
            variables: vec![],
        })
    }

    pub fn limit(self, limit: Duration) -> Self {
        Job { limit, ..self }
    }

    /// Lets the program find libraries in `dir` too.
    pub fn search(self, dir: PathBuf) -> Self {
        self.variables(vec![("LD_LIBRARY_PATH", dir.into())])
    }

    pub fn variables(self, variables: Vec<(&'static str, OsString)>) -> Self {
        Job { variables, ..self }
    }

    /// Starts in a directory of the workshop's.
    pub fn directory(self, directory: &Path) -> Self {
        Job { directory: directory.to_owned(), ..self }
    }

    /// Uses a copy of the installation.
    pub fn dist(self, dist: &Path) -> Self {
        Job { dist: dist.to_owned(), ..self }
    }

    /// Runs to a successful end, on Verbatim's library and no other.
    pub fn run(&self, ranks: usize, program: &Path, args: &[&str]) -> Result<Outcome> {
        self.run_with(&[], ranks, program, args)
    }

    pub fn run_with(
        &self,
        settings: &[(&str, &str)],
        ranks: usize,
        program: &Path,
        args: &[&str],
    ) -> Result<Outcome> {
        let maps = tempfile::tempdir_in(self.workshop.path(""))?;
        let mut mpiexec = Command::new(self.dist.join("bin/mpiexec"));
        mpiexec
            .envs(settings.iter().copied())
            .env("WITNESS_DIR", maps.path())
            .args(["-n", &ranks.to_string()]);

        // LD_PRELOAD splits at spaces. The way within the target directory has none.
        let target = paths::target();
        let up: PathBuf = self.directory.strip_prefix(&target)?.iter().map(|_| "..").collect();
        let witness = up.join(self.witness.strip_prefix(&target)?);
        let preload = format!("LD_PRELOAD={}", witness.display());
        let library = match self.binding {
            Binding::Standard => STANDARD,
            Binding::Mpich => MPICH,
            Binding::OpenMpi => OPENMPI,
        };
        mpiexec.current_dir(&self.directory).envs(self.variables.iter().cloned());
        mpiexec.args(["-x", &preload]).arg(program).args(args);

        let outcome = mpiexec.capture(self.limit)?.success()?;
        check_maps(maps.path(), ranks, &self.dist.join("lib").join(library.soname).canonicalize()?)
            .map_err(|why| anyhow!("{why}: {outcome}"))?;
        Ok(outcome)
    }
}

/// Built once for all jobs, and renamed into place because another run may be using it.
fn witness() -> Result<PathBuf> {
    static BUILT: Mutex<bool> = Mutex::new(false);
    let path = paths::target().join("tmp/witness.so");
    let mut is_built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    if !*is_built {
        let new = path.with_extension(std::process::id().to_string());
        let mut cc = Command::new("cc");
        cc.args(STRICT).args(["-shared", "-fPIC", "-o"]).arg(&new).arg(program("witness.c"));
        cc.capture(TIME_LIMIT)?.success()?;
        fs::rename(new, &path)?;
        *is_built = true;
    }
    Ok(path)
}

/// Every rank had `library`, and no process had an MPI library from anywhere else.
fn check_maps(dir: &Path, ranks: usize, library: &Path) -> Result<()> {
    let mut users = 0;
    for entry in fs::read_dir(dir)? {
        let maps = fs::read_to_string(entry?.path())?;
        let loaded = mpi_libraries(&maps);
        let foreign: Vec<_> =
            loaded.iter().filter(|path| path.parent() != library.parent()).collect();
        ensure!(foreign.is_empty(), "another MPI was loaded: {foreign:?}");
        users += usize::from(loaded.contains(library));
    }
    // A rank may fork, so there can be more.
    ensure!(users >= ranks, "only {users} of {ranks} ranks had {}", library.display());
    Ok(())
}

fn mpi_libraries(maps: &str) -> BTreeSet<&Path> {
    let files = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    let is_mpi = |name: &OsStr| name.as_encoded_bytes().starts_with(b"libmpi");
    files.filter(|path| path.file_name().is_some_and(is_mpi)).collect()
}

/// Checks that `text`, which is part of `outcome`, contains each of `parts`.
pub fn mentions(outcome: &Outcome, text: &str, parts: &[&str]) -> Result<()> {
    for part in parts {
        ensure!(text.contains(part), "expected {part:?} from {outcome}");
    }
    Ok(())
}
