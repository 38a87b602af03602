//! Prints the results as Markdown tables.

use std::iter;

use super::entry::{Entry, Sample};
use super::mpi::Mpi;
use super::results::{Cell, Line, Mean, values};
use super::rows::Program;
use super::statistics::{summary, three_digits};

const LEGEND: &str = "\
Microseconds for one operation: the median of the rounds, ± half the range of their middle half.
A letter marks the settings that were fastest for that peer on that row.
An -abi column is Verbatim under that peer's binary, and reliable is with VERBATIM_RELIABLE=on.
Each has its paired ratio to the verbatim column.
floor: a cache line between the cores, a memcpy, a raw socket or context switches, with = if the best peer is at it.
ratio: Verbatim's median over the best peer's. paired: the median of that ratio round by round.";

pub fn print(mpis: &[Mpi], lines: &[Line<'_>]) {
    let mut header = vec!["ranks:row".to_owned()];
    header.extend(mpis.iter().map(|mpi| mpi.name().to_owned()));
    header.extend(["floor", "best peer", "ratio", "paired"].map(String::from));

    let mut notes = Notes::default();
    let mut table = vec![header];
    for line in lines {
        let mut text = |cell: &Cell<'_>| match (cell.entry.mpi, line.cell(Mpi::Verbatim)) {
            (Mpi::AbiOf(_) | Mpi::Reliable, Some(standard)) => {
                format!("{} ×{:.2}", text(cell), cell.over(standard))
            }
            _ => text(cell) + &notes.mark(cell.entry),
        };
        let cells = mpis.iter().map(|&mpi| line.cell(mpi).map(&mut text).unwrap_or_default());
        table.push(iter::once(title(line)).chain(cells).chain(verdict(line)).collect());
    }
    print_table(&table);
    println!("\n{LEGEND}\n");
    notes.print();
    print_means(lines);
}

fn title(line: &Line<'_>) -> String {
    match line.row.stage.program() {
        Program::Timing => line.row.label(),
        Program::Costs => format!("{}, {}", line.row.label(), line.row.stage.unit()),
    }
}

fn text(cell: &Cell<'_>) -> String {
    let values = values(cell.samples);
    let lost = values.iter().filter(|value| value.is_infinite()).count();
    let why = if cell.samples.contains(&Sample::Failed) { "failed" } else { "timed out" };
    if cell.median.is_infinite() {
        why.to_owned()
    } else if lost > 0 {
        format!("{} ({lost} {why})", three_digits(cell.median))
    } else {
        summary(&values)
    }
}

fn verdict(line: &Line<'_>) -> [String; 4] {
    let mark = if line.need_only_tie() { "= " } else { "" };
    let floor = line.floor.map(|floor| format!("{mark}{}", three_digits(floor)));
    let best = line.best_peer().map(|best| best.entry.mpi.name().to_owned());
    let [ratio, paired] = [line.ratio(), line.paired()].map(|it| it.map(|it| format!("{it:.2}")));
    [floor, best, ratio, paired].map(Option::unwrap_or_default)
}

fn print_means(lines: &[Line<'_>]) {
    let header = ["family", "rows", "geometric mean of the ratios", "worst", "rows above 1"];
    let mut table = vec![header.map(String::from).to_vec()];
    for mean in Mean::families(lines).into_iter().chain(Mean::headline(lines)) {
        table.push(vec![
            mean.name.to_owned(),
            mean.ratios.len().to_string(),
            format!("{:.2}", mean.value),
            format!("{:.2}", mean.ratios.iter().copied().fold(0.0, f64::max)),
            mean.ratios.iter().filter(|&&ratio| ratio > 1.0).count().to_string(),
        ]);
    }
    if table.len() > 1 {
        println!();
        print_table(&table);
    }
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
