//! A frame as it lies in a receive buffer or a ring slot.
//!
//! ```text
//! | payload, padded to whole words | head | tail word |
//! ```
//!
//! It is read from its end, which a completion or the end of a slot gives. In a receive buffer the
//! tail is the sender, for with XRC the queue pair does not say who that is. In a slot it is a seal.

use data::Buffer;
use proto::{Context, Envelope, Header, Kind, Rank, Tag};

use super::landing::Ticket;
use crate::net::{Head, Purpose};

pub const WORD: usize = size_of::<u64>();
pub const OVERHEAD: usize = Head::BYTES + WORD;

/// The bytes of a frame that has this much payload.
#[inline(always)]
pub fn size(payload: usize) -> usize {
    payload.next_multiple_of(WORD) + OVERHEAD
}

/// Fills `words`. `protect` is given the head and the tail.
#[inline(always)]
pub fn write(
    words: &mut [u64],
    head: &Head,
    payload: Buffer<'_>,
    tail: u64,
    protect: impl FnOnce(&mut [u8]),
) {
    let (body, place) = words.split_at_mut(words.len() - OVERHEAD / WORD);
    Buffer::from_slice(body).range(0, payload.len()).copy_from(payload);
    let mut end = [0; OVERHEAD];
    end[..Head::BYTES].copy_from_slice(&head.encode());
    end[Head::BYTES..].copy_from_slice(&tail.to_le_bytes());
    protect(&mut end);
    for (word, bytes) in place.iter_mut().zip(end.as_chunks().0) {
        *word = u64::from_ne_bytes(*bytes);
    }
}

/// The head and payload of the frame that ends where `bytes` does, and its tail. `inspect` is given
/// a copy of the head and the tail, which it may repair, and says whether they can be used.
#[inline(always)]
pub fn read(
    bytes: Buffer<'_>,
    inspect: impl FnOnce(&mut [u8]) -> bool,
) -> Option<(Head, Buffer<'_>, u64)> {
    let mut end = [0; OVERHEAD];
    let start = bytes.len().checked_sub(OVERHEAD)?;
    Buffer::from_slice(&mut end).copy_from(bytes.range(start, OVERHEAD));
    inspect(&mut end).then_some(())?;
    let head = Head::decode(end.first_chunk()?)?;
    let len = head.len as usize;
    let payload = bytes.range(start.checked_sub(len.next_multiple_of(WORD))?, len);
    Some((head, payload, u64::from_le_bytes(*end.last_chunk()?)))
}

/// What one end of a connection says to the other, in order with the frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// This landing's stripes have been written.
    Landed {
        ticket: Ticket,
        stripes: u32,
    },
    /// The payload is the next bytes of this landing, whose writes were cut off.
    Piece(Ticket),
    /// Write short frames to this ring.
    Lend(u32),
    Recall,
    /// No later frame comes through the ring.
    Return,
    /// Only an acknowledgement, for a peer that sleeps until it has one.
    Wake,
}

impl Control {
    pub fn encode(self) -> (Purpose, Header) {
        let (purpose, word) = match self {
            Control::Landed { ticket, stripes } => {
                let envelope = Envelope::new(Context(0), Rank(0), Tag(stripes));
                return (Purpose::Bulk, Header::new(Kind::Data, ticket.0, envelope));
            }
            Control::Piece(ticket) => (Purpose::Bulk, ticket.0),
            Control::Wake => (Purpose::Notice, 0),
            Control::Recall => (Purpose::Notice, 1),
            Control::Return => (Purpose::Notice, 2),
            Control::Lend(ring) => (Purpose::Notice, 3 + ring),
        };
        (purpose, Head::word(word))
    }

    pub fn decode(head: &Head) -> Option<Control> {
        match (head.purpose, head.header.word) {
            (Purpose::Bulk, ticket) if head.len != 0 => Some(Control::Piece(Ticket(ticket))),
            (Purpose::Bulk, ticket) => Some(Control::Landed {
                ticket: Ticket(ticket),
                stripes: head.header.envelope().tag().0,
            }),
            (Purpose::Notice, 0) => Some(Control::Wake),
            (Purpose::Notice, 1) => Some(Control::Recall),
            (Purpose::Notice, 2) => Some(Control::Return),
            (Purpose::Notice, word) => Some(Control::Lend(word - 3)),
            _ => None,
        }
    }
}
