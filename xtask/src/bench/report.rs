//! Reduces the samples to medians and ratios, and prints them as a Markdown table.

use std::iter;

use super::machine::Machine;
use super::mpi::Mpi;
use super::rows::Row;
use super::{Entry, Options, Sample};

const LEGEND: &str = "\
Microseconds for one operation: the median of the rounds, ± half the range of their middle half.
A letter marks the settings that were fastest for that peer on that row.
An -abi column is Verbatim under that peer's binary, with its paired ratio to the standard ABI.
ratio: Verbatim's median over the best peer's. paired: the median of that ratio round by round.";

/// One MPI's samples of one row, with its fastest tuning.
struct Cell<'a> {
    entry: &'a Entry,
    samples: &'a [Sample],
    /// Infinite if half of the rounds gave no time.
    median: f64,
}

pub fn print(options: &Options, machine: &Machine, floors: &[f64], entries: &[Entry]) {
    let mut header = vec!["ranks:row".to_owned()];
    header.extend(options.mpis.iter().map(|mpi| mpi.name().to_owned()));
    header.extend(["best peer", "ratio", "paired"].map(String::from));

    let mut notes = Notes::default();
    let mut table = vec![header];
    for &row in &options.rows {
        let cells = options.mpis.iter().map(|&mpi| cell(entries, mpi, row));
        let standard = cell(entries, Mpi::Verbatim, row);
        let mut text = |cell: Cell<'_>| match (cell.entry.mpi, &standard) {
            (Mpi::AbiOf(_), Some(standard)) => {
                format!("{} ×{:.2}", cell.text(), cell.over(standard))
            }
            _ => cell.text() + &notes.mark(cell.entry),
        };
        let times = cells.clone().map(|cell| cell.map(&mut text).unwrap_or_default());
        let verdict = verdict(&cells.clone().flatten().collect::<Vec<_>>());
        table.push(iter::once(row.label()).chain(times).chain(verdict).collect());
    }
    print_table(&table);

    println!("\n{LEGEND}\n");
    notes.print();
    let [first, second] = machine.cpus;
    println!("CPU: {}, numbers {first} and {second}", machine.model);
    println!("Cache-line floor, over {} rounds: {}", options.rounds, floor(floors));
    for &mpi in &options.mpis {
        let library = entries.iter().filter(|e| e.mpi == mpi).find_map(|e| e.library.as_deref());
        println!("{}: {}", mpi.name(), library.unwrap_or("never started"));
    }
}

pub fn floor(samples: &[f64]) -> String {
    let [least, median, most] = [0.0, 0.5, 1.0].map(|fraction| quantile(samples, fraction));
    format!("median {median:.3} µs, from {least:.3} to {most:.3}")
}

fn cell(entries: &[Entry], mpi: Mpi, row: Row) -> Option<Cell<'_>> {
    let tunings = entries.iter().filter(|entry| entry.mpi == mpi).filter_map(|entry| {
        let (_, samples) = entry.results.iter().find(|(r, _)| *r == row)?;
        Some(Cell { entry, samples, median: quantile(&times(samples), 0.5) })
    });
    tunings.min_by(|a, b| a.median.total_cmp(&b.median))
}

impl Cell<'_> {
    /// The median of the ratio of their times, round by round.
    fn over(&self, other: &Cell<'_>) -> f64 {
        let pairs = iter::zip(times(self.samples), times(other.samples));
        quantile(&pairs.map(|(a, b)| a / b).collect::<Vec<_>>(), 0.5)
    }

    fn text(&self) -> String {
        let times = times(self.samples);
        let lost = times.iter().filter(|time| time.is_infinite()).count();
        let why = if self.samples.contains(&Sample::Failed) { "failed" } else { "timed out" };
        let median = three_digits(self.median);
        if self.median.is_infinite() {
            why.to_owned()
        } else if lost > 0 {
            format!("{median} ({lost} {why})")
        } else {
            summary(&times)
        }
    }
}

/// The median, ± half the range of the middle half.
pub fn summary(values: &[f64]) -> String {
    let [low, median, high] = [0.25, 0.5, 0.75].map(|fraction| quantile(values, fraction));
    format!("{} ±{:.0}%", three_digits(median), 100.0 * (high - low) / 2.0 / median)
}

/// The best peer, and Verbatim's two ratios to it.
fn verdict(cells: &[Cell<'_>]) -> [String; 3] {
    let is_ours = |cell: &&Cell<'_>| cell.entry.mpi == Mpi::Verbatim;
    let peers = cells.iter().filter(|cell| !cell.entry.mpi.is_ours() && cell.median.is_finite());
    let Some(best) = peers.min_by(|a, b| a.median.total_cmp(&b.median)) else {
        return Default::default();
    };
    let name = best.entry.mpi.name().to_owned();
    let Some(ours) = cells.iter().find(is_ours) else {
        return [name, String::new(), String::new()];
    };
    [name, format!("{:.2}", ours.median / best.median), format!("{:.2}", ours.over(best))]
}

/// The settings that the table refers to by letter.
#[derive(Default)]
struct Notes(Vec<String>);

impl Notes {
    fn mark(&mut self, entry: &Entry) -> String {
        if entry.tuning.is_empty() {
            return "  ".to_owned();
        }
        let words: Vec<_> = entry.tuning.iter().map(|(k, v)| format!("{k}={v}")).collect();
        let note = words.join(" ");
        let index = self.0.iter().position(|known| *known == note).unwrap_or_else(|| {
            self.0.push(note);
            self.0.len() - 1
        });
        format!(" {}", char::from(b'a' + index as u8))
    }

    fn print(&self) {
        for (letter, note) in iter::zip('a'.., &self.0) {
            println!("{letter}: {note}");
        }
    }
}

/// A round that gave no time counts as slower than any that did.
fn times(samples: &[Sample]) -> Vec<f64> {
    let time = |sample: &Sample| match sample {
        Sample::Microseconds(time) => *time,
        Sample::TimedOut | Sample::Failed => f64::INFINITY,
    };
    samples.iter().map(time).collect()
}

/// The value with `fraction` of the others below it, interpolated between neighbours.
pub fn quantile(values: &[f64], fraction: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let position = fraction * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    if below == above { below } else { below + (above - below) * position.fract() }
}

fn three_digits(value: f64) -> String {
    let decimals = [1.0, 10.0, 100.0].iter().filter(|&&bound| value < bound).count();
    format!("{value:.decimals$}")
}

/// The first line is the header, and every column but the first is aligned right.
pub fn print_table(table: &[Vec<String>]) {
    let width = |column: usize| table.iter().map(|line| line[column].chars().count()).max();
    let widths: Vec<_> = (0..table[0].len()).filter_map(width).collect();
    for (index, line) in table.iter().enumerate() {
        print!("| {:<1$} |", line[0], widths[0]);
        iter::zip(line, &widths).skip(1).for_each(|(text, width)| print!(" {text:>width$} |"));
        if index == 0 {
            print!("\n|-{}-|", "-".repeat(widths[0]));
            widths[1..].iter().for_each(|&width| print!("-{}:|", "-".repeat(width)));
        }
        println!();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::rows::ROWS;
    use crate::peers::Peer;

    fn entry(mpi: Mpi, samples: [Sample; 3]) -> Entry {
        let results = vec![(ROWS[0], samples.to_vec())];
        Entry { mpi, tuning: &[], stage: ROWS[0].stage(), library: None, results }
    }

    #[test]
    fn the_ratio_is_to_the_fastest_tuning_of_the_fastest_peer_that_finished() {
        let (open_mpi, mpich) = (Mpi::Peer(Peer::OpenMpi), Mpi::Peer(Peer::Mpich));
        let entries = [
            entry(Mpi::Verbatim, [1.0, 6.0, 12.0].map(Sample::Microseconds)),
            entry(open_mpi, [9.0, 9.0, 9.0].map(Sample::Microseconds)),
            entry(open_mpi, [2.0, 8.0, 4.0].map(Sample::Microseconds)),
            entry(mpich, [Sample::Microseconds(0.1), Sample::TimedOut, Sample::TimedOut]),
        ];
        let cells = [Mpi::Verbatim, open_mpi, mpich].map(|m| cell(&entries, m, ROWS[0]).unwrap());
        assert_eq!(cells.each_ref().map(Cell::text), ["6.00 ±46%", "4.00 ±38%", "timed out"]);
        assert_eq!(verdict(&cells), ["openmpi", "1.50", "0.75"]);
    }
}
