//! Generalised requests: operations that the program carries out itself.
//!
//! The callbacks may call MPI, so they run without the lock, and while no table is borrowed.

use std::cell::Cell;
use std::rc::Rc;

use engine::lock::unlocked;

use crate::constants::Class;
use crate::request::{self, Activity};
use crate::{Error, ErrorCode, Handle, Mpi, Result, Status, Statuses};

/// The program's three functions, with its extra state.
pub trait Callbacks {
    fn query(&self, status: &mut Status) -> ErrorCode;
    fn free(&self) -> ErrorCode;
    fn cancel(&self, is_complete: bool) -> ErrorCode;
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Running,
    Complete,
    /// Freed while it was running. Its handle serves only `MPI_Grequest_complete`.
    Abandoned,
}

pub(crate) struct Generalized {
    callbacks: Box<dyn Callbacks>,
    stage: Cell<Stage>,
}

impl Generalized {
    pub fn is_running(&self) -> bool {
        self.stage.get() == Stage::Running
    }

    fn require_unfreed(&self) -> Result<()> {
        if self.stage.get() != Stage::Abandoned {
            return Ok(());
        }
        Err(Error::new(Class::Request, "the generalised request has been freed")
            .help("after MPI_Request_free, only MPI_Grequest_complete takes a copy of its handle"))
    }

    /// Sets the status at `place`, once it is not running.
    pub fn query(&self, statuses: &mut impl Statuses, place: usize) -> Result<()> {
        self.require_unfreed()?;
        let mut status = Status::EMPTY;
        let code = unlocked(|| self.callbacks.query(&mut status));
        statuses.set(place, &Status { error: None, ..status });
        verdict("query_fn", code)
    }

    /// Reports on it, and frees it. If both callbacks fail, the later one's error counts.
    #[inline(never)]
    pub fn retire(
        &self,
        mpi: &Mpi,
        handle: &mut Handle,
        statuses: &mut impl Statuses,
        place: usize,
    ) -> Result<()> {
        self.require_unfreed()?;
        let queried = self.query(statuses, place);
        self.destroy(mpi, handle).and(queried)
    }

    pub fn cancel(&self) -> Result<()> {
        self.require_unfreed()?;
        let is_complete = !self.is_running();
        verdict("cancel_fn", unlocked(|| self.callbacks.cancel(is_complete)))
    }

    pub fn free(&self, mpi: &Mpi, handle: &mut Handle) -> Result<()> {
        self.require_unfreed()?;
        if !self.is_running() {
            return self.destroy(mpi, handle);
        }
        self.stage.set(Stage::Abandoned);
        *handle = crate::constants::REQUEST_NULL;
        Ok(())
    }

    fn destroy(&self, mpi: &Mpi, handle: &mut Handle) -> Result<()> {
        mpi.requests.remove("request", handle)?;
        verdict("free_fn", unlocked(|| self.callbacks.free()))
    }
}

fn verdict(callback: &str, code: ErrorCode) -> Result<()> {
    match code {
        ErrorCode::Success => Ok(()),
        _ => Err(Error::with_code(code, format!("the {callback} of a generalised request failed"))),
    }
}

pub fn grequest_start(mpi: &Mpi, callbacks: Box<dyn Callbacks>) -> Result<Handle> {
    let stage = Cell::new(Stage::Running);
    request::begin(mpi, || Activity::Generalized(Rc::new(Generalized { callbacks, stage })))
}

pub fn grequest_complete(mpi: &Mpi, mut request: Handle) -> Result<()> {
    let generalized = request::generalized(mpi, request)?.ok_or_else(|| {
        Error::new(Class::Request, "request is not a generalised request")
            .help("only a request from MPI_Grequest_start is completed by the program")
    })?;
    match generalized.stage.replace(Stage::Complete) {
        Stage::Running => {
            mpi.engine().nudge();
            Ok(())
        }
        Stage::Abandoned => generalized.destroy(mpi, &mut request),
        Stage::Complete => Err(Error::new(Class::Request, "request is already complete")
            .help("call MPI_Grequest_complete once for each request")),
    }
}
