//! SIGKILL, for any process of a job at any moment, leaves nothing behind and never hangs.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use rustix::process::{Pid, Signal, kill_process};
use xtask::cluster::{Cluster, Plan, Process};
use xtask::paths;
use xtask::process::{Run, Running};

use super::Subject;
use crate::job::TIME_LIMIT;

const PROMISED: Duration = Duration::from_secs(2);

pub fn tests() -> Vec<Trial> {
    crate::tests![a_few].into_iter().chain(crate::long(crate::tests![two_hundred])).collect()
}

fn a_few() -> Result<()> {
    kill("few-kills", 6)
}

fn two_hundred() -> Result<()> {
    kill("kills", 200)
}

/// Nothing else runs on these hosts, so whatever does is the job's.
struct Site {
    cluster: Cluster,
    subject: Subject,
}

impl Site {
    fn start(&self) -> Result<Running> {
        let mut mpiexec = self.cluster.host(0).command(paths::dist().join("bin/mpiexec"));
        mpiexec.env("VERBATIM_NETWORK", "tcp").env("TMPDIR", self.subject.workshop.path("tmp"));
        mpiexec.args(["-hosts", &self.cluster.host_list(), "-ppn", "2", "-n", "4"]);
        mpiexec.arg(&self.subject.program).args(["1", "24", "messages", "short"]).start()
    }

    fn processes(&self) -> Result<Vec<Process>> {
        let all = self.cluster.hosts().iter().map(|host| host.processes());
        Ok(all.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// Each host has a `/dev/shm` and a `/run` of its own.
    fn files(&self) -> Result<String> {
        let list = |host: &xtask::cluster::Host| {
            let mut find = host.command("find");
            find.args(["/dev/shm", "/run"]).arg(self.subject.workshop.path("tmp"));
            Ok(find.capture(TIME_LIMIT)?.stdout)
        };
        self.cluster.hosts().iter().map(list).collect()
    }
}

/// A rank, mpiexec, or one of the agents' processes.
fn is_ours(process: &Process) -> bool {
    let name = Path::new(process.command_line.split(' ').next().unwrap_or_default()).file_name();
    name.is_some_and(|name| ["mix", "mpiexec", "verbatim"].iter().any(|ours| name == *ours))
}

fn kill(test: &str, kills: u32) -> Result<()> {
    let site =
        Site { cluster: Cluster::start(&Plan::of(2))?, subject: Subject::build(test, "mix.c")? };
    fs::create_dir(site.subject.workshop.path("tmp"))?;
    let (files, began) = (site.files()?, Instant::now());
    site.start()?.finish(TIME_LIMIT)?.success()?;
    let (mut lifetime, mut state, mut slowest) = (began.elapsed(), 1u64, Duration::ZERO);
    let mut draw = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let mut done = 0;
    while done < kills {
        let (mut job, began) = (site.start()?, Instant::now());
        let has_ended = job.ends_within(lifetime.mul_f64(draw(1000) as f64 / 1000.0))?;
        let (moment, mut victims) = (began.elapsed(), site.processes()?);
        victims.retain(is_ours);
        if has_ended || victims.is_empty() {
            job.finish(TIME_LIMIT)?.success()?;
            lifetime = began.elapsed();
            continue;
        }
        let victim = &victims[draw(victims.len())];
        // It may just have ended by itself.
        done += u32::from(
            kill_process(Pid::from_raw(victim.id as i32).context("no id")?, Signal::KILL).is_ok(),
        );
        let killed = Instant::now();
        loop {
            let (waited, left) = (killed.elapsed(), site.processes()?);
            if left.is_empty() {
                break;
            }
            ensure!(waited < PROMISED, "killing {victim:?} after {moment:?} has left {left:?}");
            thread::sleep(Duration::from_millis(20));
        }
        slowest = slowest.max(killed.elapsed());
        let outcome = job.finish(TIME_LIMIT)?;
        let reports = outcome.stderr.matches("error: ").count();
        let expected = if outcome.code() == Some(0) {
            0..=0
        } else {
            usize::from(outcome.code().is_some())..=1
        };
        ensure!(expected.contains(&reports), "killing {victim:?} after {moment:?}: {outcome}");
    }
    ensure!(site.files()? == files, "files are left: {}", site.files()?);
    eprintln!("{kills} kills; the slowest end took {slowest:?}");
    Ok(())
}
