//! One rank's end of a communication context: whom it reaches, and the ids they listen on.
//!
//! Each receiver picks its own id, so making a communicator needs no agreement on a free one.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use engine::{Context, Envelope, Peer, Rank, Tag};
use rustc_hash::FxHashSet;

use crate::Mpi;
use crate::call::Collectives;
use crate::dynamic::Ties;

/// Kinds of traffic that never match each other. An id has one context for each.
#[derive(Clone, Copy)]
pub enum Lane {
    PointToPoint,
    Collective,
    Nonblocking,
    /// Collectives among only some of the ranks.
    Subset,
    /// Persistent collectives, which ranks may start in any order.
    Persistent,
    /// What each end of a partitioned transfer tells the other, once.
    FromPartitionedSender,
    FromPartitionedReceiver,
    /// What ranks compare of their collectives, under `mpiexec --check`.
    Check,
}

const CONTEXTS_PER_ID: u32 = 8;

impl Lane {
    pub fn of(Context(context): Context) -> Lane {
        use Lane::*;
        let lanes = [
            Collective,
            Nonblocking,
            Subset,
            Persistent,
            FromPartitionedSender,
            FromPartitionedReceiver,
            Check,
        ];
        let is_it = |lane: &Lane| *lane as u32 == context % CONTEXTS_PER_ID;
        lanes.into_iter().find(is_it).unwrap_or(PointToPoint)
    }
}

/// Ids are given out in a cycle of five hundred million, so a late message for a freed communicator
/// finds no new one in its place.
#[derive(Default)]
pub struct ContextIds {
    next: Cell<u32>,
    live: RefCell<FxHashSet<u32>>,
}

/// An id that this rank receives on.
pub struct ContextId {
    mpi: &'static Mpi,
    context: Context,
}

impl ContextId {
    pub fn new(mpi: &'static Mpi) -> ContextId {
        let ids = &mpi.contexts;
        loop {
            let id = ids.next.replace(ids.next.get().wrapping_add(CONTEXTS_PER_ID));
            if ids.live.borrow_mut().insert(id) {
                return ContextId { mpi, context: Context(id) };
            }
        }
    }

    pub fn context(&self) -> Context {
        self.context
    }
}

impl Drop for ContextId {
    fn drop(&mut self) {
        self.mpi.contexts.live.borrow_mut().remove(&self.context.0);
    }
}

enum Theirs {
    Same(Context),
    ByRank(Box<[Context]>),
}

pub struct Channel {
    rank: u32,
    peers: Rc<[Peer]>,
    id: ContextId,
    theirs: Theirs,
    ties: Option<Ties>,
    pub(crate) collectives: Collectives,
}

impl Channel {
    /// `rank` is this rank's in its own group. `theirs` has each peer's id, or one for them all.
    pub fn new(rank: usize, peers: Rc<[Peer]>, id: ContextId, theirs: &[Context]) -> Channel {
        let theirs = match theirs {
            [first, rest @ ..] if rest.iter().all(|other| other == first) => Theirs::Same(*first),
            _ => Theirs::ByRank(theirs.into()),
        };
        let ties = Ties::new(id.mpi, &peers);
        Channel { rank: rank as u32, peers, id, theirs, ties, collectives: Collectives::default() }
    }

    /// Whether it reaches a process of another job.
    #[inline(always)]
    pub fn spans_jobs(&self) -> bool {
        self.ties.is_some()
    }

    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.rank as usize
    }

    #[inline(always)]
    pub fn size(&self) -> usize {
        self.peers.len()
    }

    pub fn peers(&self) -> &Rc<[Peer]> {
        &self.peers
    }

    /// Where a message for `rank` goes, and its envelope.
    #[inline(always)]
    pub fn address(&self, lane: Lane, rank: Rank, tag: Tag) -> (Peer, Envelope) {
        let Context(id) = match &self.theirs {
            Theirs::Same(context) => *context,
            Theirs::ByRank(contexts) => contexts[rank.0 as usize],
        };
        let envelope = Envelope::new(Context(id + lane as u32), Rank(self.rank), tag);
        (self.peers[rank.0 as usize], envelope)
    }

    #[inline(always)]
    pub fn pattern(&self, lane: Lane, source: Rank, tag: Tag) -> Envelope {
        Envelope::new(Context(self.id.context.0 + lane as u32), source, tag)
    }
}
