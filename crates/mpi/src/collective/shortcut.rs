//! The blocking collectives. The time of a short one on a board is mostly the cost of getting there,
//! so with plain buffers they go straight to the step that their plans would take.
//!
//! A shortcut gives `None`, having done nothing, for whatever is unusual or wrong. The plan then
//! runs the call, or says what is wrong with it. Ranks need not choose alike.

use std::rc::Rc;

use coll::board::{self, Rest, Script};
use coll::{Board, message};
use data::{Buffer, Kernel};

use super::blocks::PlainBlocks;
use super::{Shape, UserBlocks, check_distinct, disagreement, report};
use crate::call::{self, Call, NodeBoard};
use crate::comm::Comm;
use crate::operation::Op;
use crate::{Handle, Integer, Mpi, OpenArray, Result, UserBuffer};

/// Defines each blocking function as its shortcut, or else its plan.
macro_rules! blocking {
    ($($name:ident, $planned:ident ($($argument:ident: $type:ty),*);)*) => {$(
        #[inline]
        pub fn $name(mpi: &'static Mpi, $($argument: $type,)* comm: &Rc<Comm>) -> Result<()> {
            if let Some(turn) = call::free_board(comm)
                && let Some(result) = match turn.as_pair() {
                    Some(board) => Shortcut { mpi, comm, board }.$name($($argument),*),
                    None => Shortcut { mpi, comm, board: &turn }.$name($($argument),*),
                }
            {
                return result;
            }
            super::$planned(mpi, $($argument,)* comm)
        }
    )*};
}

blocking! {
    barrier, planned_barrier();
    bcast, planned_bcast(buffer: UserBuffer, root: Integer);
    gather, planned_gather(send: UserBuffer, recv: UserBlocks, root: Integer);
    scatter, planned_scatter(send: UserBlocks, recv: UserBuffer, root: Integer);
    allgather, planned_allgather(send: UserBuffer, recv: UserBlocks);
    alltoall, planned_alltoall(send: UserBlocks, recv: UserBlocks);
    reduce, planned_reduce(send: UserBuffer, recv: UserBuffer, op: Handle, root: Integer);
    allreduce, planned_allreduce(send: UserBuffer, recv: UserBuffer, op: &Rc<Op>);
    reduce_scatter_block, planned_reduce_scatter_block
        (send: UserBuffer, recv: UserBuffer, op: &Rc<Op>);
    reduce_scatter, planned_reduce_scatter
        (send: UserBuffer, recv: UserBuffer, counts: OpenArray<i64>, op: &Rc<Op>);
    scan, planned_scan(send: UserBuffer, recv: UserBuffer, op: &Rc<Op>);
    exscan, planned_exscan(send: UserBuffer, recv: UserBuffer, op: &Rc<Op>);
}

type Bytes = Buffer<'static>;
type Taken = Option<Result<()>>;

#[derive(Clone, Copy)]
struct Shortcut<'a, const IS_PAIR: bool> {
    mpi: &'static Mpi,
    comm: &'a Rc<Comm>,
    board: &'a NodeBoard<IS_PAIR>,
}

impl<const IS_PAIR: bool> Shortcut<'_, IS_PAIR> {
    #[inline(always)]
    fn barrier(self) -> Taken {
        self.play(board::Meeting(0))
    }

    #[inline(always)]
    fn bcast(self, buffer: UserBuffer, root: Integer) -> Taken {
        self.play(board::Bcast::new(self.board, buffer.plain(self.mpi, 0)?, self.rank(root)?))
    }

    #[inline(always)]
    fn gather(self, send: UserBuffer, recv: UserBlocks, root: Integer) -> Taken {
        let (root, Shape::Even) = (self.rank(root)?, recv.shape) else {
            return self.gatherv(send, &recv, self.rank(root)?);
        };
        let (send, recv) = self.one_and_all(send, recv, root == self.board.rank())?;
        self.play(board::Gather::new(self.board, send, recv, Some(root)))
    }

    #[inline(never)]
    fn gatherv(self, send: UserBuffer, recv: &UserBlocks, root: usize) -> Taken {
        let (send, mut recvs) = (send.plain(self.mpi, 0)?, PlainBlocks::new());
        if root == self.board.rank() {
            recv.plain_each(self.mpi, self.board.size(), &mut recvs)?;
            self.require_own(send, recvs[root], recvs[0])?;
        }
        let collect = board::Collect::new(send, |rank: usize| recvs[rank], root);
        self.play_or(&collect, async |call| report(call, collect.finish(&call.link()).await))
    }

    #[inline(always)]
    fn scatter(self, send: UserBlocks, recv: UserBuffer, root: Integer) -> Taken {
        let (root, Shape::Even) = (self.rank(root)?, send.shape) else {
            return self.scatterv(&send, recv, self.rank(root)?);
        };
        let (recv, send) = self.one_and_all(recv, send, root == self.board.rank())?;
        self.play(board::Scatter::new(self.board, send, recv, root))
    }

    #[inline(never)]
    fn scatterv(self, send: &UserBlocks, recv: UserBuffer, root: usize) -> Taken {
        let (recv, mut sends) = (recv.plain(self.mpi, 0)?, PlainBlocks::new());
        if root == self.board.rank() {
            send.plain_each(self.mpi, self.board.size(), &mut sends)?;
            self.require_own(recv, sends[root], sends[0])?;
        }
        let sends = |rank: usize| sends[rank];
        let deal = board::Deal::new(self.board, sends, |_| recv, Some(root));
        self.play_or(deal, async |call| message::scatterv(&call.link(), sends, recv, root).await)
    }

    #[inline(always)]
    fn allgather(self, send: UserBuffer, recv: UserBlocks) -> Taken {
        let Shape::Even = recv.shape else { return self.allgatherv(send, &recv) };
        let (send, recv) = self.one_and_all(send, recv, true)?;
        self.play(board::Gather::new(self.board, send, recv, None))
    }

    #[inline(never)]
    fn allgatherv(self, send: UserBuffer, recv: &UserBlocks) -> Taken {
        let (send, mut recvs) = (send.plain(self.mpi, 0)?, PlainBlocks::new());
        recv.plain_each(self.mpi, self.board.size(), &mut recvs)?;
        self.require_own(send, recvs[self.board.rank()], recvs[0])?;
        let recv = |rank: usize| recvs[rank];
        let by_messages =
            async |call: &Call<'_>| message::allgatherv(&call.link(), send, recv).await;
        self.play_or(board::Allgatherv { send, recv }, by_messages)
    }

    #[inline(always)]
    fn alltoall(self, send: UserBlocks, recv: UserBlocks) -> Taken {
        let Shape::Even = recv.shape else { return self.alltoallv(&send, &recv) };
        let len = recv.buffer.plain(self.mpi, 0)?.len();
        let send = send.plain_whole(self.mpi, self.board.size())?;
        let recv = recv.plain_whole(self.mpi, self.board.size())?;
        self.require_own(send, recv, recv)?;
        self.play(board::Alltoall::new(self.board, send, recv, len))
    }

    #[inline(never)]
    fn alltoallv(self, send: &UserBlocks, recv: &UserBlocks) -> Taken {
        let (me, mut sends, mut recvs) =
            (self.board.rank(), PlainBlocks::new(), PlainBlocks::new());
        send.plain_each(self.mpi, self.board.size(), &mut sends)?;
        recv.plain_each(self.mpi, self.board.size(), &mut recvs)?;
        (sends[me].len() == recvs[me].len()).then_some(())?;
        check_distinct(sends[0], recvs[0]).ok()?;
        let (send, recv) = (|rank: usize| sends[rank], |rank: usize| recvs[rank]);
        let deal = board::Deal::new(self.board, send, recv, None);
        self.play_or(deal, async |call| message::alltoallv(&call.link(), send, recv).await)
    }

    #[inline(always)]
    fn reduce(self, send: UserBuffer, recv: UserBuffer, op: Handle, root: Integer) -> Taken {
        let (root, op) = (self.rank(root)?, self.mpi.ops.peek(op, |op| self.kernel(op, send))??);
        let (send, recv) = match root == self.board.rank() {
            true => self.operands(send, recv)?,
            false => (send.plain(self.mpi, 0)?, Buffer::empty()),
        };
        self.play(board::Fold::new(self.board, &op, send, recv, Some(root))?)
    }

    #[inline(always)]
    fn allreduce(self, send: UserBuffer, recv: UserBuffer, op: &Op) -> Taken {
        let (op, (send, recv)) = (self.kernel(op, recv)?, self.operands(send, recv)?);
        self.play(board::Fold::new(self.board, &op, send, recv, None)?)
    }

    #[inline(always)]
    fn reduce_scatter_block(self, send: UserBuffer, recv: UserBuffer, op: &Op) -> Taken {
        let op = self.kernel(op, recv)?;
        let send = UserBlocks { buffer: send, shape: Shape::Even };
        let (send, recv) =
            (send.plain_whole(self.mpi, self.board.size())?, recv.plain(self.mpi, 0)?);
        check_distinct(send, recv).ok()?;
        self.play(board::ReduceScatterBlock::new(self.board, &op, send, recv))
    }

    #[inline(always)]
    fn reduce_scatter(
        self,
        send: UserBuffer,
        recv: UserBuffer,
        counts: OpenArray<i64>,
        op: &Op,
    ) -> Taken {
        let (mut total, mut before, mut count) = (0_i64, 0, 0);
        for (rank, theirs) in counts.read(self.board.size()).ok()?.enumerate() {
            if rank == self.board.rank() {
                (before, count) = (total, theirs);
            }
            total = total.checked_add(theirs).filter(|_| theirs >= 0)?;
        }
        let op = self.kernel(op, recv)?;
        let offset = UserBuffer { count: before, ..send }.plain(self.mpi, 0)?.len();
        let send = UserBuffer { count: total, ..send }.plain(self.mpi, 0)?;
        let recv = UserBuffer { count, ..recv }.plain(self.mpi, 0)?;
        check_distinct(send, recv).ok().filter(|()| send.len() <= self.board.cell_bytes())?;
        self.play(board::ReduceScatter { op: &op, send, recv, offset })
    }

    #[inline(always)]
    fn scan(self, send: UserBuffer, recv: UserBuffer, op: &Op) -> Taken {
        let (op, (send, recv)) = (self.kernel(op, recv)?, self.operands(send, recv)?);
        self.play(board::Scan::new(self.board, &op, send, recv, true)?)
    }

    #[inline(always)]
    fn exscan(self, send: UserBuffer, recv: UserBuffer, op: &Op) -> Taken {
        let (op, (send, recv)) = (self.kernel(op, recv)?, self.operands(send, recv)?);
        self.play(board::Scan::new(self.board, &op, send, recv, false)?)
    }

    /// For a script that leaves no rest.
    #[inline(always)]
    fn play(self, script: impl Script) -> Taken {
        let verdict = self.board.play_at_once(self.mpi, self.comm, script)?;
        Some(verdict.map(drop).map_err(disagreement))
    }

    #[inline(always)]
    fn play_or(self, script: impl Script, by_messages: impl AsyncFnOnce(&Call<'_>)) -> Taken {
        #[inline(never)]
        fn finish(
            mpi: &'static Mpi,
            comm: &Rc<Comm>,
            body: impl AsyncFnOnce(&Call<'_>),
        ) -> Result<()> {
            call::blocking(mpi, comm, body)
        }
        Some(match self.board.play_at_once(self.mpi, self.comm, script)? {
            Ok(Rest::Nothing) => Ok(()),
            Ok(Rest::Messages) => finish(self.mpi, self.comm, by_messages),
            Err(mismatch) => Err(disagreement(mismatch)),
        })
    }

    #[inline(always)]
    fn rank(self, rank: Integer) -> Option<usize> {
        let Integer::Plain(rank) = rank else { return None };
        Some(rank as usize).filter(|rank| *rank < self.board.size())
    }

    #[inline(always)]
    fn kernel(self, op: &Op, buffer: UserBuffer) -> Option<Kernel> {
        let kernel = op.kernel(self.mpi, buffer.datatype)?;
        board::can_reduce(self.board, kernel.unit()).then_some(kernel)
    }

    #[inline(always)]
    fn operands(self, send: UserBuffer, recv: UserBuffer) -> Option<(Bytes, Bytes)> {
        let recv = recv.plain(self.mpi, 0)?;
        if send.is_in_place() {
            return Some((recv, recv));
        }
        let send = send.plain(self.mpi, 0)?;
        (!send.same_start(recv)).then_some((send, recv))
    }

    /// A rank's own block, and the blocks of all if it `has_all`.
    #[inline(always)]
    fn one_and_all(
        self,
        one: UserBuffer,
        all: UserBlocks,
        has_all: bool,
    ) -> Option<(Bytes, Bytes)> {
        let (one, size) = (one.plain(self.mpi, 0)?, self.board.size());
        if !has_all {
            return Some((one, Buffer::empty()));
        }
        let all = all.plain_whole(self.mpi, size)?;
        (one.len().checked_mul(size)? == all.len()).then_some(())?;
        self.require_own(one, all.range(self.board.rank() * one.len(), one.len()), all)?;
        Some((one, all))
    }

    /// That `one` is as long as this rank's `own` block, and lies neither on that nor on the `first`.
    #[inline(always)]
    fn require_own(self, one: Bytes, own: Bytes, first: Bytes) -> Option<()> {
        (one.len() == own.len() && !one.same_start(own) && !one.same_start(first)).then_some(())
    }
}
