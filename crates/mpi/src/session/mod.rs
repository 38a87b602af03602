//! Sessions: a library's own way into MPI, with no `MPI_COMM_WORLD`.
//!
//! All sessions share one engine. What a session has to itself is its error handler, its hints and
//! its buffer for buffered sends, which the groups and communicators that derive from it lead to.

mod hints;
mod process_set;

pub(crate) use process_set::process_set;
pub use process_set::{
    group_from_session_pset, session_get_nth_pset, session_get_num_psets, session_get_pset_info,
};

use std::rc::Rc;

use crate::constants::{Object, ThreadLevel};
use crate::errors::{Errhandler, Installed, Responsible};
use crate::info::Info;
use crate::membership::{self, Model};
use crate::{Handle, Mpi, Result, bsend, environment};

pub struct Session {
    pub(crate) bsend: Rc<bsend::Budget>,
    handle: Handle,
    errhandler: Installed,
    level: ThreadLevel,
    memory_kinds: String,
}

impl Responsible for Session {
    fn object(&self) -> Object {
        Object::Session
    }

    fn handle(&self) -> Handle {
        self.handle
    }

    fn errhandler(&self) -> &Installed {
        &self.errhandler
    }

    fn label(&self) -> String {
        "a session".into()
    }
}

/// The value of `mpi_memory_alloc_kinds` for what derives from `session`, or from the world model.
pub(crate) fn memory_kinds(session: Option<&Session>) -> &str {
    session.map_or(hints::world_memory_kinds(), |session| &session.memory_kinds)
}

pub fn session_init(
    mpi: &'static Mpi,
    info: Option<Rc<Info>>,
    errhandler: &Rc<Errhandler>,
) -> Result<Handle> {
    errhandler.require_for(Object::Session)?;
    // The highest level that costs nothing more.
    let free = if engine::lock::is_on() { ThreadLevel::Multiple } else { ThreadLevel::Serialized };
    let level = hints::thread_level(info.as_deref())?.unwrap_or(free);
    let memory_kinds = hints::memory_kinds(info.as_deref());
    membership::open(mpi, Model::Session, level)?;
    environment::note_session(level);
    let installed = Installed::default();
    installed.set(errhandler.clone());
    let make = |handle| {
        Rc::new(Session {
            bsend: Rc::default(),
            handle,
            errhandler: installed,
            level,
            memory_kinds,
        })
    };
    mpi.sessions.insert_with(make).inspect_err(|_| membership::close(mpi, Model::Session))
}

/// It waits for no other process, unless it is the last and messages have yet to leave.
pub fn session_finalize(mpi: &'static Mpi, session: &mut Handle) -> Result<()> {
    mpi.sessions.remove("session", session)?.bsend.abandon();
    membership::close(mpi, Model::Session);
    Ok(())
}

pub fn session_get_info(mpi: &Mpi, session: &Session) -> Result<Handle> {
    let info = Info::default();
    info.set(hints::THREAD_LEVEL, session.level.name().as_bytes());
    info.set(hints::MEMORY_KINDS, session.memory_kinds.as_bytes());
    mpi.infos.insert(Rc::new(info))
}
