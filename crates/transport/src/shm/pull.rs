//! The one-copy path for large messages: the receiver reads the sender's buffer.

use data::Buffer;
use proto::Peer;
use sys::cross_memory;

use super::{Link, Shm};

/// When a receiver uses cross-memory attach, given that it works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pulling {
    /// Where it is the faster path.
    Auto,
    Never,
    Always,
}

impl Shm {
    /// The peer's process, if cross-memory attach may be used on it.
    pub fn attachable(&self, peer: Peer) -> Option<u32> {
        let link = &self.links[peer.index()];
        (self.pulling != Pulling::Never && is_readable(link)).then_some(link.contact.pid)
    }

    pub(super) fn prefers_pulling(&self) -> bool {
        match self.pulling {
            Pulling::Auto => self.crowded,
            Pulling::Never => false,
            Pulling::Always => true,
        }
    }

    pub(super) fn pull_if_better(&self, from: Peer, address: usize, into: Buffer<'_>) -> bool {
        let len = into.len();
        if from == self.me {
            let start = std::ptr::with_exposed_provenance_mut(address);
            // SAFETY: this process offered these bytes, and keeps them until it hears `Done`.
            into.copy_from(unsafe { Buffer::from_raw_bytes(start, len) });
            return true;
        }
        let link = &self.links[from.index()];
        let Some(start) = into.contiguous().filter(|_| self.prefers_pulling() && is_readable(link))
        else {
            return false;
        };
        // SAFETY: `into` is this long, and is ours to write. After a failure the pipeline
        // overwrites whatever part was read.
        unsafe { cross_memory::read(link.contact.pid, address, start, len) }.is_ok()
    }
}

/// Containers and security modules often refuse. In another PID namespace the peer's number may
/// even name a stranger, so only finding its token counts.
fn is_readable(Link { contact, readable, .. }: &Link) -> bool {
    let read_token = || cross_memory::read_u128(contact.pid, contact.token_address);
    *readable.get_or_init(|| read_token().is_ok_and(|token| token == contact.token))
}
