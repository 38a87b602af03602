//! The board in shared memory of a communicator's ranks on one node.

use coll::Link;
use coll::board::{Rest, Script, Steps, Verdict, Wait};
use data::Buffer;
use engine::{Board, BoardId};

use super::turns::{Route, Turn};
use super::{Call, CallLink};
use crate::Mpi;
use crate::channel::Lane;
use crate::comm::Comm;

const NO_BOARD: u32 = u32::MAX;
/// Persistent collectives each lease a board, but only from the first so many of a rank's pool, so
/// that the rest are left for communicators.
const PERSISTENT_BOARDS: u32 = 8;

/// With `IS_PAIR`, the compiler knows that it has two ranks with a core each, and drops the loops.
#[repr(C)]
pub struct NodeBoard<const IS_PAIR: bool = false> {
    cells: Board<'static>,
    steps: Steps,
    pub ballot: crate::collective::Ballot,
}

pub type BoardTurn<'a> = Turn<'a, NodeBoard>;

impl Call<'_> {
    /// Waits for this call's turn on the board of an intracommunicator within one node. This must
    /// be the first thing that the call awaits, and every rank must ask, or none.
    #[inline(always)]
    pub fn board(&self) -> impl Future<Output = Option<BoardTurn<'_>>> {
        self.routes.board.next(self, async || NodeBoard::lease(&self.link()).await)
    }
}

/// The turn on the board of the blocking calls, if an earlier one has leased it.
#[inline(always)]
pub fn free_board(comm: &Comm) -> Option<BoardTurn<'_>> {
    comm.channel.collectives.routes.board.if_free()
}

impl Wait for Mpi {
    #[inline(always)]
    fn until<T>(&self, mut ready: impl FnMut() -> Option<T>) -> T {
        #[inline(never)]
        fn at_length<T>(mpi: &Mpi, ready: impl FnMut() -> Option<T>) -> T {
            mpi.wait(ready)
        }
        super::keep_up(self);
        match self.engine().glance(&mut ready) {
            Some(value) => value,
            None => at_length(self, ready),
        }
    }
}

impl<const IS_PAIR: bool> NodeBoard<IS_PAIR> {
    /// Plays a blocking call on the stack, if it is of one step. What it leaves is for a call of
    /// the caller's, which then takes this one's number.
    #[inline(always)]
    pub fn play_at_once(&self, mpi: &Mpi, comm: &Comm, script: impl Script) -> Option<Verdict> {
        let calls = &comm.channel.collectives.calls;
        let number = calls.next();
        let verdict = self.steps.play_at_once(self, script, mpi);
        if matches!(verdict, None | Some(Ok(Rest::Messages))) {
            calls.0.set(number.0);
        }
        verdict
    }
}

impl NodeBoard {
    pub fn play(&self, script: impl Script) -> impl Future<Output = Verdict> {
        self.steps.play(self, script)
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn as_pair(&self) -> Option<&NodeBoard<true>> {
        let is_pair = self.cells.size() == 2 && !self.cells.is_crowded();
        // SAFETY: the parameter is no part of the layout, which `repr(C)` fixes.
        is_pair.then(|| unsafe { &*std::ptr::from_ref(self).cast() })
    }

    /// A board for the ranks of `link`: `None` on them all, unless they share a node and each has
    /// one to spare.
    pub(super) async fn lease(link: &CallLink<'_>) -> Option<NodeBoard> {
        let engine = link.call.mpi.engine();
        let peers = || (0..link.size()).map(|rank| link.peer(rank));
        let suits = coll::board::suits(link.size(), engine.is_crowded());
        if !suits || !peers().all(|peer| engine.shares_node(peer)) {
            return None;
        }
        let mut reserved = engine.node().reserve_board();
        let is_persistent = matches!(link.lane, Lane::Persistent);
        if let Some(id) = reserved.take_if(|id| is_persistent && id.0 >= PERSISTENT_BOARDS) {
            engine.node().unreserve_board(id);
        }
        let mut mine = [reserved.map_or(NO_BOARD, |BoardId(id)| id)];
        let mut ids = vec![NO_BOARD; link.size()];
        let (send, receive) = (Buffer::from_slice(&mut mine), Buffer::from_slice(&mut ids));
        coll::message::allgather(link, send, receive).await;
        if ids.contains(&NO_BOARD) {
            engine.node().unreserve_board(reserved?);
            return None;
        }
        let members: Vec<_> = peers().zip(ids.into_iter().map(BoardId)).collect();
        let cells = engine.node().open_board(link.rank(), &members);
        Some(NodeBoard { cells, steps: Steps::default(), ballot: Default::default() })
    }

    #[inline(always)]
    pub fn steps(&self) -> &Steps {
        &self.steps
    }
}

impl Route for NodeBoard {
    #[inline(always)]
    fn has_board(&self) -> bool {
        true
    }
}

impl<const IS_PAIR: bool> coll::Board for NodeBoard<IS_PAIR> {
    #[inline(always)]
    fn rank(&self) -> usize {
        if IS_PAIR { self.cells.rank() & 1 } else { self.cells.rank() }
    }

    #[inline(always)]
    fn size(&self) -> usize {
        if IS_PAIR { 2 } else { self.cells.size() }
    }

    #[inline(always)]
    fn crowded(&self) -> bool {
        !IS_PAIR && self.cells.is_crowded()
    }

    #[inline(always)]
    fn depth(&self) -> u64 {
        self.cells.shape().depth as u64
    }

    #[inline(always)]
    fn flags(&self) -> u64 {
        self.cells.shape().flags as u64
    }

    #[inline(always)]
    fn flag_bytes(&self) -> usize {
        Board::INLINE_BYTES
    }

    fn shelve(&self, step: u64, offset: usize) {
        self.cells.shelve(step, offset);
    }

    #[inline(always)]
    fn cell_bytes(&self) -> usize {
        self.cells.shape().cell_bytes
    }

    #[inline(always)]
    fn cell(&self, owner: usize, step: u64, len: usize) -> Buffer<'_> {
        self.cells.cell(owner, step, len)
    }

    #[inline(always)]
    fn parcel(&self, owner: usize, step: u64, len: usize) -> Buffer<'_> {
        self.cells.parcel(owner, step, len)
    }

    #[inline(always)]
    fn note(&self, owner: usize, step: u64) -> u64 {
        self.cells.note(owner, step)
    }

    #[inline(always)]
    fn fill(&self, cell: Buffer<'_>, data: Buffer<'_>, reader: Option<usize>) {
        self.cells.fill(cell, data, reader);
    }

    #[inline(always)]
    fn publish(&self, step: u64, note: u64) {
        self.cells.publish(step, note);
    }

    #[inline(always)]
    fn published(&self, owner: usize, step: u64) -> Option<u64> {
        self.cells.published(owner, step)
    }

    #[inline(always)]
    fn amend(&self, step: u64) {
        self.cells.amend(step);
    }

    #[inline(always)]
    fn is_amended(&self, owner: usize, step: u64) -> bool {
        self.cells.is_amended(owner, step)
    }

    #[inline(always)]
    fn finish(&self, step: u64) {
        self.cells.finish(step);
    }

    #[inline(always)]
    fn finished(&self, owner: usize) -> u64 {
        self.cells.finished(owner)
    }
}
