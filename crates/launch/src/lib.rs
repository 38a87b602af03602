//! `mpiexec`: starts a job's ranks on its hosts, serves their start-up, and ends them together.
//!
//! ```text
//! mpiexec                  options -> plan, then the guard: passes signals on, waits
//! `- verbatim-agent        the supervisor, under the head; output is written by a second thread
//!    |- rank 0 ...
//!    `- ssh node1 ...      a branch of the tree; a job on one host has none
//!       : verbatim agent   the guard on node1
//!       `- verbatim-agent  its supervisor
//!          |- rank 4 ...
//!          `- ssh node2 ...
//! ```
//!
//! A job that is spawned has a tree of its own, under a `verbatim spawn` on mpiexec's host.
//!
//! Whichever of a host's two processes is killed, the other ends everything below it. An agent that
//! loses its parent does the same.

mod commission;
mod failure;
mod guard;
mod head;
mod hosts;
mod mapping;
mod options;
mod output;
mod placement;
mod plan;
mod program;
mod start;
mod supervisor;
mod tree;

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use sys::process::Poller;

use failure::Failure;
use guard::Role;
use head::{Employer, Head};
use mapping::Machine;
use options::Invocation;
use plan::Plan;
pub use program::redirection;
use supervisor::{Post, Source};
use tree::{Arrival, Uplink};

/// Runs `mpiexec` with `arguments`, and returns its exit status. Verbatim is installed in `prefix`.
///
/// The caller must have only one thread, and must exit with the status at once: when a job is
/// started, this returns in two processes.
pub fn mpiexec(arguments: Vec<OsString>, prefix: &Path) -> u8 {
    lead(arguments, prefix).unwrap_or_else(complain)
}

/// Serves the mpiexec at the other end of standard input and output, on the same terms.
pub fn agent(prefix: &Path) -> u8 {
    follow(prefix).unwrap_or_else(complain)
}

/// Runs a spawned job for whoever is at the other end of standard input, on the same terms.
pub fn spawn(prefix: &Path) -> u8 {
    work_for_employer(prefix).unwrap_or_else(complain)
}

fn work_for_employer(prefix: &Path) -> Result<u8, Failure> {
    let (mut employer, machine) = (Employer::take_from_input()?, Machine::here());
    match commission::plan(&employer.link.hear()?, prefix, &machine) {
        Ok(plan) => {
            employer.counts = plan.heirloom.iter().flat_map(|it| it.counts.clone()).collect();
            run(&plan, prefix, machine, Some(employer))
        }
        Err(failure) => Ok(employer.report_end(failure, true, "")),
    }
}

fn lead(arguments: Vec<OsString>, prefix: &Path) -> Result<u8, Failure> {
    let options = match options::parse(arguments).map_err(Failure::usage)? {
        Invocation::Help => return print(&options::help()),
        Invocation::Version => {
            return print(concat!("mpiexec (Verbatim) ", env!("CARGO_PKG_VERSION"), "\n"));
        }
        Invocation::Run(options) => options,
    };
    let machine = Machine::here();
    let plan = Plan::new(&options, prefix, &machine)?;
    for warning in &plan.warnings {
        tell(&warning.report("warning"));
    }
    run(&plan, prefix, machine, None)
}

fn run(
    plan: &Plan,
    prefix: &Path,
    machine: Machine,
    employer: Option<Employer>,
) -> Result<u8, Failure> {
    let briefing = &plan.briefing;
    let spans_hosts = briefing.hosts.len() > 1;
    let (input, forwarded) = UnixStream::pair()?;
    match guard::split(spans_hosts)? {
        Role::Guard(guard) => {
            if spans_hosts {
                head::forward_when_asked(forwarded)?;
            }
            Ok(guard.watch()?)
        }
        Role::Supervisor(link) => {
            drop(forwarded);
            let poller = Poller::new()?;
            let mut head = Head::new(plan, input, employer, &poller, Source::Superior.key())?;
            let (own, library_dir) = (&briefing.hosts[0], &prefix.join("lib"));
            let post = Post { briefing, own, parent: own.id, machine, library_dir };
            supervisor::run(post, link, &mut head, &poller)
        }
    }
}

fn follow(prefix: &Path) -> Result<u8, Failure> {
    let arrival = Arrival::new()?;
    match guard::split(false)? {
        Role::Guard(guard) => Ok(guard.watch()?),
        Role::Supervisor(link) => {
            let poller = Poller::new()?;
            let mut uplink = Uplink::new(&arrival, &poller, Source::Superior.key())?;
            let (briefing, own, parent) = (&arrival.briefing, &arrival.own, arrival.parent);
            let (machine, library_dir) = (Machine::here(), &prefix.join("lib"));
            let post = Post { briefing, own, parent, machine, library_dir };
            supervisor::run(post, link, &mut uplink, &poller)
        }
    }
}

fn complain(failure: Failure) -> u8 {
    tell(&failure.report);
    failure.status
}

fn print(text: &str) -> Result<u8, Failure> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(0),
    }
}

/// Unlike `eprint!`, does not panic when standard error is closed.
fn tell(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
