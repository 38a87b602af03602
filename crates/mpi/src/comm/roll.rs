//! The roll call from which every communicator is made.
//!
//! Each rank picks the context id on which it will receive, so nothing has to be negotiated: one
//! allgather tells everyone each rank's id, colour and key. An id is taken before it is announced,
//! so a message from a rank that finishes early just waits as an unexpected one.

use std::rc::Rc;

use coll::{Link, message};
use data::Buffer;
use engine::{Context, Peer};

use super::Comm;
use crate::Mpi;
use crate::call::{Call, CallLink};
use crate::channel::{Channel, ContextId};

/// What one rank announces.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub peer: Peer,
    /// Ranks of one colour end up together. Colours fit 31 bits.
    pub color: Option<u32>,
    pub key: i32,
    context: Context,
    /// The id of an intercommunicator's channel within the local group.
    local_context: Context,
}

/// An entry as it travels. A peer's number means nothing to another job, so it stays behind.
type Words = [u32; 4];

const NO_COLOR: u32 = u32::MAX;

impl Entry {
    pub const BYTES: usize = size_of::<Words>();

    pub fn to_bytes(self) -> Vec<u8> {
        self.encode().map(u32::to_le_bytes).concat()
    }

    /// There are [`Entry::BYTES`] of them.
    pub fn from_bytes(peer: Peer, bytes: &[u8]) -> Entry {
        Entry::decode(
            peer,
            std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word])),
        )
    }

    fn encode(self) -> Words {
        let color = self.color.unwrap_or(NO_COLOR);
        [color, self.key.cast_unsigned(), self.context.0, self.local_context.0]
    }

    fn decode(peer: Peer, [color, key, context, local_context]: Words) -> Entry {
        Entry {
            peer,
            color: (color != NO_COLOR).then_some(color),
            key: key.cast_signed(),
            context: Context(context),
            local_context: Context(local_context),
        }
    }
}

fn view(words: &mut [Words]) -> Buffer<'_> {
    Buffer::from_slice(words.as_flattened_mut())
}

/// `all` has the words of each rank of `link`.
fn entries(link: &CallLink<'_>, all: Vec<Words>) -> Vec<Entry> {
    all.into_iter().enumerate().map(|(rank, words)| Entry::decode(link.peer(rank), words)).collect()
}

/// The entries of a group in rank order, and for an intercommunicator those of the other group.
pub(super) struct Roll {
    pub local: Vec<Entry>,
    pub remote: Option<Vec<Entry>>,
}

impl Roll {
    /// Calls the roll of the ranks that `link` joins.
    pub async fn within(link: &CallLink<'_>, mine: Entry) -> Roll {
        let mut all = vec![Words::default(); link.size()];
        message::allgather(link, view(&mut [mine.encode()]), view(&mut all)).await;
        Roll { local: entries(link, all), remote: None }
    }

    /// Calls the roll of a whole communicator.
    pub async fn of(call: &Call<'_>, mine: Entry) -> Roll {
        let link = call.link();
        let Some(local_link) = call.local_link() else { return Roll::within(&link, mine).await };
        let local = Roll::within(&local_link, mine).await.local;
        let (mut mine, mut theirs) = ([mine.encode()], vec![Words::default(); link.size()]);
        message::inter::allgather(&local_link, &link, view(&mut mine), view(&mut theirs)).await;
        Roll { local, remote: Some(entries(&link, theirs)) }
    }
}

/// This rank's context ids for a communicator that is being made.
pub(super) struct Ids {
    mpi: &'static Mpi,
    main: ContextId,
    local: Option<ContextId>,
}

impl Ids {
    pub fn intra(mpi: &'static Mpi) -> Ids {
        Ids { mpi, main: ContextId::new(mpi), local: None }
    }

    pub fn inter(mpi: &'static Mpi) -> Ids {
        Ids { local: Some(ContextId::new(mpi)), ..Ids::intra(mpi) }
    }

    /// For a communicator of the same kind as `parent`.
    pub fn like(mpi: &'static Mpi, parent: &Comm) -> Ids {
        if parent.local.is_some() { Ids::inter(mpi) } else { Ids::intra(mpi) }
    }

    /// This rank's entry, with no colour.
    pub fn entry(&self) -> Entry {
        Entry {
            peer: self.mpi.engine().me(),
            color: None,
            key: 0,
            context: self.main.context(),
            local_context: self.local.as_ref().unwrap_or(&self.main).context(),
        }
    }

    /// The communicator of the ranks on `roll`, this one among them. It shares the lists of peers
    /// that it has in common with `parent`.
    pub fn connect(self, roll: &Roll, parent: &Comm) -> Comm {
        let Ids { mpi, main, local } = self;
        let me = mpi.engine().me();
        let rank = roll.local.iter().position(|entry| entry.peer == me);
        let rank = rank.expect("a rank is on its own roll");
        let channel = |entries: &[Entry], like: &Channel, id, context: fn(&Entry) -> Context| {
            let contexts: Vec<Context> = entries.iter().map(context).collect();
            Channel::new(rank, peers(entries, like.peers()), id, &contexts)
        };
        let targets = roll.remote.as_ref().unwrap_or(&roll.local);
        Comm::new(
            channel(targets, &parent.channel, main, |entry| entry.context),
            local.map(|id| {
                channel(&roll.local, parent.within_group(), id, |entry| entry.local_context)
            }),
        )
    }
}

fn peers(entries: &[Entry], known: &Rc<[Peer]>) -> Rc<[Peer]> {
    let peers = entries.iter().map(|entry| entry.peer);
    if peers.clone().eq(known.iter().copied()) { known.clone() } else { peers.collect() }
}
