//! What an endpoint is waiting for, for those who ask why a rank does not move.

use super::transfer::Stage;
use super::{Endpoint, TransferId};
use crate::{Envelope, Peer};

/// A transfer that waits to be matched.
#[derive(Clone, Copy, Debug)]
pub enum Unmatched {
    Receive { pattern: Envelope },
    Send { to: Peer, envelope: Envelope, len: usize },
}

impl Endpoint {
    pub fn unmatched(&self) -> Vec<(TransferId, Unmatched)> {
        let unmatched = self.transfers.iter().filter_map(|(id, transfer)| match transfer.stage {
            Stage::Posted { pattern, .. } => Some((id, Unmatched::Receive { pattern })),
            Stage::Offered { to, envelope } => {
                Some((id, Unmatched::Send { to, envelope, len: transfer.buffer.view().len() }))
            }
            _ => None,
        });
        unmatched.collect()
    }

    /// Of the messages that wait for their receives.
    pub fn unreceived(&self) -> Vec<Envelope> {
        self.unexpected.envelopes().collect()
    }

    /// Whether anything here can yet go on without the program, or another one, doing more.
    pub fn is_moving(&self) -> bool {
        let is_moving =
            |stage| matches!(stage, Stage::Moving | Stage::Lent | Stage::Revoking { .. });
        self.has_backlog() || self.transfers.iter().any(|(_, transfer)| is_moving(transfer.stage))
    }

    /// Grows with each message that is sent or matched.
    pub fn messages(&self) -> u64 {
        self.sent.messages + self.received.messages
    }
}
