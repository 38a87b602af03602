//! Collective communication.
//!
//! Each collective is one function that checks its arguments and returns a `Plan`, which owns all
//! that the operation needs. The blocking, nonblocking and persistent forms differ only in
//! who polls it.
//!
//! A plan picks its route from facts that are equal on all ranks: between two groups, on the
//! node's board, through node leaders, or by messages. The algorithms themselves are in `coll`.

mod blocks;
mod device;
mod exchange;
mod reduction;
mod root;
mod rooted;
mod shortcut;

pub(crate) use blocks::{Blocks, check_counts, check_repeated};
pub use blocks::{Shape, UserBlocks};
pub(crate) use device::Ballot;
pub(crate) use root::Root;
pub use shortcut::*;

use std::rc::Rc;

use coll::board::{Mismatch, Outcome, Rest, Verdict};
use data::Buffer;

use crate::call::{self, Call};
use crate::comm::Comm;
use crate::constants::Class;
use crate::info::Info;
use crate::operation::Op;
use crate::{Data, Error, Handle, Integer, Mpi, OpenArray, Result, UserBuffer};

/// A collective with its checked arguments. It may be run any number of times.
pub(crate) trait Plan: AsyncFn(&Call<'_>) + 'static {}

impl<F: AsyncFn(&Call<'_>) + 'static> Plan for F {}

/// Defines the blocking, the nonblocking and the persistent function of each plan.
macro_rules! forms {
    ($(
        $plan:path => $blocking:ident, $nonblocking:ident, $persistent:ident
            ($($argument:ident: $type:ty),*);
    )*) => {$(
        pub fn $blocking(mpi: &'static Mpi, $($argument: $type,)* comm: &Rc<Comm>) -> Result<()> {
            call::blocking(mpi, comm, &$plan(mpi, $($argument,)* comm)?)
        }

        pub fn $nonblocking(
            mpi: &'static Mpi,
            $($argument: $type,)*
            comm: &Rc<Comm>,
        ) -> Result<Handle> {
            call::nonblocking(mpi, comm, $plan(mpi, $($argument,)* comm)?)
        }

        pub fn $persistent(
            mpi: &'static Mpi,
            $($argument: $type,)*
            comm: &Rc<Comm>,
            _hints: Option<Rc<Info>>,
        ) -> Result<Handle> {
            call::persistent(mpi, comm, $plan(mpi, $($argument,)* comm)?)
        }
    )*};
}
pub(crate) use forms;

forms! {
    rooted::bcast => planned_bcast, ibcast, bcast_init(buffer: UserBuffer, root: Integer);
    rooted::gather => planned_gather, igather, gather_init
        (send: UserBuffer, recv: UserBlocks, root: Integer);
    rooted::scatter => planned_scatter, iscatter, scatter_init
        (send: UserBlocks, recv: UserBuffer, root: Integer);

    exchange::barrier => planned_barrier, ibarrier, barrier_init();
    exchange::allgather => planned_allgather, iallgather, allgather_init(send: UserBuffer, recv: UserBlocks);
    exchange::alltoall => planned_alltoall, ialltoall, alltoall_init(send: UserBlocks, recv: UserBlocks);

    reduction::reduce => planned_reduce, ireduce, reduce_init
        (send: UserBuffer, recv: UserBuffer, op: Handle, root: Integer);
    reduction::allreduce => planned_allreduce, iallreduce, allreduce_init
        (send: UserBuffer, recv: UserBuffer, op: &Rc<Op>);
    reduction::reduce_scatter_block =>
        planned_reduce_scatter_block, ireduce_scatter_block, reduce_scatter_block_init
        (send: UserBuffer, recv: UserBuffer, op: &Rc<Op>);
    reduction::reduce_scatter => planned_reduce_scatter, ireduce_scatter, reduce_scatter_init
        (send: UserBuffer, recv: UserBuffer, counts: OpenArray<i64>, op: &Rc<Op>);
    reduction::scan => planned_scan, iscan, scan_init(send: UserBuffer, recv: UserBuffer, op: &Rc<Op>);
    reduction::exscan => planned_exscan, iexscan, exscan_init
        (send: UserBuffer, recv: UserBuffer, op: &Rc<Op>);
}

/// Whether `buffer` is `MPI_IN_PLACE` where that can be: between two groups it has no meaning.
#[inline(always)]
fn in_place(buffer: &UserBuffer, comm: &Comm) -> bool {
    buffer.is_in_place() && comm.local.is_none()
}

/// Checks a buffer only if it matters on this rank.
#[inline(always)]
pub(crate) fn check_if(matters: bool, mpi: &Mpi, buffer: UserBuffer) -> Result<Option<Data>> {
    matters.then(|| buffer.check(mpi)).transpose()
}

#[inline(always)]
pub(crate) fn view(data: &Option<Data>) -> Buffer<'_> {
    data.as_ref().map_or(Buffer::empty(), Data::view)
}

#[inline(always)]
fn check_distinct(send: Buffer<'_>, recv: Buffer<'_>) -> Result<()> {
    if !send.is_empty() && !recv.is_empty() && send.same_start(recv) {
        Err(aliased())
    } else {
        Ok(())
    }
}

#[cold]
#[inline(never)]
fn aliased() -> Error {
    Error::new(Class::Buffer, "sendbuf and recvbuf are the same memory")
        .help("to use one buffer for both, pass MPI_IN_PLACE")
}

#[inline(always)]
fn report(call: &Call<'_>, outcome: Outcome) {
    if let Err(mismatch) = outcome {
        call.fail(disagreement(mismatch));
    }
}

/// Whether the board has dealt with the call, so that it needs no messages.
#[inline(always)]
fn is_settled(call: &Call<'_>, verdict: Verdict) -> bool {
    report(call, verdict.map(drop));
    verdict != Ok(Rest::Messages)
}

#[cold]
#[inline(never)]
fn disagreement(Mismatch { rank, theirs, mine }: Mismatch) -> Error {
    let class = if theirs > mine { Class::Truncate } else { Class::NotSame };
    Error::new(class, "the ranks disagree on the amount of data")
        .detail(format!(
            "count and datatype come to {theirs} bytes on rank {rank}, and {mine} on this one"
        ))
        .help("pass matching counts and datatypes, and call collectives in one order on all ranks")
}
