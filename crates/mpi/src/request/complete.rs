//! The wait, test and get-status families.
//!
//! They differ in three ways: which requests must be complete (all, any or some), whether the call
//! waits for that, and whether it then retires them. Each way is written once.

use super::search::{Finding, keep_moving, search};
use super::{State, inspect, retire, state};
use crate::constants::{Class, REQUEST_NULL};
use crate::{Error, ErrorCode, Handle, Handles, Integer, Mpi, Result, Statuses};

const IN_ARRAY: &str = "an entry of array_of_requests";

/// An `int` output that must be stored even if the call fails.
type Output = Option<Integer>;

#[derive(Clone, Copy)]
enum Patience {
    Wait,
    Test,
}

impl Patience {
    #[inline(always)]
    fn until<T>(
        self,
        mpi: &Mpi,
        mut ready: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        match self {
            Patience::Wait => mpi.wait(|| ready().transpose()).map(Some),
            Patience::Test => mpi.test(|| ready().transpose()).transpose(),
        }
    }
}

/// An array of requests, and what becomes of those that are complete.
trait Batch {
    fn count(&self) -> usize;
    fn get(&self, index: usize) -> Handle;
    fn conclude(
        &mut self,
        mpi: &Mpi,
        index: usize,
        statuses: &mut impl Statuses,
        place: usize,
    ) -> Result<()>;
}

struct Retiring<'a, H>(&'a mut H);
struct Inspecting<'a, H>(&'a H);

impl<H: Handles> Batch for Retiring<'_, H> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.0.count()
    }

    #[inline(always)]
    fn get(&self, index: usize) -> Handle {
        self.0.get(index)
    }

    #[inline(always)]
    fn conclude(
        &mut self,
        mpi: &Mpi,
        index: usize,
        statuses: &mut impl Statuses,
        place: usize,
    ) -> Result<()> {
        let mut request = self.0.get(index);
        let outcome = retire(mpi, IN_ARRAY, &mut request, statuses, place);
        self.0.set(index, request);
        outcome
    }
}

impl<H: Handles> Batch for Inspecting<'_, H> {
    fn count(&self) -> usize {
        self.0.count()
    }

    fn get(&self, index: usize) -> Handle {
        self.0.get(index)
    }

    fn conclude(
        &mut self,
        mpi: &Mpi,
        index: usize,
        statuses: &mut impl Statuses,
        place: usize,
    ) -> Result<()> {
        inspect(mpi, IN_ARRAY, self.0.get(index), statuses, place)
    }
}

#[inline(always)]
fn one_is_ready(mpi: &Mpi, request: Handle) -> Result<bool> {
    let ready = || Ok((state(mpi, "request", request)? != State::Pending).then_some(()));
    Ok(Patience::Test.until(mpi, ready)?.is_some())
}

/// Concludes the requests at `indices`. If any failed, every status says how its own ended.
#[inline(always)]
fn report_each(
    mpi: &Mpi,
    batch: &mut impl Batch,
    indices: impl Iterator<Item = usize>,
    statuses: &mut impl Statuses,
) -> Result<()> {
    let mut first_failure = None;
    for (place, index) in indices.enumerate() {
        match batch.conclude(mpi, index, statuses, place) {
            Ok(()) if first_failure.is_none() => {}
            Ok(()) => statuses.set_error(place, ErrorCode::Success),
            Err(error) => {
                statuses.set_error(place, error.code());
                first_failure.get_or_insert_with(|| {
                    (0..place).for_each(|earlier| statuses.set_error(earlier, ErrorCode::Success));
                    in_status(index, error)
                });
            }
        }
    }
    first_failure.map_or(Ok(()), Err)
}

#[cold]
fn in_status(index: usize, mut error: Error) -> Error {
    let cause = Integer::Error(error.code());
    error.0.summary = format!("request {index} failed with {cause}: {}", error.0.summary);
    error.0.code = ErrorCode::Class(Class::InStatus);
    error
}

#[inline(always)]
fn test_all(
    mpi: &Mpi,
    mut batch: impl Batch,
    flag: &mut Output,
    statuses: &mut impl Statuses,
) -> Result<()> {
    let count = batch.count();
    let mut first_pending = count;
    for index in (0..count).rev() {
        keep_moving(mpi, index);
        if state(mpi, IN_ARRAY, batch.get(index))? == State::Pending {
            first_pending = index;
        }
    }
    let ready = Patience::Test.until(mpi, || {
        while first_pending < count
            && state(mpi, IN_ARRAY, batch.get(first_pending))? != State::Pending
        {
            first_pending += 1;
        }
        Ok((first_pending == count).then_some(()))
    })?;
    *flag = Some(ready.is_some().into());
    if ready.is_none() {
        return Ok(());
    }
    report_each(mpi, &mut batch, 0..count, statuses)
}

/// Waits or tests for a complete request, and lists the first of them in `found`. Gives `None` if
/// there are no active requests.
#[inline(always)]
fn find_complete(
    mpi: &Mpi,
    patience: Patience,
    batch: &impl Batch,
    found: &mut [i32],
) -> Result<Option<usize>> {
    let state = |index| state(mpi, IN_ARRAY, batch.get(index));
    let scan = || {
        Ok(match search(mpi, batch.count(), state, found)? {
            Finding::Complete(count) => Some(Some(count)),
            Finding::Pending => None,
            Finding::Idle => Some(None),
        })
    };
    Ok(patience.until(mpi, scan)?.unwrap_or(Some(0)))
}

fn any(
    mpi: &Mpi,
    patience: Patience,
    mut batch: impl Batch,
    index: &mut Output,
    flag: &mut Output,
    status: &mut impl Statuses,
) -> Result<()> {
    let mut found = [0];
    let complete = find_complete(mpi, patience, &batch, &mut found)?;
    *flag = Some((complete != Some(0)).into());
    *index = Some(if complete == Some(1) { found[0].into() } else { Integer::Undefined });
    match complete {
        None => inspect(mpi, IN_ARRAY, REQUEST_NULL, status, 0),
        Some(0) => Ok(()),
        Some(_) => batch.conclude(mpi, found[0] as usize, status, 0),
    }
}

fn some(
    mpi: &Mpi,
    patience: Patience,
    mut batch: impl Batch,
    count: &mut Output,
    indices: &mut [i32],
    statuses: &mut impl Statuses,
) -> Result<()> {
    // Even if some are complete already: others must not starve behind them.
    mpi.progress();
    let complete = find_complete(mpi, patience, &batch, indices)?;
    *count = Some(complete.map_or(Integer::Undefined, Integer::from));
    let indices = indices[..complete.unwrap_or(0)].iter().map(|index| *index as usize);
    report_each(mpi, &mut batch, indices, statuses)
}

#[inline(always)]
pub fn wait(mpi: &Mpi, request: &mut Handle, status: &mut impl Statuses) -> Result<()> {
    retire(mpi, "request", request, status, 0)
}

pub fn test(
    mpi: &Mpi,
    request: &mut Handle,
    flag: &mut Output,
    status: &mut impl Statuses,
) -> Result<()> {
    let ready = one_is_ready(mpi, *request)?;
    *flag = Some(ready.into());
    if ready { retire(mpi, "request", request, status, 0) } else { Ok(()) }
}

pub fn request_get_status(
    mpi: &Mpi,
    request: Handle,
    flag: &mut Output,
    status: &mut impl Statuses,
) -> Result<()> {
    let ready = one_is_ready(mpi, request)?;
    *flag = Some(ready.into());
    if ready { inspect(mpi, "request", request, status, 0) } else { Ok(()) }
}

pub fn waitall(mpi: &Mpi, requests: &mut impl Handles, statuses: &mut impl Statuses) -> Result<()> {
    let count = requests.count();
    // A bad handle must be found now, not after a wait that may never end.
    for request in (0..count).map(|index| requests.get(index)).filter(|it| *it != REQUEST_NULL) {
        mpi.requests.with(IN_ARRAY, request, |_| ())?;
    }
    report_each(mpi, &mut Retiring(requests), 0..count, statuses)
}

pub fn testall(
    mpi: &Mpi,
    requests: &mut impl Handles,
    flag: &mut Output,
    statuses: &mut impl Statuses,
) -> Result<()> {
    test_all(mpi, Retiring(requests), flag, statuses)
}

pub fn request_get_status_all(
    mpi: &Mpi,
    requests: &impl Handles,
    flag: &mut Output,
    statuses: &mut impl Statuses,
) -> Result<()> {
    test_all(mpi, Inspecting(requests), flag, statuses)
}

pub fn waitany(
    mpi: &Mpi,
    requests: &mut impl Handles,
    index: &mut Output,
    status: &mut impl Statuses,
) -> Result<()> {
    any(mpi, Patience::Wait, Retiring(requests), index, &mut None, status)
}

pub fn testany(
    mpi: &Mpi,
    requests: &mut impl Handles,
    index: &mut Output,
    flag: &mut Output,
    status: &mut impl Statuses,
) -> Result<()> {
    any(mpi, Patience::Test, Retiring(requests), index, flag, status)
}

pub fn request_get_status_any(
    mpi: &Mpi,
    requests: &impl Handles,
    index: &mut Output,
    flag: &mut Output,
    status: &mut impl Statuses,
) -> Result<()> {
    any(mpi, Patience::Test, Inspecting(requests), index, flag, status)
}

pub fn waitsome(
    mpi: &Mpi,
    requests: &mut impl Handles,
    count: &mut Output,
    indices: &mut [i32],
    statuses: &mut impl Statuses,
) -> Result<()> {
    some(mpi, Patience::Wait, Retiring(requests), count, indices, statuses)
}

pub fn testsome(
    mpi: &Mpi,
    requests: &mut impl Handles,
    count: &mut Output,
    indices: &mut [i32],
    statuses: &mut impl Statuses,
) -> Result<()> {
    some(mpi, Patience::Test, Retiring(requests), count, indices, statuses)
}

pub fn request_get_status_some(
    mpi: &Mpi,
    requests: &impl Handles,
    count: &mut Output,
    indices: &mut [i32],
    statuses: &mut impl Statuses,
) -> Result<()> {
    some(mpi, Patience::Test, Inspecting(requests), count, indices, statuses)
}
