//! The world model's start and end, and questions that any thread may ask at any time.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{LazyLock, OnceLock};
use std::thread::{self, ThreadId};
use std::time::Instant;

use boot::Job;
use boot::settings::{InitialErrhandler, Settings};

use crate::constants::{
    COMM_SELF, COMM_WORLD, Class, ERRORS_ABORT, ERRORS_ARE_FATAL, ERRORS_RETURN, ThreadLevel,
};
use crate::membership::{self, Model};
use crate::{Error, Handle, Mpi, Result, call, check, comm};

const NOT_STARTED: u8 = 0;
const RUNNING: u8 = 1;
const FINALIZED: u8 = 2;

/// Of the world model. Sessions leave it alone.
static PHASE: AtomicU8 = AtomicU8::new(NOT_STARTED);
/// The thread that called `MPI_Init`, and the level that it asked for.
static MAIN_THREAD: OnceLock<(ThreadId, ThreadLevel)> = OnceLock::new();
/// The same for the first session, which libraries are told in a program that has only sessions.
static SESSION_THREAD: OnceLock<(ThreadId, ThreadLevel)> = OnceLock::new();

pub(crate) fn has_world() -> bool {
    PHASE.load(Acquire) == RUNNING
}

/// For a call that needs `MPI_Init` or a session, and has neither.
#[cold]
#[inline(never)]
pub fn not_open() -> Error {
    match SESSION_THREAD.get() {
        Some(_) if PHASE.load(Acquire) == NOT_STARTED => {
            Error::new(Class::Other, "every session has been finalised")
                .help("call MPI_Session_finalize last, or open another session")
        }
        _ => wrong_phase(),
    }
}

fn wrong_phase() -> Error {
    let (summary, help) = match PHASE.load(Acquire) {
        NOT_STARTED => ("MPI is not initialised", "call MPI_Init or MPI_Init_thread first"),
        RUNNING => ("MPI is already initialised", "ask MPI_Initialized before initialising it"),
        _ => ("MPI has been finalised", "call MPI_Finalize last; only a session can follow it"),
    };
    Error::new(Class::Other, summary).help(help)
}

pub fn init(mpi: &'static Mpi) -> Result<()> {
    init_thread(mpi, ThreadLevel::Single).map(drop)
}

pub fn init_thread(mpi: &'static Mpi, required: ThreadLevel) -> Result<ThreadLevel> {
    if PHASE.load(Acquire) != NOT_STARTED {
        return Err(wrong_phase());
    }
    membership::open(mpi, Model::World, required)?;
    comm::predefine(mpi)?;
    crate::watch::begin_between_hosts(mpi);
    crate::dynamic::meet_parent(mpi)?;
    MAIN_THREAD.get_or_init(|| (thread::current().id(), required));
    PHASE.store(RUNNING, Release);
    Ok(required)
}

pub(crate) fn note_session(level: ThreadLevel) {
    SESSION_THREAD.get_or_init(|| (thread::current().id(), level));
}

pub fn finalize(mpi: &'static Mpi) -> Result<()> {
    if !has_world() {
        return Err(wrong_phase());
    }
    // Libraries clean up in these callbacks, and may still communicate.
    for handle in [COMM_SELF, COMM_WORLD] {
        mpi.comms.get("comm", handle)?.attributes.delete_all(mpi, handle)?;
    }
    check::await_comparisons(mpi);
    // Nobody leaves while another still needs it to send, or to answer an offer.
    let world = mpi.comms.get("comm", COMM_WORLD)?;
    call::last(mpi, &world, async |call| coll::message::barrier(&call.link()).await)?;
    if check::is_on() {
        check::report_leaks_together(mpi, &world)?;
    }
    crate::watch::end_between_hosts(mpi);
    for handle in [COMM_SELF, COMM_WORLD] {
        mpi.comms.withdraw(handle);
    }
    PHASE.store(FINALIZED, Release);
    membership::close(mpi, Model::World);
    Ok(())
}

/// A bad value is fatal, like the report of it that is to come.
pub(crate) fn initial_choice(mpi: &Mpi) -> InitialErrhandler {
    let settings = mpi.membership.settings.get().cloned();
    let settings =
        settings.or_else(|| Settings::only(|name| name == "VERBATIM_INITIAL_ERRHANDLER").ok());
    settings.unwrap_or_default().initial_errhandler
}

pub(crate) fn initial_errhandler(mpi: &Mpi) -> Handle {
    match initial_choice(mpi) {
        InitialErrhandler::AreFatal => ERRORS_ARE_FATAL,
        InitialErrhandler::Abort => ERRORS_ABORT,
        InitialErrhandler::Return => ERRORS_RETURN,
    }
}

pub fn abort(code: i32) -> Result<()> {
    let who = membership::job().map_or("a process".into(), |job| format!("rank {}", job.rank()));
    let host = sys::host::name();
    abort_job(code, &format!("error: {who} on {host} called MPI_Abort with error code {code}"))
}

/// Prints `report` once, and ends every rank.
pub(crate) fn abort_job(status: i32, report: &str) -> ! {
    match membership::job() {
        Some(job) => job.abort(status, report),
        None => Job::join().unwrap_or_else(|_| Job::singleton()).abort(status, report),
    }
}

pub fn initialized() -> Result<bool> {
    Ok(PHASE.load(Acquire) != NOT_STARTED)
}

pub fn finalized() -> Result<bool> {
    Ok(PHASE.load(Acquire) == FINALIZED)
}

fn main_thread() -> Result<(ThreadId, ThreadLevel)> {
    MAIN_THREAD.get().or(SESSION_THREAD.get()).copied().ok_or_else(wrong_phase)
}

pub fn query_thread() -> Result<ThreadLevel> {
    Ok(main_thread()?.1)
}

pub fn is_thread_main() -> Result<bool> {
    Ok(main_thread()?.0 == thread::current().id())
}

/// Both numbers are constants of the ABI.
pub fn get_version() -> Result<((), ())> {
    Ok(((), ()))
}

pub fn get_library_version() -> Result<&'static str> {
    Ok(concat!("Verbatim ", env!("CARGO_PKG_VERSION")))
}

pub fn get_processor_name() -> Result<String> {
    Ok(sys::host::name())
}

/// Seconds since the first call: a small number keeps a double's precision.
pub fn wtime() -> f64 {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    ORIGIN.elapsed().as_secs_f64()
}

pub fn wtick() -> f64 {
    1e-9
}

/// This is for profilers to replace.
pub fn pcontrol() -> Result<()> {
    Ok(())
}
