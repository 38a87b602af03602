//! Spawning without Verbatim's mpiexec: the root starts the children's launcher itself, and a thread
//! is that launcher's employer.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::{mem, process};

use sys::topology;

use super::names;
use crate::errand::{self, Errand, Reply};
use crate::last_words::print_error;
use crate::launcher::send_all;
use crate::protocol::{self, GREETING, Request};
use crate::{Error, Job};

/// Each with the process that started it: a forked child inherits the list, but not the threads.
static THREADS: Mutex<Vec<(u32, JoinHandle<()>)>> = Mutex::new(Vec::new());

fn threads() -> MutexGuard<'static, Vec<(u32, JoinHandle<()>)>> {
    THREADS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn has_spawned_jobs() -> bool {
    !threads().is_empty()
}

/// As mpiexec would. They end with this process.
pub fn await_spawned_jobs() {
    sys::process::flush_c_stdio();
    let started = mem::take(&mut *threads());
    for (starter, thread) in started {
        if starter == process::id() { drop(thread.join()) } else { mem::forget(thread) }
    }
}

/// As many as mpiexec would start here.
pub(super) fn slots() -> u32 {
    static SLOTS: OnceLock<usize> = OnceLock::new();
    let count = || {
        let cpus = topology::describe(Path::new(topology::SYSFS), &topology::allowed_cpus());
        let cores: BTreeSet<_> = cpus.iter().map(|cpu| (cpu.package, cpu.core)).collect();
        cores.len().min(topology::cpu_quota().unwrap_or(usize::MAX))
    };
    *SLOTS.get_or_init(count) as u32
}

pub(super) fn spawn(job: &'static Job, id: u128, errand: &Errand) -> Result<Reply, Error> {
    let launcher = launcher();
    let start = || -> io::Result<_> {
        let (socket, theirs) = UnixStream::pair()?;
        let mut command = Command::new(&launcher);
        // The children get it back with the rest of the environment.
        command.arg("spawn").env_remove("LD_PRELOAD").stdin(OwnedFd::from(theirs));
        let child = command.spawn()?;
        let commission = errand::pack([GREETING.into(), errand.encode()]);
        let (started, reply) = mpsc::channel();
        let employ = move || employ(job, id, child, &socket, commission, started);
        let builder = thread::Builder::new().name("verbatim-spawn".into());
        let thread = sys::threads::with_signals_blocked(|| builder.spawn(employ))?;
        threads().retain(|(_, thread)| !thread.is_finished());
        threads().push((process::id(), thread));
        Ok(reply)
    };
    let reply = start().map_err(|error| {
        Error::new(format!("cannot run {}: {error}", launcher.display()))
            .with_help("keep Verbatim's bin directory beside its lib, or put it in PATH")
    })?;
    reply.recv().map_err(|_| Error::new(format!("{} ended without a word", launcher.display())))
}

/// The one that came with this library.
fn launcher() -> PathBuf {
    let library = sys::dynamic::own_file();
    let beside = library.and_then(|file| Some(file.parent()?.parent()?.join("bin/verbatim")));
    beside.filter(|file| file.exists()).unwrap_or_else(|| "verbatim".into())
}

/// Serves the launcher until it ends, and collects it.
fn employ(
    job: &Job,
    id: u128,
    mut launcher: Child,
    mut socket: &UnixStream,
    commission: Vec<u8>,
    started: Sender<Reply>,
) {
    let mut started = Some(started);
    let serve = || -> Option<()> {
        let (mut received, mut piece) = (Vec::new(), [0; 4096]);
        send_all(socket, &protocol::encode_answer([commission])).ok()?;
        loop {
            let Some(request) = Request::take_from(&mut received).ok()? else {
                let len = socket.read(&mut piece).ok().filter(|&len| len > 0)?;
                received.extend(&piece[..len]);
                continue;
            };
            let Request::Errand(bytes) = request else { return None };
            match Errand::decode(&bytes)? {
                Errand::Started(reply) => started.take()?.send(Ok(reply)).ok()?,
                Errand::Failed { report, .. } if started.is_some() => {
                    started.take()?.send(Err(report)).ok()?;
                }
                Errand::Failed { status, report, is_attached: true } => {
                    job.abort(status.into(), &report)
                }
                Errand::Failed { report, .. } => print_error(&report),
                errand => {
                    let reply = errand::encode_reply(&names::serve(job, id, &errand));
                    send_all(socket, &protocol::encode_answer([reply])).ok()?;
                }
            }
        }
    };
    serve();
    let _ = socket.shutdown(std::net::Shutdown::Both);
    // The program may have collected it already.
    let _ = launcher.wait();
}
