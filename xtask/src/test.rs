//! Runs every test: the crates' own, the loom models, and the suites that drive `dist`.
//!
//! Downloads, link-time optimisation and tests that wait each leave a core idle, so three things
//! go on side by side: installing, the crates' tests, and the release with its suites.

use std::process::Command;
use std::time::Duration;
use std::{panic, thread};

use anyhow::Result;

use crate::peers::Peer;
use crate::process::{Run, cargo};
use crate::{dist, lab, packages, paths};

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Quick,
    /// With the long suites, which are the tests marked as ignored.
    All,
}

/// Each test installs what it lacks. This only lets one run of apt do it, early, for all of them.
const PACKAGES: &str = "autoconf cmake g++ gfortran ibverbs-utils iproute2 libibverbs-dev \
    libpmix-dev librdmacm-dev libtool-bin lld make munge nftables openmpi-bin openssh-client openssh-server \
    slurm-client slurmctld slurmd tcsh valgrind";

/// It is there to end a hang.
const TIME_LIMIT: Duration = Duration::from_secs(4 * 3600);

const SUITES: &[&str] = &["-p", "verbatim-tests"];
const CRATES: &[&str] = &["--workspace", "--exclude", "verbatim-tests"];

pub fn run(scope: Scope) -> Result<()> {
    run_quick()?;
    if scope == Scope::Quick {
        return Ok(());
    }
    let long = |selection| cargo_test(selection).args(["--tests", "--", "--ignored"]).run();
    long(CRATES).and(long(SUITES))
}

fn run_quick() -> Result<()> {
    thread::scope(|threads| {
        let finish = |thread: thread::ScopedJoinHandle<'_, Result<()>>| {
            thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
        };
        let (installing, crates) = (threads.spawn(install), threads.spawn(test_crates));
        let suites = dist::build().and(finish(installing)).and_then(|()| cargo_test(SUITES).run());
        let crates = finish(crates);
        if let (Err(error), Err(_)) = (&suites, &crates) {
            eprintln!("error: {error:#}");
        }
        crates.and(suites)
    })
}

fn install() -> Result<()> {
    packages::install(&Vec::from_iter(PACKAGES.split_whitespace()))?;
    let is_needed = |peer: &Peer| matches!(peer, Peer::Mpich | Peer::Intel);
    Peer::ALL.iter().copied().filter(is_needed).try_for_each(Peer::install)?;
    if lab::SUPPORTED { lab::prepare() } else { Ok(()) }
}

fn test_crates() -> Result<()> {
    let own = aside(&mut cargo_test(CRATES));
    let mut loom = cargo_test(&["-p", "verbatim-transport", "--lib", "::models::"]);
    // Other flags would rebuild everything in the shared directory, each time.
    loom.env("RUSTFLAGS", "--cfg loom").env("CARGO_TARGET_DIR", paths::target().join("loom"));
    own.and(aside(&mut loom))
}

fn cargo_test(selection: &[&str]) -> Command {
    let mut cargo = cargo();
    cargo.args(["test", "--no-fail-fast"]).args(selection);
    cargo
}

/// Holds back the output until the end, since the suites have the terminal.
fn aside(command: &mut Command) -> Result<()> {
    let outcome = command.capture(TIME_LIMIT)?.success()?;
    print!("{}", outcome.stdout);
    Ok(())
}
