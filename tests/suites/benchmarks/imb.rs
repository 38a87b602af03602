//! The Intel MPI Benchmarks, as Intel MPI ships them.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::bundle::{Bundle, Registry};
use xtask::peers::{Peer, Settings};
use xtask::process::Outcome;

use super::{ANY_RANKS, rows};
use crate::compile::Workshop;
use crate::job::{Binding, Job, LONG_TIME_LIMIT, OVER_TCP, mentions};
use crate::test;

/// `IMB-MT` gets its threads from this.
const OPENMP: Bundle = Bundle {
    name: "intel-openmp",
    registry: Registry::PyPi,
    packages: &["intel-openmp==2025.3.*"],
};

/// The benchmarks whose tables have one row, whatever sizes were asked for.
const UNSIZED: [&str; 3] = ["barrier", "fetch_and_op", "compare_and_swap"];

/// `IMB-RMA` announces these on any number of ranks, but runs them only on two.
const ONLY_PAIRS: [&str; 2] = ["Fetch_and_op", "Compare_and_swap"];

pub fn tests() -> Vec<Trial> {
    if !Peer::ALL.contains(&Peer::Intel) {
        return Vec::new();
    }
    let mut tests = Vec::new();
    for name in ["IMB-MPI1", "IMB-NBC", "IMB-RMA"] {
        let mut add = |case: &'static str, settings, ranks, log_bytes| {
            let body = move || imb(name, case, settings, ranks, log_bytes);
            let is_long = case != "short" || name == "IMB-RMA";
            tests.push(test(format!("imb::{name}::{case}"), body).with_ignored_flag(is_long));
        };
        add("short", &[], &[2], 16);
        add("long", &[], ANY_RANKS, 22);
        add("tcp", OVER_TCP, &[2, 3], 18);
    }
    for (case, settings) in [("long", &[][..]), ("tcp", OVER_TCP)] {
        let body = move || with_threads(case, settings);
        tests.push(test(format!("imb::IMB-MT::{case}"), body).with_ignored_flag(true));
    }
    tests
}

/// Runs all of the program's benchmarks, on messages of up to 2^`log_bytes` bytes.
fn imb(name: &str, case: &str, settings: Settings, counts: &[usize], log_bytes: u32) -> Result<()> {
    Peer::Intel.install()?;
    let program = Peer::Intel.prefix().join("bin").join(name);
    let workshop = Workshop::new(&format!("imb/{name}/{case}"))?;
    let job = Job::new(&workshop, Binding::Mpich)?.limit(LONG_TIME_LIMIT);
    for &ranks in counts {
        let (sizes, all) = (format!("0:{log_bytes}"), ranks.to_string());
        let args = ["-iter", "10", "-msglog", &sizes, "-npmin", &all];
        let outcome = job.run_with(settings, ranks, &program, &args)?;
        mentions(&outcome, &outcome.stdout, &["All processes entering MPI_Finalize"])?;
        check_tables(&outcome, ranks, 1 << log_bytes)?;
    }
    Ok(())
}

fn with_threads(case: &str, settings: Settings) -> Result<()> {
    Peer::Intel.install()?;
    OPENMP.install()?;
    let program = Peer::Intel.prefix().join("bin/IMB-MT");
    let workshop = Workshop::new(&format!("imb/IMB-MT/{case}"))?;
    let job = Job::new(&workshop, Binding::Mpich)?.limit(LONG_TIME_LIMIT);
    let job = job.search(OPENMP.prefix().join("lib"));
    let settings = [settings, &[("OMP_NUM_THREADS", "3"), ("OMP_WAIT_POLICY", "passive")]].concat();
    let args =
        "-thread_level multiple -check on -datatype int -count 1,300,65536 -repeat 10 -warmup 2";
    for ranks in [2, 4] {
        let outcome = job.run_with(&settings, ranks, &program, &Vec::from_iter(args.split(' ')))?;
        let is_valid = !outcome.to_string().contains("CHECK FAILURES");
        ensure!(is_valid, "validation failed: {outcome}");
        let tables: Vec<_> = outcome.stdout.split("# Benchmarking ").skip(1).collect();
        mentions(&outcome, &outcome.stdout, &["PingPongMT", "AllReduceMT"])?;
        for table in tables {
            // The sizes are those of all threads together.
            mentions(&outcome, table, &["(threads: 3)"])?;
            check_table(&outcome, table, 3 * 65536 * size_of::<i32>())?;
        }
    }
    Ok(())
}

/// Each benchmark that the run announced has a table, which reaches the largest size.
pub fn check_tables(outcome: &Outcome, ranks: usize, largest: usize) -> Result<()> {
    let mut sections = outcome.stdout.split("# Benchmarking ");
    let preamble = sections.next().and_then(|text| text.split_once("Benchmarks to run:"));
    let list = preamble.map_or("", |(_, list)| list).lines();
    // Indented lines are remarks.
    let names = list.filter_map(|line| line.strip_prefix("# ")).map(name_of);
    let runs = |name: &&str| !name.is_empty() && (ranks == 2 || !ONLY_PAIRS.contains(name));
    let announced: BTreeSet<_> = names.filter(runs).collect();
    let found: BTreeSet<_> = sections.clone().map(name_of).collect();
    ensure!(!found.is_empty() && found == announced, "tables are missing: {outcome}");
    sections.try_for_each(|table| check_table(outcome, table, largest))
}

fn check_table(outcome: &Outcome, table: &str, largest: usize) -> Result<()> {
    let last: Vec<f64> =
        rows(table).last().into_iter().flatten().map_while(|word| word.parse().ok()).collect();
    let name = name_of(table);
    let is_unsized = UNSIZED.iter().any(|part| name.to_lowercase().contains(part));
    let complete = last.len() >= 3 && (is_unsized || last[0] == largest as f64);
    ensure!(complete, "the table of {name} is cut short: {outcome}");
    Ok(())
}

fn name_of(text: &str) -> &str {
    text.split(char::is_whitespace).next().unwrap_or_default()
}
