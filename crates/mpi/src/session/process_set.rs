//! The named sets of processes from which a session makes its first groups.

use std::rc::Rc;

use engine::Peer;

use super::Session;
use crate::constants::Class;
use crate::info::Info;
use crate::{Error, Handle, Mpi, Result, comm, group};

#[derive(Clone, Copy)]
enum ProcessSet {
    World,
    Me,
    /// The processes of the job that share memory with this one.
    Node,
}

const SETS: [(&str, ProcessSet); 3] = [
    ("mpi://WORLD", ProcessSet::World),
    ("mpi://SELF", ProcessSet::Me),
    ("verbatim://NODE", ProcessSet::Node),
];

impl ProcessSet {
    /// Programs written for MPICH spell the names in any letter case.
    fn named(name: &[u8]) -> Result<ProcessSet> {
        let set = SETS.iter().find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(name));
        set.map(|&(_, set)| set).ok_or_else(|| {
            let name = String::from_utf8_lossy(name);
            Error::new(Class::Arg, format!("pset_name is {name:?}, which is not a process set"))
                .help(format!("pass one of {}", SETS.map(|(name, _)| name).join(", ")))
        })
    }

    fn members(self, mpi: &Mpi) -> impl Iterator<Item = Peer> {
        let engine = mpi.engine();
        comm::everyone(mpi).filter(move |&peer| match self {
            ProcessSet::World => true,
            ProcessSet::Me => peer == engine.me(),
            ProcessSet::Node => engine.shares_node(peer),
        })
    }
}

/// The processes of the set called `name`, if there is one.
pub(crate) fn process_set(mpi: &Mpi, name: &[u8]) -> Option<impl Iterator<Item = Peer>> {
    Some(ProcessSet::named(name).ok()?.members(mpi))
}

pub fn session_get_num_psets(_: &Mpi, _: &Session, _: Option<Rc<Info>>) -> Result<usize> {
    Ok(SETS.len())
}

pub fn session_get_nth_pset(
    _: &Mpi,
    _: &Session,
    _: Option<Rc<Info>>,
    n: i32,
) -> Result<Option<Vec<u8>>> {
    let (name, _) = usize::try_from(n).ok().and_then(|n| SETS.get(n)).ok_or_else(|| {
        Error::new(Class::Arg, format!("n is {n}, and no process set has that number"))
            .help(format!("pass a number from 0 to {}", SETS.len() - 1))
    })?;
    Ok(Some(name.as_bytes().into()))
}

pub fn session_get_pset_info(mpi: &Mpi, _: &Session, name: &[u8]) -> Result<Handle> {
    let size = ProcessSet::named(name)?.members(mpi).count();
    let info = Info::default();
    info.set(b"mpi_size", size.to_string().as_bytes());
    mpi.infos.insert(Rc::new(info))
}

pub fn group_from_session_pset(mpi: &Mpi, session: &Rc<Session>, name: &[u8]) -> Result<Handle> {
    group::create(mpi, Some(session.clone()), ProcessSet::named(name)?.members(mpi))
}
