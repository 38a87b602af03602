//! The objects that have an error handler, and which of them an error belongs to.

use std::rc::Rc;

use super::handler::Action;
use super::{Callback, Errhandler, Installed};
use crate::constants::{
    COMM_NULL, COMM_SELF, COMM_WORLD, FILE_NULL, Object, SESSION_NULL, WIN_NULL,
};
use crate::{Error, Handle, Mpi, Result, environment, membership};

/// The communicator, window, file, session or handler that a call was given. It may not be valid.
pub type Anchor = Option<(Object, Handle)>;

pub trait Responsible: 'static {
    fn object(&self) -> Object;
    fn handle(&self) -> Handle;
    fn errhandler(&self) -> &Installed;
    /// What error messages call it.
    fn label(&self) -> String;
}

/// A null handle with a handler: `MPI_FILE_NULL`, or what a failed constructor would have made.
pub struct Absent {
    pub object: Object,
    pub null: Handle,
    pub errhandler: Installed,
}

impl Responsible for Absent {
    fn object(&self) -> Object {
        self.object
    }

    fn handle(&self) -> Handle {
        self.null
    }

    fn errhandler(&self) -> &Installed {
        &self.errhandler
    }

    fn label(&self) -> String {
        crate::constants::predefined_name(self.null).unwrap_or_default().into()
    }
}

/// `MPI_FILE_NULL`, whose handler new files inherit.
pub(crate) struct NoFile(pub Rc<Absent>);

impl Default for NoFile {
    fn default() -> NoFile {
        let errhandler = Installed::default();
        NoFile(Rc::new(Absent { object: Object::File, null: FILE_NULL, errhandler }))
    }
}

pub fn file_or_null(mpi: &Mpi, name: &str, file: Handle) -> Result<Rc<dyn Responsible>> {
    Ok(match mpi.files.get_unless_null(name, file)? {
        Some(file) => file,
        None => mpi.errors.no_file.0.clone(),
    })
}

/// The object whose handler gets `error`.
pub(super) fn find(mpi: &Mpi, anchor: Anchor, error: &Error) -> Rc<dyn Responsible> {
    let comm = |handle| given(mpi, (Object::Comm, handle));
    // Objects that are left when MPI is closed mean nothing.
    let anchor =
        anchor.filter(|(object, _)| *object == Object::Errhandler || membership::is_open());
    // MPI 4.0 moved errors that have no object from MPI_COMM_WORLD to MPI_COMM_SELF.
    // Programs written for either rule get the handler that they set.
    (error.0.owner.clone())
        .or_else(|| given(mpi, anchor?))
        .or_else(|| comm(COMM_SELF).filter(|comm| comm.errhandler().was_set()))
        .or_else(|| comm(COMM_WORLD))
        .or_else(|| given(mpi, (Object::Errhandler, environment::initial_errhandler(mpi))))
        .expect("predefined handlers are never freed")
}

/// Stands for the object that `handler` was to serve.
fn unmade(handler: Rc<Errhandler>) -> Absent {
    let (object, null) = match handler.action() {
        Action::Call(Callback { serves: Object::Session, .. }) => (Object::Session, SESSION_NULL),
        Action::Call(Callback { serves: Object::Win, .. }) => (Object::Win, WIN_NULL),
        Action::Call(Callback { serves: Object::File, .. }) => (Object::File, FILE_NULL),
        _ => (Object::Comm, COMM_NULL),
    };
    let errhandler = Installed::default();
    errhandler.set(handler);
    Absent { object, null, errhandler }
}

fn given(mpi: &Mpi, (object, handle): (Object, Handle)) -> Option<Rc<dyn Responsible>> {
    Some(match object {
        Object::Comm => mpi.comms.get("", handle).ok()?,
        Object::Win => mpi.wins.get("", handle).ok()?,
        Object::Session => mpi.sessions.get("", handle).ok()?,
        Object::File => file_or_null(mpi, "", handle).unwrap_or(mpi.errors.no_file.0.clone()),
        Object::Errhandler => Rc::new(unmade(mpi.errhandlers.get("", handle).ok()?)),
        _ => return None,
    })
}
