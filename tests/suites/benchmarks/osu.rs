//! Every one of the OSU Micro-Benchmarks that MVAPICH ships, with validation where it has any.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::cluster::{Cluster, Plan};
use xtask::paths;
use xtask::peers::Peer;
use xtask::process::{Outcome, Run};

use super::{ANY_RANKS, rows};
use crate::compile::{Workshop, ours};
use crate::job::{Binding, Job, LONG_TIME_LIMIT, OVER_TCP, TIME_LIMIT, mentions};
use crate::test;

const POINT_TO_POINT: [(&str, &[usize]); 9] = [
    ("latency", &[2]),
    ("latency_mp", &[2]),
    ("bw", &[2]),
    ("bibw", &[2]),
    ("multi_lat", &[2, 8]),
    ("mbw_mr", &[2, 8]),
    ("latency_persistent", &[2]),
    ("bw_persistent", &[2]),
    ("bibw_persistent", &[2]),
];

/// Each has a blocking and a nonblocking benchmark.
const COLLECTIVES: &str = "allgather allgatherv allreduce alltoall alltoallv alltoallw barrier \
    bcast gather gatherv reduce reduce_scatter reduce_scatter_block scatter scatterv \
    neighbor_allgather neighbor_allgatherv neighbor_alltoall neighbor_alltoallv neighbor_alltoallw";

const ACTIVE: &[&str] = &["pscw", "fence"];
const EVERY_SYNC: &[&str] = &["pscw", "fence", "lock", "lock_all", "flush", "flush_local"];

/// Each with the synchronisations that it offers, and those under which it can validate.
const ONE_SIDED: [(&str, &[&str], &[&str]); 9] = [
    ("put_latency", EVERY_SYNC, &[]),
    ("put_bw", EVERY_SYNC, &[]),
    ("put_bibw", ACTIVE, &[]),
    ("get_latency", EVERY_SYNC, &[]),
    ("get_bw", EVERY_SYNC, &[]),
    ("get_acc_latency", EVERY_SYNC, &[]),
    ("acc_latency", EVERY_SYNC, EVERY_SYNC),
    ("cas_latency", EVERY_SYNC, EVERY_SYNC),
    // Its passive target may look before the operation has arrived, under MVAPICH too.
    ("fop_latency", EVERY_SYNC, ACTIVE),
];

const LARGEST: &str = "1048576";
const BRIEFLY: [&str; 6] = ["-m", "4:1048576:8", "-i", "3", "-x", "1"];

type Body = Box<dyn FnOnce(&Benchmark) -> Result<()> + Send>;

pub fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    let mut add = |path: String, body: Body| {
        let name = format!("osu::{}", path.replace('/', "::"));
        tests.push(test(name, move || run(&path, body)).with_ignored_flag(true));
    };
    for (name, ranks) in POINT_TO_POINT {
        let dir = if name.ends_with("persistent") { "pt2pt/persistent" } else { "pt2pt" };
        add(format!("{dir}/osu_{name}"), Box::new(|it| it.validates(ranks)));
    }
    add("pt2pt/osu_latency_mt".into(), Box::new(|it| it.with_threads()));
    for name in COLLECTIVES.split_whitespace() {
        // A ring of two has no two distinct neighbours.
        let ranks = if name.starts_with("neighbor") { &ANY_RANKS[1..] } else { ANY_RANKS };
        for prefix in ["", "i"] {
            let body = move |it: &Benchmark| match name {
                "barrier" => it.times_once(ranks),
                _ => it.validates(ranks),
            };
            add(format!("collective/osu_{prefix}{name}"), Box::new(body));
        }
    }
    for (name, syncs, validated) in ONE_SIDED {
        add(format!("one-sided/osu_{name}"), Box::new(|it| it.one_sided(syncs, validated)));
    }
    add("startup/osu_hello".into(), Box::new(|it| it.says("This is a test with 8 processes")));
    add("startup/osu_init".into(), Box::new(|it| it.says("nprocs: 8, min:")));
    for name in ["in", "out"] {
        add(format!("congestion/osu_bw_fan_{name}"), Box::new(|it| it.across_hosts()));
    }
    tests
}

struct Benchmark<'a> {
    program: PathBuf,
    job: Job<'a>,
}

fn run(path: &str, body: Body) -> Result<()> {
    Peer::Mvapich.install()?;
    let program = Peer::Mvapich.prefix().join("libexec/osu-micro-benchmarks/mpi").join(path);
    let workshop = Workshop::new(&format!("osu/{path}"))?;
    let job = Job::new(&workshop, Binding::Mpich)?.limit(LONG_TIME_LIMIT);
    body(&Benchmark { program, job })
}

impl Benchmark<'_> {
    fn validates(&self, rank_counts: &[usize]) -> Result<()> {
        for &ranks in rank_counts {
            let args = [&BRIEFLY[..], &["-c", "-u", "1"]].concat();
            let outcome = self.job.run(ranks, &self.program, &args)?;
            reaches(&outcome, LARGEST)?;
            every_row_ends_with(&outcome, "Pass")?;
        }
        Ok(())
    }

    /// It never calls `MPI_Finalize`, so the job ends in that complaint, perhaps a row early. Only
    /// a rank that ran on Verbatim can earn it.
    fn with_threads(&self) -> Result<()> {
        let mut mpiexec = ours("mpiexec");
        // Its receivers double the size, whatever step they are told.
        let args = ["-m", "4:2097152", "-i", "4", "-x", "2", "-t", "2:2", "-c", "-u", "1"];
        let outcome =
            mpiexec.args(["-n", "2"]).arg(&self.program).args(args).capture(TIME_LIMIT)?;
        mentions(&outcome, &outcome.stderr, &["without calling MPI_Finalize"])?;
        mentions(&outcome, &outcome.stdout, &[LARGEST])?;
        every_row_ends_with(&outcome, "Pass")
    }

    fn times_once(&self, rank_counts: &[usize]) -> Result<()> {
        for &ranks in rank_counts {
            let outcome = self.job.run(ranks, &self.program, &["-i", "100", "-x", "10"])?;
            ensure!(rows(&outcome.stdout).count() == 1, "expected one time: {outcome}");
        }
        Ok(())
    }

    fn one_sided(&self, syncs: &[&str], validated: &[&str]) -> Result<()> {
        let is_atomic = ["cas_latency", "fop_latency"]
            .iter()
            .any(|name| self.program.ends_with(format!("osu_{name}")));
        for window in ["create", "allocate", "dynamic"] {
            for (sync, settings) in syncs.iter().flat_map(|it| [(it, &[][..]), (it, OVER_TCP)]) {
                let mut args = [&BRIEFLY[..], &["-w", window, "-s", sync]].concat();
                if !validated.is_empty() {
                    args.extend(["-T", "mpi_int"]);
                }
                args.extend(validated.contains(sync).then_some("-c"));
                let outcome = self.job.run_with(settings, 2, &self.program, &args)?;
                reaches(&outcome, if is_atomic { "4" } else { LARGEST })?;
                if validated.contains(sync) {
                    every_row_ends_with(&outcome, "passed")?;
                    mentions(&outcome, &outcome.stdout, &["PASSED"])?;
                    ensure!(!outcome.stdout.contains("FAILED"), "validation failed: {outcome}");
                }
            }
        }
        Ok(())
    }

    fn says(&self, words: &str) -> Result<()> {
        let outcome = self.job.run(8, &self.program, &[])?;
        mentions(&outcome, &outcome.stdout, &[words])
    }

    /// Only Verbatim reads `VERBATIM_COUNTERS`, which proves whose library ran.
    fn across_hosts(&self) -> Result<()> {
        let cluster = Cluster::start(&Plan::of(3))?;
        let mut mpiexec = cluster.host(0).command(paths::dist().join("bin/mpiexec"));
        mpiexec.env("VERBATIM_NETWORK", "tcp").env("VERBATIM_COUNTERS", "on");
        mpiexec.args(["-hosts", &cluster.host_list(), "-ppn", "2", "-n", "6"]);
        mpiexec.arg(&self.program).args(BRIEFLY);
        let outcome = mpiexec.capture(LONG_TIME_LIMIT)?.success()?;
        reaches(&outcome, LARGEST)?;
        crate::counters::counted(&outcome, &["tcp_bytes_sent"])
    }
}

fn reaches(outcome: &Outcome, size: &str) -> Result<()> {
    let last = rows(&outcome.stdout).last().and_then(|mut row| row.next());
    ensure!(last == Some(size), "the table is cut short: {outcome}");
    Ok(())
}

fn every_row_ends_with(outcome: &Outcome, verdict: &str) -> Result<()> {
    let valid = rows(&outcome.stdout).all(|row| row.last() == Some(verdict));
    ensure!(valid, "validation failed: {outcome}");
    Ok(())
}
