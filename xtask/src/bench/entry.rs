//! Launches one MPI on some rows, and keeps what it measured.

use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::machine::{Distance, Machine};
use super::mpi::Mpi;
use super::rows::{Mode, Row, Stage};
use super::tcp::{self, Loopback};
use super::{TIME_LIMIT, field};
use crate::peers::Settings;
use crate::process::{End, Outcome, Run};

/// What one round gave for one row.
#[derive(Clone, Copy, PartialEq)]
pub enum Sample {
    /// In the unit of the row's stage.
    Value(f64),
    TimedOut,
    Failed,
}

/// One MPI with one tuning, and the rows that share a launch.
pub struct Entry {
    pub mpi: Mpi,
    pub tuning: Settings,
    pub stage: Stage,
    /// What `MPI_Get_library_version` said.
    pub library: Option<String>,
    /// The rows, each with a sample for every round so far.
    pub results: Vec<(Row, Vec<Sample>)>,
}

impl Entry {
    pub fn new(mpi: Mpi, tuning: Settings, rows: &[Row]) -> Entry {
        let results = rows.iter().map(|&row| (row, Vec::new())).collect();
        Entry { mpi, tuning, stage: rows[0].stage, library: None, results }
    }

    /// Adds a sample to every row. A peer's trouble is a result, but Verbatim's is an error.
    ///
    /// A launch that ends early is followed by another, so that a row which fails, or takes the
    /// whole time limit, costs the peer only that row.
    pub fn sample(&mut self, machine: &Machine, loopback: Option<&Loopback>) -> Result<()> {
        let mut done = 0;
        while done < self.results.len() {
            let rows: Vec<_> = self.results[done..].iter().map(|(row, _)| *row).collect();
            let (outcome, values) = self.launch(&rows, machine, loopback)?;
            let mut samples: Vec<_> = values.into_iter().map(Sample::Value).collect();
            if outcome.end == End::TimedOut && samples.is_empty() {
                ensure!(!self.mpi.is_ours(), "{outcome}");
                samples.push(Sample::TimedOut);
            } else if outcome.end != End::TimedOut && samples.len() < rows.len() {
                ensure!(!self.mpi.is_ours(), "{outcome}");
                eprintln!("warning: {outcome}");
                samples.push(Sample::Failed);
            }
            for sample in samples {
                self.results[done].1.push(sample);
                done += 1;
            }
        }
        Ok(())
    }

    /// Gives the values of as many of `rows` as it reached.
    fn launch(
        &mut self,
        rows: &[Row],
        machine: &Machine,
        loopback: Option<&Loopback>,
    ) -> Result<(Outcome, Vec<f64>)> {
        let names: Vec<_> = rows.iter().map(|row| row.name()).collect();
        let distance = machine.distance.filter(|_| self.stage.has_one_distance());
        let arguments = distance.into_iter().flat_map(Distance::arguments).chain(names.clone());
        let mut launch = self.mpi.launch(self.stage, machine.cpus, &Vec::from_iter(arguments));
        launch.envs(self.tuning.iter().copied());
        let start = Instant::now();
        let (outcome, carried) = match loopback {
            Some(loopback) => loopback.capture(self.mpi, &launch)?,
            None => (launch.capture(TIME_LIMIT)?, 0),
        };
        let milliseconds = start.elapsed().as_secs_f64() * 1e3;

        let library = field(&outcome, "# library:");
        if self.mpi.is_ours() {
            ensure!(outcome.end == End::TimedOut || outcome.code() == Some(0), "{outcome}");
            let is_ours = library.is_some_and(|library| library.starts_with("Verbatim"));
            ensure!(is_ours, "it did not run on Verbatim: {outcome}");
        }
        if let Some(library) = library {
            self.library = Some(library.split_whitespace().collect::<Vec<_>>().join(" "));
        }
        let values: Vec<f64> = if self.stage.mode == Mode::StartUp {
            Vec::from_iter((outcome.code() == Some(0)).then_some(milliseconds))
        } else {
            let texts = names.iter().map_while(|name| field(&outcome, &format!("{name} ")));
            let values = texts.map(str::parse).collect::<Result<_, _>>();
            values.with_context(|| format!("cannot read a figure: {outcome}"))?
        };
        if loopback.is_some() {
            let each = rows.iter().zip(&values).map(|(row, time)| tcp::least_bytes(*row, *time));
            let due: f64 = each.sum();
            ensure!(carried as f64 >= due, "TCP carried {carried} bytes, not {due:.0}: {outcome}");
        }
        Ok((outcome, values))
    }
}
