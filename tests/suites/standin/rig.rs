//! Launches a program on a fabric of its own, and reads the stand-in's log of what it did.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rustix::process::geteuid;
use tempfile::TempDir;
use xtask::cluster::Cluster;
use xtask::paths;
use xtask::process::{Outcome, Run};
use xtask::standin::Build;

use crate::compile::{STRICT, Workshop, mpicc, ours, program};
use crate::counters::remarks;
use crate::job::{LONG_TIME_LIMIT, mentions};

/// Variables for Verbatim and for the stand-in.
pub type Variables<'a> = &'a [(&'a str, &'a str)];

/// Without it, a job may fall back to TCP.
pub const VERBS: (&str, &str) = ("VERBATIM_NETWORK", "verbs");
pub const XRC: (&str, &str) = ("VERBATIM_VERBS_XRC", "on");

/// The argument of `traffic.c`: long enough to be striped.
const TRAFFIC_KIB: &str = "512";

pub struct Rig {
    workshop: Workshop,
    fabric: TempDir,
    library: PathBuf,
    /// What each rank runs.
    command: Vec<String>,
}

impl Rig {
    pub fn new(name: &str, source: &Path) -> Result<Rig> {
        let workshop = Workshop::new(&format!("standin/{name}"))?;
        let command = vec![workshop.build(&mut mpicc(), source)?.display().to_string()];
        let (fabric, library) = (tempfile::tempdir()?, Build::Full.directory()?);
        Ok(Rig { workshop, fabric, library, command })
    }

    /// With a program that is built already.
    pub fn running(name: &str, command: Vec<String>) -> Result<Rig> {
        let workshop = Workshop::new(&format!("standin/{name}"))?;
        let (fabric, library) = (tempfile::tempdir()?, Build::Full.directory()?);
        Ok(Rig { workshop, fabric, library, command })
    }

    /// With a program that passes short and long messages round a ring.
    pub fn traffic(name: &str) -> Result<Rig> {
        Ok(Rig::new(name, &program("traffic.c"))?.argument(TRAFFIC_KIB))
    }

    pub fn argument(mut self, argument: &str) -> Rig {
        self.command.push(argument.into());
        self
    }

    pub fn library(self, build: Build) -> Result<Rig> {
        Ok(Rig { library: build.directory()?, ..self })
    }

    /// Gives the ranks a library that is built from a file in `tests/programs`.
    pub fn preloading(mut self, source: &str) -> Result<Rig> {
        let mut cc = Command::new("cc");
        let library =
            self.workshop.build(cc.args(STRICT).args(["-shared", "-fPIC"]), &program(source))?;
        // LD_PRELOAD splits at spaces, and the ranks start in the fabric.
        fs::copy(library, self.fabric.path().join("preload.so"))?;
        self.command.splice(..0, ["env".into(), "LD_PRELOAD=./preload.so".into()]);
        Ok(self)
    }

    /// Runs the ranks under `ulimit -l`, without root's right to pass it.
    pub fn lockable_kib(mut self, kib: usize) -> Rig {
        let unprivileged = "setpriv --bounding-set=-ipc_lock --inh-caps=-ipc_lock ";
        let prefix = if geteuid().is_root() { unprivileged } else { "" };
        let prefix = format!("{prefix}prlimit --memlock={}", kib << 10);
        self.command.splice(..0, prefix.split(' ').map(String::from));
        self
    }

    /// Runs `ranks`, each as a node of its own. Failure is the caller's to judge.
    pub fn run(&self, ranks: usize, variables: Variables) -> Result<Outcome> {
        self.run_each(variables, &vec![&[][..]; ranks])
    }

    /// Runs one rank for each of `own`, which holds that rank's further variables.
    pub fn run_each(&self, variables: Variables, own: &[Variables]) -> Result<Outcome> {
        let mut mpiexec = ours("mpiexec");
        for (rank, own) in own.iter().enumerate() {
            mpiexec.args((rank > 0).then_some(":")).args(["-n", "1", "env"]);
            mpiexec.args(own.iter().map(|(name, value)| format!("{name}={value}")));
            mpiexec.args(&self.command);
        }
        self.finish(mpiexec.env("VERBATIM_SHM", "off"), variables)
    }

    /// Runs two ranks on each host, which share memory.
    pub fn run_on(&self, cluster: &Cluster, variables: Variables) -> Result<Outcome> {
        let mut mpiexec = cluster.host(0).command(paths::dist().join("bin/mpiexec"));
        mpiexec.args(["-host", &cluster.host_list(), "-ppn", "2"]);
        mpiexec.args(["-n", &(2 * cluster.hosts().len()).to_string()]);
        let ours = self.variables().map(|(name, _)| name);
        for name in variables.iter().map(|(name, _)| *name).chain(ours) {
            mpiexec.args(["-x", name]);
        }
        self.finish(mpiexec.args(&self.command), variables)
    }

    fn variables(&self) -> impl Iterator<Item = (&'static str, PathBuf)> {
        [
            ("LD_LIBRARY_PATH", self.library.clone()),
            ("STANDIN_FABRIC", self.fabric.path().into()),
            ("STANDIN_LOG", self.workshop.path("log")),
            ("VERBATIM_COUNTERS", "on".into()),
        ]
        .into_iter()
    }

    fn finish(&self, mpiexec: &mut Command, variables: Variables) -> Result<Outcome> {
        self.workshop.write("log", "")?;
        mpiexec.envs(self.variables()).envs(variables.iter().copied());
        let outcome = mpiexec.current_dir(self.fabric.path()).capture(LONG_TIME_LIMIT)?;
        ensure!(!outcome.stderr.contains("verbs stand-in:"), "a rule was broken: {outcome}");
        let early = self.logged("traffic", "early")?;
        ensure!(
            early.iter().all(|count| count == "0"),
            "sent before the peer was ready: {outcome}"
        );
        Ok(outcome)
    }

    /// A field of each line of one kind in the latest job's log, sorted.
    pub fn logged(&self, kind: &str, field: &str) -> Result<Vec<String>> {
        self.logged_with(kind, "", field)
    }

    /// The same, of the lines that contain `part`.
    pub fn logged_with(&self, kind: &str, part: &str, field: &str) -> Result<Vec<String>> {
        let log = fs::read_to_string(self.workshop.path("log"))?;
        let value = |line: &str| {
            let mut pairs = line.split(' ').filter_map(|word| word.split_once('='));
            let (_, value) = pairs.find(|(name, _)| *name == field).context(line.to_owned())?;
            Ok(value.to_owned())
        };
        let lines = log.lines().filter(|line| line.starts_with(kind) && line.contains(part));
        let mut values = lines.map(value).collect::<Result<Vec<_>>>()?;
        values.sort();
        Ok(values)
    }

    /// Checks which values a field took in the latest job's connections.
    pub fn connected_with(&self, field: &str, expected: &[&str]) -> Result<()> {
        let mut values = self.logged("connect", field)?;
        values.dedup();
        ensure!(values == expected, "{field} was {values:?}, not {expected:?}");
        Ok(())
    }
}

/// The job succeeded and said nothing. Only root can be sure of ample lockable memory, so others
/// may be told about their limit.
pub fn quiet(outcome: Outcome) -> Result<Outcome> {
    let is_about_limit = |line: &str| line.contains("may lock only") || line.contains("ulimit -l");
    let is_excused = |line| !geteuid().is_root() && is_about_limit(line);
    ensure!(remarks(&outcome).all(is_excused), "not silent: {outcome}");
    outcome.success()
}

/// The job succeeded, and `warning` was given once, with each of `parts`.
pub fn warned_once(outcome: Outcome, warning: &str, parts: &[&str]) -> Result<Outcome> {
    ensure!(outcome.stderr.matches(warning).count() == 1, "expected one {warning:?}: {outcome}");
    mentions(&outcome, &outcome.stderr, parts)?;
    outcome.success()
}

/// The job ended by itself in failure, saying each of `parts` and offering help.
pub fn failed(outcome: &Outcome, parts: &[&str]) -> Result<()> {
    ensure!(outcome.code().is_some_and(|code| code != 0), "expected a failure: {outcome}");
    mentions(outcome, &outcome.stderr, parts)?;
    mentions(outcome, &outcome.stderr, &["help: "])
}
