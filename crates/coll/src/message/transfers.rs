//! Ways to keep several transfers open at once.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use data::Buffer;

use crate::Link;

/// The most transfers, or swaps, that a rank keeps open: enough to hide latency, and few enough
/// that a large job does not flood its receivers.
pub(super) const WINDOW: usize = 32;

/// The steps that a [`pipeline`] keeps open at each end. In the `scale` example, this many hide the
/// handshake of a rendezvous.
pub(super) const AHEAD: usize = 3;

/// Two transfers, usually a send and a receive, both already started. Either may be absent.
pub(super) struct Swap<T>(pub [Option<T>; 2]);

impl<T: Future<Output = ()> + Unpin> Future for Swap<T> {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        for slot in &mut self.0 {
            if let Some(transfer) = slot {
                ready!(Pin::new(transfer).poll(context));
                *slot = None;
            }
        }
        Poll::Ready(())
    }
}

/// Starts a send and a receive; the send first, because the peer is waiting for it.
#[inline]
pub(super) fn swap<'a, L: Link>(
    link: &'a L,
    (to, data): (usize, Buffer<'a>),
    (from, into): (usize, Buffer<'a>),
) -> Swap<L::Transfer<'a>> {
    Swap([Some(link.send(to, data)), Some(link.recv(from, into))])
}

/// Like [`swap`], but an empty buffer is no message, and its rank need not exist.
#[inline]
pub(super) fn sparse_swap<'a, L: Link>(
    link: &'a L,
    (to, data): (usize, Buffer<'a>),
    (from, into): (usize, Buffer<'a>),
) -> Swap<L::Transfer<'a>> {
    let send = (!data.is_empty()).then(|| link.send(to, data));
    Swap([send, (!into.is_empty()).then(|| link.recv(from, into))])
}

/// Awaits the transfers that a lazy iterator starts, with up to [`WINDOW`] open. A single transfer
/// allocates nothing.
pub(crate) async fn overlap<T: Future<Output = ()>>(transfers: impl Iterator<Item = T>) {
    let mut transfers = transfers.fuse();
    let mut oldest = transfers.next();
    let mut open: VecDeque<T> = transfers.by_ref().take(WINDOW - 1).collect();
    while let Some(transfer) = oldest {
        transfer.await;
        oldest = open.pop_front();
        open.extend(transfers.next());
    }
}

/// For each of `count` steps in turn, awaits what `fetch` started and then calls `pass_on`.
///
/// `fetch(i)` is called once step `i - AHEAD - 1` has been passed on, and what `pass_on` started
/// for step `i - 2 * AHEAD - 1` is complete.
pub(super) async fn pipeline<F: Future<Output = ()>, P: Future<Output = ()>>(
    count: usize,
    fetch: impl Fn(usize) -> F,
    pass_on: impl Fn(usize) -> P,
) {
    let start = |step| (step < count).then(|| fetch(step));
    let mut fetching: [_; AHEAD] = std::array::from_fn(start);
    let mut passing = [const { None }; AHEAD];
    for step in 0..count {
        let turn = step % AHEAD;
        if let Some(fetched) = fetching[turn].take() {
            fetched.await;
        }
        fetching[turn] = start(step + AHEAD);
        if let Some(earlier) = passing[turn].replace(pass_on(step)) {
            earlier.await;
        }
    }
    for last in passing.into_iter().flatten() {
        last.await;
    }
}
