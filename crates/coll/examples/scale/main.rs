//! Times the message collectives and the protocol on a simulated network, and prints Markdown.
//!
//! `cargo run --release -p verbatim-coll --example scale [MOST_RANKS [LONG_KIB [COLLECTIVE...]]]`

mod collective;
mod job;
mod network;

use std::process::ExitCode;

use collective::{Collective, HOP};
use job::{COMBINING, LIMITS};
use network::{BANDWIDTH, LATENCY, OVERHEAD};

const SIZES: [usize; 5] = [64, 250, 1024, 4000, 16384];
const LONG_KIB: usize = 64 << 10;
/// Past these sizes a case is left out, if the simulation's memory or its messages would grow with
/// the square of the ranks.
const MOST_RANKS_SHORT: usize = 4096;
const MOST_RANKS_LONG: usize = 1024;

struct Options {
    most_ranks: usize,
    long_kib: usize,
    rows: Vec<Collective>,
}

impl Options {
    fn parse() -> Option<Options> {
        let mut words = std::env::args().skip(1);
        let mut number = |default| words.next().map_or(Some(default), |word| word.parse().ok());
        let most_ranks = number(usize::MAX).filter(|&ranks| ranks >= SIZES[0])?;
        let long_kib = number(LONG_KIB).filter(|kib| (128..=1 << 20).contains(kib))?;
        let named = |word| Collective::ALL.into_iter().find(|it| format!("{it:?}") == word);
        let rows: Vec<_> = words.map(named).collect::<Option<_>>()?;
        let rows = if rows.is_empty() { Collective::ALL.into() } else { rows };
        Some(Options { most_ranks, long_kib, rows })
    }
}

fn main() -> ExitCode {
    let Some(Options { most_ranks, long_kib, mut rows }) = Options::parse() else {
        eprintln!("usage: scale [MOST_RANKS [LONG_KIB [COLLECTIVE...]]]");
        eprintln!("  ranks from 64, KiB from 128 to 1048576, any of {:?}", Collective::ALL);
        return ExitCode::FAILURE;
    };
    let sizes: Vec<_> = SIZES.into_iter().filter(|&size| size <= most_ranks).collect();
    println!(
        "Simulated: latency {} µs, overhead {} µs, links {} GB/s, combining {} GB/s, eager to {} KiB.",
        LATENCY * 1e6,
        OVERHEAD * 1e6,
        BANDWIDTH / 1e9,
        COMBINING / 1e9,
        LIMITS.eager >> 10
    );

    println!("\nOne double: µs (the most peers of any rank). A message takes {} µs.", HOP * 1e6);
    table(&sizes, &rows, |collective, size| {
        (collective != Collective::Alltoall || size <= MOST_RANKS_SHORT).then(|| {
            let cost = collective.short(size);
            format!("{:.1} ({})", cost.seconds * 1e6, cost.peers)
        })
    });

    println!("\n{long_kib} KiB: time ÷ bandwidth bound (the most peers of any rank).");
    rows.retain(|&row| row != Collective::Barrier);
    table(&sizes, &rows, |collective, size| {
        let is_costly = matches!(collective, Collective::Alltoall | Collective::Scan);
        (!is_costly || size <= MOST_RANKS_LONG).then(|| {
            let (cost, ratio) = collective.long(size, long_kib << 10);
            format!("{ratio:.2} ({})", cost.peers)
        })
    });
    ExitCode::SUCCESS
}

fn table(sizes: &[usize], rows: &[Collective], cell: impl Fn(Collective, usize) -> Option<String>) {
    let heads: String = sizes.iter().map(|size| format!(" {size} |")).collect();
    println!("\n| ranks |{heads}\n|---|{}", "--:|".repeat(sizes.len()));
    for &row in rows {
        let cells = sizes.iter().map(|&size| cell(row, size).unwrap_or_else(|| "not run".into()));
        println!("| {row:?} | {} |", cells.collect::<Vec<_>>().join(" | "));
    }
}
