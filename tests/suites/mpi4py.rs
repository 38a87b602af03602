//! mpi4py's own test suite, from its source package, on its unmodified wheel.
//!
//! The suite skips what a library turns out to lack, so passing is not enough: it may skip only
//! what it also skips under MPICH on as many ranks. The wheel has a module for Open MPI too.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use api::library::OPENMPI;
use libtest_mimic::Trial;
use xtask::bundle::{Bundle, Registry};
use xtask::peers::{MPICH_YIELDS, Peer, Settings};
use xtask::process::Run;

use crate::compile::Workshop;
use crate::job::{Binding, Job, OVER_TCP};
use crate::test;

const MPI4PY: Bundle = Bundle {
    name: "mpi4py",
    registry: Registry::PyPiWithSource,
    packages: &["mpi4py==4.1.2", "numpy==2.4.6"],
};

const TIME_LIMIT: Duration = Duration::from_secs(7200);

/// Runs the suite of the installation in `$1`, with each rank's report in a file under `$2`. Any
/// further arguments name the tests to run.
const SCRIPT: &str = r#"prefix=$1 reports=$2; shift 2
exec "$prefix/bin/python" "$prefix/source/test/main.py" --no-builddir -v "$@" 2>"$reports/$$""#;

pub fn tests() -> Vec<Trial> {
    let shared = [1, 2, 3, 5].map(|ranks| ("shm", &[][..], ranks));
    let trial = |(over, settings, ranks)| {
        let name = format!("mpi4py/{over}_{ranks}");
        test(name.replace('/', "::"), move || does_as_mpich(&name, settings, ranks))
    };
    let cases = shared.into_iter().chain([("tcp", OVER_TCP, 3)]);
    let tests = cases.map(trial).chain(crate::tests![through_open_mpis_abi]);
    crate::long(tests.collect()).collect()
}

fn through_open_mpis_abi() -> Result<()> {
    let settings = &[("MPI4PY_LIBMPI", OPENMPI.soname)];
    passes(&Workshop::new("mpi4py/open_mpi")?, Binding::OpenMpi, settings, 2).map(drop)
}

fn does_as_mpich(name: &str, settings: Settings, ranks: usize) -> Result<()> {
    let workshop = Workshop::new(name)?;
    let ours = passes(&workshop, Binding::Mpich, settings, ranks)?;
    let all = tests_under_mpich()? * ranks;
    ensure!(ours.ran >= all, "{} tests ran, and MPICH would run {all}", ours.ran);
    let theirs = under_mpich(&workshop.path("mpich"), ranks, &ours.skipped_tests())?;
    let extra: Vec<_> = ours.skips.difference(&theirs.skips).collect();
    ensure!(extra.is_empty(), "these are not skipped under MPICH: {extra:#?}");
    Ok(())
}

fn passes(workshop: &Workshop, abi: Binding, settings: Settings, ranks: usize) -> Result<Summary> {
    MPI4PY.install()?;
    let dir = workshop.path("reports");
    fs::create_dir(&dir)?;
    let job = Job::new(workshop, abi)?.limit(TIME_LIMIT);
    let args = arguments(&dir);
    job.run_with(settings, ranks, Path::new("sh"), &args.each_ref().map(String::as_str))
        .with_context(|| format!("the ranks' reports are in {}", dir.display()))?;

    let ours = Summary::read(&dir, ranks)?;
    ensure!(ours.failed_ranks == 0, "tests failed: see {}", dir.display());
    Ok(ours)
}

fn arguments(reports: &Path) -> [String; 5] {
    let (prefix, reports) = (MPI4PY.prefix().display().to_string(), reports.display().to_string());
    ["-c".into(), SCRIPT.into(), "sh".into(), prefix, reports]
}

/// How many tests a rank runs. MPICH takes long, so its report is kept with the installation.
fn tests_under_mpich() -> Result<usize> {
    let dir = MPI4PY.prefix().join("under_mpich_1");
    let lock = File::create(dir.with_extension("lock"))?;
    lock.lock()?;
    Ok(Summary::read(&dir, 1).or_else(|_| under_mpich(&dir, 1, &[]))?.ran)
}

/// Runs the named tests, or all if none is named. They need not pass.
fn under_mpich(dir: &Path, ranks: usize, tests: &[&str]) -> Result<Summary> {
    Peer::Mpich.install()?;
    if dir.exists() {
        fs::remove_dir_all(dir)?;
    }
    fs::create_dir(dir)?;
    let mut mpiexec = Peer::Mpich.command("mpiexec");
    mpiexec.envs(MPICH_YIELDS.iter().copied());
    mpiexec.env("LD_LIBRARY_PATH", Peer::Mpich.prefix().join("lib"));
    mpiexec.args(["-n", &ranks.to_string(), "sh"]).args(arguments(dir)).args(tests);
    let outcome = mpiexec.capture(TIME_LIMIT)?;
    Summary::read(dir, ranks).with_context(|| outcome.to_string())
}

/// What the ranks' reports say, together.
#[derive(Default)]
struct Summary {
    ran: usize,
    failed_ranks: usize,
    /// The lines that name a skipped test and its reason.
    skips: BTreeSet<String>,
}

impl Summary {
    /// Fails unless every rank reached the end of the suite.
    fn read(dir: &Path, ranks: usize) -> Result<Summary> {
        let files: Vec<_> = fs::read_dir(dir)?.collect::<Result<_, _>>()?;
        ensure!(files.len() == ranks, "{} lacks a rank's report", dir.display());
        let mut summary = Summary::default();
        for path in files.iter().map(fs::DirEntry::path) {
            let report = fs::read_to_string(&path)?;
            let ending = report.rsplit_once("\nRan ").and_then(|(_, end)| end.split_once(' '));
            let (ran, verdict) = ending.with_context(|| format!("{path:?} is cut short"))?;
            summary.ran += ran.parse::<usize>()?;
            summary.failed_ranks += usize::from(!verdict.contains("\nOK"));
            let skips = report.lines().filter(|line| line.contains("skipped '"));
            summary.skips.extend(skips.map(str::to_owned));
        }
        Ok(summary)
    }

    /// The full names, which the report gives in parentheses.
    fn skipped_tests(&self) -> Vec<&str> {
        self.skips.iter().filter_map(|line| line.split(['(', ')']).nth(1)).collect()
    }
}
