//! What a rank says of itself. Ranks are those of the job, unless a communicator goes with them.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Site;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub rank: u32,
    pub host: String,
    pub doing: Doing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Doing {
    Waiting(Call),
    /// It keeps making a call that finds nothing ready, such as `MPI_Test`.
    Polling(Call),
    /// It gave no answer, so it is not asleep in MPI.
    Elsewhere(Absence),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Absence {
    Running,
    Asleep,
    InKernel,
    Stopped,
    /// It has not called `MPI_Init`, or is still in it.
    NotJoined,
    Finalised,
    Exited,
    /// Nothing has come from its host.
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// Such as `MPI_Recv`. `None` if the stack does not show it.
    pub function: Option<String>,
    pub site: Option<Site>,
    /// For how long nothing has come or gone.
    pub seconds: u64,
    /// The first few, and how many there are beyond those.
    pub awaited: Vec<Awaited>,
    pub more_awaited: usize,
    /// A few of the messages that have come and that nothing receives, the nearest misses first.
    pub unreceived: Vec<Unreceived>,
    /// Set when only another rank can end the wait.
    pub stall: Option<Stall>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stall {
    /// Equal in two answers only if the rank has done nothing in between.
    pub stint: u64,
    /// The frames that it has ever given to the network, and had from it.
    pub sent: u64,
    pub received: u64,
    /// Why it must not be ended even so.
    pub reprieve: Option<Reprieve>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reprieve {
    OtherThreads,
    Setting,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Awaited {
    pub what: What,
    pub comm: Scope,
}

/// A partner or a tag of `None` is a wildcard.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum What {
    Message {
        from: Option<Partner>,
        tag: Option<u32>,
    },
    /// A send of its own is to be received.
    Receipt {
        by: Partner,
        tag: u32,
        bytes: usize,
    },
    /// `number` counts the communicator's blocking collectives.
    Collective {
        number: u32,
    },
    StartedCollective,
    /// A window's lock, or a step of its synchronisation.
    Lock {
        on: Partner,
    },
    Signal {
        from: Partner,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Partner {
    pub in_comm: u32,
    /// `None` for a process of another job.
    pub in_job: Option<u32>,
}

/// A communicator, a window or a file, as one of its ranks sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// The same on all of its ranks.
    pub id: u64,
    pub label: String,
    pub own_rank: u32,
    pub size: u32,
    /// As runs of a first rank, a step and a count. Empty if that would be long.
    pub members: Vec<(u32, i32, u32)>,
}

impl Scope {
    const MOST_RUNS: usize = 16;

    pub fn runs(ranks: impl Iterator<Item = u32>) -> Vec<(u32, i32, u32)> {
        let mut runs = Vec::<(u32, i32, u32)>::new();
        for rank in ranks {
            let is_full = runs.len() == Scope::MOST_RUNS;
            match runs.last_mut() {
                Some((first, step, count @ 1)) => {
                    (*step, *count) = (rank.wrapping_sub(*first).cast_signed(), 2);
                }
                Some((first, step, count)) if nth(*first, *step, *count) == rank => *count += 1,
                _ if is_full => return Vec::new(),
                _ => runs.push((rank, 0, 1)),
            }
        }
        runs
    }

    pub(crate) fn ranks(&self) -> impl Iterator<Item = u32> {
        let runs = self.members.iter();
        runs.flat_map(|&(first, step, count)| (0..count).map(move |index| nth(first, step, index)))
    }
}

fn nth(first: u32, step: i32, index: u32) -> u32 {
    first.wrapping_add(step.cast_unsigned().wrapping_mul(index))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unreceived {
    pub from: Partner,
    pub tag: u32,
    pub comm: String,
    /// The one thing that keeps it from a receive that is waiting.
    pub miss: Option<Miss>,
}

/// What the receive asks for instead.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Miss {
    Tag(u32),
    Source(Partner),
    Communicator(String),
}

impl Standing {
    pub fn call(&self) -> Option<&Call> {
        match &self.doing {
            Doing::Waiting(call) | Doing::Polling(call) => Some(call),
            Doing::Elsewhere(_) => None,
        }
    }

    pub fn stall(&self) -> Option<Stall> {
        self.call()?.stall
    }
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("it holds nothing but numbers and text")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}
