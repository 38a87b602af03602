//! Who is in the job, for the networks; and where they report that it cannot go on.

use std::cell::{Cell, OnceCell};
use std::fmt::{self, Debug, Display};
use std::time::{Duration, Instant};

use boot::Error;
use proto::Peer;

use super::head;

/// How long the launcher has to report a rank's death before its peers report the lost link.
const LAUNCHERS_TURN: Duration = Duration::from_secs(2);

/// Known to the job's ranks alone, and never sent over a network's own connections.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Secret(pub [u8; 32]);

impl Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// One network namespace of one kernel. With `VERBATIM_SHM=off` it holds several nodes.
#[derive(Clone, Debug)]
pub struct Host {
    pub name: String,
    /// Its lowest rank, whose card alone need say what is true of the whole host.
    pub first: Peer,
}

/// Why the job must end.
#[derive(Debug)]
pub struct Fault {
    pub error: Error,
    /// When a peer was lost. It may have died, which the launcher can explain better.
    lost_at: Option<Instant>,
}

impl Fault {
    pub fn is_lost_peer(&self) -> bool {
        self.lost_at.is_some()
    }

    pub fn is_due(&self) -> bool {
        self.lost_at.is_none_or(|then| then.elapsed() >= LAUNCHERS_TURN)
    }
}

pub struct Roster {
    me: Peer,
    hosts: Vec<Host>,
    /// By peer, an index into `hosts`.
    homes: Vec<u32>,
    /// By peer, its rank in its own job and whether that is another. Empty within one job.
    ranks: Vec<(u32, bool)>,
    secret: Secret,
    fault: OnceCell<Fault>,
    /// Whether heads have checksums, and how many were repaired by them.
    is_checked: Cell<bool>,
    repairs: Cell<u64>,
}

impl Roster {
    pub fn new(me: Peer, hosts: Vec<Host>, homes: Vec<u32>, secret: Secret) -> Roster {
        let (ranks, fault, is_checked, repairs) = Default::default();
        Roster { me, hosts, homes, ranks, secret, fault, is_checked, repairs }
    }

    #[must_use]
    pub fn of_two_jobs(self, ranks: Vec<(u32, bool)>) -> Roster {
        Roster { ranks, ..self }
    }

    #[inline]
    pub fn me(&self) -> Peer {
        self.me
    }

    /// The ranks of the job.
    pub fn size(&self) -> usize {
        self.homes.len()
    }

    pub fn hosts(&self) -> &[Host] {
        &self.hosts
    }

    pub fn host(&self, peer: Peer) -> &Host {
        &self.hosts[self.homes[peer.index()] as usize]
    }

    /// Such as `rank 3 on node02`.
    pub fn name(&self, peer: Peer) -> String {
        let (rank, is_foreign) = self.ranks.get(peer.index()).copied().unwrap_or((peer.0, false));
        let job = if is_foreign { " of a connected job" } else { "" };
        format!("rank {rank}{job} on {}", self.host(peer).name)
    }

    pub fn unreadable_card(&self, peer: Peer) -> Error {
        Error::new(format!("{} sent start-up data that cannot be read", self.name(peer)))
            .with_help("make sure that every rank loads the same Verbatim")
    }

    pub(super) fn secret(&self) -> &Secret {
        &self.secret
    }

    pub(super) fn set_checked(&self, is_checked: bool) {
        self.is_checked.set(is_checked);
    }

    #[inline(always)]
    pub(crate) fn is_checked(&self) -> bool {
        self.is_checked.get()
    }

    /// These two take a head, with whatever behind it shares its checksum.
    #[inline(always)]
    pub(crate) fn protect(&self, bytes: &mut [u8]) {
        if self.is_checked() {
            head::protect(bytes);
        }
    }

    /// Says whether it can be used, once it has been repaired if need be.
    #[inline(always)]
    pub(crate) fn inspect(&self, bytes: &mut [u8]) -> bool {
        !self.is_checked() || head::is_whole(bytes) || head::repair(bytes) && self.record_repair()
    }

    #[cold]
    pub(crate) fn record_repair(&self) -> bool {
        self.repairs.update(|count| count + 1);
        true
    }

    pub(crate) fn repairs(&self) -> u64 {
        self.repairs.get()
    }

    /// Ends the job after the next poll. The engine puts this rank's name before the sentence.
    #[cold]
    pub fn fail(&self, error: Error) {
        self.fault.get_or_init(|| Fault { error, lost_at: None });
    }

    /// As [`Roster::fail`], for what a peer's death could cause: the launcher gets to speak first.
    #[cold]
    pub fn fail_unless_explained(&self, error: Error) {
        self.fault.get_or_init(|| Fault { error, lost_at: Some(Instant::now()) });
    }

    /// A connection that was up has broken.
    #[cold]
    pub fn lose(&self, peer: Peer, why: impl Display) {
        let (name, host) = (self.name(peer), &self.host(peer).name);
        let help = format!("see whether that rank has died, or {host} or its network has failed");
        let error = Error::new(format!("lost the connection to {name}: {why}"));
        self.fail_unless_explained(error.with_help(help));
    }

    /// A peer that proved the secret has sent something that makes no sense.
    #[cold]
    pub fn garbled(&self, peer: Peer, what: impl Display) {
        let help = "look for a stray write to its memory or descriptors, or for a faulty network";
        self.fail(Error::new(format!("{} sent {what}", self.name(peer))).with_help(help));
    }

    /// The first that was reported.
    #[inline]
    pub fn fault(&self) -> Option<&Fault> {
        self.fault.get()
    }
}
