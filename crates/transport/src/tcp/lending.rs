//! Long data goes to the kernel by reference. It stays as it is until the peer has acknowledged it,
//! which the kernel needs too.

use std::io;

use proto::Peer;
use sys::socket::Span;
use sys::splice::Chute;

use super::link::Link;
use super::{Tcp, count};

/// A shorter message is likely to be in the cache, where a copy costs less than looking up its pages.
const LEAST_LENT: usize = 2 << 20;

/// Lending makes the reader's copy dearer, which only pays while that has a core to itself.
pub(super) fn pays(link: &Link, message: usize) -> bool {
    message >= LEAST_LENT && link.arrivals.borrow().is_empty()
}

/// All links share one chute. While it holds data for one of them, the others copy.
#[derive(Default)]
pub(super) enum Lender {
    #[default]
    Closed,
    /// With the peer that it served last.
    Open(Chute, Peer),
    Refused,
}

impl Lender {
    /// What it holds for a connection that has ended must not reach another.
    pub fn forget(&mut self, peer: Peer) {
        if matches!(self, Lender::Open(_, last) if *last == peer) {
            *self = Lender::Closed;
        }
    }

    /// The chute, if it can hold the start of `rest`.
    fn loaded(&mut self, peer: Peer, rest: Span) -> Option<&mut Chute> {
        if let Lender::Closed = self {
            *self = Chute::new().map_or(Lender::Refused, |chute| Lender::Open(chute, peer));
        }
        let Lender::Open(chute, last) = self else { return None };
        if chute.is_empty() {
            chute.load(rest).ok()?;
            *last = peer;
        }
        (*last == peer).then_some(chute)
    }
}

impl Tcp {
    /// Writes as much of `rest` as the socket takes. `None` if it must be copied. The next write to
    /// this link is of what remains.
    pub(super) fn lend(&self, link: &Link, rest: Span) -> Option<io::Result<usize>> {
        let (mut lender, stream) = (self.lender.borrow_mut(), link.stream.borrow());
        let poured = lender.loaded(link.peer, rest)?.pour(stream.as_ref()?);
        let written = self.record_written(poured);
        written.iter().for_each(|bytes| count(&self.counters.lent_bytes, *bytes));
        Some(written)
    }
}
