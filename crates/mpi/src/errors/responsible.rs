//! The objects that have an error handler, and which of them an error belongs to.

use std::rc::Rc;

use super::Installed;
use crate::constants::{COMM_SELF, COMM_WORLD, FILE_NULL, Object};
use crate::{Error, Handle, Mpi, Result, environment};

/// The communicator, window, file or session that a call was given. It may not be a valid one.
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

/// The object whose handler gets `error`. There is none outside `MPI_Init` and `MPI_Finalize`.
pub(super) fn find(mpi: &Mpi, anchor: Anchor, error: &Error) -> Option<Rc<dyn Responsible>> {
    if !environment::is_running() {
        return None;
    }
    let comm = |handle| given(mpi, (Object::Comm, handle));
    // MPI 4.0 moved errors that have no object from MPI_COMM_WORLD to MPI_COMM_SELF.
    // Programs written for either rule get the handler that they set.
    (error.0.owner.clone())
        .or_else(|| given(mpi, anchor?))
        .or_else(|| comm(COMM_SELF).filter(|comm| comm.errhandler().was_set()))
        .or_else(|| comm(COMM_WORLD))
}

fn given(mpi: &Mpi, (object, handle): (Object, Handle)) -> Option<Rc<dyn Responsible>> {
    Some(match object {
        Object::Comm => mpi.comms.get("", handle).ok()?,
        Object::Win => mpi.wins.get("", handle).ok()?,
        Object::Session => mpi.sessions.get("", handle).ok()?,
        Object::File => file_or_null(mpi, "", handle).unwrap_or(mpi.errors.no_file.0.clone()),
        _ => return None,
    })
}
