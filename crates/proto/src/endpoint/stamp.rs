//! Offers that carry a word for the receiver's checks, in place of the address of their data.

use data::Detached;

use super::send::Outgoing;
use super::transfer::Stage;
use super::{Endpoint, TransferId};
use crate::{Envelope, Header, Kind, Peer, Wire};

/// No address of a program's has these bits.
const STAMPED: u64 = 0b11 << 62;

/// A stamped message has met its receive.
#[derive(Clone, Copy)]
pub struct Pairing {
    pub receive: TransferId,
    pub envelope: Envelope,
    pub len: usize,
    pub stamp: u64,
}

impl Endpoint {
    /// Sends in synchronous mode. `stamp` has at most 62 bits.
    pub fn send_stamped(
        &mut self,
        wire: &impl Wire,
        to: Peer,
        envelope: Envelope,
        data: Detached,
        stamp: u64,
    ) -> TransferId {
        let len = data.view().len();
        self.sent.count(len);
        let send = self.transfers.start(data, Stage::Offered { to, envelope });
        let header = Header::new(Kind::Offer, send.0, envelope);
        self.enqueue(wire, to, Outgoing::Terms(header, [len as u64, STAMPED | stamp]));
        send
    }

    /// Those since the last call.
    pub fn take_pairings(&mut self) -> Vec<Pairing> {
        std::mem::take(&mut self.pairings)
    }

    /// Gives an offer's address, or 0 if it has none.
    pub(super) fn unstamp(
        &mut self,
        receive: TransferId,
        envelope: Envelope,
        [len, address]: [usize; 2],
    ) -> usize {
        if address as u64 & STAMPED != STAMPED {
            return address;
        }
        self.pairings.push(Pairing { receive, envelope, len, stamp: address as u64 & !STAMPED });
        0
    }
}
