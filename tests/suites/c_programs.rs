//! The programs in `tests/c`, each of which checks itself, prints nothing and exits with 0.
//!
//! Each runs under every ABI. Those in `standard` also run under MPICH itself: one that fails there
//! is probably testing something that the standard does not promise.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use xtask::paths;
use xtask::peers::{MPICH_YIELDS, Peer, Settings};
use xtask::process::{Outcome, Run};

use crate::compile::{STRICT, Workshop, mpicc, mpich_mpicc, ours, program};
use crate::job::{Binding, Job, LONG_TIME_LIMIT, TIME_LIMIT, mentions};
use crate::open_mpi::Release;
use crate::test;

/// A number of ranks, and their settings.
type Launch = (usize, Settings);

/// Every rank is a node, and the nodes talk over loopback.
const APART: (&str, &str) = ("VERBATIM_SHM", "off");
const TCP: (&str, &str) = ("VERBATIM_NETWORK", "tcp");

/// Each setting forces a path that a small job with the defaults would seldom take.
const LAUNCHES: &[Launch] = &[
    (1, &[]),
    (2, &[]),
    (3, &[]),
    (8, &[]),
    (3, &[("VERBATIM_SHM_RINGS", "0")]),
    (3, &[("VERBATIM_SHM_RINGS", "1")]),
    (3, &[("VERBATIM_SHM_BOARDS", "0")]),
    (3, &[("VERBATIM_EAGER_LIMIT", "0")]),
    (3, &[("VERBATIM_UNEXPECTED_BUDGET", "0")]),
    (3, &[("VERBATIM_SHM_LARGE", "pipeline")]),
    (3, &[("VERBATIM_SHM_LARGE", "cma")]),
    (3, &[("VERBATIM_SPIN_US", "0")]),
    (3, &[("VERBATIM_RELIABLE", "on")]),
    (3, &[APART, TCP]),
    (2, &[APART, TCP, ("VERBATIM_EAGER_LIMIT", "0"), ("VERBATIM_SPIN_US", "0")]),
];

/// An ABI only converts arguments, so the paths below it are left to the long suites.
const FEW_LAUNCHES: &[Launch] = &[(1, &[]), (3, &[])];

const LONG_LAUNCHES: &[Launch] = &[
    (2, &[]),
    (2, &[("VERBATIM_SHM_LARGE", "pipeline")]),
    (2, &[("VERBATIM_SHM_LARGE", "cma")]),
    (2, &[APART, TCP]),
];

/// MPICH's default for a large reduce-scatter in place fails its own check for overlapping copies.
/// Its pieces of a long allgatherv do not agree between ranks whose datatypes differ.
const MPICH_WORKAROUNDS: Settings = &[
    ("MPIR_CVAR_ALLGATHERV_PIPELINE_MSG_SIZE", "0"),
    ("MPIR_CVAR_REDUCE_SCATTER_INTRA_ALGORITHM", "recursive_doubling"),
    ("MPIR_CVAR_IREDUCE_SCATTER_INTRA_ALGORITHM", "sched_recursive_doubling"),
];

/// The quick tests of Open MPI's ABI: those with the most handles, statuses and callbacks.
const FOR_OPEN_MPI: &[&str] = &[
    "attributes",
    "bad_handles",
    "completion",
    "error_handlers",
    "graphs",
    "handle_conversion",
    "info",
    "status",
    "type_predefined",
];

/// The programs that are erroneous on purpose, and what `--check` must say of each.
const FINDINGS: &[(&str, &str)] = &[
    ("coll_arguments", "(send_and_receive_disagree): the ranks disagree on the amount of data"),
    ("graph_corners", "(wrong_topology): the ranks disagree on the amount of data"),
    ("request_corners", "(a_persistent_collective_fails_each_time): the ranks disagree"),
    ("window_promises", "windows not freed, from MPI_Win_create_dynamic"),
];

/// Between them they take the boards, both paths of long messages, and a network.
const TOOL_LAUNCHES: &[Launch] =
    &[(3, &[]), (2, &[("VERBATIM_SHM_LARGE", "cma")]), (2, &[APART, TCP])];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Standard,
    Verbatim,
    Long,
}

pub fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for (kind, dir) in
        [(Kind::Standard, "standard"), (Kind::Verbatim, "verbatim"), (Kind::Long, "long")]
    {
        let sources = paths::sources(&format!("tests/c/{dir}"), "c").unwrap_or_else(|error| {
            tests.push(test(format!("c::{dir}"), || Err(error)));
            Vec::new()
        });
        for source in sources {
            let stem = source.file_stem().expect("a source has a name").display();
            let mut add = |case: &str, long: bool, body: Body| {
                let (source, workshop) = (source.clone(), format!("c/{dir}/{stem}/{case}"));
                let trial = test(workshop.replace('/', "::"), move || {
                    body(&Workshop::new(&workshop)?, &source, kind)
                });
                tests.push(trial.with_ignored_flag(long));
            };
            add("standard_abi", kind == Kind::Long, with_standard_abi);
            add("mpich_abi", kind == Kind::Long, with_mpich_abi);
            if kind != Kind::Long {
                if stem.to_string().starts_with("coll_") {
                    add("on_a_large_node", stem.to_string() != "coll_mixed", on_a_large_node);
                }
                add("checked", true, under_check);
                add("address_sanitizer", true, with_address_sanitizer);
                add("mpich_abi_on_every_path", true, with_mpich_abi_on_every_path);
                let is_quick = FOR_OPEN_MPI.contains(&&*stem.to_string());
                add("open_mpi_4_abi", !is_quick, |a, b, c| with_open_mpi(Release::Four, a, b, c));
                add("open_mpi_5_abi", true, |a, b, c| with_open_mpi(Release::Five, a, b, c));
            }
        }
    }
    tests
}

type Body = fn(&Workshop, &Path, Kind) -> Result<()>;

fn with_standard_abi(workshop: &Workshop, source: &Path, kind: Kind) -> Result<()> {
    let program = workshop.build(&mut mpicc(), source)?;
    launch_all(Job::new(workshop, Binding::Standard)?, &program, kind, LAUNCHES)
}

fn with_mpich_abi(workshop: &Workshop, source: &Path, kind: Kind) -> Result<()> {
    let program = workshop.build(&mut mpich_mpicc()?, source)?;
    launch_all(Job::new(workshop, Binding::Mpich)?, &program, kind, FEW_LAUNCHES)?;
    under_mpich(&program, kind, 2)
}

fn with_mpich_abi_on_every_path(workshop: &Workshop, source: &Path, kind: Kind) -> Result<()> {
    let program = workshop.build(&mut mpich_mpicc()?, source)?;
    launch_all(Job::new(workshop, Binding::Mpich)?, &program, kind, LAUNCHES)?;
    under_mpich(&program, kind, 3)
}

fn with_open_mpi(release: Release, workshop: &Workshop, source: &Path, kind: Kind) -> Result<()> {
    let program = workshop.build(&mut release.cc_for_all_of_mpi()?, source)?;
    launch_all(Job::new(workshop, Binding::OpenMpi)?, &program, kind, FEW_LAUNCHES)
}

/// Several ranks with a core each, and then more than a board serves, whatever this machine has.
fn on_a_large_node(workshop: &Workshop, source: &Path, _: Kind) -> Result<()> {
    let mut cc = Command::new("cc");
    let cpus =
        workshop.build(cc.args(STRICT).args(["-shared", "-fPIC"]), &program("many_cpus.c"))?;
    let (preload, program) =
        (format!("LD_PRELOAD={}", cpus.display()), workshop.build(&mut mpicc(), source)?);
    let launch =
        |ranks| launch_plainly(&["-x", &preload], (ranks, &[("VERBATIM_SPIN_US", "0")]), &program);
    [5, 35].into_iter().try_for_each(|ranks| is_silent(launch(ranks)?.success()?))
}

fn under_check(workshop: &Workshop, source: &Path, _: Kind) -> Result<()> {
    let program = workshop.build(&mut mpicc(), source)?;
    let finding = FINDINGS.iter().find(|(name, _)| program.ends_with(name));
    for &launch in TOOL_LAUNCHES {
        let outcome = launch_plainly(&["--check"], launch, &program)?;
        match finding {
            Some((_, finding)) => mentions(&outcome, &outcome.stderr, &[finding])?,
            None => is_silent(outcome.success()?)?,
        }
    }
    Ok(())
}

/// The library is not instrumented, but its allocations and its calls of `memcpy` are watched.
fn with_address_sanitizer(workshop: &Workshop, source: &Path, _: Kind) -> Result<()> {
    let program = workshop.build(mpicc().arg("-fsanitize=address"), source)?;
    let mut outcomes = TOOL_LAUNCHES.iter().map(|&launch| launch_plainly(&[], launch, &program));
    outcomes.try_for_each(|outcome| is_silent(outcome?.success()?))
}

/// Without the witness, since a sanitizer must be the first library.
fn launch_plainly(flags: &[&str], (ranks, settings): Launch, program: &Path) -> Result<Outcome> {
    let mut mpiexec = ours("mpiexec");
    mpiexec.current_dir(paths::target()).envs(settings.iter().copied()).args(flags);
    mpiexec.args(["-n", &ranks.to_string()]).arg(program).capture(LONG_TIME_LIMIT)
}

fn is_silent(outcome: Outcome) -> Result<()> {
    ensure!(outcome.stdout.is_empty() && outcome.stderr.is_empty(), "not silent: {outcome}");
    Ok(())
}

fn launch_all(job: Job<'_>, program: &Path, kind: Kind, usual: &[Launch]) -> Result<()> {
    let (job, launches) = match kind {
        Kind::Standard | Kind::Verbatim => (job, usual),
        Kind::Long => (job.limit(LONG_TIME_LIMIT), LONG_LAUNCHES),
    };
    for &(ranks, settings) in launches {
        is_silent(job.run_with(settings, ranks, program, &[])?)?;
    }
    Ok(())
}

fn under_mpich(program: &Path, kind: Kind, ranks: usize) -> Result<()> {
    if kind != Kind::Standard {
        return Ok(());
    }
    let mut mpiexec = Peer::Mpich.command("mpiexec");
    mpiexec.envs(MPICH_WORKAROUNDS.iter().copied());
    // Tests run side by side, so even two ranks may share a core.
    mpiexec.envs(MPICH_YIELDS.iter().copied()).env_remove("LD_LIBRARY_PATH");
    let limit = if ranks > 2 { LONG_TIME_LIMIT } else { TIME_LIMIT };
    let outcome = mpiexec.args(["-n", &ranks.to_string()]).arg(program).capture(limit)?;
    outcome.success().map(drop).context("it passes on Verbatim, but not under MPICH")
}
