//! Verbatim's programs under the real launchers of others, with ranks on two hosts.

mod exchange;
mod nesting;
mod refusals;
mod site;
mod spawning;

use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::paths;
use xtask::peers::Peer;
use xtask::process::{Outcome, Run};

pub use exchange::act_as_rank_if_asked;
use exchange::carries_any_bytes;
use site::{
    Launcher, MPICH, RANKS, Site, is_refused, members, members_on, prints, programs,
    says_why_none_ran,
};

use crate::compile::Workshop;
use crate::hangs::{Cases, says};
use crate::job::{TIME_LIMIT, mentions};
use crate::test;

/// Each launcher's name, the protocol that it leads to, and whether it is left to the long run.
const LAUNCHERS: [(&str, Launcher, &str, bool); 8] = [
    ("srun_pmi2", Launcher::Srun("pmi2"), "PMI-2", false),
    ("srun_pmix", Launcher::Srun("pmix"), "PMIx", false),
    ("mpich", MPICH, "PMI-1", false),
    ("mpich_port", Launcher::Hydra(Peer::Mpich, &["-pmi-port"]), "PMI-1", false),
    ("intel", Launcher::Hydra(Peer::Intel, &[]), "PMI-1", false),
    ("mvapich", Launcher::Hydra(Peer::Mvapich, &[]), "PMI-1", true),
    ("open_mpi_4", Launcher::OpenMpi4, "PMIx", false),
    ("open_mpi_5", Launcher::OpenMpi5, "PMIx", true),
];

pub fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for (name, launcher, protocol, long) in LAUNCHERS {
        if matches!(launcher, Launcher::Hydra(peer, _) if !Peer::ALL.contains(&peer)) {
            continue;
        }
        let runs = test(format!("launchers::{name}::runs"), move || runs(launcher, protocol));
        let ends = test(format!("launchers::{name}::ends"), move || ends(launcher));
        tests.extend([runs, ends].map(|trial| trial.with_ignored_flag(long)));
    }
    tests.into_iter().chain(nesting::tests()).chain(refusals::tests()).collect()
}

fn runs(launcher: Launcher, protocol: &str) -> Result<()> {
    let site = Site::start(launcher)?;
    carries_any_bytes(&site, launcher, "auto", protocol)?;
    match launcher {
        Launcher::Srun("pmi2") => carries_any_bytes(&site, launcher, "pmi1", "PMI-1")?,
        Launcher::Hydra(Peer::Mpich, _) => carries_any_bytes(&site, launcher, "pmi2", "PMI-2")?,
        _ => {}
    }
    two_programs_of_different_abis_are_one_job(&site, launcher)?;
    if protocol == "PMIx" {
        a_tasks_second_program_is_refused(&site, launcher)?;
    }
    spawning::spawns_and_publishes(&site, launcher)?;
    a_ranks_own_programs_run_alone(&site, launcher)
}

/// The server might answer it with the first program's start-up data, or never.
fn a_tasks_second_program_is_refused(site: &Site, launcher: Launcher) -> Result<()> {
    let script = r#""$0" >/dev/null && "$0""#;
    let outcome = site.launch(launcher, &["sh", "-c", script, &programs()?.member])?;
    is_refused(outcome, &["has run an MPI program already", "Verbatim's mpiexec"])
}

fn two_programs_of_different_abis_are_one_job(site: &Site, launcher: Launcher) -> Result<()> {
    let programs = programs()?;
    let ours = format!("LD_LIBRARY_PATH={}", paths::dist().join("lib").display());
    let (first, second) = ([&*programs.member], ["env", &ours, &programs.member_for_mpich]);
    let mut command = site.launcher(launcher)?;
    // In a step that has several parts, Slurm's PMI-2 server hangs, and its PMIx one sometimes.
    if matches!(launcher, Launcher::Srun(_)) {
        let list = format!("0-1 {}\n2-3 {}\n", shlex::try_join(first)?, shlex::try_join(second)?);
        command.arg("--multi-prog").arg(Workshop::new("launchers/several")?.write("list", &list)?);
    } else {
        command.args(["-n", "2"]).args(first).args([":", "-n", "2"]).args(second);
    }
    // Slurm does not number the programs.
    let second_from = if matches!(launcher, Launcher::Srun(_)) { RANKS } else { 2 };
    prints(command.capture(TIME_LIMIT)?, &[members(second_from)]).map(drop)
}

/// One is a plain child, one has a session of its own, and one has lost its parent.
fn a_ranks_own_programs_run_alone(site: &Site, launcher: Launcher) -> Result<()> {
    let member = &programs()?.member;
    let child = shlex::try_quote(member)?;
    let (detached, orphan) = (format!("setsid -w {child}"), format!("({child} &) | cat"));
    let outcome = site.launch(launcher, &[member, &child, &detached, &orphan])?;
    let children = [0, 1].map(|host| vec![members_on(host, 1); 2 * 3].concat());
    prints(outcome, &[members(RANKS), children.concat()]).map(drop)
}

fn ends(launcher: Launcher) -> Result<()> {
    let site = Site::start(launcher)?;
    let aborted = fail(&site, launcher, "abort")?;
    mentions(&aborted, &aborted.stderr, &["error: rank 1 on node0 called MPI_Abort", "code 42"])?;
    // Slurm's PMI-2 server ignores the status, and srun tells of the signal that it sent.
    let is_passed_on = launcher != Launcher::Srun("pmi2") && !launcher.broke_its_own_pipe(&aborted);
    ensure!(!is_passed_on || aborted.code() == Some(42), "expected status 42: {aborted}");

    fail(&site, launcher, "kill")?;
    if matches!(launcher, Launcher::Srun(_)) {
        a_deadlock_is_reported(&site, launcher)?;
    }

    let everyone_fails = ["env", "VERBATIM_SHM_LARGE=teleport", &programs()?.member];
    let refused = site.launch(launcher, &everyone_fails)?;
    launcher.reports_failure(&refused)?;
    // A rank that fails just as the launcher kills its host's reporter makes a report too.
    says_why_none_ran(&refused, &["VERBATIM_SHM_LARGE", "teleport"], RANKS - 1)
}

fn a_deadlock_is_reported(site: &Site, launcher: Launcher) -> Result<()> {
    let protocol = if launcher == Launcher::Srun("pmix") { "pmix" } else { "pmi" };
    let program = Cases::build("deadlocks.c", protocol)?.program.display().to_string();
    let outcome = site.launch(launcher, &[&program, "ring"])?;
    launcher.reports_failure(&outcome)?;
    let report = ["error: deadlock", "ranks 0-3 on node0 and node1: MPI_Ssend at deadlocks.c:N"];
    says(&outcome, &outcome.stderr, &report)
}

/// Rank 1 of `fail.c` fails as `how` says. The job ends, and so does every rank.
fn fail(site: &Site, launcher: Launcher, how: &str) -> Result<Outcome> {
    let mut command = site.launcher(launcher)?;
    if launcher == Launcher::Srun("pmi2") && how != "abort" {
        command.arg("--kill-on-bad-exit");
    }
    let outcome = command.args(["-n", &RANKS.to_string(), &programs()?.fail, how]);
    let outcome = outcome.capture(TIME_LIMIT)?;
    launcher.reports_failure(&outcome)?;

    let ranks: Vec<u32> = outcome.stdout.lines().filter_map(|line| line.parse().ok()).collect();
    ensure!(!ranks.is_empty(), "no rank ran: {outcome}");
    let start = Instant::now();
    // A zombie has no executable.
    while ranks.iter().any(|id| fs::read_link(format!("/proc/{id}/exe")).is_ok()) {
        ensure!(start.elapsed() < TIME_LIMIT, "a rank is left by {outcome}");
        thread::sleep(Duration::from_millis(10));
    }
    Ok(outcome)
}
