//! Real applications, as their packages ship them, for the tests and the benchmark.
//!
//! Each has its input in `tests/applications`, where `ROWS` stands for half the number of ranks.
//! `NAME-thin` is an input beside NAME's that leaves a rank little to compute between messages.

mod catalog;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::bundle::{Bundle, Registry};
use crate::peers::{MPICH_YIELDS, Peer, Settings};
use crate::process::{Outcome, Run};
use crate::{packages, paths};
pub use catalog::ALL;

/// A run takes seconds, but ranks that spin on a busy machine take far longer.
pub const TIME_LIMIT: Duration = Duration::from_secs(900);

pub struct Application {
    pub name: &'static str,
    bundle: Bundle,
    /// The MPI that its package comes with.
    pub family: Family,
    /// A line of shell that completes the input. `$PREFIX` is the package's.
    preparation: &'static str,
    /// A program in the package's `bin`, and its arguments.
    command: &'static str,
    /// A line of shell that prints a name and a number for each result. The output is in `stdout`.
    extraction: &'static str,
    results: usize,
    /// A line of shell that prints the seconds of its main loop, if it times that itself.
    clock: Option<&'static str>,
    /// The relative difference that another order of summation may cause.
    tolerance: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Mpich,
    OpenMpi,
}

pub type Results = BTreeMap<String, f64>;

impl Application {
    pub fn install(&self) -> Result<()> {
        if self.is_debians() {
            packages::install(&["openmpi-bin"])?;
        }
        self.bundle.install()
    }

    /// Fills `dir` with the input for an even number of ranks.
    pub fn prepare(&self, dir: &Path, ranks: usize) -> Result<()> {
        fs::create_dir_all(dir)?;
        let name = self.name.trim_end_matches("-thin");
        for entry in fs::read_dir(paths::root().join("tests/applications").join(name))? {
            let entry = entry?;
            if entry.file_type()?.is_file() {
                let text = fs::read_to_string(entry.path())?;
                let text = text.replace("ROWS", &(ranks / 2).to_string());
                fs::write(dir.join(entry.file_name()), text)?;
            }
        }
        self.shell(dir, self.preparation).map(drop)
    }

    pub fn command(&self) -> (PathBuf, Vec<&'static str>) {
        let (program, arguments) = self.command.split_once(' ').unwrap_or((self.command, ""));
        (self.prefix().join("bin").join(program), arguments.split_whitespace().collect())
    }

    /// What it needs under any MPI.
    pub fn variables(&self) -> Result<Vec<(&'static str, OsString)>> {
        let mut variables =
            vec![("OMP_NUM_THREADS", "1".into()), ("OPENBLAS_NUM_THREADS", "1".into())];
        if self.is_debians() {
            let lib = self.prefix().join(format!("lib/{}-linux-gnu", env::consts::ARCH));
            let path = env::join_paths([lib.join("blas"), lib.join("lapack"), lib])?;
            variables.push(("LD_LIBRARY_PATH", path));
        }
        Ok(variables)
    }

    /// Its own MPI's launcher, set up as in the other benchmarks. `is_crowded` has the ranks yield.
    pub fn own_mpiexec(&self, is_crowded: bool) -> Command {
        let name = if self.is_debians() { "/usr/bin/mpiexec.openmpi" } else { "bin/mpiexec" };
        let mut mpiexec = Command::new(self.prefix().join(name));
        let (peer, yielding): (_, Settings) = match self.family {
            Family::Mpich => (Peer::Mpich, MPICH_YIELDS),
            Family::OpenMpi => (Peer::OpenMpi, &[("OMPI_MCA_mpi_yield_when_idle", "1")]),
        };
        mpiexec.envs(peer.settings().iter().chain(yielding.iter().filter(|_| is_crowded)).copied());
        if self.family == Family::OpenMpi {
            // Open MPI 4 knows its shared memory only by this name, and 5 by both.
            mpiexec.env("OMPI_MCA_btl", "self,vader");
            mpiexec.args(["--oversubscribe", "--bind-to", "none"]);
        }
        mpiexec
    }

    /// Runs to a successful end in a prepared `dir`.
    pub fn run(&self, mut mpiexec: Command, dir: &Path, ranks: usize) -> Result<Outcome> {
        let (program, arguments) = self.command();
        mpiexec.current_dir(dir).envs(self.variables()?).args(["-n", &ranks.to_string()]);
        mpiexec.arg(program).args(arguments).capture(TIME_LIMIT)?.success()
    }

    /// What the run in `dir` has computed.
    pub fn results(&self, dir: &Path, run: &Outcome) -> Result<Results> {
        fs::write(dir.join("stdout"), &run.stdout)?;
        let listing = self.shell(dir, self.extraction)?;
        let read = |line: &str| {
            let (name, number) = line.trim().rsplit_once(' ')?;
            Some((name.trim().to_owned(), number.parse().ok()?))
        };
        let results: Option<Results> = listing.stdout.lines().map(read).collect();
        let results = results.filter(|results| results.len() == self.results);
        results.with_context(|| format!("expected {} results from {listing}\n{run}", self.results))
    }

    /// After [`Application::results`].
    pub fn own_seconds(&self, dir: &Path) -> Result<Option<f64>> {
        let read = |line| Ok(self.shell(dir, line)?.stdout.trim().parse()?);
        self.clock.map(read).transpose()
    }

    pub fn check_agreement(&self, ours: &Results, own: &Results) -> Result<()> {
        for (name, &own) in own {
            let ours = ours.get(name).copied().unwrap_or(f64::NAN);
            let agrees = (ours - own).abs() <= self.tolerance * own.abs();
            ensure!(agrees, "{}: {name} is {ours}, and {own} under its own MPI", self.name);
        }
        Ok(())
    }

    fn shell(&self, dir: &Path, line: &str) -> Result<Outcome> {
        let mut sh = Command::new("sh");
        sh.current_dir(dir).envs(self.variables()?).env("PREFIX", self.prefix());
        sh.args(["-ec", line]).capture(TIME_LIMIT)?.success()
    }

    fn prefix(&self) -> PathBuf {
        let prefix = self.bundle.prefix();
        if self.is_debians() { prefix.join("usr") } else { prefix }
    }

    fn is_debians(&self) -> bool {
        matches!(self.bundle.registry, Registry::DebianWithDependencies)
    }
}
