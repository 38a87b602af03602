//! Requests: what each is doing, and how it is made, cancelled and freed.

mod complete;
mod follow;
mod outstanding;
mod persistent;
mod search;

use std::rc::Rc;

use engine::{Completion, TransferId};

use crate::call::{Background, Outcome, Task, Wakeup};
use crate::constants::{Class, REQUEST_NULL};
use crate::generalized_request::Generalized;
use crate::p2p::Receiving;
use crate::table::Fate;
use crate::watch::Purpose;
use crate::{Error, Handle, Mpi, Result, Status, Statuses};
pub use complete::*;
pub use follow::{Follower, follow};
pub(crate) use outstanding::{each_receiving_comm, has_running_generalized, transfers};
pub(crate) use persistent::{Persistent, persist, persist_shared, persistent};
pub use persistent::{start, startall};
pub(crate) use search::Bookmark;

/// What a request is doing. A transfer of `None` was complete from the start.
pub(crate) enum Activity {
    /// A persistent request between its uses.
    Inactive,
    Send(Option<TransferId>),
    Receive(Receiving),
    Background(Task),
    Generalized(Rc<Generalized>),
}

pub struct Request {
    activity: Activity,
    /// What `MPI_Start` does, for a persistent request.
    starter: Option<Rc<dyn Persistent>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// Null or inactive.
    Idle,
    Pending,
    Complete,
}

impl Activity {
    /// Starts an operation as [`spawn_parking`] does.
    pub fn parking<F: Future<Output = Outcome> + 'static>(
        mpi: &'static Mpi,
        operation: impl FnOnce(Wakeup) -> F,
    ) -> Activity {
        let task = Task::default();
        Background::start(mpi, task.clone(), operation);
        Activity::Background(task)
    }

    #[inline(always)]
    fn transfer(&self) -> Option<TransferId> {
        match self {
            Activity::Send(transfer) | Activity::Receive(Receiving { transfer, .. }) => *transfer,
            Activity::Inactive | Activity::Background(_) | Activity::Generalized(_) => None,
        }
    }

    #[inline(always)]
    fn state(&self, mpi: &Mpi) -> State {
        let complete = match self {
            Activity::Inactive => return State::Idle,
            Activity::Background(task) => task.get().is_some(),
            Activity::Generalized(generalized) => !generalized.is_running(),
            _ => self.transfer().is_none_or(|transfer| mpi.engine().completion(transfer).is_some()),
        };
        if complete { State::Complete } else { State::Pending }
    }

    /// Sets the status at `place`, once it is not pending, given how its transfer ended.
    #[inline(always)]
    fn report(
        &self,
        completion: Option<Completion>,
        statuses: &mut impl Statuses,
        place: usize,
    ) -> Result<()> {
        match self {
            Activity::Inactive => statuses.set(place, &Status::EMPTY),
            Activity::Send(_) => {
                let cancelled = matches!(completion, Some(Completion::Cancelled));
                statuses.set(place, &Status { cancelled, ..Status::BLANK });
            }
            Activity::Receive(receiving) => return receiving.report(completion, statuses, place),
            Activity::Background(task) => {
                let (status, result) = task.get().expect("it is complete");
                statuses.set(place, status);
                return result.clone();
            }
            Activity::Generalized(_) => unreachable!("its callback runs outside the table"),
        }
        Ok(())
    }
}

/// Makes a request for what `start` starts, which happens only if there is a handle for it.
#[inline(always)]
pub(crate) fn begin(mpi: &Mpi, start: impl FnOnce() -> Activity) -> Result<Handle> {
    mpi.requests.insert_with(
        #[inline(always)]
        |_| Request { activity: start(), starter: None },
    )
}

/// Makes a request for an operation of several steps, which is polled during every wait.
pub(crate) fn spawn(
    mpi: &'static Mpi,
    operation: impl Future<Output = Outcome> + 'static,
) -> Result<Handle> {
    let mut operation = Box::pin(operation);
    spawn_parking(mpi, |wakeup| {
        std::future::poll_fn(move |context| {
            wakeup.wake();
            operation.as_mut().poll(context)
        })
    })
}

/// As [`spawn`], for an operation that is polled only after its [`Wakeup`] has been used.
pub(crate) fn spawn_parking<F: Future<Output = Outcome> + 'static>(
    mpi: &'static Mpi,
    operation: impl FnOnce(Wakeup) -> F,
) -> Result<Handle> {
    let task = Task::default();
    let request = begin(mpi, || Activity::Background(task.clone()))?;
    mpi.requests.origins.note(request);
    Background::start(mpi, task, operation);
    Ok(request)
}

pub(crate) fn generalized(mpi: &Mpi, request: Handle) -> Result<Option<Rc<Generalized>>> {
    mpi.requests.with("request", request, |request| match &request.activity {
        Activity::Generalized(generalized) => Some(generalized.clone()),
        _ => None,
    })
}

pub fn cancel(mpi: &Mpi, request: &mut Handle) -> Result<()> {
    if let Some(generalized) = generalized(mpi, *request)? {
        return generalized.cancel();
    }
    mpi.requests.with("request", *request, |Request { activity, .. }| match activity {
        Activity::Background(_) => Err(Error::new(Class::Request, "request cannot be cancelled")
            .help("only a single send or receive can; wait for this one to complete")),
        _ => {
            activity.transfer().into_iter().for_each(|transfer| mpi.engine().cancel(transfer));
            Ok(())
        }
    })?
}

/// An operation that is under way goes on.
pub fn request_free(mpi: &Mpi, request: &mut Handle) -> Result<()> {
    if let Some(generalized) = generalized(mpi, *request)? {
        return generalized.free(mpi, request);
    }
    mpi.requests.with("request", *request, |request| request.require_freeable())??;
    if let Some(transfer) = mpi.requests.remove("request", request)?.activity.transfer() {
        mpi.engine().release(transfer);
    }
    Ok(())
}

#[inline(always)]
fn state(mpi: &Mpi, name: &str, request: Handle) -> Result<State> {
    if request == REQUEST_NULL {
        return Ok(State::Idle);
    }
    mpi.requests.with(
        name,
        request,
        #[inline(always)]
        |request| request.activity.state(mpi),
    )
}

/// Waits until a request is not pending, reports on it, and frees it or leaves a persistent one
/// inactive.
#[inline(always)]
fn retire(
    mpi: &Mpi,
    name: &str,
    handle: &mut Handle,
    statuses: &mut impl Statuses,
    place: usize,
) -> Result<()> {
    if *handle == REQUEST_NULL {
        return Activity::Inactive.report(None, statuses, place);
    }
    loop {
        let attempt = mpi.requests.edit(
            name,
            handle,
            #[inline(always)]
            |request| request.try_to_retire(mpi, statuses, place),
        )?;
        match attempt {
            Attempt::Retired(result) => return result,
            Attempt::Pending(transfer) => await_end(mpi, name, *handle, transfer)?,
            Attempt::Generalized(it) => return it.retire(mpi, handle, statuses, place),
        }
    }
}

#[inline(never)]
fn await_end(mpi: &Mpi, name: &str, request: Handle, transfer: Option<TransferId>) -> Result<()> {
    let has_ended = || match state(mpi, name, request) {
        Ok(State::Pending) => None,
        ended => Some(ended.map(drop)),
    };
    mpi.watch.with_purpose(transfer.map(Purpose::Transfer), || mpi.wait(has_ended))
}

enum Attempt {
    Retired(Result<()>),
    Pending(Option<TransferId>),
    /// It is complete, and its callbacks run outside the table.
    Generalized(Rc<Generalized>),
}

impl Request {
    #[inline(always)]
    fn try_to_retire(
        &mut self,
        mpi: &Mpi,
        statuses: &mut impl Statuses,
        place: usize,
    ) -> (Attempt, Fate) {
        let completion = match (self.activity.transfer(), &self.activity) {
            (Some(transfer), _) => match mpi.engine().reap(transfer) {
                None => return (Attempt::Pending(Some(transfer)), Fate::Kept),
                completion => completion,
            },
            (None, Activity::Send(_)) => None,
            (None, activity) if activity.state(mpi) == State::Pending => {
                return (Attempt::Pending(None), Fate::Kept);
            }
            (None, Activity::Generalized(it)) => {
                return (Attempt::Generalized(it.clone()), Fate::Kept);
            }
            (None, _) => None,
        };
        self.activity.check_buffer(mpi);
        let retired = Attempt::Retired(self.activity.report(completion, statuses, place));
        if self.starter.is_none() {
            return (retired, Fate::Freed);
        }
        self.activity = Activity::Inactive;
        (retired, Fate::Kept)
    }
}

/// Reports as [`retire`] does on one that is not pending, but leaves the request as it is.
fn inspect(
    mpi: &Mpi,
    name: &str,
    handle: Handle,
    statuses: &mut impl Statuses,
    place: usize,
) -> Result<()> {
    if handle == REQUEST_NULL {
        return Activity::Inactive.report(None, statuses, place);
    }
    if let Ok(Some(generalized)) = generalized(mpi, handle) {
        return generalized.query(statuses, place);
    }
    mpi.requests.with(name, handle, |Request { activity, .. }| {
        activity.check_buffer(mpi);
        let completion = activity.transfer().and_then(|transfer| mpi.engine().completion(transfer));
        activity.report(completion, statuses, place)
    })?
}
