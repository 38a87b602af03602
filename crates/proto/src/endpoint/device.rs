//! Sending from a GPU's memory. Within a node the offer carries a [`Share`], by which a receiver
//! on a GPU can pull the data. Any other receiver accepts the offer as usual.

use data::device::Share;
use data::{Buffer, Detached};

use super::receive::TERMS_BYTES;
use super::send::Outgoing;
use super::transfer::Stage;
use super::{Endpoint, TransferId};
use crate::{Envelope, Header, Kind, Peer, Wire};

/// An offer's terms, and then the share.
type SharedTerms = [u64; 2 + Share::WORDS];

impl Endpoint {
    #[cold]
    pub(super) fn offer_share(
        &mut self,
        wire: &impl Wire,
        to: Peer,
        envelope: Envelope,
        data: Detached,
        share: Share,
    ) -> TransferId {
        let (len, mut words) = (data.view().len(), Box::new(SharedTerms::default()));
        words[0] = len as u64;
        words[2..].copy_from_slice(&share.to_words());
        self.sent.count(len);
        let send = self.transfers.start(data, Stage::Offered { to, envelope });
        self.enqueue(
            wire,
            to,
            Outgoing::LongTerms(Header::new(Kind::Offer, send.0, envelope), words),
        );
        send
    }
}

/// The share in an offer's payload, if it has one.
#[inline]
pub(super) fn share_in(payload: Buffer<'_>) -> Option<Box<Share>> {
    (payload.len() == size_of::<SharedTerms>()).then(|| {
        let mut words = [0; Share::WORDS];
        Buffer::from_slice(&mut words).copy_from(payload.range(TERMS_BYTES, 8 * Share::WORDS));
        Box::new(Share::from_words(words))
    })
}
