//! Real ranks: each test starts this very executable under mpiexec, to run only itself.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::{self, Command};
use std::time::Duration;
use std::{env, thread};

use boot::Job;
use boot::protocol::{TICKET_VARIABLE, Ticket};
use sys::process::Inherited;

use crate::support::*;

const AS_RANK: &str = "TEST_RUNS_AS_RANK";

/// In a rank, runs `rank` and exits. In the test proper, returns a command for the shell `line`,
/// in which `"$SELF" $ONLY` starts a rank.
fn with_ranks(line: &str, rank: impl FnOnce()) -> Command {
    if env::var_os(AS_RANK).is_some() {
        rank();
        process::exit(0);
    }
    let only = format!("--exact {} --nocapture --quiet", thread::current().name().unwrap());
    let mut command = shell(line);
    command.env(AS_RANK, "1").env("SELF", env::current_exe().unwrap()).env("ONLY", only);
    command
}

fn job(flags: &str, rank: impl FnOnce(&Job)) -> Outcome {
    with_ranks(&format!("mpiexec {flags} \"$SELF\" $ONLY"), || rank(&Job::join().unwrap())).run()
}

/// The ranks' own lines, without the test harness's.
fn said(outcome: Outcome) -> Vec<String> {
    outcome.sorted().iter().filter_map(|line| Some(line.strip_prefix("> ")?.into())).collect()
}

fn introduce() {
    let job = Job::join().unwrap_or_else(|error| {
        eprint!("{}", error.report("refused"));
        process::exit(9)
    });
    let everyone = job.exchange(&[job.rank() as u8]).unwrap().concat();
    println!("> {}/{} app {} {everyone:?}", job.rank(), job.size(), job.appnum());
    job.finish();
}

fn hang() {
    thread::sleep(Duration::from_secs(300));
}

#[test]
fn ranks_learn_their_places() {
    let outcome = with_ranks("mpiexec -n 2 \"$SELF\" $ONLY : \"$SELF\" $ONLY", introduce).run();
    assert_eq!(
        said(outcome),
        ["0/3 app 0 [0, 1, 2]", "1/3 app 0 [0, 1, 2]", "2/3 app 1 [0, 1, 2]"]
    );
}

#[test]
fn exchanges_of_any_length_follow_each_other() {
    let outcome = job("-n 5", |job| {
        for length in [0, 1, 200_000, 3] {
            let part = |rank: u32| vec![rank as u8; length * rank as usize];
            assert!(
                job.exchange(&part(job.rank())).unwrap() == (0..5).map(part).collect::<Vec<_>>()
            );
        }
        println!("> done");
        job.finish();
    });
    assert_eq!(said(outcome), ["done"; 5]);
}

#[test]
fn hundreds_of_ranks_join_under_a_low_soft_limit() {
    let outcome = with_ranks("ulimit -Sn 1024; mpiexec -n 512 \"$SELF\" $ONLY", introduce).run();
    assert_eq!(said(outcome).len(), 512);
}

#[test]
fn a_script_may_run_one_program_after_another() {
    let line = "mpiexec -n 2 sh -c 'exec 3>&- 9>&-; \"$SELF\" $ONLY; \"$SELF\" $ONLY; true'";
    let (first, second) = ("0/2 app 0 [0, 1]", "1/2 app 0 [0, 1]");
    assert_eq!(said(with_ranks(line, introduce).run()), [first, first, second, second]);
}

#[test]
fn a_program_that_a_rank_starts_is_a_job_of_its_own() {
    let rank = || {
        if env::var_os("CHILD").is_some() {
            return introduce();
        }
        let job = Job::join().unwrap();
        let mut child = Command::new(env::current_exe().unwrap());
        assert!(child.args(env::args().skip(1)).env("CHILD", "1").status().unwrap().success());
        job.finish();
    };
    assert_eq!(said(with_ranks("mpiexec -n 2 \"$SELF\" $ONLY", rank).run()), ["0/1 app 0 [0]"; 2]);
}

#[test]
fn a_wrapper_that_closes_the_socket_is_explained() {
    let close = "IFS=: read -r _ _ _ _ n _ <<< $VERBATIM_TICKET; exec {n}>&-";
    let line = format!("mpiexec -n 2 bash -c '{close}; \"$SELF\" $ONLY'");
    with_ranks(&line, introduce).run().failure(9, &["was closed", "close_fds"]);
}

#[test]
fn alone_it_is_one_rank_unless_another_launcher_started_several() {
    let alone = |name, value| with_ranks("\"$SELF\" $ONLY", introduce).env(name, value).run();
    assert_eq!(said(alone("PMI_SIZE", "1")), ["0/1 app 0 [0]"]);
    for name in ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS", TICKET_VARIABLE] {
        let outcome = alone(name, "4");
        assert!(outcome.status == Some(9) && outcome.err.contains(name), "{outcome:?}");
    }
    assert!(alone("VERBATIM_SPIN", "1").err.contains("nearest is VERBATIM_SPIN_US"));
}

#[test]
fn without_its_ticket_a_rank_runs_alone() {
    let line = "mpiexec -n 2 env -u VERBATIM_TICKET \"$SELF\" $ONLY";
    assert_eq!(said(with_ranks(line, introduce).run()), ["0/1 app 0 [0]"; 2]);
}

#[test]
fn of_many_aborts_one_is_reported() {
    let outcome = job("-n 4", |job| {
        job.exchange(&[]).unwrap();
        if job.rank() > 0 {
            job.abort(42, "error: it broke");
        }
        hang();
    });
    assert_eq!(outcome.failure(42, &[]).err, "error: it broke\n");
}

#[test]
fn a_lone_abort_is_never_mistaken_for_success() {
    let rank = || Job::join().unwrap().abort(256, "error: it broke\n");
    with_ranks("\"$SELF\" $ONLY", rank).run().failure(1, &["it broke"]);
}

#[test]
fn exiting_without_finalising_ends_the_job() {
    let outcome = job("-n 3", |job| if job.rank() == 1 { process::exit(0) } else { hang() });
    outcome.failure(1, &["rank 1", "without calling MPI_Finalize"]);
}

#[test]
fn a_death_inside_a_script_that_goes_on_is_noticed() {
    let line = "mpiexec -n 1 sh -c '\"$SELF\" $ONLY; sleep 300'";
    with_ranks(line, || drop(Job::join())).run().failure(1, &["rank 0", "left the job"]);
}

#[test]
fn nobody_waits_for_a_rank_that_never_joined() {
    let outcome = with_ranks("mpiexec \"$SELF\" $ONLY : true", introduce).run();
    outcome.failure(1, &["rank 1 (true)", "without joining"]);
}

#[test]
fn a_failure_after_finalising_lets_the_others_finish() {
    let outcome = job("-n 2", |job| {
        job.finish();
        if job.rank() == 0 {
            process::exit(5);
        }
        thread::sleep(Duration::from_secs(1));
        println!("survived");
    });
    assert!(outcome.failure(5, &["rank 0", "after MPI_Finalize"]).out.contains("survived"));
}

#[test]
fn another_version_is_refused_once() {
    let outcome = with_ranks("mpiexec -n 3 \"$SELF\" $ONLY", || {
        let ticket: Ticket = env::var(TICKET_VARIABLE).unwrap().parse().unwrap();
        let (_mine, theirs) = UnixStream::pair().unwrap();
        Inherited::claim(ticket.door)
            .unwrap()
            .send_socket(b"Verbatim 0.0.0", theirs.as_fd())
            .unwrap();
        hang();
    })
    .run();
    outcome.failure(1, &["0.0.0", env!("CARGO_PKG_VERSION")]);
}
