//! Times the programs in `bench/` under Verbatim and its peers.
//!
//! A machine's speed drifts, a virtual one's by several times. So the MPIs take turns in many short
//! rounds, and each round starts with the next of them. The cache-line floor is measured before
//! every launch, to show how far the machine moved.

mod applications;
mod entry;
mod json;
mod lab;
mod machine;
mod mpi;
mod plots;
mod results;
mod rows;
mod statistics;
mod suites;
mod table;
mod tcp;

use std::collections::BTreeSet;
use std::fs;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use self::entry::Entry;
use self::machine::{Floor, Machine};
use self::mpi::Mpi;
use self::results::{Floors, Line};
use self::rows::{Mode, Program, Row};
use self::tcp::Loopback;
use crate::applications::{ALL, Application};
use crate::process::Outcome;
use crate::{dist, paths};

/// For one launch, which takes a second or two unless ranks spin against each other.
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// More would part a row's samples under two MPIs by too long.
const ROWS_IN_A_LAUNCH: usize = 32;

pub struct Options {
    pub rounds: NonZeroUsize,
    pub build_dist: bool,
    /// In the RDMA lab and beside perftest, not on this machine and beside other MPIs.
    pub in_lab: bool,
    /// IMB and OSU, in place of the rows.
    pub has_suites: bool,
    /// Where the cores come at two distances, whether to take the greater.
    pub is_far: bool,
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
            has_suites: false,
            is_far: false,
            applications: Vec::new(),
            rows: rows::all().into_iter().filter(|row| row.is_core()).collect(),
            mpis: Mpi::all().collect(),
        }
    }
}

impl Options {
    pub fn all_rows(&mut self) {
        self.rows = rows::all();
    }

    /// Takes the rows whose label contains any text in the comma-separated list.
    pub fn only(&mut self, list: &str) -> Result<()> {
        self.rows = rows::all();
        let patterns = BTreeSet::from_iter(self.rows.iter().map(|row| row.pattern));
        let patterns = Vec::from_iter(patterns).join(", ");
        for text in list.split(',') {
            let found = self.rows.iter().any(|row| row.is_named_by(text));
            ensure!(found, "no row contains '{text}'; a row is RANKS:PATTERN-SIZE, of {patterns}");
        }
        self.rows.retain(|row| list.split(',').any(|text| row.is_named_by(text)));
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

pub fn run(options: &Options) -> Result<()> {
    fs::create_dir_all(paths::target().join("bench"))?;
    if options.build_dist && options.mpis.iter().any(|mpi| mpi.is_ours()) {
        dist::build()?;
    }
    if options.in_lab {
        return lab::run(options);
    }
    if options.has_suites {
        return suites::run(options);
    }
    if !options.applications.is_empty() {
        return applications::run(options);
    }
    for mpi in &options.mpis {
        mpi.build(Program::Timing)?;
        mpi.build(Program::Costs)?;
    }
    let mut machine = Machine::claim()?;
    machine.choose_distance(options.is_far)?;
    let mut heats = heats(options);
    let floors = measure(options, &machine, &mut heats)?;
    report(options, &machine, &Vec::from_iter(heats.into_iter().flatten()), &floors)
}

/// The launches of a round. Those of one heat have the same rows.
fn heats(options: &Options) -> Vec<Vec<Entry>> {
    let stages = options.rows.chunk_by(|a, b| a.stage == b.stage);
    let heat = |rows: &[Row]| {
        let tunings = |&mpi: &Mpi| {
            mpi.tunings(rows[0].stage).iter().map(move |tuning| Entry::new(mpi, tuning, rows))
        };
        Vec::from_iter(options.mpis.iter().flat_map(tunings))
    };
    let heats = stages.flat_map(|rows| rows.chunks(ROWS_IN_A_LAUNCH)).map(heat);
    heats.filter(|rivals| !rivals.is_empty()).collect()
}

fn measure(options: &Options, machine: &Machine, heats: &mut [Vec<Entry>]) -> Result<Floors> {
    let needs_tcp = options.rows.iter().any(|row| row.stage.mode == Mode::Tcp);
    let loopback = needs_tcp.then(Loopback::new).transpose()?;
    let mut floors = Floors::new();
    let mut measure_floor = |floor| -> Result<()> {
        let time = machine.measure(floor)?;
        if floor != Floor::Line || machine.distance.is_none_or(|it| it.includes(time)) {
            floors.entry(floor).or_default().push(time);
        }
        Ok(())
    };
    let (start, count) = (Instant::now(), heats.len());
    for round in 0..options.rounds.get() {
        for (index, rivals) in heats.iter_mut().enumerate() {
            let rows = Vec::from_iter(rivals[0].results.iter().map(|(row, _)| *row));
            eprintln!(
                "{:4} s: round {} of {}, heat {} of {count}: {} rows from {}",
                start.elapsed().as_secs(),
                round + 1,
                options.rounds,
                index + 1,
                rows.len(),
                rows[0].label()
            );
            let under_rows = BTreeSet::from_iter(rows.iter().flat_map(|row| row.floors()));
            under_rows.into_iter().try_for_each(&mut measure_floor)?;
            let loopback = loopback.as_ref().filter(|_| rows[0].stage.mode == Mode::Tcp);
            for turn in 0..rivals.len() {
                measure_floor(Floor::Line)?;
                let next = (round + turn) % rivals.len();
                rivals[next].sample(machine, loopback)?;
            }
        }
    }
    Ok(floors)
}

fn report(options: &Options, machine: &Machine, entries: &[Entry], floors: &Floors) -> Result<()> {
    let lines = Vec::from_iter(options.rows.iter().map(|&row| Line::new(row, entries, floors)));
    table::print(&options.mpis, &lines);

    let [first, second] = machine.cpus;
    println!("\nCPU: {}, numbers {first} and {second}", machine.model);
    if let Some(distance) = machine.distance {
        println!("Rows of 2 ranks were timed with them {}.", distance.name());
    }
    if let Some(line) = floors.get(&Floor::Line) {
        println!("Cache-line floor, over {} rounds: {}", options.rounds, statistics::range(line));
    }
    for &mpi in &options.mpis {
        let library = entries.iter().filter(|e| e.mpi == mpi).find_map(|e| e.library.as_deref());
        println!("{}: {}", mpi.name(), library.unwrap_or("never started"));
    }

    let dir = paths::target().join("bench/results");
    if dir.exists() {
        fs::remove_dir_all(&dir)?;
    }
    fs::create_dir(&dir)?;
    fs::write(dir.join("results.json"), format!("{:#}\n", json::document(machine, &lines)))?;
    plots::draw(&lines).into_iter().try_for_each(|(name, svg)| fs::write(dir.join(name), svg))?;
    println!("The JSON and the plots are in {}", dir.display());
    Ok(())
}

/// The rest of the output line that starts with `key`.
fn field<'a>(outcome: &'a Outcome, key: &str) -> Option<&'a str> {
    outcome.stdout.lines().find_map(|line| line.strip_prefix(key)).map(str::trim)
}
