//! What an origin sends to a member's server, and the tags of the window's other messages.
//!
//! ```text
//! | verb, operation, type | n | n x (start, len, count, stride) | outgoing bytes |     in 64-bit words
//! ```
//!
//! A command is one batch. A server carries out an origin's commands in order, and answers in order
//! under each tag. An answer that is empty says that a target was outside the window.

use data::{Basic, Buffer, Kernel, Operation, Series};
use engine::{Sharing, Tag};

use super::access::{Action, LONGEST_SWAP};

/// The bytes of a long put, which go straight to the window.
pub(super) const PAYLOAD: Tag = Tag(0);
/// What the target of an access held.
pub(super) const FETCHED: Tag = Tag(1);
/// One byte, for a flush or an unlock.
pub(super) const CONFIRMED: Tag = Tag(2);
pub(super) const LOCKED: Tag = Tag(3);
/// `MPI_Win_post` and `MPI_Win_complete`.
pub(super) const POSTED: Tag = Tag(4);
pub(super) const COMPLETED: Tag = Tag(5);

const WORD: usize = size_of::<u64>();
const HEAD_WORDS: usize = 2;
const SERIES_WORDS: usize = 4;

#[derive(Clone, Copy)]
pub(super) enum Verb {
    Access {
        action: Action,
        fetches: bool,
    },
    /// Its one run follows as [`PAYLOAD`].
    LongPut,
    Lock(Sharing),
    Flush,
    /// A flush that also ends the epoch.
    Unlock(Sharing),
}

impl Verb {
    fn encode(self) -> u64 {
        let [verb, flag, operation, basic] = match self {
            Verb::Access { action, fetches } => match action {
                Action::Put => [0; 4],
                Action::Get => [1, 0, 0, 0],
                Action::Accumulate(operation, basic) => {
                    [2, fetches.into(), operation as u8, basic as u8]
                }
                Action::CompareAndSwap => [3, 0, 0, 0],
            },
            Verb::LongPut => [4, 0, 0, 0],
            Verb::Lock(sharing) => [5, sharing as u8, 0, 0],
            Verb::Flush => [6, 0, 0, 0],
            Verb::Unlock(sharing) => [7, sharing as u8, 0, 0],
        };
        u32::from_le_bytes([verb, flag, operation, basic]).into()
    }

    fn decode(word: u64) -> Option<Verb> {
        let [verb, flag, operation, basic, ..] = word.to_le_bytes().map(usize::from);
        let sharing = *[Sharing::Exclusive, Sharing::Shared, Sharing::Overtaking].get(flag)?;
        let access = |action, fetches| Verb::Access { action, fetches };
        Some(match verb {
            0 => access(Action::Put, false),
            1 => access(Action::Get, true),
            2 => {
                let (&operation, &basic) = (Operation::ALL.get(operation)?, Basic::ALL.get(basic)?);
                Kernel::new(operation, basic)?;
                access(Action::Accumulate(operation, basic), flag != 0)
            }
            3 => access(Action::CompareAndSwap, true),
            4 => Verb::LongPut,
            5 => Verb::Lock(sharing),
            6 => Verb::Flush,
            7 => Verb::Unlock(sharing),
            _ => return None,
        })
    }
}

/// A command as it travels.
pub(super) struct Packet {
    words: Vec<u64>,
    len: usize,
}

pub(super) struct Command<'a> {
    pub verb: Verb,
    pub series: Vec<Series>,
    /// The bytes that the series hold.
    pub len: usize,
    pub outgoing: Buffer<'a>,
}

impl Packet {
    pub fn blank(len: usize) -> Packet {
        Packet { words: vec![0; len.div_ceil(WORD)], len }
    }

    pub fn new(verb: Verb, series: &[Series], outgoing: Buffer<'_>) -> Packet {
        let head = (HEAD_WORDS + series.len() * SERIES_WORDS) * WORD;
        let mut packet = Packet::blank(head + outgoing.len());
        let listed = series
            .iter()
            .flat_map(|it| [it.start as u64, it.len as u64, it.count as u64, it.stride as u64]);
        let words = [verb.encode(), series.len() as u64].into_iter().chain(listed);
        packet.words.iter_mut().zip(words).for_each(|(slot, word)| *slot = word);
        packet.view().range(head, outgoing.len()).copy_from(outgoing);
        packet
    }

    pub fn view(&mut self) -> Buffer<'_> {
        Buffer::from_slice(&mut self.words).range(0, self.len)
    }

    /// `None` if it makes no sense.
    pub fn read(&mut self) -> Option<Command<'_>> {
        let (&[verb, count], rest) = self.words.split_first_chunk::<HEAD_WORDS>()?;
        let listed = rest.as_chunks::<SERIES_WORDS>().0.get(..count as usize)?;
        let series: Vec<Series> = (listed.iter())
            .map(|&[start, len, count, stride]| Series {
                start: start as isize,
                len: len as usize,
                count: count as usize,
                stride: stride as isize,
            })
            .collect();
        let len = series
            .iter()
            .try_fold(0_usize, |sum, it| sum.checked_add(it.len.checked_mul(it.count)?))?;
        let head = (HEAD_WORDS + series.len() * SERIES_WORDS) * WORD;
        let (verb, data) = (Verb::decode(verb)?, self.len.checked_sub(head)?);
        let fits = match verb {
            Verb::Access { action: Action::Put, .. } => data == len,
            Verb::Access { action: Action::Accumulate(..), .. } => data <= len,
            Verb::Access { action: Action::CompareAndSwap, .. } => {
                len <= LONGEST_SWAP && data == 2 * len
            }
            Verb::LongPut => matches!(series[..], [Series { count: 1, .. }]),
            _ => true,
        };
        fits.then(|| Command { verb, series, len, outgoing: self.view().range(head, data) })
    }
}
