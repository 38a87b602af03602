//! Persistent requests, which are made once and started many times.

use std::any::Any;
use std::rc::Rc;

use super::{Activity, Request};
use crate::constants::Class;
use crate::{Error, Handle, Handles, Mpi, Result};

/// What `MPI_Start` does.
pub(crate) trait Persistent: Any {
    fn start(self: Rc<Self>, mpi: &Mpi) -> Result<Activity>;
}

impl<F: Fn(&Mpi) -> Result<Activity> + 'static> Persistent for F {
    fn start(self: Rc<Self>, mpi: &Mpi) -> Result<Activity> {
        self(mpi)
    }
}

pub(crate) fn persist(
    mpi: &Mpi,
    starter: impl Fn(&Mpi) -> Result<Activity> + 'static,
) -> Result<Handle> {
    persist_shared(mpi, Rc::new(starter))
}

/// For a starter that other calls reach through [`persistent`].
pub(crate) fn persist_shared(mpi: &Mpi, starter: Rc<dyn Persistent>) -> Result<Handle> {
    let request = Request { activity: Activity::Inactive, starter: Some(starter) };
    mpi.requests.insert(request).inspect(|&handle| mpi.requests.origins.note(handle))
}

/// The starter of `request`, if it has one of this type.
pub(crate) fn persistent<T: Any>(mpi: &Mpi, request: Handle) -> Result<Option<Rc<T>>> {
    let starter = mpi.requests.with("request", request, |request| request.starter.clone())?;
    Ok(starter.and_then(|starter| Rc::<dyn Any>::downcast(starter).ok()))
}

impl Request {
    /// Without its handle, a partitioned send could never be made ready. The standard has the same
    /// rule for the receive, and for persistent collectives.
    pub(super) fn require_freeable(&self) -> Result<()> {
        match (&self.starter, &self.activity) {
            (Some(_), Activity::Background(task)) if task.get().is_none() => {
                let summary = "request is an active persistent collective or partitioned transfer";
                Err(Error::new(Class::Request, summary)
                    .help("complete it with MPI_Wait or MPI_Test before freeing it"))
            }
            _ => Ok(()),
        }
    }
}

pub fn start(mpi: &Mpi, request: &mut Handle) -> Result<()> {
    start_named(mpi, "request", *request)
}

#[inline(always)]
fn start_named(mpi: &Mpi, name: &str, request: Handle) -> Result<()> {
    let starter = mpi.requests.with(name, request, |request| match request {
        Request { starter: Some(starter), activity: Activity::Inactive } => Ok(starter.clone()),
        Request { starter: Some(_), .. } => {
            Err(Error::new(Class::Request, format!("{name} is already active"))
                .help("complete it with MPI_Wait or MPI_Test before starting it again"))
        }
        Request { starter: None, .. } => {
            Err(Error::new(Class::Request, format!("{name} is not persistent")).help(
                "only requests from calls such as MPI_Send_init and MPI_Recv_init are started",
            ))
        }
    })??;
    let activity = starter.start(mpi)?;
    mpi.requests.with(name, request, |request| request.activity = activity)
}

pub fn startall(mpi: &Mpi, requests: &mut impl Handles) -> Result<()> {
    let name = "an element of array_of_requests";
    (0..requests.count()).try_for_each(|index| start_named(mpi, name, requests.get(index)))
}
