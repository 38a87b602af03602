//! Long data goes to the kernel by reference. It stays as it is until the peer has acknowledged it,
//! which the kernel needs too.

use std::io;
use std::net::TcpStream;

use proto::Peer;
use sys::socket::{self, Span};
use sys::splice::{self, Chute};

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

    /// Gives the socket what it takes of `rest`. `None`, and it has had nothing, if that must be copied.
    fn pour(&mut self, peer: Peer, stream: &TcpStream, rest: Span) -> Option<io::Result<usize>> {
        if let Lender::Closed = self {
            *self = Chute::new().map_or(Lender::Refused, |chute| Lender::Open(chute, peer));
        }
        let Lender::Open(chute, last) = self else { return None };
        if !chute.is_empty() && *last != peer {
            return None;
        }
        *last = peer;
        let loaded = if chute.is_empty() { chute.load(rest) } else { Ok(()) };
        match loaded.and_then(|()| chute.pour(stream)) {
            // It may be memory that has no pages.
            Err(error) if socket::is_bad_address(&error) => None,
            Err(error) if splice::is_refusal(&error) => {
                *self = Lender::Refused;
                None
            }
            poured => Some(poured),
        }
    }
}

impl Tcp {
    /// Writes as much of `rest` as the socket takes. `None` if it must be copied. The next write to
    /// this link is of what remains.
    pub(super) fn lend(&self, link: &Link, rest: Span) -> Option<io::Result<usize>> {
        let (mut lender, stream) = (self.lender.borrow_mut(), link.stream.borrow());
        let poured = lender.pour(link.peer, stream.as_ref()?, rest)?;
        let written = self.record_written(poured);
        written.iter().for_each(|bytes| count(&self.counters.lent_bytes, *bytes));
        Some(written)
    }
}
