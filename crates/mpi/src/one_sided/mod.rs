//! One-sided communication.
//!
//! Each member of a window is reached by one [`Route`], chosen when the window is made. A mapped or
//! attached member takes no part, and an access to it is complete when the call returns. The others
//! are sent commands, which their [`Server`] carries out, or over verbs are read and written directly.
//!
//! A member's locks lie in memory that its node shares. Every accumulate holds one of them, whoever
//! carries it out, so accumulates are atomic together over all routes.

mod access;
mod active;
mod assemble;
mod attached;
mod calls;
mod command;
mod create;
mod epoch;
mod helper;
mod hints;
mod origin;
mod passive;
mod plain;
mod rdma;
mod regions;
mod segment;
mod server;
mod target;
mod work;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use active::{win_complete, win_fence, win_post, win_start, win_test, win_wait};
pub use calls::{get_accumulate, raccumulate, rget, rget_accumulate, rput};
pub use create::{win_allocate, win_allocate_shared, win_create, win_create_dynamic, win_free};
use engine::{Context, Exposure, Guards, Peer, Tag};
pub use epoch::Assertions;
pub use hints::{win_get_info, win_set_info};
pub use passive::*;
pub use plain::{accumulate, compare_and_swap, fetch_and_op, get, put};
pub use regions::{win_attach, win_detach};
pub(crate) use server::Server;
pub use target::{Target, UserTarget};

use crate::attribute::{Attributes, Stored, Value};
use crate::comm::Comm;
use crate::constants::{Class, Flavor, Model, Object, PredefinedKey};
use crate::errors::{Installed, Responsible};
use crate::{Error, Handle, Integer, Mpi, Result};

pub struct Win {
    handle: Handle,
    errhandler: Installed,
    pub(crate) attributes: Attributes,
    name: RefCell<Box<[u8]>>,
    hints: hints::Hints,
    flavor: Flavor,
    /// Private. Its point-to-point lane carries all but the commands.
    comm: Rc<Comm>,
    members: Box<[Member]>,
    /// The members that share its segment.
    neighbours: Box<[Peer]>,
    /// This rank's displacement unit, for the program to read through a pointer.
    disp_unit: i32,
    epochs: epoch::Epochs,
    regions: regions::Regions,
    traffic: origin::Traffic,
    /// Ends before the memory that it names.
    _exposure: Option<Exposure>,
    segment: segment::Segment,
}

/// One rank's part of a window.
struct Member {
    route: Route,
    /// Its address: in this process if that is its route, and else in its own.
    base: usize,
    /// Where the program's own loads and stores reach it.
    mapped: Option<usize>,
    size: usize,
    disp_unit: usize,
    /// Its place among the ranks that share the window's segment with this one.
    seat: Option<u32>,
    /// Where its server listens, and what that calls the window.
    mailbox: (Context, Tag),
    /// Its registration, if puts and gets can go to it by RDMA.
    key: Option<u32>,
    grant: Cell<epoch::Grant>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    /// Loads and stores: this rank's own memory, and what the library allocated on this node.
    Mapped,
    /// Cross-memory attach: the program's memory in another process of this node.
    Attached {
        pid: u32,
    },
    Commands,
}

/// Whether a message with this tag, on a window's communicator, says that a lock is held.
pub(crate) fn grants_lock(tag: Tag) -> bool {
    tag == command::LOCKED
}

impl Win {
    pub(crate) fn comm(&self) -> &Rc<Comm> {
        &self.comm
    }

    #[inline(always)]
    fn me(&self) -> usize {
        self.comm.channel.rank()
    }

    #[inline(always)]
    fn guards(&self, rank: usize) -> Option<&Guards> {
        self.members[rank].seat.map(|seat| self.segment.guards(seat))
    }

    fn own_guards(&self) -> &Guards {
        self.guards(self.me()).expect("a rank is on its own node")
    }

    /// A rank of the window, or `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn check_rank(&self, name: &str, rank: Integer) -> Result<Option<usize>> {
        match rank {
            Integer::Plain(rank) if (rank as usize) < self.members.len() => Ok(Some(rank as usize)),
            Integer::ProcNull => Ok(None),
            _ => Err(self.no_such_rank(name, rank)),
        }
    }

    #[cold]
    #[inline(never)]
    fn no_such_rank(&self, name: &str, rank: Integer) -> Error {
        Error::new(Class::Rank, format!("{name} is {rank}, which is not a rank")).detail(format!(
            "{} has ranks 0 to {}",
            self.label(),
            self.members.len() - 1
        ))
    }

    pub(crate) fn predefined_attribute(&self, key: PredefinedKey) -> Option<Value> {
        let mine = &self.members[self.me()];
        Some(match key {
            PredefinedKey::WinBase => Value::Stored(Stored::Address(pointer(mine.base))),
            PredefinedKey::WinSize => {
                Value::Field(mine.size as isize, (&raw const mine.size).cast_mut().cast())
            }
            PredefinedKey::WinDispUnit => {
                Value::Field(self.disp_unit as isize, (&raw const self.disp_unit).cast_mut().cast())
            }
            PredefinedKey::WinCreateFlavor => Value::Flavor(self.flavor),
            PredefinedKey::WinModel => Value::Model(Model::Unified),
            _ => return None,
        })
    }
}

impl Responsible for Win {
    fn object(&self) -> Object {
        Object::Win
    }

    fn handle(&self) -> Handle {
        self.handle
    }

    fn errhandler(&self) -> &Installed {
        &self.errhandler
    }

    fn label(&self) -> String {
        match &**self.name.borrow() {
            [] => "the window".into(),
            name => format!("the window {}", String::from_utf8_lossy(name)),
        }
    }
}

#[inline(always)]
fn pointer(address: usize) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address)
}

/// Memory that this process cannot load from has a size of 0.
pub fn win_shared_query(_: &Mpi, win: &Win, rank: Integer) -> Result<(usize, usize, *mut u8)> {
    if win.flavor == Flavor::Dynamic {
        return Err(Error::new(Class::RmaFlavor, "win is dynamic, and has no memory of its own")
            .help("pass a window from MPI_Win_allocate_shared"));
    }
    let lowest_with_memory = || win.members.iter().position(|member| member.size > 0);
    let rank = win.check_rank("rank", rank)?.or_else(lowest_with_memory);
    let member = &win.members[rank.unwrap_or(0)];
    Ok(match member.mapped {
        Some(base) => (member.size, member.disp_unit, pointer(base)),
        None => (0, member.disp_unit, std::ptr::null_mut()),
    })
}

pub fn win_get_group(mpi: &Mpi, win: &Win) -> Result<Handle> {
    win.comm.group().register(mpi)
}

pub fn win_set_name(_: &Mpi, win: &Win, name: &[u8]) -> Result<()> {
    win.name.replace(crate::argument::object_name(name));
    Ok(())
}

pub fn win_get_name(mpi: &Mpi, win: Handle) -> Result<Box<[u8]>> {
    let win = mpi.wins.get_unless_null("win", win)?;
    Ok(win.map_or_else(|| b"MPI_WIN_NULL"[..].into(), |win| win.name.borrow().clone()))
}
