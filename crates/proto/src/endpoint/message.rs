//! A message that has arrived, or has been offered, before its receive.

use data::{Buffer, Scratch};

use super::TransferId;
use super::spares::Spares;
use crate::{Envelope, Peer};

const SHORT_BYTES: usize = 32;
/// Roughly what the matcher spends on a message beside its data.
const OVERHEAD_BYTES: usize = 128;

pub struct Message {
    pub envelope: Envelope,
    pub len: usize,
    pub(super) body: Body,
}

pub(super) enum Body {
    Short([u8; SHORT_BYTES]),
    Long(Scratch),
    /// The data is still with the sender.
    Offered {
        from: Peer,
        send: TransferId,
        address: usize,
        share: Option<Box<data::device::Share>>,
    },
}

impl Message {
    /// Room for the data of an eager message.
    #[inline(always)]
    pub(super) fn with_room(envelope: Envelope, len: usize, spares: &mut Spares) -> Message {
        let body =
            if len <= SHORT_BYTES { Body::Short([0; _]) } else { Body::Long(spares.take(len)) };
        Message { envelope, len, body }
    }

    /// The data that is here.
    #[inline(always)]
    pub(super) fn data(&mut self) -> Buffer<'_> {
        match &mut self.body {
            Body::Short(bytes) => Buffer::from_slice(&mut bytes[..self.len]),
            Body::Long(scratch) => scratch.view().range(0, self.len),
            Body::Offered { .. } => Buffer::empty(),
        }
    }

    #[inline(always)]
    pub(super) fn footprint(&self) -> usize {
        OVERHEAD_BYTES + if let Body::Long(scratch) = &self.body { scratch.view().len() } else { 0 }
    }

    /// For a message that has been delivered.
    #[inline(always)]
    pub(super) fn recycle(&mut self, spares: &mut Spares) {
        if let Body::Long(scratch) = &mut self.body {
            spares.keep(std::mem::replace(scratch, Scratch::new(0)));
        }
    }
}
