//! Communicators: what they are, and what can be asked of them without communicating.
//!
//! A communicator is its channels, and what the program has hung on it. Requests share it, so it
//! outlives `MPI_Comm_free` for as long as they need it. The constructors are in the submodules.

mod duplicate;
mod from_groups;
mod hints;
mod inter;
mod meeting;
mod parley;
mod predefined;
mod roll;
mod split;
mod split_type;

pub use duplicate::{comm_dup, comm_dup_with_info, comm_idup, comm_idup_with_info};
pub use from_groups::{comm_create_from_group, intercomm_create_from_groups, string_tag};
pub use hints::{comm_get_info, comm_set_info};
pub use inter::{intercomm_create, intercomm_merge};
pub(crate) use parley::{Line, announce, gather, introduce, own};
use predefined::reserved;
pub(crate) use predefined::{Reserved, everyone, predefine, reserve_contexts};
pub(crate) use split::partition;
pub use split::{comm_create, comm_create_group, comm_split};
pub use split_type::comm_split_type;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::attribute::Attributes;
use crate::channel::{Channel, ContextId};
use crate::constants::{Class, Comparison, Object};
use crate::errors::{Installed, Responsible};
use crate::group::{self, Group};
use crate::session::Session;
use crate::tools::{self, Event};
use crate::topology::Topology;
use crate::{Error, Handle, Mpi, Result};
use hints::Hints;

pub struct Comm {
    /// Where messages go: for an intercommunicator, to the remote group.
    pub(crate) channel: Channel,
    /// An intercommunicator's channel within its local group.
    pub(crate) local: Option<Channel>,
    pub(crate) attributes: Attributes,
    pub(crate) errhandler: Installed,
    pub(crate) topology: Option<Topology>,
    pub(crate) bsend: Rc<crate::bsend::Budget>,
    /// The one that it derives from, if not from the world model.
    pub(crate) session: Option<Rc<Session>>,
    handle: Handle,
    stage: Stage,
    hints: Cell<Hints>,
    name: RefCell<Box<[u8]>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// Its `MPI_Comm_idup` is under way, and its channel reaches only this rank.
    Forming,
    Ready,
}

impl Comm {
    fn new(channel: Channel, local: Option<Channel>) -> Comm {
        Comm {
            channel,
            local,
            attributes: Attributes::default(),
            errhandler: Installed::default(),
            topology: None,
            bsend: Rc::default(),
            session: None,
            handle: Handle::INVALID,
            stage: Stage::Ready,
            hints: Cell::default(),
            name: RefCell::default(),
        }
    }

    /// A communicator of this rank alone.
    fn alone(mpi: &'static Mpi) -> Comm {
        let id = ContextId::new(mpi);
        let context = id.context();
        Comm::new(Channel::new(0, Rc::new([mpi.engine().me()]), id, &[context]), None)
    }

    /// Gives it a handle, and the error handler and session of the communicator that it came from.
    pub(crate) fn register(mut self, mpi: &Mpi, parent: &Comm) -> Result<Handle> {
        self.errhandler = parent.errhandler.clone();
        self.session = parent.session.clone();
        self.publish(mpi)
    }

    fn publish(self, mpi: &Mpi) -> Result<Handle> {
        let handle = mpi.comms.insert_with(|handle| Rc::new(Comm { handle, ..self }))?;
        mpi.comms.get("newcomm", handle)?.announce(mpi, Event::CommCreated);
        Ok(handle)
    }

    /// Tools hear of it only once it has its channels.
    fn announce(&self, mpi: &Mpi, event: Event) {
        if self.stage == Stage::Ready {
            tools::announce(mpi, event, self);
        }
    }

    #[inline]
    pub(crate) fn handle(&self) -> Handle {
        self.handle
    }

    /// What error messages call it.
    #[cold]
    pub(crate) fn label(&self) -> String {
        let (name, size) = (self.name.borrow(), self.within_group().size());
        match (self.stage, &self.local) {
            (Stage::Forming, _) => "a communicator whose MPI_Comm_idup has not completed".into(),
            _ if !name.is_empty() => String::from_utf8_lossy(&name).into_owned(),
            (_, Some(_)) => {
                format!("an unnamed intercommunicator of {size} and {} ranks", self.channel.size())
            }
            _ if size == 1 => "an unnamed communicator of 1 rank".into(),
            _ => format!("an unnamed communicator of {size} ranks"),
        }
    }

    /// The channel to this rank's own group.
    #[inline]
    pub(crate) fn within_group(&self) -> &Channel {
        self.local.as_ref().unwrap_or(&self.channel)
    }

    #[inline]
    fn require_ready(&self, name: &str) -> Result<()> {
        match self.stage {
            Stage::Ready => Ok(()),
            Stage::Forming => Err(self.unfit(name, "wait for the request of MPI_Comm_idup first")),
        }
    }

    pub(crate) fn require_intra(&self, name: &str) -> Result<()> {
        self.require_ready(name)?;
        match self.local {
            None => Ok(()),
            Some(_) => {
                Err(self.unfit(name, "pass an intracommunicator; MPI_Intercomm_merge makes one"))
            }
        }
    }

    fn require_inter(&self, name: &str) -> Result<()> {
        self.require_ready(name)?;
        match self.local {
            Some(_) => Ok(()),
            None => Err(self
                .unfit(name, "pass an intercommunicator; MPI_Comm_test_inter tells which is one")),
        }
    }

    #[cold]
    fn unfit(&self, name: &str, help: &str) -> Error {
        let summary = format!("{name} is {}, which this call cannot take", self.label());
        Error::new(Class::Comm, summary).help(help)
    }

    /// Checks that the argument called `name` is a rank that the channel reaches.
    pub(crate) fn check_rank(&self, name: &str, rank: i32) -> Result<usize> {
        let size = self.channel.size();
        usize::try_from(rank).ok().filter(|&rank| rank < size).ok_or_else(|| {
            let summary = format!("{name} is {rank}, which is not a rank of {}", self.label());
            Error::new(Class::Rank, summary).help(format!("pass a rank from 0 to {}", size - 1))
        })
    }

    pub(crate) fn group(&self) -> Group {
        let channel = self.within_group();
        Group::new(channel.peers().clone(), Some(channel.rank())).of(self.session.clone())
    }
}

impl Responsible for Comm {
    fn object(&self) -> Object {
        Object::Comm
    }

    fn handle(&self) -> Handle {
        self.handle
    }

    fn errhandler(&self) -> &Installed {
        &self.errhandler
    }

    fn label(&self) -> String {
        Comm::label(self)
    }
}

#[inline]
pub fn comm_rank(_: &Mpi, comm: &Comm) -> Result<usize> {
    comm.require_ready("comm")?;
    Ok(comm.within_group().rank())
}

#[inline]
pub fn comm_size(_: &Mpi, comm: &Comm) -> Result<usize> {
    comm.require_ready("comm")?;
    Ok(comm.within_group().size())
}

pub fn comm_group(mpi: &Mpi, comm: &Comm) -> Result<Handle> {
    comm.require_ready("comm")?;
    comm.group().register(mpi)
}

pub fn comm_test_inter(_: &Mpi, comm: &Comm) -> Result<bool> {
    comm.require_ready("comm")?;
    Ok(comm.local.is_some())
}

pub fn comm_remote_size(_: &Mpi, comm: &Comm) -> Result<usize> {
    comm.require_inter("comm")?;
    Ok(comm.channel.size())
}

pub fn comm_remote_group(mpi: &Mpi, comm: &Comm) -> Result<Handle> {
    comm.require_inter("comm")?;
    Group::new(comm.channel.peers().clone(), None).of(comm.session.clone()).register(mpi)
}

pub fn comm_compare(_: &Mpi, comm1: &Comm, comm2: &Comm) -> Result<Comparison> {
    comm1.require_ready("comm1")?;
    comm2.require_ready("comm2")?;
    if comm1.handle == comm2.handle {
        return Ok(Comparison::Ident);
    }
    let compare = |one: &Channel, other: &Channel| group::compare(one.peers(), other.peers());
    let locals = match (&comm1.local, &comm2.local) {
        (None, None) => Comparison::Ident,
        (Some(one), Some(other)) => compare(one, other),
        _ => Comparison::Unequal,
    };
    Ok(match (locals, compare(&comm1.channel, &comm2.channel)) {
        (Comparison::Ident, Comparison::Ident) => Comparison::Congruent,
        (Comparison::Unequal, _) | (_, Comparison::Unequal) => Comparison::Unequal,
        _ => Comparison::Similar,
    })
}

pub fn comm_set_name(_: &Mpi, comm: &Comm, name: &[u8]) -> Result<()> {
    comm.name.replace(crate::argument::object_name(name));
    Ok(())
}

pub fn comm_get_name(mpi: &Mpi, comm: Handle) -> Result<Box<[u8]>> {
    let comm = mpi.comms.get_unless_null("comm", comm)?;
    Ok(comm.map_or_else(|| b"MPI_COMM_NULL"[..].into(), |comm| comm.name.borrow().clone()))
}

pub fn comm_free(mpi: &Mpi, handle: &mut Handle) -> Result<()> {
    let comm = mpi.comms.get("comm", *handle)?;
    comm.require_ready("comm")?;
    // The table refuses a predefined communicator, which must then still have its attributes.
    if handle.is_user() {
        comm.attributes.delete_all(mpi, *handle)?;
        comm.announce(mpi, Event::CommFreed);
    }
    mpi.comms.remove("comm", handle).map(drop)
}
