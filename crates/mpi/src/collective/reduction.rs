//! Reductions and scans.

use std::rc::Rc;

use coll::message::inter;
use coll::{Board, Reduce, board, message};
use data::Buffer;

use super::blocks::{beyond_memory, check_counts, check_repeated};
use super::device::{self, divert};
use super::root::Root;
use super::{Plan, check_distinct, check_if, in_place, is_settled, report, view};
use crate::call::{BoardTurn, Call};
use crate::comm::Comm;
use crate::constants::Class;
use crate::operation::{Op, Reduction};
use crate::{Data, Error, Handle, Integer, Mpi, OpenArray, Result, UserBuffer};

pub(super) fn reduce(
    mpi: &Mpi,
    send: UserBuffer,
    recv: UserBuffer,
    op: Handle,
    root: Integer,
    comm: &Comm,
) -> Result<impl Plan + use<>> {
    let root = Root::check(root, comm)?;
    let in_place = root.is_me(comm) && in_place(&send, comm);
    let send = check_if(root.serves_me(), mpi, if in_place { recv } else { send })?;
    let recv = check_if(root.is_me(comm), mpi, recv)?;
    if !in_place {
        check_distinct(view(&send), view(&recv))?;
    }
    let op = match send.as_ref().or(recv.as_ref()) {
        Some(data) => {
            let op = mpi.ops.get("op", op)?;
            Some(Reduction::new(&op, data.datatype())?)
        }
        None => None,
    };
    Ok(async move |call: &Call<'_>| {
        let (send, recv) = (view(&send), view(&recv));
        match (root, &op, call.local_link()) {
            (Root::Within(root), Some(op), _) => {
                let link = call.link();
                if let Some(turn) = board_for(call, op).await {
                    divert! { board, call, turn, send.len(), [send, recv] =>
                        message::reduce(&link, op, send, recv, root)
                    }
                    report(call, board::reduce(&*turn, turn.steps(), op, send, recv, root).await);
                } else if let Some(turn) = call.nodes().await {
                    divert! { nodes, call, turn, send.len(), [send, recv] =>
                        message::reduce(&link, op, send, recv, root)
                    }
                    report(call, Box::pin(turn.group(&link).reduce(op, send, recv, root)).await);
                } else {
                    message::reduce(&link, op, send, recv, root).await;
                }
            }
            (Root::Between(root), Some(op), Some(local)) => {
                inter::reduce(&local, &call.link(), op, send, recv, root).await;
            }
            _ => {}
        }
    })
}

#[inline(always)]
pub(super) fn allreduce(
    mpi: &Mpi,
    send: UserBuffer,
    recv: UserBuffer,
    op: &Rc<Op>,
    comm: &Comm,
) -> Result<impl Plan + use<>> {
    let operands = Operands::check(mpi, send, recv, op, comm)?;
    Ok(async move |call: &Call<'_>| {
        let (op, send, recv) = operands.views();
        if let Some(local) = call.local_link() {
            inter::allreduce(&local, &call.link(), op, send, recv).await;
        } else if let Some(turn) = board_for(call, op).await {
            divert! { board, call, turn, send.len(), [send, recv] =>
                message::allreduce(&call.link(), op, send, recv)
            }
            report(call, board::allreduce(&*turn, turn.steps(), op, send, recv).await);
        } else if let Some(turn) = call.nodes().await {
            divert! { nodes, call, turn, send.len(), [send, recv] =>
                message::allreduce(&call.link(), op, send, recv)
            }
            report(call, Box::pin(turn.group(&call.link()).allreduce(op, send, recv)).await);
        } else {
            message::allreduce(&call.link(), op, send, recv).await;
        }
    })
}

pub(super) fn reduce_scatter_block(
    mpi: &Mpi,
    send: UserBuffer,
    recv: UserBuffer,
    op: &Rc<Op>,
    comm: &Comm,
) -> Result<impl Plan + use<>> {
    let whole = |buffer| check_repeated(mpi, buffer, local_size(comm));
    let operands = Operands::check_with(whole, mpi, send, recv, op, comm)?;
    Ok(async move |call: &Call<'_>| {
        let (op, send, recv) = operands.views();
        if let Some(local) = call.local_link() {
            inter::reduce_scatter(&local, &call.link(), op, send, recv, |rank| rank * recv.len())
                .await;
        } else if let Some(turn) = board_for(call, op).await {
            blocks_on_board(call, turn, &operands).await;
        } else {
            message::reduce_scatter_block(&call.link(), op, send, recv).await;
        }
    })
}

pub(super) fn reduce_scatter(
    mpi: &Mpi,
    send: UserBuffer,
    recv: UserBuffer,
    counts: OpenArray<i64>,
    op: &Rc<Op>,
    comm: &Comm,
) -> Result<impl Plan + use<>> {
    // Each count becomes the sum of those before it.
    let mut starts = check_counts(counts, local_size(comm))?;
    let recv = UserBuffer { count: starts[comm.channel.rank()], ..recv };
    let is_even = starts.iter().all(|count| *count == starts[0]);
    let mut count = 0_i64;
    for start in &mut starts {
        let end = count.checked_add(*start);
        let end = end.ok_or_else(|| beyond_memory(format!("the elements in {}", counts.name())))?;
        *start = std::mem::replace(&mut count, end);
    }
    starts.push(count);
    let whole = |buffer| UserBuffer { count, ..buffer }.check(mpi);
    let operands = Operands::check_with(whole, mpi, send, recv, op, comm)?;
    let (me, size) = (comm.channel.rank(), operands.recv.datatype().layout.size());
    Ok(async move |call: &Call<'_>| {
        let (op, send, recv) = operands.views();
        let offset = |rank: usize| starts[rank] as usize * size;
        if let Some(local) = call.local_link() {
            return inter::reduce_scatter(&local, &call.link(), op, send, recv, offset).await;
        }
        let script = board::ReduceScatter { op, send, recv, offset: offset(me) };
        if let Some(turn) = call.board().await {
            let is_long = send.len() > turn.cell_bytes();
            if is_even && is_long && board::can_reduce(&*turn, op.unit()) {
                return blocks_on_board(call, turn, &operands).await;
            }
            if is_settled(call, turn.play(script).await) {
                return;
            }
        }
        message::reduce_scatter(&call.link(), op, send, recv, offset).await;
    })
}

#[inline(always)]
async fn blocks_on_board(call: &Call<'_>, turn: BoardTurn<'_>, operands: &Operands) {
    let (op, send, recv) = operands.views();
    divert! { board, call, turn, recv.len(), [send, recv] =>
        message::reduce_scatter_block(&call.link(), op, send, recv)
    }
    report(call, board::reduce_scatter_block(&*turn, turn.steps(), op, send, recv).await);
}

pub(super) fn scan(
    mpi: &Mpi,
    send: UserBuffer,
    recv: UserBuffer,
    op: &Rc<Op>,
    comm: &Comm,
) -> Result<impl Plan + use<>> {
    check_one_group(comm)?;
    let operands = Operands::check(mpi, send, recv, op, comm)?;
    Ok(async move |call: &Call<'_>| {
        let (op, send, recv) = operands.views();
        if !scan_on_board(call, &operands, true).await {
            message::scan(&call.link(), op, send, recv).await;
        }
    })
}

pub(super) fn exscan(
    mpi: &Mpi,
    send: UserBuffer,
    recv: UserBuffer,
    op: &Rc<Op>,
    comm: &Comm,
) -> Result<impl Plan + use<>> {
    check_one_group(comm)?;
    // Rank 0 gets no result, so its recvbuf matters only as the input. But one buffer given as
    // both is refused here too, or rank 0 would go on alone.
    let unused = comm.channel.rank() == 0 && !send.is_in_place() && send.address != recv.address;
    let recv = if unused { UserBuffer { count: 0, ..send } } else { recv };
    let operands = Operands::check(mpi, send, recv, op, comm)?;
    Ok(async move |call: &Call<'_>| {
        let (op, send, recv) = operands.views();
        if !scan_on_board(call, &operands, false).await {
            message::exscan(&call.link(), op, send, recv).await;
        }
    })
}

/// Says whether that was all.
async fn scan_on_board(call: &Call<'_>, operands: &Operands, inclusive: bool) -> bool {
    let (op, send, recv) = operands.views();
    let Some(turn) = board_for(call, op).await else { return false };
    is_settled(call, board::scan(&*turn, turn.steps(), op, (send, recv), inclusive).await)
}

/// The checked arguments of a reduction without a root. In place, `send` begins where `recv` does.
struct Operands {
    op: Reduction,
    send: Data,
    recv: Data,
}

impl Operands {
    #[inline(always)]
    fn check(
        mpi: &Mpi,
        send: UserBuffer,
        recv: UserBuffer,
        op: &Rc<Op>,
        comm: &Comm,
    ) -> Result<Self> {
        Self::check_with(|input| input.check(mpi), mpi, send, recv, op, comm)
    }

    #[inline(always)]
    fn check_with(
        check_input: impl FnOnce(UserBuffer) -> Result<Data>,
        mpi: &Mpi,
        send: UserBuffer,
        recv: UserBuffer,
        op: &Rc<Op>,
        comm: &Comm,
    ) -> Result<Self> {
        let in_place = in_place(&send, comm);
        let send = check_input(if in_place { recv } else { send })?;
        let recv = recv.check(mpi)?;
        if !in_place {
            check_distinct(send.view(), recv.view())?;
        }
        Ok(Self { op: Reduction::new(op, recv.datatype())?, send, recv })
    }

    #[inline(always)]
    fn views(&self) -> (&Reduction, Buffer<'_>, Buffer<'_>) {
        (&self.op, self.send.view(), self.recv.view())
    }
}

/// This call's turn at the board, unless there is none or an element is too long for it.
#[inline(always)]
async fn board_for<'c>(call: &'c Call<'_>, op: &Reduction) -> Option<BoardTurn<'c>> {
    call.board().await.filter(|turn| board::can_reduce(&**turn, op.unit()))
}

fn local_size(comm: &Comm) -> usize {
    comm.local.as_ref().unwrap_or(&comm.channel).size()
}

fn check_one_group(comm: &Comm) -> Result<()> {
    if comm.local.is_none() {
        return Ok(());
    }
    Err(Error::new(
        Class::Comm,
        "comm is an intercommunicator, whose ranks have no single order to scan",
    )
    .help("join its groups with MPI_Intercomm_merge first"))
}
