//! However a job ends, the status says how, and nothing is left running.

use std::os::unix::process::CommandExt;

use crate::support::*;

/// Prints its own id and those of a child and a daemon, all deaf to polite signals.
const STUBBORN: &str =
    "trap '' TERM HUP INT; sleep 300 & echo $$ $! $(setsid sleep 300 >&- & echo $!)";

#[test]
fn the_first_failure_ends_the_job_and_its_output_comes_first() {
    let rank = "[ $VERBATIM_RANK = 2 ] && { printf 'last words' >&2; exit 7; }; exec sleep 300";
    let outcome = script("-n 4", rank).run().failure(7, &["rank 2 (sh)", "status 7"]);
    assert!(outcome.err.starts_with("last words\nerror:"), "{outcome:?}");
}

#[test]
fn a_signal_is_named() {
    let rank = "ulimit -c 0; [ $VERBATIM_RANK = 1 ] && kill -SEGV $$; exec sleep 300";
    script("-n 3", rank).run().failure(139, &["rank 1", "SIGSEGV"]);
}

#[test]
fn a_failure_or_a_success_leaves_no_descendant() {
    assert_gone(&script("-n 2", STUBBORN).run().success());
    assert_gone(&script("-n 1", &format!("{STUBBORN}; exit 3")).run().failure(3, &[]).out);
}

#[test]
fn an_interrupt_reaches_the_ranks_and_ends_the_job() {
    for (signal, status) in [("TERM", 143), ("HUP", 129), ("INT", 130)] {
        let rank = format!(
            "trap 'echo saved; exit' {signal}; echo ready; while :; do sleep 1 & wait; done"
        );
        let (job, _) =
            interruptible(VERBATIM).args(["mpiexec", "-n", "2", "sh", "-c", &rank]).start(2);
        kill(signal, job.id());
        assert_eq!(finish(job).failure(status, &["interrupted", signal]).out, "saved\nsaved\n");
    }
}

#[test]
fn ranks_that_ignore_an_interrupt_are_killed() {
    let (job, pids) = script("-n 2", &format!("{STUBBORN}; wait")).start(2);
    kill("TERM", job.id());
    assert_gone(&pids.join(" "));
    finish(job).failure(143, &[]);
}

#[test]
fn a_time_limit_ends_the_job() {
    let rank = format!("{STUBBORN}; wait");
    let by_flag = script("-n 2 --timeout 1", &rank).run();
    let by_variable = script("-n 2", &rank).env("MPIEXEC_TIMEOUT", "1").run();
    for outcome in [by_flag, by_variable] {
        assert_gone(&outcome.failure(124, &["its 1 s", "MPIEXEC_TIMEOUT"]).out);
    }
}

#[test]
fn a_job_within_its_time_limit_is_left_alone() {
    for limit in ["300", "0", "-1", "", "4000000000", "9223372036854775807"] {
        let outcome = script("-n 1", "sleep 0.05; echo done").env("MPIEXEC_TIMEOUT", limit).run();
        assert_eq!(outcome.success(), "done\n");
    }
    let mut lifted = script("-n 1 --timeout 0", "sleep 1.2; echo done");
    assert_eq!(lifted.env("MPIEXEC_TIMEOUT", "1").run().success(), "done\n");
}

#[test]
fn a_time_limit_must_be_a_number() {
    mpiexec("--timeout 1m true").run().failure(2, &["--timeout", "\"1m\""]);
    mpiexec("true").env("MPIEXEC_TIMEOUT", "soon").run().failure(2, &["MPIEXEC_TIMEOUT", "soon"]);
}

#[test]
fn killing_mpiexec_or_its_whole_group_leaves_nothing() {
    for group in ["", "-"] {
        let (job, pids) =
            script("-n 2", &format!("{STUBBORN} $PPID; wait")).process_group(0).start(2);
        kill("KILL", format!("{group}{}", job.id()));
        assert_gone(&pids.join(" "));
        assert_eq!(finish(job).status, None);
    }
}

#[test]
fn killing_the_agent_leaves_nothing() {
    let (job, pids) = script("-n 2", &format!("{STUBBORN} $PPID; wait")).start(2);
    kill("KILL", pids[0].split(' ').next_back().unwrap());
    assert_gone(&pids.join(" "));
    finish(job).failure(137, &["agent"]);
}

#[test]
fn a_stalled_reader_does_not_keep_a_job_alive() {
    let (mut job, pids) = script("-n 1", "echo $$ $PPID; exec yes").start(1);
    kill("TERM", job.id());
    assert_gone(&pids[0]);
    assert_eq!(job.wait().unwrap().code(), Some(143));
}

#[test]
fn user_signals_are_passed_on() {
    let rank = "trap 'echo warned; exit 0' USR1; echo ready; while :; do sleep 1 & wait; done";
    let (job, _) = script("-n 2", rank).start(2);
    kill("USR1", job.id());
    assert_eq!(finish(job).success(), "warned\nwarned\n");
}

#[test]
fn under_nohup_a_hangup_is_ignored() {
    let (mut job, _) =
        shell("trap '' HUP; exec \"$0\" mpiexec -n 1 sh -c 'echo ready; cat'").start(1);
    kill("HUP", job.id());
    drop(job.stdin.take());
    finish(job).success();
}

#[test]
fn earlier_children_of_the_calling_script_are_spared() {
    let outcome = shell("sleep 300 >&- 2>&- & echo $!; exec \"$0\" mpiexec -n 1 false").run();
    let pid = outcome.failure(1, &[]).out;
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).unwrap();
    kill("KILL", pid.trim());
    assert!(!stat.contains(") Z "), "{stat}");
}
