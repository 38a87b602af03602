//! What a rank does between its naps: it tells those who ask what it waits for, and helps to find
//! out whether the whole job is deadlocked.
//!
//! A rank has *stalled* when it has slept in one wait for a while, and nothing but another rank of
//! its job can end that wait. A wait that anything else can end must be `Engine::open_ended`.

mod caller;
mod describe;
mod report;
mod scopes;
mod sweep;

use std::cell::{Cell, OnceCell, RefCell};
use std::io;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use boot::settings::OnDeadlock;
use engine::{Activity, Moment, Peer, lock};
use status::{Address, Doing, JobKey, Reprieve, Stall, Standing};
use sys::hatch::Hatch;
use sys::process::{State, Task};

use crate::constants::ThreadLevel;
use crate::{Mpi, environment};
pub(crate) use caller::Caller;
pub use caller::know_entries;
pub(crate) use describe::Purpose;
pub(crate) use report::{STATUS, say};
use sweep::Sweeps;

/// Nothing rests on this but the cost to a job whose ranks often wait.
const STALL: Duration = Duration::from_secs(1);
/// In full, since the program's threads inherit its name, which may begin as these do.
const OWN_THREADS: [&str; 4] =
    ["verbatim-window", "verbatim-name", "verbatim-unmaps", "verbatim-spawn"];

#[derive(Default)]
pub(crate) struct Watch {
    hatch: OnceCell<Hatch>,
    /// Who have asked, and are answered after the next poll.
    askers: Cell<Vec<UnixStream>>,
    /// As at the last turn, and since when.
    activity: Cell<Option<(Activity, Instant)>>,
    purpose: Cell<Option<Purpose>>,
    sweeps: RefCell<Sweeps>,
}

pub(crate) fn begin(mpi: &'static Mpi) -> io::Result<()> {
    let hatch = Hatch::open(&address(mpi, mpi.engine().me(), std::process::id()).to_string())?;
    mpi.watch.hatch.get_or_init(|| hatch);
    mpi.engine().set_watcher(Box::new(move |moment| mpi.watch.take_turn(mpi, moment)));
    Ok(())
}

/// For `MPI_Init`.
pub(crate) fn begin_between_hosts(mpi: &Mpi) {
    if mpi.engine().settings().deadlock != OnDeadlock::Off {
        sweep::call_children(mpi);
    }
}

/// Follows the barrier of `MPI_Finalize`, in which hosts may still have asked each other. Nobody
/// leaves while a peer may yet speak to it.
pub(crate) fn end_between_hosts(mpi: &Mpi) {
    if mpi.engine().spokesmen().len() > 1 {
        let sweeps = || mpi.watch.sweeps.borrow_mut();
        sweeps().retire(mpi);
        mpi.engine().open_ended(|| mpi.wait(|| sweeps().has_parted(mpi).then_some(())));
    }
}

fn address(mpi: &Mpi, Peer(rank): Peer, pid: u32) -> Address {
    let (engine, job) = (mpi.engine(), mpi.job.get().expect("it has been joined"));
    let number = job.number().unwrap_or_else(|| engine.name_of(engine.me()).job.0);
    Address { job: JobKey::new(number), rank: Some(rank), size: job.size(), pid }
}

impl Watch {
    /// Runs a wait that leaves no other trace of what it is for.
    #[inline(always)]
    pub fn with_purpose<T>(
        &self,
        purpose: impl Into<Option<Purpose>>,
        waiting: impl FnOnce() -> T,
    ) -> T {
        self.purpose.set(purpose.into());
        let value = waiting();
        self.purpose.set(None);
        value
    }

    fn take_turn(&self, mpi: &Mpi, moment: Moment) -> bool {
        let askers = self.askers.take();
        if moment == Moment::Roused {
            self.sweeps.borrow_mut().interrupt();
            return false;
        }
        let activity = mpi.engine().activity();
        let earlier = self.activity.get().filter(|earlier| earlier.0 == activity);
        let since = earlier.map_or_else(Instant::now, |earlier| earlier.1);
        self.activity.set(Some((activity, since)));
        // A short sleep is not worth a look at every transfer.
        let is_settled = moment == Moment::Sleeping && earlier.is_some() && mpi.engine().settle();
        let has_stalled = is_settled && since.elapsed() >= STALL;

        let standing = || {
            let stall = has_stalled.then(|| stall(mpi, activity)).flatten();
            let call = describe::call(mpi, self.purpose.get(), since.elapsed(), stall);
            let doing = if moment == Moment::Polling { Doing::Polling } else { Doing::Waiting };
            Standing { rank: mpi.engine().me().0, host: sys::host::name(), doing: doing(call) }
        };
        let answer = |askers: Vec<UnixStream>| {
            let bytes = if askers.is_empty() { Vec::new() } else { status::encode(&standing()) };
            askers.iter().for_each(|asker| _ = sys::socket::try_send(asker, &bytes));
        };
        answer(askers);
        if has_stalled && mpi.engine().settings().deadlock != OnDeadlock::Off {
            self.sweeps.borrow_mut().advance(mpi, standing);
        }
        let askers = self.hatch.get().map_or(Vec::new(), Hatch::callers);
        if moment == Moment::Polling {
            answer(askers);
            return false;
        }
        let is_asked = !askers.is_empty();
        self.askers.set(askers);
        is_asked
    }
}

/// For a rank whose engine has nothing under way. `None` if it may yet move by itself.
fn stall(mpi: &Mpi, Activity { events, sent, received }: Activity) -> Option<Stall> {
    let setting = mpi.engine().settings().deadlock;
    if setting == OnDeadlock::Off
        || crate::request::has_running_generalized(mpi)
        || crate::dynamic::has_open_port(mpi)
    {
        return None;
    }
    // Otherwise the program has promised that no second thread calls MPI during this wait.
    // CUDA switches the lock on at any level, and its driver always has threads.
    let has_promised = data::device::driver().is_some()
        && environment::query_thread().is_ok_and(|level| level != ThreadLevel::Multiple);
    let may_have_threads = lock::is_on() && !has_promised || mpi.membership.has_had_sessions();
    let mut threads = if may_have_threads { Task::other_threads()? } else { Vec::new() };
    threads.retain(|thread| !OWN_THREADS.contains(&&*thread.name));
    // Those that nap in a wait of their own have just been woken, with this one.
    let running = threads.iter().filter(|thread| thread.state == State::Running).count();
    if running > mpi.engine().napping_threads() {
        return None;
    }
    let reprieve = match setting {
        _ if !threads.is_empty() => Some(Reprieve::OtherThreads),
        OnDeadlock::End => None,
        _ => Some(Reprieve::Setting),
    };
    Some(Stall { stint: events, sent, received, reprieve })
}
