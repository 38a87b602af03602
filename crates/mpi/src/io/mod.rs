//! File I/O.
//!
//! An [`access`] turns a buffer into bytes of the file's representation, and the [`view`] turns an
//! offset into the [`region`] that they occupy. An independent call moves them through the
//! [`sieve`]; a collective one may first gather them on a few ranks, in [`two_phase`]. Nothing is
//! cached: when a write completes, the operating system has the data.

mod access;
mod amode;
mod fault;
mod forms;
mod hints;
mod manage;
mod open;
mod pointer;
mod policy;
mod region;
mod representation;
mod shared;
mod sieve;
mod split;
mod storage;
mod two_phase;
mod view;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

pub use amode::Amode;
pub use forms::*;
pub use hints::{file_get_info, file_set_info};
pub use manage::*;
pub use open::{file_close, file_delete, file_open};
pub use pointer::*;
pub(crate) use representation::Registry;
pub use representation::{Conversion, Extent, register_datarep};
pub use view::*;

use crate::agree;
use crate::call::{self, CallLink};
use crate::comm::Comm;
use crate::constants::{Class, Object};
use crate::errors::{Installed, Responsible};
use crate::{Error, Handle, Mpi, Result};

pub struct File {
    handle: Handle,
    errhandler: Installed,
    /// The ranks that opened it, in a context of their own.
    comm: Rc<Comm>,
    /// As the program gave it, less any prefix.
    name: PathBuf,
    /// Where it is, if it is to be deleted on closing: the program may change directory.
    doomed: Option<PathBuf>,
    amode: Amode,
    storage: storage::Storage,
    team: two_phase::Team,
    hints: Cell<hints::Hints>,
    atomic: Cell<bool>,
    view: RefCell<Rc<View>>,
    /// The individual pointer, in etypes.
    position: Cell<i64>,
    shared: shared::SharedPointer,
    /// Nonblocking collectives that are under way.
    pending: Cell<usize>,
    split: Cell<Option<split::Split>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Read,
    Write,
}

impl File {
    pub(crate) fn comm(&self) -> &Rc<Comm> {
        &self.comm
    }

    fn view(&self) -> Rc<View> {
        self.view.borrow().clone()
    }

    /// Runs a collective call that changes the file's state, after those that still use it.
    fn settle<T>(
        &self,
        mpi: &'static Mpi,
        body: impl AsyncFnOnce(&CallLink<'_>) -> Result<T>,
    ) -> Result<T> {
        mpi.wait(|| (self.pending.get() == 0).then_some(()));
        call::blocking(mpi, &self.comm, async |call| body(&call.link()).await)?
    }

    fn require(&self, direction: Direction) -> Result<()> {
        let (class, mode) = match direction {
            Direction::Read if self.amode.has(Amode::WRONLY) => (Class::Access, "WRONLY"),
            Direction::Write if self.amode.has(Amode::RDONLY) => (Class::ReadOnly, "RDONLY"),
            _ => return Ok(()),
        };
        Err(Error::new(class, format!("{} was opened with MPI_MODE_{mode}", self.label()))
            .help("open it with MPI_MODE_RDWR"))
    }

    fn require_random_access(&self) -> Result<()> {
        if !self.amode.has(Amode::SEQUENTIAL) {
            return Ok(());
        }
        let summary = format!("{} was opened with MPI_MODE_SEQUENTIAL", self.label());
        Err(Error::new(Class::UnsupportedOperation, summary)
            .help("use only the _shared and _ordered reads and writes, or leave that mode out"))
    }
}

impl Responsible for File {
    fn object(&self) -> Object {
        Object::File
    }

    fn handle(&self) -> Handle {
        self.handle
    }

    fn errhandler(&self) -> &Installed {
        &self.errhandler
    }

    fn label(&self) -> String {
        format!("the file {:?}", self.name)
    }
}
