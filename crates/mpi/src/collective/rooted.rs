//! Data from a root or to it: broadcast, gather and scatter.

use coll::message::inter;
use coll::{Link, board, message};

use super::device::{self, divert};
use super::root::Root;
use super::{Plan, UserBlocks, check_if, in_place, is_settled, report, view};
use crate::call::Call;
use crate::comm::Comm;
use crate::{Integer, Mpi, Result, UserBuffer};

#[inline(always)]
pub(super) fn bcast(
    mpi: &Mpi,
    buffer: UserBuffer,
    root: Integer,
    comm: &Comm,
) -> Result<impl Plan + use<>> {
    let root = Root::check(root, comm)?;
    let data = check_if(!matches!(root, Root::Elsewhere), mpi, buffer)?;
    Ok(async move |call: &Call<'_>| match (root, call.local_link()) {
        (Root::Within(root), _) => {
            if let Some(turn) = call.board().await {
                divert! { board, call, turn, view(&data).len(), [view(&data); 2] =>
                    message::bcast(&call.link(), view(&data), root)
                }
                report(call, board::bcast(&*turn, turn.steps(), view(&data), root).await);
            } else if let Some(turn) = call.nodes().await {
                divert! { nodes, call, turn, view(&data).len(), [view(&data); 2] =>
                    message::bcast(&call.link(), view(&data), root)
                }
                report(call, Box::pin(turn.group(&call.link()).bcast(view(&data), root)).await);
            } else {
                message::bcast(&call.link(), view(&data), root).await;
            }
        }
        (Root::Between(root), Some(local)) => {
            inter::bcast(&local, &call.link(), view(&data), root).await
        }
        _ => {}
    })
}

pub(super) fn gather(
    mpi: &Mpi,
    send: UserBuffer,
    recv: UserBlocks,
    root: Integer,
    comm: &Comm,
) -> Result<impl Plan + use<>> {
    let root = Root::check(root, comm)?;
    let recv = recv.check_if(root.is_me(comm), mpi, comm.channel.size())?;
    let send =
        check_if(root.serves_me() && !(root.is_me(comm) && in_place(&send, comm)), mpi, send)?;
    if root.is_me(comm) && root.serves_me() {
        recv.check_apart(view(&send), comm.channel.rank())?;
    }
    Ok(async move |call: &Call<'_>| {
        let (link, blocks) = (call.link(), |rank| recv.of(rank));
        let root = match root {
            Root::Within(root) => root,
            Root::Between(root) => return inter::gatherv(&link, view(&send), blocks, root).await,
            Root::Elsewhere => return,
        };
        let send = match &send {
            Some(send)
                if link.rank() != root || recv.fits_own(call, send.view(), recv.of(root)) =>
            {
                send.view()
            }
            _ => recv.of(root),
        };
        let Some(recv) = recv.even() else {
            let Some(turn) = call.board().await else {
                return message::gatherv(&link, send, blocks, root).await;
            };
            let collect = board::Collect::new(send, blocks, root);
            if !is_settled(call, turn.play(&collect).await) {
                drop(turn);
                report(call, collect.finish(&link).await);
            }
            return;
        };
        match call.board().await {
            Some(turn) => {
                divert! { board, call, turn, send.len(), [send, recv] =>
                    message::gather(&link, send, recv, root)
                }
                report(call, board::gather(&*turn, turn.steps(), send, recv, root).await)
            }
            None => message::gather(&link, send, recv, root).await,
        }
    })
}

pub(super) fn scatter(
    mpi: &Mpi,
    send: UserBlocks,
    recv: UserBuffer,
    root: Integer,
    comm: &Comm,
) -> Result<impl Plan + use<>> {
    let root = Root::check(root, comm)?;
    let send = send.check_if(root.is_me(comm), mpi, comm.channel.size())?;
    let recv =
        check_if(root.serves_me() && !(root.is_me(comm) && in_place(&recv, comm)), mpi, recv)?;
    if root.is_me(comm) && root.serves_me() {
        send.check_apart(view(&recv), comm.channel.rank())?;
    }
    Ok(async move |call: &Call<'_>| {
        let (link, blocks) = (call.link(), |rank| send.of(rank));
        let root = match root {
            Root::Within(root) => root,
            Root::Between(root) => return inter::scatterv(&link, blocks, view(&recv), root).await,
            Root::Elsewhere => return,
        };
        let recv = match &recv {
            Some(recv)
                if link.rank() != root || send.fits_own(call, send.of(root), recv.view()) =>
            {
                recv.view()
            }
            _ => send.of(root),
        };
        let Some(send) = send.even() else {
            if let Some(turn) = call.board().await
                && let deal = board::Deal::new(&*turn, blocks, |_| recv, Some(root))
                && is_settled(call, turn.play(deal).await)
            {
                return;
            }
            return message::scatterv(&link, blocks, recv, root).await;
        };
        match call.board().await {
            Some(turn) => {
                divert! { board, call, turn, recv.len(), [send, recv] =>
                    message::scatter(&link, send, recv, root)
                }
                report(call, board::scatter(&*turn, turn.steps(), send, recv, root).await)
            }
            None => message::scatter(&link, send, recv, root).await,
        }
    })
}
