//! Times the program in `bench/` under Verbatim and its peers.
//!
//! A machine's speed drifts, a virtual one's by several times. So the MPIs take turns in many short
//! rounds, and each round starts with the next of them. The cache-line floor is measured before
//! every launch, to show how far the machine moved.

mod applications;
mod lab;
mod machine;
mod mpi;
mod report;
mod rows;
mod tcp;

use std::fs;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use self::machine::Machine;
use self::mpi::Mpi;
use self::rows::{ROWS, Row, Stage};
use self::tcp::Loopback;
use crate::applications::{ALL, Application};
use crate::peers::Settings;
use crate::process::{End, Outcome, Run};
use crate::{dist, paths};

/// For one launch, which takes a second or two unless ranks spin against each other.
const TIME_LIMIT: Duration = Duration::from_secs(15);

pub struct Options {
    pub rounds: NonZeroUsize,
    pub build_dist: bool,
    /// In the RDMA lab and beside perftest, not on this machine and beside other MPIs.
    pub in_lab: bool,
    /// If there are any, they are timed in place of the rows.
    applications: Vec<&'static Application>,
    rows: Vec<Row>,
    mpis: Vec<Mpi>,
}

impl Default for Options {
    fn default() -> Self {
        let rounds = NonZeroUsize::new(9).expect("it is not zero");
        Options {
            rounds,
            build_dist: true,
            in_lab: false,
            applications: Vec::new(),
            rows: ROWS.to_vec(),
            mpis: Mpi::all().collect(),
        }
    }
}

impl Options {
    /// Keeps the rows whose label contains any text in the comma-separated list.
    pub fn only(&mut self, list: &str) -> Result<()> {
        let labels = ROWS.map(Row::label);
        for text in list.split(',') {
            let found = labels.iter().any(|label| label.contains(text));
            ensure!(found, "no row contains '{text}'; the rows are {}", labels.join(", "));
        }
        self.rows.retain(|row| list.split(',').any(|text| row.label().contains(text)));
        Ok(())
    }

    /// Takes the applications in the comma-separated list, or else all.
    pub fn applications(&mut self, list: Option<String>) -> Result<()> {
        let all = ALL.map(|it| it.name).join(",");
        for name in list.as_ref().unwrap_or(&all).split(',') {
            let found = ALL.iter().find(|it| it.name == name);
            let unknown = || format!("there is no application called '{name}', only {all}");
            self.applications.push(found.with_context(unknown)?);
        }
        Ok(())
    }

    /// Keeps the MPIs in the comma-separated list.
    pub fn mpis(&mut self, list: &str) -> Result<()> {
        for name in list.split(',') {
            ensure!(Mpi::all().any(|mpi| mpi.name() == name), "there is no MPI called '{name}'");
        }
        self.mpis.retain(|mpi| list.split(',').any(|name| mpi.name() == name));
        Ok(())
    }
}

/// What one round gave for one row.
#[derive(Clone, Copy, PartialEq)]
enum Sample {
    Microseconds(f64),
    TimedOut,
    Failed,
}

/// One MPI with one tuning, on one stage: what a single launch measures.
struct Entry {
    mpi: Mpi,
    tuning: Settings,
    stage: Stage,
    /// What `MPI_Get_library_version` said.
    library: Option<String>,
    /// The rows, each with a sample for every round so far.
    results: Vec<(Row, Vec<Sample>)>,
}

pub fn run(options: &Options) -> Result<()> {
    fs::create_dir_all(paths::target().join("bench"))?;
    if options.build_dist && options.mpis.iter().any(|mpi| mpi.is_ours()) {
        dist::build()?;
    }
    if options.in_lab {
        return lab::run(options);
    }
    if !options.applications.is_empty() {
        return applications::run(options);
    }
    options.mpis.iter().try_for_each(|mpi| mpi.build_benchmark())?;
    let machine = Machine::claim()?;

    let mut entries = entries(options);
    let needs_tcp = entries.iter().any(|entry| entry.stage.over_tcp);
    let loopback = needs_tcp.then(Loopback::new).transpose()?;
    let mut floors = Vec::new();
    for round in 0..options.rounds.get() {
        let start = Instant::now();
        let mut floor = Vec::new();
        for rivals in entries.chunk_by_mut(|a, b| a.stage == b.stage) {
            let loopback = loopback.as_ref().filter(|_| rivals[0].stage.over_tcp);
            for turn in 0..rivals.len() {
                floor.push(machine.floor()?);
                rivals[(round + turn) % rivals.len()].sample(&machine, loopback)?;
            }
        }
        let (number, seconds) = (round + 1, start.elapsed().as_secs_f64());
        let summary = report::floor(&floor);
        eprintln!("round {number} of {}: {seconds:.0} s; floor {summary}", options.rounds);
        floors.extend(floor);
    }
    report::print(options, &machine, &floors, &entries);
    Ok(())
}

/// The launches of a round, grouped by their stage.
fn entries(options: &Options) -> Vec<Entry> {
    let mut entries = Vec::new();
    for rows in options.rows.chunk_by(|a, b| a.stage() == b.stage()) {
        let stage = rows[0].stage();
        for &mpi in &options.mpis {
            let tunings = if stage.over_tcp { tcp::tunings(mpi) } else { mpi.tunings(stage.ranks) };
            entries.extend(tunings.iter().map(|&tuning| Entry {
                mpi,
                tuning,
                stage,
                library: None,
                results: rows.iter().map(|&row| (row, Vec::new())).collect(),
            }));
        }
    }
    entries
}

impl Entry {
    /// Launches once. A peer's trouble is a result, but Verbatim's is an error.
    fn sample(&mut self, machine: &Machine, loopback: Option<&Loopback>) -> Result<()> {
        let names: Vec<_> = self.results.iter().map(|(row, _)| row.name).collect();
        let mut launch = self.mpi.launch(self.stage.ranks, machine.cpus, &names);
        launch.envs(self.tuning.iter().copied());
        let (mut outcome, carried) = match loopback {
            Some(loopback) => loopback.capture(self.mpi, &launch)?,
            None => (launch.capture(TIME_LIMIT)?, 0),
        };
        let mut due = 0.0;
        if self.mpi.is_ours() {
            outcome = outcome.success()?;
            let library = field(&outcome, "# library:").unwrap_or_default();
            ensure!(library.starts_with("Verbatim"), "it ran on another MPI: {outcome}");
        }
        let missing = if outcome.end == End::TimedOut { Sample::TimedOut } else { Sample::Failed };
        if missing == Sample::Failed && outcome.code() != Some(0) {
            eprintln!("warning: {outcome}");
        }
        if let Some(library) = field(&outcome, "# library:") {
            self.library = Some(library.split_whitespace().collect::<Vec<_>>().join(" "));
        }
        for (row, samples) in &mut self.results {
            let time = field(&outcome, &format!("{} ", row.name)).map(str::parse).transpose();
            let time = time.with_context(|| format!("cannot read the time of {}", row.name))?;
            samples.push(time.map_or(missing, Sample::Microseconds));
            due += time.map_or(0.0, |time| tcp::least_bytes(*row, time));
        }
        ensure!(carried as f64 >= due, "TCP carried {carried} bytes, not {due:.0}: {outcome}");
        Ok(())
    }
}

/// The rest of the output line that starts with `key`.
fn field<'a>(outcome: &'a Outcome, key: &str) -> Option<&'a str> {
    outcome.stdout.lines().find_map(|line| line.strip_prefix(key)).map(str::trim)
}
