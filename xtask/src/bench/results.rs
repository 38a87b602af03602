//! Reduces the samples to medians, to ratios to each row's best peer, and to their means.

use std::collections::BTreeMap;
use std::iter;

use super::entry::{Entry, Sample};
use super::machine::Floor;
use super::mpi::Mpi;
use super::rows::Row;
use super::statistics::{geometric_mean, quantile};

/// The microseconds that each floor took, each time that it was measured.
pub type Floors = BTreeMap<Floor, Vec<f64>>;

/// A peer within this factor of the floor leaves nothing to win.
const NEAR_THE_FLOOR: f64 = 1.2;

/// One MPI's samples of one row, with its fastest tuning.
pub struct Cell<'a> {
    pub entry: &'a Entry,
    pub samples: &'a [Sample],
    /// Infinite if half of the rounds gave no value.
    pub median: f64,
}

pub struct Line<'a> {
    pub row: Row,
    pub cells: Vec<Cell<'a>>,
    pub floor: Option<f64>,
}

/// Verbatim's ratios in some rows.
pub struct Mean {
    pub name: &'static str,
    pub ratios: Vec<f64>,
    pub value: f64,
}

impl<'a> Cell<'a> {
    fn new(entries: &'a [Entry], mpi: Mpi, row: Row) -> Option<Self> {
        let tunings = entries.iter().filter(|entry| entry.mpi == mpi).filter_map(|entry| {
            let (_, samples) = entry.results.iter().find(|(r, _)| *r == row)?;
            Some(Cell { entry, samples, median: quantile(&values(samples), 0.5) })
        });
        tunings.min_by(|a, b| a.median.total_cmp(&b.median))
    }

    /// The median of the ratio of their values, round by round.
    pub fn over(&self, other: &Cell<'_>) -> f64 {
        let pairs = iter::zip(values(self.samples), values(other.samples));
        quantile(&pairs.map(|(a, b)| a / b).collect::<Vec<_>>(), 0.5)
    }
}

impl<'a> Line<'a> {
    pub fn new(row: Row, entries: &'a [Entry], floors: &Floors) -> Self {
        let cells = Mpi::all().filter_map(|mpi| Cell::new(entries, mpi, row)).collect();
        let medians = row.floors().into_iter().filter_map(|floor| floors.get(&floor));
        let floor = medians.map(|samples| quantile(samples, 0.5)).max_by(f64::total_cmp);
        Line { row, cells, floor }
    }

    pub fn cell(&self, mpi: Mpi) -> Option<&Cell<'a>> {
        self.cells.iter().find(|cell| cell.entry.mpi == mpi)
    }

    pub fn best_peer(&self) -> Option<&Cell<'a>> {
        let counts = |cell: &&Cell<'_>| !cell.entry.mpi.is_ours() && cell.median.is_finite();
        self.cells.iter().filter(counts).min_by(|a, b| a.median.total_cmp(&b.median))
    }

    /// Verbatim's median over the best peer's.
    pub fn ratio(&self) -> Option<f64> {
        Some(self.cell(Mpi::Verbatim)?.median / self.best_peer()?.median)
    }

    /// The median of that ratio, round by round.
    pub fn paired(&self) -> Option<f64> {
        Some(self.cell(Mpi::Verbatim)?.over(self.best_peer()?))
    }

    pub fn need_only_tie(&self) -> bool {
        let both = self.best_peer().zip(self.floor);
        both.is_some_and(|(best, floor)| best.median <= NEAR_THE_FLOOR * floor)
    }
}

impl Mean {
    fn of<'a>(name: &'static str, lines: impl Iterator<Item = &'a Line<'a>>) -> Option<Mean> {
        let ratios: Vec<_> = lines.filter_map(Line::ratio).collect();
        (!ratios.is_empty()).then(|| Mean { name, value: geometric_mean(&ratios), ratios })
    }

    pub fn headline(lines: &[Line<'_>]) -> Option<Mean> {
        Mean::of("all with a core each", lines.iter().filter(|line| line.row.is_in_headline()))
    }

    pub fn families(lines: &[Line<'_>]) -> Vec<Mean> {
        let families = lines.chunk_by(|a, b| a.row.family == b.row.family);
        families.filter_map(|lines| Mean::of(lines[0].row.family, lines.iter())).collect()
    }
}

/// A round that gave no value counts as worse than any that did.
pub fn values(samples: &[Sample]) -> Vec<f64> {
    let value = |sample: &Sample| match sample {
        Sample::Value(value) => *value,
        Sample::TimedOut | Sample::Failed => f64::INFINITY,
    };
    samples.iter().map(value).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::rows;
    use crate::peers::Peer;

    const OPEN_MPI: Mpi = Mpi::Peer(Peer::OpenMpi);

    fn row(label: &str) -> Row {
        rows::all().into_iter().find(|row| row.label() == label).unwrap()
    }

    fn entry(mpi: Mpi, row: Row, samples: &[Sample]) -> Entry {
        Entry { results: vec![(row, samples.to_vec())], ..Entry::new(mpi, &[], &[row]) }
    }

    #[test]
    fn the_ratio_is_to_the_fastest_tuning_of_the_fastest_peer_that_finished() {
        let row = row("2:latency-8B");
        let gave_up = [Sample::Value(0.1), Sample::TimedOut, Sample::TimedOut];
        let entries = [
            entry(Mpi::Verbatim, row, &[1.0, 6.0, 12.0].map(Sample::Value)),
            entry(OPEN_MPI, row, &[9.0, 9.0, 9.0].map(Sample::Value)),
            entry(OPEN_MPI, row, &[2.0, 8.0, 4.0].map(Sample::Value)),
            entry(Mpi::Peer(Peer::Mpich), row, &gave_up),
        ];
        let floors = |line| Floors::from([(Floor::Line, vec![line]), (Floor::Copy(8), vec![0.1])]);
        let line = Line::new(row, &entries, &floors(3.0));
        assert_eq!(line.best_peer().unwrap().entry.mpi.name(), "openmpi");
        assert_eq!((line.ratio(), line.paired()), (Some(1.5), Some(0.75)));
        assert!(!line.need_only_tie() && Line::new(row, &entries, &floors(3.5)).need_only_tie());
    }

    #[test]
    fn the_headline_leaves_out_crowded_rows_and_costs() {
        let ratios = [("2:latency-8B", 0.5), ("tcp:rate-8B", 2.0), ("8:barrier", 0.1)];
        let ratios = ratios.into_iter().chain([("2:threads-8B", 0.1), ("2:start-up", 0.1)]);
        let both = |(label, ratio)| {
            [(Mpi::Verbatim, ratio), (OPEN_MPI, 1.0)]
                .map(|(mpi, value)| entry(mpi, row(label), &[Sample::Value(value)]))
        };
        let entries: Vec<_> = ratios.clone().flat_map(both).collect();
        let line = |(label, _)| Line::new(row(label), &entries, &Floors::new());
        let lines: Vec<_> = ratios.map(line).collect();
        assert_eq!(Mean::headline(&lines).unwrap().value, 1.0);
        assert_eq!(Mean::families(&lines).len(), 5);
    }
}
