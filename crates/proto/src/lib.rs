//! The point-to-point protocol: frames, matching, eager and rendezvous transfers. It does no I/O.
//!
//! An [`Endpoint`] is one process's side. It is given the frames that arrive, and sends through a
//! [`Wire`], so the same code runs over shared memory and over a simulated network.

mod endpoint;
mod envelope;
mod frame;
mod matcher;
mod wire;

pub use endpoint::{
    Completion, Endpoint, Limits, Message, Mode, Pairing, Traffic, TransferId, Unmatched,
};
pub use envelope::{Context, Envelope, Peer, Rank, Tag};
pub use frame::{Header, Kind};
pub use wire::{Landing, Sent, Wire};
