//! Times other people's benchmarks, as their packages ship them, under Verbatim and under the MPI
//! that they came with.

use std::collections::BTreeMap;
use std::iter;

use anyhow::{Result, ensure};

use super::machine::{CORES, Machine};
use super::mpi::Mpi;
use super::rows::{Mode, Stage, size};
use super::statistics::{geometric_mean, quantile};
use super::{Options, TIME_LIMIT};
use crate::peers::{Peer, Settings};
use crate::process::Run;

const STAGE: Stage = Stage { ranks: CORES, mode: Mode::Shared };
/// The sizes that get a column. The mean is of every power of two from the first to the last.
const SHOWN: [usize; 4] = [8, 1 << 10, 64 << 10, 1 << 20];

#[derive(Clone, Copy)]
enum Suite {
    /// With the column of the time.
    Imb(&'static str, usize),
    Osu(&'static str),
}

const SUITES: [Suite; 11] = [
    Suite::Imb("PingPong", 2),
    Suite::Imb("Exchange", 3),
    Suite::Imb("Allreduce", 3),
    Suite::Imb("Alltoall", 3),
    Suite::Osu("pt2pt/osu_latency"),
    Suite::Osu("pt2pt/osu_bw"),
    Suite::Osu("pt2pt/osu_bibw"),
    Suite::Osu("collective/osu_bcast"),
    Suite::Osu("collective/osu_reduce"),
    Suite::Osu("collective/osu_allreduce"),
    Suite::Osu("collective/osu_allgather"),
];

/// Microseconds by size, with a sample for each round.
type Samples = BTreeMap<usize, Vec<f64>>;

pub fn run(options: &Options) -> Result<()> {
    [Peer::Intel, Peer::Mvapich].into_iter().try_for_each(Peer::install)?;
    let machine = Machine::claim()?;
    println!("Verbatim's time over that of the benchmark's own MPI at its best, on {CORES} cores");
    println!("of {}: the median of {} rounds.\n", machine.model, options.rounds);
    println!("| benchmark | own MPI | {} | mean |", SHOWN.map(size).join(" | "));
    println!("|---|---|{}---|", "---|".repeat(SHOWN.len()));
    for suite in SUITES {
        let own = Mpi::Peer(suite.peer());
        let theirs = own.tunings(STAGE).iter().map(|&tuning| (own, tuning));
        let rivals = Vec::from_iter(iter::once((Mpi::Verbatim, &[][..])).chain(theirs));
        let mut samples = vec![Samples::new(); rivals.len()];
        for round in 0..options.rounds.get() {
            for turn in (0..rivals.len()).map(|turn| (round + turn) % rivals.len()) {
                suite.sample(&machine, rivals[turn], &mut samples[turn])?;
            }
        }
        let ratio = |bytes: &usize| {
            let median = |samples: &Samples| quantile(&samples[bytes], 0.5);
            median(&samples[0]) / samples[1..].iter().map(median).fold(f64::INFINITY, f64::min)
        };
        let mean = geometric_mean(&Vec::from_iter(samples[0].keys().map(ratio)));
        let shown = SHOWN.map(|bytes| format!("{:.2}", ratio(&bytes))).join(" | ");
        println!("| {} | {} | {shown} | {mean:.2} |", suite.name(), own.name());
    }
    Ok(())
}

impl Suite {
    fn peer(self) -> Peer {
        match self {
            Suite::Imb(..) => Peer::Intel,
            Suite::Osu(_) => Peer::Mvapich,
        }
    }

    fn name(self) -> String {
        match self {
            Suite::Imb(name, _) => format!("IMB {name}"),
            Suite::Osu(path) => path.rsplit('/').take(1).collect(),
        }
    }

    fn sample(self, machine: &Machine, rival: (Mpi, Settings), into: &mut Samples) -> Result<()> {
        let (least, most) = (SHOWN[0], SHOWN[SHOWN.len() - 1]);
        let (program, arguments) = match self {
            Suite::Imb(name, _) => {
                let sizes = format!("{}:{}", least.ilog2(), most.ilog2());
                ("bin/IMB-MPI1".to_owned(), vec!["-msglog".into(), sizes, name.into()])
            }
            Suite::Osu(path) => {
                let program = format!("libexec/osu-micro-benchmarks/mpi/{path}");
                (program, vec!["-m".into(), format!("{least}:{most}")])
            }
        };
        let program = self.peer().prefix().join(program);
        let mut launch = rival.0.launch_program(STAGE, machine.cpus, &program, &arguments);
        if !rival.0.is_ours() {
            launch.env("LD_LIBRARY_PATH", self.peer().prefix().join("lib"));
        }
        let outcome = launch.envs(rival.1.iter().copied()).capture(TIME_LIMIT)?.success()?;
        let times = Vec::from_iter(outcome.stdout.lines().filter_map(|line| self.read(line)));
        let sizes = (least.ilog2()..=most.ilog2()).map(|power| 1_usize << power);
        ensure!(times.iter().map(|row| row.0).eq(sizes), "expected a row for each size: {outcome}");
        times.into_iter().for_each(|(bytes, time)| into.entry(bytes).or_default().push(time));
        Ok(())
    }

    /// The size and the microseconds in a row of results.
    fn read(self, line: &str) -> Option<(usize, f64)> {
        let fields = Vec::from_iter(line.split_whitespace());
        let bytes = fields.first()?.parse().ok().filter(|bytes| *bytes > 0)?;
        let number = |column: usize| fields.get(column)?.parse::<f64>().ok();
        let time = match self {
            Suite::Imb(_, column) => number(column)?,
            Suite::Osu(path) if path.ends_with("bw") => bytes as f64 / number(1)?,
            Suite::Osu(_) => number(1)?,
        };
        Some((bytes, time))
    }
}
