//! Times Verbatim beside perftest, which uses the device and nothing else, in one boot of the lab.
//!
//! Emulation sets the times, so only their ratios mean anything. The two take turns at going first.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use super::mpi::Mpi;
use super::rows::Program;
use super::statistics::{quantile, summary};
use super::table::print_table;
use super::{Options, field};
use crate::lab::{Lab, Plan};

const TIME_LIMIT: Duration = Duration::from_secs(120);

const LEGEND: &str = "\
The median of the rounds, ± half the range of their middle half, between two emulated Soft-RoCE nodes.
ratio: Verbatim's median over perftest's. paired: the median of that ratio round by round.";

struct Comparison {
    label: &'static str,
    /// A row of the benchmark, and what turns its microseconds into the unit of the label.
    row: &'static str,
    convert: fn(f64) -> f64,
    tool: &'static str,
    flags: &'static str,
    /// Where the tool's one line of figures has its mean, in the same unit.
    column: usize,
}

const COMPARISONS: [Comparison; 2] = [
    Comparison {
        label: "8 B latency, µs",
        row: "latency-8B",
        convert: |microseconds| microseconds,
        tool: "ib_send_lat",
        flags: "--size 8 --inline_size 64 --iters 1000",
        column: 5,
    },
    Comparison {
        label: "4 MiB bandwidth, MiB/s",
        row: "latency-4MiB",
        convert: |microseconds| 4e6 / microseconds,
        tool: "ib_write_bw",
        flags: "--size 4194304 --iters 16",
        column: 3,
    },
];

pub fn run(options: &Options) -> Result<()> {
    Mpi::Verbatim.build(Program::Timing)?;
    let mut lab = Lab::boot(Plan::default())?;
    let mut samples = COMPARISONS.map(|_| Vec::new());
    for round in 0..options.rounds.get() {
        for (comparison, samples) in COMPARISONS.iter().zip(&mut samples) {
            let (ours, theirs) = comparison.sample(&mut lab, round % 2 == 0)?;
            eprintln!("round {}: {}: {ours:.1} against {theirs:.1}", round + 1, comparison.label);
            samples.push((ours, theirs));
        }
    }

    let header = ["", "verbatim", "perftest", "tool", "ratio", "paired"];
    let mut table = vec![header.map(String::from).to_vec()];
    for (comparison, samples) in COMPARISONS.iter().zip(samples) {
        let ratios: Vec<_> = samples.iter().map(|(ours, theirs)| ours / theirs).collect();
        let (ours, theirs): (Vec<_>, Vec<_>) = samples.into_iter().unzip();
        table.push(vec![
            comparison.label.to_owned(),
            summary(&ours),
            summary(&theirs),
            comparison.tool.to_owned(),
            format!("{:.2}", quantile(&ours, 0.5) / quantile(&theirs, 0.5)),
            format!("{:.2}", quantile(&ratios, 0.5)),
        ]);
    }
    print_table(&table);
    println!("\n{LEGEND}");
    Ok(())
}

impl Comparison {
    /// Verbatim's figure and perftest's.
    fn sample(&self, lab: &mut Lab, ours_first: bool) -> Result<(f64, f64)> {
        if ours_first {
            return Ok((self.verbatim(lab)?, self.perftest(lab)?));
        }
        let theirs = self.perftest(lab)?;
        Ok((self.verbatim(lab)?, theirs))
    }

    fn verbatim(&self, lab: &mut Lab) -> Result<f64> {
        let mut mpiexec = Command::new("mpiexec");
        mpiexec.args(["-host", "node0,node1", "-mca", "btl", "openib,self", "-n", "2"]);
        mpiexec.arg(Mpi::Verbatim.program(Program::Timing)).args(["--ms", "1000", self.row]);
        let outcome = lab.capture(0, &mpiexec, TIME_LIMIT)?.success()?;
        let time = field(&outcome, self.row).and_then(|time| time.parse().ok());
        time.map(self.convert).with_context(|| format!("there is no time: {outcome}"))
    }

    fn perftest(&self, lab: &mut Lab) -> Result<f64> {
        let server = format!("{} --CPU-freq {}", self.tool, self.flags);
        let outcome = lab.pair(&server, &format!("{server} node1"), TIME_LIMIT)?;
        let figures = outcome.stdout.lines().skip_while(|line| !line.contains("#bytes")).nth(1);
        let mean = figures.and_then(|line| line.split_whitespace().nth(self.column)?.parse().ok());
        mean.with_context(|| format!("there is no figure: {outcome}"))
    }
}
