//! Takes the commands that other ranks send to this one, for all of its windows.
//!
//! It runs during every wait, and on the [`Helper`] while the program computes. Commands wait as
//! unexpected messages in one context, so the windows' number adds nothing to a poll.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use engine::{Context, Envelope, Rank, Tag};
use rustc_hash::FxHashMap;

use super::Win;
use super::helper::Helper;
use super::work::Work;
use crate::channel::ContextId;
use crate::envelope::TAG_UB;
use crate::{Mpi, Result};

#[derive(Default)]
pub struct Server {
    context: OnceCell<ContextId>,
    windows_made: Cell<u32>,
    windows: RefCell<FxHashMap<Tag, Rc<Win>>>,
    work: RefCell<Work>,
    pub(super) helper: Helper,
}

impl Server {
    /// The context and tag of a new window's commands.
    pub(super) fn new_mailbox(&self, mpi: &'static Mpi) -> (Context, Tag) {
        let context = self.context.get_or_init(|| ContextId::new(mpi)).context();
        loop {
            let tag =
                Tag(self.windows_made.replace(self.windows_made.get().wrapping_add(1))
                    & TAG_UB as u32);
            if !self.windows.borrow().contains_key(&tag) {
                return (context, tag);
            }
        }
    }

    pub(super) fn serve(&self, mpi: &'static Mpi, win: &Rc<Win>) -> Result<()> {
        self.helper.start(mpi)?;
        self.windows.borrow_mut().insert(win.tag(), win.clone());
        Ok(())
    }

    /// No rank will send the window another command.
    pub(super) fn forget(&self, mpi: &Mpi, win: &Win) {
        mpi.wait(|| (!self.work.borrow().is_answering(win)).then_some(()));
        self.windows.borrow_mut().remove(&win.tag());
        if self.windows.borrow().is_empty() {
            self.helper.stop(mpi);
        }
    }

    /// For the end of MPI, where a program may have left windows unfreed.
    pub(crate) fn close(&self, mpi: &Mpi) {
        self.windows.take();
        self.helper.stop(mpi);
    }

    pub(super) fn poll(&self, mpi: &Mpi) {
        let (engine, work) = (mpi.engine(), &mut *self.work.borrow_mut());
        let Some(id) = self.context.get() else { return };
        while let Some(message) = engine.claim(Envelope::new(id.context(), Rank::ANY, Tag::ANY)) {
            if let Some(win) = self.windows.borrow().get(&message.envelope.tag()) {
                work.accept(mpi, win, message);
            }
        }
        work.follow_up(mpi);
    }
}

impl Win {
    pub(super) fn tag(&self) -> Tag {
        self.members[self.me()].mailbox.1
    }
}
