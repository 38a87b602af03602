//! Every rank with every rank: barrier, allgather and alltoall.

use coll::message::inter;
use coll::{board, message};

use super::device::{self, divert};
use super::{Plan, UserBlocks, check_distinct, check_if, in_place, is_settled, report, view};
use crate::call::Call;
use crate::comm::Comm;
use crate::{Mpi, Result, UserBuffer};

#[inline(always)]
pub(super) fn barrier(_: &Mpi, _: &Comm) -> Result<impl Plan + use<>> {
    Ok(async |call: &Call<'_>| {
        if let Some(local) = call.local_link() {
            inter::barrier(&local, &call.link()).await;
        } else if let Some(turn) = call.board().await {
            report(call, board::barrier(&*turn, turn.steps()).await);
        } else if let Some(turn) = call.nodes().await {
            report(call, Box::pin(turn.group(&call.link()).barrier()).await);
        } else {
            message::barrier(&call.link()).await;
        }
    })
}

pub(super) fn allgather(
    mpi: &Mpi,
    send: UserBuffer,
    recv: UserBlocks,
    comm: &Comm,
) -> Result<impl Plan + use<>> {
    let me = comm.channel.rank();
    let recv = recv.check(mpi, comm.channel.size())?;
    let send = check_if(!in_place(&send, comm), mpi, send)?;
    if comm.local.is_none() {
        recv.check_apart(view(&send), me)?;
    }
    Ok(async move |call: &Call<'_>| {
        let (link, blocks) = (call.link(), |rank| recv.of(rank));
        if let Some(local) = call.local_link() {
            return match recv.even() {
                Some(recv) => inter::allgather(&local, &link, view(&send), recv).await,
                None => inter::allgatherv(&local, &link, view(&send), blocks).await,
            };
        }
        let send = match &send {
            Some(send) if recv.fits_own(call, send.view(), recv.of(me)) => send.view(),
            _ => recv.of(me),
        };
        let Some(recv) = recv.even() else {
            if let Some(turn) = call.board().await
                && is_settled(call, turn.play(board::Allgatherv { send, recv: blocks }).await)
            {
                return;
            }
            return message::allgatherv(&link, send, blocks).await;
        };
        if let Some(turn) = call.board().await {
            divert! { board, call, turn, send.len(), [send, recv] =>
                message::allgather(&link, send, recv)
            }
            report(call, board::allgather(&*turn, turn.steps(), send, recv).await);
        } else if let Some(turn) = call.nodes().await {
            divert! { nodes, call, turn, send.len(), [send, recv] =>
                message::allgather(&link, send, recv)
            }
            report(call, Box::pin(turn.group(&link).allgather(send, recv)).await);
        } else {
            message::allgather(&link, send, recv).await;
        }
    })
}

pub(super) fn alltoall(
    mpi: &Mpi,
    send: UserBlocks,
    recv: UserBlocks,
    comm: &Comm,
) -> Result<impl Plan + use<>> {
    let (me, ranks) = (comm.channel.rank(), comm.channel.size());
    let recv = recv.check(mpi, ranks)?;
    let send = (!in_place(&send.buffer, comm)).then(|| send.check(mpi, ranks)).transpose()?;
    if let Some(send) = &send {
        check_distinct(send.of(0), recv.of(0))?;
    }
    Ok(async move |call: &Call<'_>| {
        let (link, blocks) = (call.link(), |rank| recv.of(rank));
        if let (Some(local), Some(send)) = (call.local_link(), &send) {
            return inter::alltoallv(&local, &link, |rank| send.of(rank), blocks).await;
        }
        let Some(whole) = recv.even() else {
            let sends = |rank| send.as_ref().unwrap_or(&recv).of(rank);
            // The other blocks do not depend on this one, so they travel even if it does not fit.
            recv.fits_own(call, sends(me), recv.of(me));
            if let Some(turn) = call.board().await
                && is_settled(call, turn.play(board::Deal::new(&*turn, sends, blocks, None)).await)
            {
                return;
            }
            return match send {
                Some(_) => message::alltoallv(&link, sends, blocks).await,
                None => message::alltoallv_in_place(&link, blocks).await,
            };
        };
        let send = send.as_ref().filter(|send| recv.fits_own(call, send.of(me), recv.of(me)));
        let send = send.and_then(|send| send.even()).unwrap_or(whole);
        if let Some(turn) = call.board().await {
            divert! { board, call, turn, whole.len() / ranks, [send, whole] =>
                message::alltoall(&link, send, whole)
            }
            report(call, board::alltoall(&*turn, turn.steps(), send, whole).await);
        } else if let Some(turn) = call.nodes().await {
            divert! { nodes, call, turn, whole.len() / ranks, [send, whole] =>
                message::alltoall(&link, send, whole)
            }
            report(call, Box::pin(turn.group(&link).alltoall(send, whole)).await);
        } else {
            message::alltoall(&link, send, whole).await;
        }
    })
}
