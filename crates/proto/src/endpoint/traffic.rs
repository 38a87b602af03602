//! How many messages have come and gone, and how many wait.

use super::Endpoint;

#[derive(Clone, Copy, Debug, Default)]
pub struct Flow {
    pub messages: u64,
    pub bytes: u64,
}

impl Flow {
    #[inline(always)]
    pub(super) fn count(&mut self, len: usize) {
        self.messages += 1;
        self.bytes += len as u64;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Depth {
    pub length: u64,
    /// The greatest length since the traffic was last taken.
    pub peak: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    /// Counted when they start.
    pub sent: Flow,
    /// Counted when they are matched.
    pub received: Flow,
    pub posted: Depth,
    pub unexpected: Depth,
    pub unexpected_bytes: u64,
}

impl Endpoint {
    pub fn take_traffic(&mut self) -> Traffic {
        let depth = |length: usize, peak: &mut usize| Depth {
            length: length as u64,
            peak: std::mem::replace(peak, length) as u64,
        };
        Traffic {
            sent: self.sent,
            received: self.received,
            posted: depth(self.posted.len(), &mut self.posted.peak),
            unexpected: depth(self.unexpected.len(), &mut self.unexpected.peak),
            unexpected_bytes: self.unexpected_bytes as u64,
        }
    }
}
