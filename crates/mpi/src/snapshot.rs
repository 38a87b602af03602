//! Sending from a copy, so that the program's buffer is free at once.

#![allow(unsafe_code)]

use data::Scratch;
use engine::{Envelope, Mode, Peer, Sent, TransferId};

use crate::constants::Class;
use crate::{Data, Error, Mpi, Result, check};

/// A copy that is being sent. Keep it until its transfer is complete.
pub struct Snapshot {
    copy: Scratch,
    transfer: TransferId,
}

impl Snapshot {
    /// Gives `None` if the message left at once, and so needed no copy.
    pub fn send(mpi: &Mpi, to: Peer, envelope: Envelope, data: &Data) -> Result<Option<Snapshot>> {
        if !check::is_on() && mpi.engine().send_at_once(to, envelope, data.view()) == Sent::Done {
            return Ok(None);
        }
        let len = data.len();
        let copy = Scratch::try_new(len).ok_or_else(|| {
            Error::new(
                Class::NoMem,
                format!("there is no memory for a copy of the message's {len} bytes"),
            )
        })?;
        copy.view().copy_from(data.view());
        // SAFETY: the snapshot owns the copy, and its holders keep it until the send completes.
        let bytes = unsafe { copy.view().detach() };
        let transfer = match check::is_on() {
            true => check::send(mpi, to, envelope, (data.clone(), bytes), Mode::Standard),
            false => mpi.engine().send(to, envelope, bytes, Mode::Standard),
        };
        Ok(Some(Snapshot { copy, transfer }))
    }

    pub fn transfer(&self) -> TransferId {
        self.transfer
    }

    pub fn len(&self) -> usize {
        self.copy.view().len()
    }
}
