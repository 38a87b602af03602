//! Who runs the server: the program's own waits, and a thread for when there are none.
//!
//! The thread exists only while some window needs commands. It stays out of the way for as long as
//! the program keeps polling, and it never runs anything that could call the program back.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::Poll;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use engine::lock;

use crate::call::Background;
use crate::constants::Class;
use crate::{Error, Mpi, Result, Status};

/// The thread takes over when the program has not polled for this long.
const TICK: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct Helper {
    thread: RefCell<Option<(Arc<Signals>, JoinHandle<()>)>>,
    is_polled: Cell<bool>,
}

/// Hints that are read without the lock.
#[derive(Default)]
struct Signals {
    /// How often the program's threads have run the server.
    polls: AtomicU64,
    is_stopped: AtomicBool,
}

impl Helper {
    pub fn start(&self, mpi: &'static Mpi) -> Result<()> {
        lock::switch_on();
        if self.thread.borrow().is_some() {
            return Ok(());
        }
        let signals = Arc::<Signals>::default();
        let theirs = signals.clone();
        let spawn =
            || thread::Builder::new().name("verbatim-window".into()).spawn(move || help(&theirs));
        let thread = sys::threads::with_signals_blocked(spawn).map_err(|error| {
            Error::new(
                Class::Other,
                format!("cannot start the thread that serves windows: {error}"),
            )
            .help("raise `ulimit -u`")
        })?;
        self.thread.replace(Some((signals, thread)));
        if !self.is_polled.replace(true) {
            Background::start(mpi, Default::default(), |wakeup| {
                poll_fn(move |_| {
                    wakeup.wake();
                    mpi.server.helper.poll(mpi)
                })
            });
        }
        Ok(())
    }

    fn poll(&self, mpi: &Mpi) -> Poll<(Status, Result<()>)> {
        let Some((signals, _)) = &*self.thread.borrow() else {
            self.is_polled.set(false);
            return Poll::Ready((Status::BLANK, Ok(())));
        };
        signals.polls.store(signals.polls.load(Relaxed) + 1, Relaxed);
        mpi.server.poll(mpi);
        Poll::Pending
    }

    pub fn stop(&self, mpi: &Mpi) {
        let Some((signals, thread)) = self.thread.take() else { return };
        signals.is_stopped.store(true, Relaxed);
        thread.thread().unpark();
        mpi.engine().nudge();
        let _ = lock::unlocked(|| thread.join());
    }
}

fn help(signals: &Signals) {
    while !signals.is_stopped.load(Relaxed) {
        let polls = signals.polls.load(Relaxed);
        let is_needed =
            || signals.polls.load(Relaxed) == polls && !signals.is_stopped.load(Relaxed);
        thread::park_timeout(TICK);
        if is_needed() {
            // SAFETY: the lock was switched on before this thread began.
            let (_held, mpi) = unsafe { Mpi::enter() };
            mpi.engine().tend(|| {
                mpi.server.poll(mpi);
                if is_needed() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
        }
    }
}
