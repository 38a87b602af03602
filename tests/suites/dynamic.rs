//! Jobs that spawn or find each other: how they end, on several hosts, and over verbs.
//!
//! Each case is a line of shell around `programs/jobs.c`, which checks its own messages.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, iter, thread};

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::cluster::{Cluster, Plan};
use xtask::paths;
use xtask::process::{Outcome, Run};
use xtask::standin::Build;

use crate::compile::{Workshop, mpicc, program};
use crate::counters::{counted, counter};
use crate::job::{TIME_LIMIT, mentions};

pub fn tests() -> Vec<Trial> {
    crate::tests![
        a_spawned_job_and_its_parent_end_as_they_are_connected,
        separate_jobs_meet_and_part,
        a_loop_of_spawns_does_not_grow,
        children_take_the_free_slots_of_other_hosts,
        jobs_talk_by_verbs_where_both_can,
    ]
}

struct Desk {
    workshop: Workshop,
    jobs: PathBuf,
    cluster: Option<Cluster>,
}

impl Desk {
    fn new(name: &str) -> Result<Desk> {
        let workshop = Workshop::new(&format!("dynamic/{name}"))?;
        let jobs = workshop.build(&mut mpicc(), &program("jobs.c"))?;
        Ok(Desk { workshop, jobs, cluster: None })
    }

    /// Runs `script` with none of an earlier one's files, and checks that it leaves no process.
    fn run(&self, script: &str) -> Result<Outcome> {
        let on_cluster = self.cluster.as_ref().map(|cluster| cluster.host(0).command("bash"));
        let mut bash = on_cluster.unwrap_or_else(|| Command::new("bash"));
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = iter::once(paths::dist().join("bin")).chain(env::split_paths(&inherited));
        let text = format!("cd \"$HERE\" && rm -f ended lingered port || exit\n{script}");
        bash.arg(self.workshop.write("script.sh", &text)?).env("PATH", env::join_paths(path)?);
        bash.env("HERE", self.workshop.path("")).env_remove("SLURM_JOB_ID");
        let outcome = bash.env_remove("PBS_NODEFILE").capture(TIME_LIMIT)?;

        let (jobs, began) = (self.jobs.canonicalize()?, Instant::now());
        let is_ours =
            |it: fs::DirEntry| fs::read_link(it.path().join("exe")).is_ok_and(|it| it == jobs);
        while fs::read_dir("/proc")?.flatten().any(is_ours) {
            ensure!(began.elapsed() < TIME_LIMIT, "a process is left by {outcome}");
            thread::sleep(Duration::from_millis(10));
        }
        Ok(outcome)
    }

    /// Checks for success, and for these lines in some order.
    fn prints(&self, script: &str, expected: &[&str]) -> Result<()> {
        let outcome = self.run(script)?.success()?;
        let mut lines: Vec<_> = outcome.stdout.lines().collect();
        lines.sort();
        ensure!(lines == expected && outcome.stderr.is_empty(), "expected {expected:?}: {outcome}");
        Ok(())
    }

    /// Checks for `status`, and for one error that has all of `phrases`.
    fn fails(&self, script: &str, status: i32, phrases: &[&str]) -> Result<Outcome> {
        let outcome = self.run(script)?;
        let errors = outcome.stderr.matches("error: ").count();
        ensure!((outcome.code(), errors) == (Some(status), 1), "expected {status} from {outcome}");
        mentions(&outcome, &outcome.stderr, phrases).map(|()| outcome)
    }
}

fn a_spawned_job_and_its_parent_end_as_they_are_connected() -> Result<()> {
    let desk = Desk::new("endings")?;
    for (launcher, status_after_parting) in [("mpiexec -n 1", 7), ("", 0)] {
        let spawn = |role: &str| format!("{launcher} ./jobs spawn 2 {role}");
        desk.prints(&spawn("pwd wdir /"), &["/", "/"])?;
        desk.prints(&spawn("linger"), &[])?;
        desk.prints(&spawn("outlive"), &["rank 0 went on", "rank 1 went on"])?;
        desk.prints(&spawn("precede"), &["rank 0 went on"])?;
        desk.prints(&format!("{launcher} ./jobs reopen"), &[])?;
        desk.fails(&spawn("abort"), 42, &["rank 1", "MPI_Abort", "spawned as ./jobs"])?;
        desk.fails(&spawn("die"), 137, &["rank 1 (./jobs)", "SIGKILL", "spawned as ./jobs"])?;
        let outcome = desk.fails(&spawn("fail_later"), status_after_parting, &["status 7"])?;
        mentions(&outcome, &outcome.stdout, &["rank 0 went on"])?;
        desk.fails(&spawn("never path /absent wdir /absent"), 1, &["MPI_ERR_SPAWN", "/absent"])?;
        // Nobody is in MPI, so only the end of the launcher or the parent can end the children.
        let killed = format!("{} & until [ -e lingered ]; do sleep 0.01; done", spawn("stay"));
        for signal in ["KILL", "TERM"] {
            desk.run(&format!("{killed}; kill -{signal} $!; ! wait $!"))?.success()?;
        }
    }
    desk.fails("mpiexec -n 1 ./jobs spawn 1 leave_a_name", 7, &["MPI_Abort"]).map(drop)
}

fn separate_jobs_meet_and_part() -> Result<()> {
    let desk = Desk::new("separate")?;
    let pair = |name: &str, role: &str| {
        format!("mpiexec -n 2 ./jobs serve {name} {role} & ./jobs call {name} {role} && wait $!")
    };
    let outcome = desk.run(&pair("service-$$", "where"))?.success()?;
    mentions(&outcome, &outcome.stdout, &["child 0 of 1"])?;
    desk.prints(&pair("./port", "linger"), &[])?;
    desk.prints(&pair("./port", "outlive"), &["rank 0 went on"])?;
    let script = "./jobs call ./port die & exec mpiexec -n 2 ./jobs serve ./port die";
    desk.fails(script, 1, &["lost the connection to rank 0 of a connected job"]).map(drop)
}

/// The program prints by how many bytes its heap has grown. malloc's own cache would count.
fn a_loop_of_spawns_does_not_grow() -> Result<()> {
    const ROUNDS: i64 = 20;
    let desk = Desk::new("loop")?;
    for launcher in ["mpiexec -n 2", ""] {
        let script = format!("GLIBC_TUNABLES=glibc.malloc.tcache_count=0 {launcher} ./jobs loop");
        let outcome = desk.run(&format!("{script} {ROUNDS}"))?.success()?;
        let is_steady = |line: &str| line.parse().is_ok_and(|bytes: i64| bytes < 16 * ROUNDS);
        ensure!(!outcome.stdout.is_empty() && outcome.stdout.lines().all(is_steady), "{outcome}");
    }
    Ok(())
}

fn children_take_the_free_slots_of_other_hosts() -> Result<()> {
    let desk = Desk { cluster: Some(Cluster::start(&Plan::of(3))?), ..Desk::new("hosts")? };
    let tcp = "export VERBATIM_NETWORK=tcp;";
    let mpiexec = format!("{tcp} mpiexec -host node0:1,node1:2,node2:2 -n 2 ./jobs spawn");
    desk.prints(
        &format!("{mpiexec} 9 where soft 1:9"),
        &["child 0 of 3 on node1 in 5", "child 1 of 3 on node2 in 5", "child 2 of 3 on node2 in 5"],
    )?;
    desk.prints(
        &format!("{mpiexec} 2 where host node2,localhost"),
        &["child 0 of 2 on node2 in 5", "child 1 of 2 on node1 in 5"],
    )?;
    desk.fails(&format!("{mpiexec} 3 die"), 137, &["rank 2 (./jobs) on node2", "SIGKILL"])?;

    let outcome = desk.run(&format!("{tcp} ./jobs spawn 1 where host node1"))?.success()?;
    mentions(&outcome, &outcome.stdout, &["child 0 of 1 on node1"])?;
    let serve = "mpiexec -host node1,node2 ./jobs serve ./port outlive";
    desk.prints(
        &format!("{tcp} {serve} & ./jobs call ./port outlive && wait $!"),
        &["rank 0 went on"],
    )
}

fn jobs_talk_by_verbs_where_both_can() -> Result<()> {
    let (desk, fabric) = (Desk::new("verbs")?, tempfile::tempdir()?);
    let library = Build::Full.directory()?;
    let [library, fabric] = [&*library, fabric.path()].map(|it| it.display().to_string());
    let run = |script: &str| {
        let (library, fabric) = (shlex::try_quote(&library)?, shlex::try_quote(&fabric)?);
        let exports =
            format!("LD_LIBRARY_PATH={library} STANDIN_FABRIC={fabric} VERBATIM_COUNTERS=on");
        let outcome = desk.run(&format!("export {exports}; {script}"))?.success()?;
        ensure!(!outcome.stderr.contains("verbs stand-in:"), "a rule was broken: {outcome}");
        Ok(outcome)
    };
    // Each job shares memory, so only the traffic between them can be counted.
    let outcome = run("mpiexec -n 2 ./jobs spawn 2 where")?;
    counted(&outcome, &["verbs_srq_frames", "verbs_zero_copy_bytes"])?;
    ensure!(counter(&outcome, "tcp_bytes_sent").is_err(), "TCP was used: {outcome}");
    run("VERBATIM_SHM=off VERBATIM_VERBS_XRC=on mpiexec -n 2 ./jobs spawn 2 where")?;
    run("./jobs loop 3")?;

    let call = "VERBATIM_NETWORK=tcp ./jobs call ./port linger";
    let outcome = run(&format!("./jobs serve ./port linger & {call} && wait $!"))?;
    counted(&outcome, &["tcp_bytes_sent"])
}
