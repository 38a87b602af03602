//! What agents say to each other. Both ends are of one version, so the encoding may change freely.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use super::Method;
use crate::failure::Failure;
use crate::head::{Cause, Phase};
use crate::hosts::{Host, HostId};
use crate::mapping::Machine;
use crate::program::{Environment, Objection, Recipe};

/// The first thing that an agent is sent.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Briefing {
    /// These two are for the ranks' tickets.
    pub job: u128,
    pub parent: Option<u64>,
    pub recipes: Vec<Recipe>,
    pub environment: Environment,
    pub directory: Option<OsString>,
    pub method: Method,
    /// How much of a host's output may be on its way.
    pub window: usize,
    /// The hosts of this part of the tree, by id.
    pub hosts: Vec<Host>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    Start {
        host: HostId,
        size: usize,
        universe: usize,
        seats: Vec<Seat>,
    },
    /// The answer to an exchange, for every rank.
    Answer(#[serde(with = "serde_bytes")] Vec<u8>),
    /// The reply to a rank's errand.
    Reply {
        host: HostId,
        rank: usize,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    /// For mpiexec's host: start the launcher of a spawned job, and report on it as on a rank.
    Spawn {
        number: usize,
        commission: Vec<u8>,
    },
    /// For rank 0. No bytes mean the end.
    Input {
        host: HostId,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    /// So much of the host's output has been written.
    Credit {
        host: HostId,
        cost: usize,
    },
    /// Nobody reads this stream any more.
    Close(Stream),
    /// A signal that does not end the job.
    Signal(i32),
    /// Say what each rank is doing. The job has so many.
    Inquire {
        size: usize,
    },
    End(Ending),
    Beat,
}

impl Order {
    /// The one host that this is for, unless it is for all.
    pub fn addressee(&self) -> Option<HostId> {
        match *self {
            Self::Start { host, .. } | Self::Input { host, .. } | Self::Credit { host, .. } => {
                Some(host)
            }
            Self::Reply { host, .. } => Some(host),
            Self::Spawn { .. } => Some(HostId::HERE),
            _ => None,
        }
    }
}

/// A rank that a host is to start.
#[derive(Serialize, Deserialize)]
pub(crate) struct Seat {
    pub rank: usize,
    pub appnum: usize,
    /// Its place among the job's ranks on this host, and their number.
    pub local_rank: usize,
    pub local_size: usize,
    pub cpus: Option<Vec<usize>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Ending {
    /// The job has failed, or all of its ranks have ended.
    Settle,
    Interrupt {
        signal: i32,
        /// The ranks on mpiexec's host have had the signal already.
        from_keyboard: bool,
    },
    /// mpiexec is gone.
    Kill,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Stream {
    Output,
    Errors,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    Ready(Box<Survey>),
    /// A rank's part of an exchange.
    Part {
        rank: usize,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    Errand {
        rank: usize,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    Ended {
        rank: usize,
        phase: Phase,
        /// As `wait` gave it.
        status: i32,
    },
    Fault(Cause),
    Standing(Box<status::Standing>),
    /// No bytes mean that the rank has closed the stream.
    Output {
        host: HostId,
        rank: usize,
        stream: Stream,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    /// Rank 0's pipe has taken all the input so far.
    InputTaken,
    /// This and the next go no further than the parent.
    Beat,
    /// Nothing is left running in the sender's part of the tree, and all has been said.
    Done,
}

impl From<Failure> for Report {
    fn from(failure: Failure) -> Self {
        Self::Fault(failure.into())
    }
}

/// What a host has to offer.
#[derive(Serialize, Deserialize)]
pub(crate) struct Survey {
    pub host: HostId,
    /// Whose agent started this one.
    pub parent: HostId,
    /// Equal for two names of one host.
    pub identity: (u128, u64),
    pub machine: Machine,
    /// Each program's file.
    pub files: Vec<Result<OsString, Failure>>,
    pub objections: Vec<Option<Objection>>,
}
