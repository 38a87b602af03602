//! Work that goes with each run of a request's operation, such as copying an array section.

use std::rc::Rc;

use super::{Activity, Request};
use crate::{Handle, Mpi, Result};

pub trait Follower: 'static {
    /// Before each `MPI_Start`.
    fn starting(&self);
    /// Before the program can learn that the operation has completed.
    fn ended(&self);
}

/// `request` is new, and is that of a collective or of file I/O.
pub fn follow(mpi: &Mpi, request: Handle, follower: impl Follower) -> Result<()> {
    let follower = Rc::new(follower);
    mpi.requests.with("request", request, |Request { activity, starter }| match starter.take() {
        None => report_end(activity, follower),
        Some(inner) => {
            *starter = Some(Rc::new(move |mpi: &Mpi| {
                follower.starting();
                inner.clone().start(mpi).inspect(|activity| report_end(activity, follower.clone()))
            }));
        }
    })
}

fn report_end(activity: &Activity, follower: Rc<impl Follower>) {
    let Activity::Background(task) = activity else { unreachable!("it is not a single transfer") };
    task.then(move || follower.ended());
}
