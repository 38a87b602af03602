//! When a transfer sieves and locks, given the hints and the kind of file system.

use sys::file::FileSystem;

use super::Direction;
use super::hints::{Hint, Hints, Switch};
use super::storage::Storage;

/// Copying this many bytes costs about as much as a system call, or as a trip to a server.
const LOCAL_REACH: usize = 4 << 10;
const REMOTE_REACH: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Locking {
    None,
    /// A piece at a time, where locks can be had.
    Pieces,
    /// All at once, or not at all.
    Whole,
}

pub(super) struct Policy {
    pub direction: Direction,
    pub locking: Locking,
    /// A run joins a cluster if it adds at most this many bytes.
    pub reach: usize,
    /// The longest cluster, and the most that is staged at once.
    pub size: usize,
}

impl Policy {
    pub fn new(storage: &Storage, direction: Direction, hints: Hints, atomic: bool) -> Policy {
        let writes = direction == Direction::Write;
        let (switch, size) = match direction {
            Direction::Read => (hints.switch(Hint::SieveRead), hints.get(Hint::ReadSieveSize)),
            Direction::Write => (hints.switch(Hint::SieveWrite), hints.get(Hint::WriteSieveSize)),
        };
        let reach = match (switch, storage.system) {
            _ if !storage.is_regular => 0,
            (Switch::Disable, _) => 0,
            (Switch::Enable, _) => size,
            (Switch::Automatic, FileSystem::Local) => LOCAL_REACH,
            (Switch::Automatic, FileSystem::Other) if writes => 0,
            (Switch::Automatic, _) => REMOTE_REACH,
        };
        let locking = match storage.system {
            _ if !storage.is_regular => Locking::None,
            _ if atomic => Locking::Whole,
            FileSystem::Nfs => Locking::Pieces,
            _ if writes && reach != 0 => Locking::Pieces,
            _ => Locking::None,
        };
        // A rank that cannot sieve still locks, because others may.
        Policy { direction, locking, reach: if storage.is_readable { reach } else { 0 }, size }
    }
}
