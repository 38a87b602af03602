//! Sends and receives that did not finish within the call that started them.

use std::collections::VecDeque;
use std::mem::{self, ManuallyDrop};
use std::ops::{Index, IndexMut};

use data::{Buffer, Detached};

use crate::{Context, Envelope, Peer};

/// Names a transfer until it is released.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TransferId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    /// For a receive, the message's envelope and its whole length, which may exceed the buffer's.
    Done {
        envelope: Envelope,
        len: usize,
    },
    Cancelled,
}

#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// A receive that no message has matched.
    Posted {
        pattern: Envelope,
    },
    /// A send whose offer has had no answer.
    Offered {
        to: Peer,
        envelope: Envelope,
    },
    /// A send whose offer is being withdrawn. It may yet be accepted.
    Revoking {
        to: Peer,
    },
    /// Too late to cancel.
    Moving,
    /// The wire has the buffer.
    Lent,
    Complete,
    Cancelled,
    /// Its id is free for the next.
    Vacant,
}

/// Who learns that a transfer has ended.
#[derive(Clone, Copy)]
enum Interest {
    /// Its owner asks.
    Polled,
    /// This watcher is listed.
    Watched(u32),
    /// Nobody, so it is forgotten then.
    Released,
}

pub(super) struct Transfer {
    pub buffer: Detached,
    pub stage: Stage,
    interest: Interest,
    pub envelope: Envelope,
    pub len: usize,
    /// The bytes that have arrived, and how many will. A send's `received` is what it has sent ahead.
    pub received: usize,
    pub expected: usize,
}

impl Transfer {
    #[inline(always)]
    fn new(buffer: Detached, stage: Stage) -> Transfer {
        let (envelope, interest) = (Envelope::NONE, Interest::Polled);
        Transfer { buffer, stage, interest, envelope, len: 0, received: 0, expected: 0 }
    }

    /// Stores the next bytes of the message, as far as the buffer has room.
    #[inline(always)]
    pub fn fill(&mut self, bytes: Buffer<'_>, past_caches: bool) {
        let buffer = self.buffer.view();
        let start = self.received.min(buffer.len());
        let len = bytes.len().min(buffer.len() - start);
        let (place, part) = (buffer.range(start, len), bytes.range(0, len));
        if past_caches {
            place.stream_from(part)
        } else {
            place.copy_inline_from(part)
        }
        self.received += bytes.len();
    }
}

/// Unlike a slab, this sets and clears a transfer where it lies, and never moves one.
#[derive(Default)]
pub(super) struct Transfers {
    all: Vec<Transfer>,
    vacant: Vec<TransferId>,
    /// The watchers of those that have ended, in that order.
    pub woken: VecDeque<u32>,
}

impl Transfers {
    #[inline(always)]
    pub fn next_id(&self) -> TransferId {
        self.vacant.last().copied().unwrap_or(TransferId(self.all.len() as u32))
    }

    pub fn is_empty(&self) -> bool {
        self.vacant.len() == self.all.len()
    }

    pub fn get(&self, id: TransferId) -> Option<&Transfer> {
        self.all.get(id.0 as usize).filter(|transfer| !matches!(transfer.stage, Stage::Vacant))
    }

    #[inline(always)]
    pub fn start(&mut self, buffer: Detached, stage: Stage) -> TransferId {
        // A value that a panic would drop is built on the stack first, and copying it stalls.
        let buffer = ManuallyDrop::new(buffer);
        let id = self.vacant.pop().unwrap_or_else(|| self.grow());
        let place = &mut self[id];
        // A vacant one owns nothing.
        mem::forget(mem::replace(place, Transfer::new(ManuallyDrop::into_inner(buffer), stage)));
        id
    }

    #[cold]
    fn grow(&mut self) -> TransferId {
        self.all.push(Transfer::new(Detached::empty(), Stage::Vacant));
        TransferId(self.all.len() as u32 - 1)
    }

    #[inline(always)]
    pub fn complete(&mut self, id: TransferId) {
        self.end(id, Stage::Complete);
    }

    pub fn complete_cancelled(&mut self, id: TransferId) {
        self.end(id, Stage::Cancelled);
    }

    #[inline(always)]
    fn end(&mut self, id: TransferId, stage: Stage) {
        let transfer = &mut self[id];
        transfer.stage = stage;
        if !matches!(transfer.interest, Interest::Polled) {
            self.announce(id);
        }
    }

    #[inline(never)]
    fn announce(&mut self, id: TransferId) {
        match self[id].interest {
            Interest::Polled => {}
            Interest::Watched(watcher) => self.woken.push_back(watcher),
            Interest::Released => self.release(id),
        }
    }

    /// Whether a receive in `context` has been released and is not complete.
    pub fn has_orphan_receives(&self, context: Context) -> bool {
        let mut orphans = self.all.iter().filter(|it| matches!(it.interest, Interest::Released));
        orphans.any(|orphan| match orphan.stage {
            Stage::Posted { pattern } => pattern.context() == context,
            _ => orphan.expected > 0 && orphan.envelope.context() == context,
        })
    }

    /// Whether one that was released is still under way, and so needs this process.
    pub fn has_orphans(&self) -> bool {
        self.all.iter().any(|Transfer { interest, stage, .. }| {
            matches!(interest, Interest::Released) && !matches!(stage, Stage::Posted { .. })
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (TransferId, &Transfer)> {
        (0..).map(TransferId).zip(&self.all)
    }

    pub fn watch(&mut self, id: TransferId, watcher: u32) {
        self[id].interest = Interest::Watched(watcher);
    }

    #[inline(always)]
    pub fn completion(&self, id: TransferId) -> Option<Completion> {
        let Transfer { stage, envelope, len, .. } = self[id];
        match stage {
            Stage::Complete => Some(Completion::Done { envelope, len }),
            Stage::Cancelled => Some(Completion::Cancelled),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn release(&mut self, id: TransferId) {
        match self.completion(id) {
            Some(_) => {
                let Transfer { buffer, stage, interest, .. } = &mut self[id];
                (*buffer, *stage, *interest) = (Detached::empty(), Stage::Vacant, Interest::Polled);
                self.vacant.push(id);
            }
            None => self[id].interest = Interest::Released,
        }
    }
}

impl Index<TransferId> for Transfers {
    type Output = Transfer;

    #[inline(always)]
    fn index(&self, id: TransferId) -> &Transfer {
        &self.all[id.0 as usize]
    }
}

impl IndexMut<TransferId> for Transfers {
    #[inline(always)]
    fn index_mut(&mut self, id: TransferId) -> &mut Transfer {
        &mut self.all[id.0 as usize]
    }
}
