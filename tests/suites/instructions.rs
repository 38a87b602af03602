//! Guards the fast paths by the instructions that they take, which no other load on the machine changes.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use xtask::packages;
use xtask::process::Run;

use crate::compile::{Workshop, mpicc, program};
use crate::job::TIME_LIMIT;

/// For one call in `fast_paths.c`, by the release build for x86-64.
const COUNTS: [(&str, u64); 8] = [
    ("MPI_Send", 249),
    ("MPI_Recv", 335),
    ("MPI_Isend", 314),
    ("MPI_Irecv", 287),
    ("MPI_Waitall", 9_300),
    ("MPI_Put", 152),
    ("MPI_Get", 154),
    ("MPI_Win_flush", 95),
];

/// Room for another version of the compiler.
const MARGIN_PERCENT: u64 = 10;

pub fn tests() -> Vec<Trial> {
    let tests = crate::tests![the_fast_paths_have_not_grown].into_iter();
    tests.map(|test| test.with_ignored_flag(!cfg!(target_arch = "x86_64"))).collect()
}

fn the_fast_paths_have_not_grown() -> Result<()> {
    packages::install(&["valgrind"])?;
    let workshop = Workshop::new("instructions")?;
    let program = workshop.build(&mut mpicc(), &program("fast_paths.c"))?;
    let mut valgrind = Command::new("valgrind");
    valgrind.current_dir(workshop.path("")).env("LD_BIND_NOW", "1");
    valgrind.args(["--tool=callgrind", "--compress-strings=no", "--callgrind-out-file=profile"]);
    valgrind.arg(program).capture(TIME_LIMIT)?.success()?;

    let found = costs(&fs::read_to_string(workshop.path("profile"))?)?;
    for (function, count) in COUNTS {
        let cost = found.get(function).with_context(|| format!("{function} was not called"))?;
        let is_within = cost * 100 <= count * (100 + MARGIN_PERCENT);
        ensure!(is_within, "{function} took {count} instructions, and now these do: {found:?}");
    }
    Ok(())
}

/// The mean instructions of a call of each MPI function, with all that it calls. A call is three
/// lines: `cfn=NAME`, `calls=COUNT PLACE` and `PLACE COST`.
fn costs(profile: &str) -> Result<BTreeMap<String, u64>> {
    let lines = Vec::from_iter(profile.lines());
    let mut sums = BTreeMap::<_, (u64, u64)>::new();
    for [name, calls, cost] in lines.array_windows() {
        // The two names of a function may have one address, and then either can be shown.
        let name = name.strip_prefix("cfn=").map(|name| name.trim_start_matches('P'));
        let Some(name) = name.filter(|name| name.starts_with("MPI_")) else { continue };
        let calls = calls.split(['=', ' ']).nth(1).context("a call has no count")?;
        let cost = cost.rsplit(' ').next().context("a call has no cost")?;
        let sum = sums.entry(name.to_owned()).or_default();
        *sum = (sum.0 + calls.parse::<u64>()?, sum.1 + cost.parse::<u64>()?);
    }
    Ok(sums.into_iter().map(|(name, (calls, cost))| (name, cost / calls)).collect())
}
