//! All that the library knows, in one place, behind the engine's lock.

#![allow(unsafe_code)]

use std::cell::OnceCell;
use std::rc::Rc;

use boot::Job;
use engine::lock::{self, Guarded, Held};
use engine::{Completion, Engine, TransferId};

use crate::table::{self, Table};
use crate::{attribute, bsend, call, channel, comm, datatype, errors, group, info, memory};
use crate::{io, one_sided, operation, p2p, request, session};
use crate::{membership, tools};

/// Neither `Send` nor `Sync`: a reference proves that its thread holds the lock. No `RefCell` in it
/// may stay borrowed across a wait or a user's callback, where another call can come in.
#[derive(Default)]
pub struct Mpi {
    pub comms: Table<Rc<comm::Comm>, { table::COMM }>,
    pub groups: Table<Rc<group::Group>, { table::GROUP }>,
    pub datatypes: Table<Rc<datatype::Datatype>, { table::DATATYPE }>,
    pub ops: Table<Rc<operation::Op>, { table::OP }>,
    pub errhandlers: Table<Rc<errors::Errhandler>, { table::ERRHANDLER }>,
    pub infos: Table<Rc<info::Info>, { table::INFO }>,
    pub wins: Table<Rc<one_sided::Win>, { table::WIN }>,
    pub files: Table<Rc<io::File>, { table::FILE }>,
    pub sessions: Table<Rc<session::Session>, { table::SESSION }>,
    pub(crate) keyvals: Table<Rc<attribute::Keyval>, { table::KEYVAL }>,
    pub(crate) requests: Table<request::Request, { table::REQUEST }>,
    pub(crate) messages: Table<p2p::Message, { table::MESSAGE }>,

    pub(crate) allocations: memory::Allocations,
    pub(crate) background: call::Background,
    pub(crate) bookmark: request::Bookmark,
    pub(crate) bsend: bsend::Buffering,
    pub(crate) checks: crate::check::Checks,
    pub(crate) contexts: channel::ContextIds,
    pub(crate) datareps: io::Registry,
    pub(crate) devices: crate::device::Devices,
    pub(crate) dynamic: crate::dynamic::State,
    pub(crate) errors: errors::Registry,
    pub(crate) membership: membership::Membership,
    pub(crate) pace: call::Pace,
    pub(crate) reserved: OnceCell<comm::Reserved>,
    pub(crate) tools: tools::Tools,
    pub(crate) server: one_sided::Server,
    pub(crate) types: datatype::Registry,
    pub(crate) watch: crate::watch::Watch,

    /// These two are set when MPI is first opened.
    pub(crate) job: OnceCell<&'static Job>,
    pub(crate) engine: OnceCell<Engine>,
}

static STATE: Guarded<OnceCell<Mpi>> = Guarded::new(OnceCell::new());

impl Mpi {
    /// Takes the lock, if the program uses threads, and gives the state.
    ///
    /// # Safety
    /// As for [`lock::enter`]; and the reference is used only while the lock is held.
    #[inline(always)]
    pub unsafe fn enter() -> (Held, &'static Mpi) {
        // SAFETY: the caller's contract.
        unsafe { (lock::enter(), STATE.get().get_or_init(Mpi::new)) }
    }

    /// The same, with no state unless MPI is open.
    ///
    /// # Safety
    /// As for [`Mpi::enter`].
    #[inline(always)]
    pub unsafe fn enter_if_open() -> (Held, Option<&'static Mpi>) {
        // SAFETY: the caller's contract; and MPI is opened through the state.
        unsafe {
            (lock::enter(), membership::is_open().then(|| STATE.get().get().unwrap_unchecked()))
        }
    }

    /// For the calls that the standard allows on any thread at any time.
    ///
    /// # Safety
    /// As for [`lock::enter_from_any_thread`]; and the reference is used only under the lock.
    pub unsafe fn enter_from_any_thread() -> (Held, &'static Mpi) {
        // SAFETY: the caller's contract.
        unsafe { (lock::enter_from_any_thread(), STATE.get().get_or_init(Mpi::new)) }
    }

    /// With the objects that exist before `MPI_Init`.
    #[cold]
    fn new() -> Mpi {
        let mpi = Mpi::default();
        errors::predefine(&mpi);
        info::predefine(&mpi);
        group::predefine(&mpi);
        datatype::predefine(&mpi);
        operation::predefine(&mpi);
        mpi
    }

    #[inline(always)]
    pub(crate) fn engine(&self) -> &Engine {
        self.engine.get().expect("only functions that need MPI_Init communicate")
    }

    /// Moves every operation along once, without blocking.
    #[inline]
    pub(crate) fn progress(&self) {
        self.engine().progress();
        self.background.poll(self);
    }

    /// Makes progress, unless `ready` gives something at once, and asks it again.
    #[inline(always)]
    pub(crate) fn test<T>(&self, mut ready: impl FnMut() -> Option<T>) -> Option<T> {
        let value = ready().or_else(|| {
            self.progress();
            ready()
        });
        if value.is_none() {
            self.engine().give_way();
        }
        value
    }

    /// Waits for a transfer to complete, and releases it.
    #[inline(never)]
    pub(crate) fn await_transfer(&self, transfer: TransferId) -> Completion {
        self.wait(|| self.engine().reap(transfer))
    }

    /// Makes progress until `ready` gives something, sleeping if that takes long.
    #[inline(always)]
    pub(crate) fn wait<T>(&self, mut ready: impl FnMut() -> Option<T>) -> T {
        self.engine().wait(
            #[inline(always)]
            || {
                self.background.poll(self);
                ready()
            },
        )
    }
}
