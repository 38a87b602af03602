//! Says why a branch failed, from how its command ended and what it printed.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use boot::Error;
use sys::process::Signal;

use super::wire::VERSION;
use super::{Method, Way};
use crate::failure::{Failure, GENERAL};

/// How many of the command's last lines, and how many hosts, a report shows.
const SHOWN: usize = 4;

pub(super) enum Trouble {
    NotRun(io::Error),
    /// The command ended before the agent had greeted.
    Refused(ExitStatus),
    /// Neither a greeting nor an end came in time.
    Hung,
    WrongVersion(String),
    /// The command ended while the agent was at work.
    Dropped(ExitStatus),
    Silent {
        seconds: u32,
    },
    Garbled,
}

/// `said` is what the command printed that was not for us. `from` is this host's name.
pub(super) fn explain(
    trouble: &Trouble,
    hosts: &[&str],
    said: &str,
    method: &Method,
    from: &str,
) -> Failure {
    let (program, host) = (method.way.program(), culprits(hosts, said));
    let cannot = format!("cannot start Verbatim on {host} from {from}");
    let is_it_up = format!("check that {host} is up, and that the network reaches it");
    let (mut message, help) = match trouble {
        Trouble::NotRun(error) => (
            format!("{cannot}: cannot run {program}: {error}"),
            match method.way {
                Way::Shell { .. } => "install it, or name another in VERBATIM_REMOTE_SHELL".into(),
                Way::Srun => "put it in PATH, or set VERBATIM_REMOTE_START=ssh".into(),
            },
        ),
        Trouble::Refused(status) => {
            (format!("{cannot}: {program} {}", ended(*status)), remedy(&host, said, method, from))
        }
        Trouble::Hung => (
            format!("{cannot}: there was no answer in {} s", method.launch_timeout),
            format!(
                "{is_it_up}, and that a login there waits for no input; \
                 if it is only slow, raise VERBATIM_LAUNCH_TIMEOUT"
            ),
        ),
        Trouble::WrongVersion(version) => (
            format!("{host} has Verbatim {version}, but mpiexec is Verbatim {VERSION}"),
            format!("install the same version as {:?} on every host", method.executable),
        ),
        Trouble::Dropped(_) if let Some(last) = last_words(said) => {
            let error = Error::new(format!("lost the connection to {host}: {last}"));
            return Failure::new(
                GENERAL,
                error.with_help("see `dmesg` there for a lack of memory"),
            );
        }
        Trouble::Dropped(status) => {
            (format!("lost the connection to {host}: {program} {}", ended(*status)), is_it_up)
        }
        Trouble::Silent { seconds } => (
            format!("lost the connection to {host}: it has been silent for {seconds} s"),
            format!("{is_it_up}; if it is only overloaded, raise VERBATIM_HOST_TIMEOUT"),
        ),
        Trouble::Garbled => (
            format!("the agent on {host} sent something that mpiexec does not understand"),
            "install the same build on every host, and let no login script go on printing".into(),
        ),
    };
    let lines: Vec<_> = said.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    for line in &lines[lines.len().saturating_sub(SHOWN)..] {
        message += &format!("\n  | {}", line.replace(char::is_control, " "));
    }
    Failure::new(GENERAL, Error::new(message).with_help(help))
}

/// Why the agent ended, if its guard could still say so.
fn last_words(said: &str) -> Option<&str> {
    said.lines().find_map(|line| line.strip_prefix("error: the job has ended: "))
}

/// When one task of a step fails, srun ends the others. It names that task's node first.
fn culprits(hosts: &[&str], said: &str) -> String {
    let mut blamed =
        said.lines().filter_map(|line| line.strip_prefix("srun: error: ")?.split_once(':'));
    if let Some((host, _)) = blamed.find(|(host, _)| hosts.contains(host)) {
        return host.into();
    }
    match hosts.split_at_checked(SHOWN) {
        Some((some, rest @ [_, ..])) => format!("{} and {} more", some.join(", "), rest.len()),
        _ => hosts.join(", "),
    }
}

fn ended(status: ExitStatus) -> String {
    match status.signal() {
        Some(signal) => format!("was killed by {}", Signal(signal)),
        None => format!("exited with status {}", status.code().unwrap_or_default()),
    }
}

/// The phrases are OpenSSH's, the C library's and the shells'.
fn remedy(host: &str, said: &str, method: &Method, from: &str) -> String {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    let path = &method.executable;
    if says(&["Could not resolve"]) {
        format!("check the spelling, and that {from} can look the name up")
    } else if says(&["Host key verification failed"]) {
        format!("run `ssh {host} true` on {from} once, to check and accept its key")
    } else if says(&["Permission denied (", "authentication failures"]) {
        format!("make `ssh {host} true` work on {from} with no password, as ssh-copy-id does")
    } else if says(&["Connection refused"]) {
        format!("check that sshd runs on {host}")
    } else if says(&["No route to host", "unreachable", "timed out"]) {
        format!("check that {host} is up, and that the network reaches it")
    } else if says(&["not found", "No such file", "there is no command"]) {
        format!("install this version of Verbatim as {path:?} on {host}, or give --prefix")
    } else {
        format!("check that `{path:?} --version` runs on {host} through {}", method.way.program())
    }
}
