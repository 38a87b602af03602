//! This process's membership of its job, which the world model and all sessions share.
//!
//! The ranks can meet only once, so the first to open MPI joins the job, and the process stays
//! connected until it exits. In between, MPI may be closed and opened again without the peers' help.

#![allow(unsafe_code)]

use std::cell::{Cell, OnceCell};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::time::Duration;

use boot::Job;
use boot::settings::Settings;
use engine::Engine;

use crate::constants::{Class, ThreadLevel};
use crate::{Error, Mpi, Result, bsend, check, comm, info};

/// How long an exiting process waits for the goodbyes of peers that need nothing more of it.
const COURTESY: Duration = Duration::from_millis(500);

/// The open sessions, and the world model as one more.
static OPEN: AtomicUsize = AtomicUsize::new(0);
/// Outside the lock, so that any thread can abort at any time.
static JOB: OnceLock<Job> = OnceLock::new();
/// The process whose exit handler is due, or 0. A forked child inherits the handler.
static EXITING_PROCESS: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Model {
    World,
    Session,
}

#[derive(Default)]
pub(crate) struct Membership {
    /// Those that the engine started with.
    pub settings: OnceCell<Settings>,
    /// Why MPI cannot be opened any more.
    refusal: OnceCell<Error>,
    has_had_sessions: Cell<bool>,
    has_many_threads: Cell<bool>,
}

impl Membership {
    /// Whether the program has asked for `MPI_THREAD_MULTIPLE`, in either model.
    pub fn has_many_threads(&self) -> bool {
        self.has_many_threads.get()
    }

    pub fn has_had_sessions(&self) -> bool {
        self.has_had_sessions.get()
    }
}

#[inline(always)]
pub fn is_open() -> bool {
    OPEN.load(Acquire) != 0
}

pub(crate) fn job() -> Option<&'static Job> {
    JOB.get()
}

/// Collective over the job the first time, and local ever after.
pub(crate) fn open(mpi: &'static Mpi, model: Model, level: ThreadLevel) -> Result<()> {
    let membership = &mpi.membership;
    // Libraries that each have a session cannot take turns with each other's threads.
    if level == ThreadLevel::Multiple || is_open() {
        engine::lock::switch_on();
    }
    membership.has_many_threads.update(|has| has || level == ThreadLevel::Multiple);
    if let Some(refusal) = membership.refusal.get() {
        return Err(refusal.clone());
    }
    match JOB.get() {
        None => join(mpi).map_err(|failure| {
            let error = Error::new(Class::Other, failure.to_string());
            let error = failure.help().into_iter().fold(error, Error::help);
            membership.refusal.get_or_init(|| error).clone()
        })?,
        Some(job) if !is_open() => job.resume(),
        Some(_) => {}
    }
    membership.has_had_sessions.update(|had| had || model == Model::Session);
    OPEN.fetch_add(1, Release);
    Ok(())
}

fn join(mpi: &'static Mpi) -> std::result::Result<(), boot::Error> {
    let job = Job::join()?;
    let job = *mpi.job.get_or_init(|| JOB.get_or_init(|| job));
    data::Scratch::on_lack_of_memory(end_for_lack_of_memory);
    let settings = Settings::from_env()?;
    let engine = Engine::join(job, mpi.membership.settings.get_or_init(|| settings))?;
    mpi.engine.get_or_init(|| engine);
    mpi.devices.start(mpi.engine().settings());
    comm::reserve_contexts(mpi);
    info::describe_job(mpi);
    check::begin(mpi);
    crate::watch::begin(mpi).map_err(|error| {
        boot::Error::new(format!("cannot open the socket for `verbatim status`: {error}"))
    })
}

/// Peers are in the middle of the same operation, so an error could not be returned.
fn end_for_lack_of_memory(len: usize) -> ! {
    let job = JOB.get().expect("it has been joined");
    let error = boot::Error::new(format!("out of memory: MPI needs {len} more bytes for data on its way"))
        .with_help("raise `ulimit -v` or the job's memory, send less in one call, or lower VERBATIM_UNEXPECTED_BUDGET");
    job.abort(1, &error.report(&format!("error: rank {} on {}", job.rank(), sys::host::name())))
}

/// Undoes one `open`. After the last, the process may exit or compute for as long as it likes.
pub(crate) fn close(mpi: &'static Mpi, model: Model) {
    let has_had_sessions = mpi.membership.has_had_sessions.get();
    if has_had_sessions {
        // No barrier says that the peers have what this process was still to send them.
        let is_settled = || bsend::is_all_sent(mpi) && mpi.engine().is_settled();
        mpi.wait(|| (OPEN.load(Relaxed) > 1 || is_settled()).then_some(()));
    }
    if OPEN.load(Relaxed) == 1 {
        check::await_comparisons(mpi);
        mpi.server.close(mpi);
    }
    // `MPI_Finalize` is collective over connected jobs too, unless a session may need them.
    if model == Model::World && OPEN.load(Relaxed) == 1 {
        mpi.engine().part_from_all();
        // After sessions, which are not collective, that waits until the process exits.
        if !has_had_sessions {
            mpi.engine().serve_peers();
        }
    }
    if OPEN.fetch_sub(1, Release) > 1 {
        return;
    }
    crate::dynamic::finish(mpi);
    // A program of the world model alone may well end without running exit handlers.
    JOB.get().inspect(|job| if has_had_sessions { job.pause() } else { job.finish() });
    let is_due = EXITING_PROCESS.swap(std::process::id(), Relaxed) != 0;
    if !is_due && !sys::process::at_exit(on_exit) {
        leave(mpi, 0);
    }
}

fn on_exit(status: i32) {
    // If MPI is open again, a later exit handler may yet close it.
    if EXITING_PROCESS.swap(0, Relaxed) == std::process::id() && !is_open() {
        // SAFETY: MPI is closed, so other threads make only the calls that are always safe.
        let (held, mpi) = unsafe { Mpi::enter_from_any_thread() };
        leave(mpi, status);
        drop(held);
        // They may have been waiting for that. A failure must not wait for them.
        if status == 0 && boot::family::has_spawned_jobs() {
            boot::family::await_spawned_jobs();
        }
    }
}

fn leave(mpi: &Mpi, status: i32) {
    let exiting = Error::new(Class::Other, "the process is exiting, and has left its job")
        .help("keep a session open for as long as an exit handler needs MPI");
    if mpi.membership.refusal.set(exiting).is_err() {
        return;
    }
    // After sessions, peers may still be at work. A failure must not wait for them: it ends the job.
    let is_needed = mpi.membership.has_had_sessions.get() && status == 0;
    if is_needed && check::is_on() {
        check::report_leaks_alone(mpi);
    }
    sys::process::flush_c_stdio();
    if is_needed {
        mpi.engine().part_from_all();
    }
    mpi.engine().leave((!is_needed).then_some(COURTESY));
    JOB.get().filter(|_| is_needed).inspect(|job| job.finish());
}
