//! mpi4py's own test suite, from its source package, on its unmodified wheel.
//!
//! The suite skips what a library turns out to lack, so passing is not enough: it may skip only
//! what it also skips under MPICH on as many ranks.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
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

/// Runs the suite of the installation in `$1`, with each rank's report in a file under `$2`.
const SCRIPT: &str = r#"exec "$1/bin/python" "$1/source/test/main.py" --no-builddir -v 2>"$2/$$""#;

pub fn tests() -> Vec<Trial> {
    let shared = [1, 2, 3, 5].map(|ranks| ("shm", &[][..], ranks));
    let trial = |(over, settings, ranks)| {
        let name = format!("mpi4py/{over}_{ranks}");
        test(name.replace('/', "::"), move || passes(&name, settings, ranks))
    };
    let cases = shared.into_iter().chain([("tcp", OVER_TCP, 3)]);
    cases.map(|case| trial(case).with_ignored_flag(true)).collect()
}

fn passes(name: &str, settings: Settings, ranks: usize) -> Result<()> {
    MPI4PY.install()?;
    let workshop = Workshop::new(name)?;
    let dir = workshop.path("reports");
    fs::create_dir(&dir)?;
    let job = Job::new(&workshop, Binding::Mpich)?.limit(TIME_LIMIT);
    let args = arguments(&dir);
    job.run_with(settings, ranks, Path::new("sh"), &args.each_ref().map(String::as_str))
        .with_context(|| format!("the ranks' reports are in {}", dir.display()))?;

    let (ours, theirs) = (Summary::read(&dir, ranks)?, under_mpich(ranks)?);
    ensure!(ours.failed_ranks == 0, "tests failed: see {}", dir.display());
    ensure!(ours.ran >= theirs.ran, "{} tests ran, and {} under MPICH", ours.ran, theirs.ran);
    let extra: Vec<_> = ours.skips.difference(&theirs.skips).collect();
    ensure!(extra.is_empty(), "these are not skipped under MPICH: {extra:#?}");
    Ok(())
}

fn arguments(reports: &Path) -> [String; 5] {
    let (prefix, reports) = (MPI4PY.prefix().display().to_string(), reports.display().to_string());
    ["-c".into(), SCRIPT.into(), "sh".into(), prefix, reports]
}

/// MPICH takes long, so its reports are kept with the installation. It need not pass.
fn under_mpich(ranks: usize) -> Result<Summary> {
    Peer::Mpich.install()?;
    let dir = MPI4PY.prefix().join(format!("under_mpich_{ranks}"));
    let lock = File::create(dir.with_extension("lock"))?;
    lock.lock()?;
    if let Ok(kept) = Summary::read(&dir, ranks) {
        return Ok(kept);
    }
    if dir.exists() {
        fs::remove_dir_all(&dir)?;
    }
    fs::create_dir(&dir)?;
    let mut mpiexec = Peer::Mpich.command("mpiexec");
    mpiexec.envs(MPICH_YIELDS.iter().copied());
    mpiexec.env("LD_LIBRARY_PATH", Peer::Mpich.prefix().join("lib"));
    mpiexec.args(["-n", &ranks.to_string(), "sh"]).args(arguments(&dir));
    let outcome = mpiexec.capture(TIME_LIMIT)?;
    Summary::read(&dir, ranks).with_context(|| outcome.to_string())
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
}
