//! Error handler objects.
//!
//! A handler has one handle, however often the program asks for it, and the handle lasts until the
//! program has freed it as many times as it was given. The handler itself lasts while an
//! object uses it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::Responsible;
use crate::constants::{
    Class, ERRHANDLER_NULL, ERRORS_ABORT, ERRORS_ARE_FATAL, ERRORS_RETURN,
    MPIR_ERRORS_THROW_EXCEPTIONS, Object,
};
use crate::{Error, ErrorCode, Handle, Mpi, Result};

pub struct Callback {
    /// The kind of object that it was made for.
    pub serves: Object,
    /// Is given the object and the code, and says which code the failed call returns.
    pub function: Box<dyn Fn(Handle, ErrorCode) -> ErrorCode>,
}

pub(super) enum Action {
    Abort,
    Return,
    Call(Callback),
}

#[derive(Clone, Copy)]
enum Naming {
    Predefined(Handle),
    /// The program has yet to free `handle` this many times.
    Held {
        handle: Handle,
        times: usize,
    },
    Unnamed,
}

pub struct Errhandler {
    action: Action,
    naming: Cell<Naming>,
}

impl Errhandler {
    pub(super) fn action(&self) -> &Action {
        &self.action
    }

    /// Checks that the argument `errhandler` can be given to this kind of object.
    pub(crate) fn require_for(&self, object: Object) -> Result<()> {
        match self.action {
            _ if matches!(self.naming.get(), Naming::Predefined(_)) => Ok(()),
            Action::Call(Callback { serves, .. }) if serves != object => {
                let summary = format!("errhandler was made by MPI_{serves:?}_create_errhandler");
                Err(Error::new(Class::Arg, summary)
                    .help(format!("pass one from MPI_{object:?}_create_errhandler")))
            }
            _ => Ok(()),
        }
    }

    /// A handle for the program to free.
    fn hand_out(self: Rc<Self>, mpi: &Mpi) -> Result<Handle> {
        let (handle, times) = match self.naming.get() {
            Naming::Predefined(handle) => return Ok(handle),
            Naming::Held { handle, times } => (handle, times + 1),
            Naming::Unnamed => (mpi.errhandlers.insert(self.clone())?, 1),
        };
        self.naming.set(Naming::Held { handle, times });
        Ok(handle)
    }
}

/// An object's error handler. It is `MPI_ERRORS_ARE_FATAL` until the program sets one.
#[derive(Default, Clone)]
pub struct Installed(RefCell<Option<Rc<Errhandler>>>);

impl Installed {
    pub(crate) fn set(&self, handler: Rc<Errhandler>) {
        self.0.replace(Some(handler));
    }

    pub(super) fn was_set(&self) -> bool {
        self.0.borrow().is_some()
    }

    pub(super) fn current(&self, mpi: &Mpi) -> Rc<Errhandler> {
        let default = || mpi.errhandlers.get("errhandler", ERRORS_ARE_FATAL).ok();
        self.0.borrow().clone().or_else(default).expect("predefined handlers are never freed")
    }
}

pub(crate) fn predefine(mpi: &Mpi) {
    // A job does not outlive any of its ranks, so to abort a communicator is to abort them all.
    for (handle, action) in [
        (ERRORS_ARE_FATAL, Action::Abort),
        (ERRORS_ABORT, Action::Abort),
        (ERRORS_RETURN, Action::Return),
        (MPIR_ERRORS_THROW_EXCEPTIONS, Action::Return),
    ] {
        let naming = Cell::new(Naming::Predefined(handle));
        mpi.errhandlers.predefine(handle, Rc::new(Errhandler { action, naming }));
    }
    let returning = mpi.errhandlers.get("", ERRORS_RETURN).ok();
    mpi.errors.no_file.0.errhandler.0.replace(returning);
}

/// Has `MPI::ERRORS_THROW_EXCEPTIONS` call the C++ bindings, whichever kind of object it serves.
pub fn throw_through(mpi: &Mpi, callback: Callback) {
    let naming = Cell::new(Naming::Predefined(MPIR_ERRORS_THROW_EXCEPTIONS));
    let handler = Errhandler { action: Action::Call(callback), naming };
    mpi.errhandlers.predefine(MPIR_ERRORS_THROW_EXCEPTIONS, Rc::new(handler));
}

pub fn create_errhandler(mpi: &Mpi, callback: Callback) -> Result<Handle> {
    let handler = Errhandler { action: Action::Call(callback), naming: Cell::new(Naming::Unnamed) };
    Rc::new(handler).hand_out(mpi)
}

pub fn set_errhandler(
    _: &Mpi,
    owner: &Rc<impl Responsible + ?Sized>,
    handler: &Rc<Errhandler>,
) -> Result<()> {
    handler.require_for(owner.object())?;
    owner.errhandler().set(handler.clone());
    Ok(())
}

pub fn get_errhandler(mpi: &Mpi, owner: &Rc<impl Responsible + ?Sized>) -> Result<Handle> {
    owner.errhandler().current(mpi).hand_out(mpi)
}

pub fn errhandler_free(mpi: &Mpi, errhandler: &mut Handle) -> Result<()> {
    let handler = mpi.errhandlers.get("errhandler", *errhandler)?;
    match handler.naming.get() {
        Naming::Held { times: 1, .. } => {
            mpi.errhandlers.remove("errhandler", errhandler)?;
            handler.naming.set(Naming::Unnamed);
        }
        Naming::Held { handle, times } => {
            handler.naming.set(Naming::Held { handle, times: times - 1 });
        }
        Naming::Predefined(_) | Naming::Unnamed => {}
    }
    *errhandler = ERRHANDLER_NULL;
    Ok(())
}
