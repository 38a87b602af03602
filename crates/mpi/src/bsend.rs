//! Buffered sends.
//!
//! An attached buffer is only a budget: copies are made on the heap. So a message needs none of
//! `MPI_BSEND_OVERHEAD`, and fragmentation never refuses one that fits.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use engine::{Envelope, Peer};

use crate::comm::Comm;
use crate::constants::Class;
use crate::session::Session;
use crate::snapshot::Snapshot;
use crate::{Data, Error, Handle, Mpi, Result, Status, request};

#[derive(Clone, Copy)]
pub enum Attachment {
    Memory {
        address: *mut u8,
        len: usize,
    },
    /// `MPI_BUFFER_AUTOMATIC`: no limit.
    Automatic,
}

/// The place for a buffer that the process has, and that each session and communicator has.
#[derive(Default)]
pub struct Budget {
    attachment: Cell<Option<Attachment>>,
    bytes: Cell<usize>,
    /// The numbers of the messages that it holds.
    held: RefCell<BTreeSet<u64>>,
}

impl Budget {
    /// Forgets the buffer. The messages need it no longer than that, being copies.
    pub(crate) fn abandon(&self) {
        self.attachment.take();
    }
}

struct Held {
    number: u64,
    copy: Snapshot,
    budget: Rc<Budget>,
}

/// All buffered messages. They are kept here, because they may outlive their communicator.
#[derive(Default)]
pub struct Buffering {
    process: Rc<Budget>,
    messages: RefCell<Vec<Held>>,
    numbered: Cell<u64>,
    /// The bytes that may be added before sent copies are looked for: as many as were left the last
    /// time, so that sweeps stay cheap.
    slack: Cell<usize>,
}

impl Buffering {
    pub(crate) fn send(
        &self,
        mpi: &Mpi,
        comm: &Comm,
        to: Peer,
        envelope: Envelope,
        data: &Data,
    ) -> Result<()> {
        let budget = std::iter::once(&comm.bsend)
            .chain(comm.session.as_ref().map(|session| &session.bsend))
            .find(|budget| budget.attachment.get().is_some())
            .unwrap_or(&self.process);
        let capacity = match budget.attachment.get() {
            Some(Attachment::Memory { len, .. }) => len,
            Some(Attachment::Automatic) => usize::MAX,
            None => {
                return Err(Error::new(Class::Buffer, "no buffer is attached for a buffered send")
                    .help("call MPI_Buffer_attach first"));
            }
        };
        let needed = || budget.bytes.get() + data.len();
        if needed() > capacity || data.len() > self.slack.get() {
            mpi.engine().progress();
            self.sweep(mpi);
        }
        if needed() > capacity {
            let (len, held) = (data.len(), budget.bytes.get());
            return Err(Error::new(Class::Buffer, "the message does not fit the attached buffer")
                .detail(format!(
                    "it has {len} bytes; earlier messages hold {held} of the buffer's {capacity}"
                ))
                .help("attach a larger buffer, or MPI_BUFFER_AUTOMATIC"));
        }
        if let Some(copy) = Snapshot::send(mpi, to, envelope, data)? {
            let number = self.numbered.replace(self.numbered.get() + 1);
            budget.bytes.set(needed());
            budget.held.borrow_mut().insert(number);
            self.slack.set(self.slack.get().saturating_sub(data.len()));
            self.messages.borrow_mut().push(Held { number, copy, budget: budget.clone() });
        }
        Ok(())
    }

    /// Frees the copies that have been sent.
    fn sweep(&self, mpi: &Mpi) {
        let mut messages = self.messages.borrow_mut();
        for sent in
            messages.extract_if(.., |held| mpi.engine().reap(held.copy.transfer()).is_some())
        {
            sent.budget.bytes.set(sent.budget.bytes.get() - sent.copy.len());
            sent.budget.held.borrow_mut().remove(&sent.number);
        }
        self.slack.set(messages.iter().map(|held| held.copy.len()).sum());
    }
}

/// A test of whether all that `budget` holds now has been sent.
fn drained(mpi: &Mpi, budget: Rc<Budget>) -> impl Fn() -> bool {
    let later = mpi.bsend.numbered.get();
    move || {
        mpi.bsend.sweep(mpi);
        budget.held.borrow().first().is_none_or(|oldest| *oldest >= later)
    }
}

/// Whether every buffered message has been sent.
pub(crate) fn is_all_sent(mpi: &Mpi) -> bool {
    mpi.bsend.sweep(mpi);
    mpi.bsend.messages.borrow().is_empty()
}

fn attach(budget: &Budget, attachment: Attachment) -> Result<()> {
    if budget.attachment.get().is_some() {
        return Err(
            Error::new(Class::Buffer, "a buffer is already attached").help("detach that one first")
        );
    }
    if matches!(attachment, Attachment::Memory { address, len: 1.. } if address.is_null()) {
        return Err(Error::new(Class::Buffer, "buffer is a null pointer"));
    }
    budget.attachment.set(Some(attachment));
    Ok(())
}

fn detach(mpi: &Mpi, budget: &Rc<Budget>) -> Result<(Attachment, usize)> {
    flush(mpi, budget)?;
    let nothing = Attachment::Memory { address: std::ptr::null_mut(), len: 0 };
    Ok(match budget.attachment.take().unwrap_or(nothing) {
        attachment @ Attachment::Memory { len, .. } => (attachment, len),
        Attachment::Automatic => (Attachment::Automatic, 0),
    })
}

fn flush(mpi: &Mpi, budget: &Rc<Budget>) -> Result<()> {
    let drained = drained(mpi, budget.clone());
    mpi.wait(|| drained().then_some(Ok(())))
}

fn iflush(mpi: &'static Mpi, budget: &Rc<Budget>) -> Result<Handle> {
    let drained = drained(mpi, budget.clone());
    let poll =
        poll_fn(
            move |_| if drained() { Poll::Ready((Status::BLANK, Ok(()))) } else { Poll::Pending },
        );
    request::spawn(mpi, poll)
}

pub fn buffer_attach(mpi: &Mpi, attachment: Attachment) -> Result<()> {
    attach(&mpi.bsend.process, attachment)
}

pub fn buffer_detach(mpi: &Mpi) -> Result<(Attachment, usize)> {
    detach(mpi, &mpi.bsend.process)
}

pub fn buffer_flush(mpi: &Mpi) -> Result<()> {
    flush(mpi, &mpi.bsend.process)
}

pub fn buffer_iflush(mpi: &'static Mpi) -> Result<Handle> {
    iflush(mpi, &mpi.bsend.process)
}

pub fn comm_attach_buffer(_: &Mpi, comm: &Rc<Comm>, attachment: Attachment) -> Result<()> {
    attach(&comm.bsend, attachment)
}

pub fn comm_detach_buffer(mpi: &Mpi, comm: &Rc<Comm>) -> Result<(Attachment, usize)> {
    detach(mpi, &comm.bsend)
}

pub fn comm_flush_buffer(mpi: &Mpi, comm: &Rc<Comm>) -> Result<()> {
    flush(mpi, &comm.bsend)
}

pub fn comm_iflush_buffer(mpi: &'static Mpi, comm: &Rc<Comm>) -> Result<Handle> {
    iflush(mpi, &comm.bsend)
}

pub fn session_attach_buffer(_: &Mpi, session: &Session, attachment: Attachment) -> Result<()> {
    attach(&session.bsend, attachment)
}

pub fn session_detach_buffer(mpi: &Mpi, session: &Session) -> Result<(Attachment, usize)> {
    detach(mpi, &session.bsend)
}

pub fn session_flush_buffer(mpi: &Mpi, session: &Session) -> Result<()> {
    flush(mpi, &session.bsend)
}

pub fn session_iflush_buffer(mpi: &'static Mpi, session: &Session) -> Result<Handle> {
    iflush(mpi, &session.bsend)
}
