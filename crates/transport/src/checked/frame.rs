//! Where a frame has its numbers and its checksum.
//!
//! ```text
//! the protocol's    | its header                                  | payload | stamp | checksum |
//! our own           | Data | receive | stamp | signal | checksum  | a piece, or nothing |
//! ```
//!
//! The protocol sends no `Data` itself, since every long message lands. A checksum runs over the
//! payload and then the rest, so a frame gets a new stamp without another look at its payload.

use data::Buffer;
use proto::{Context, Envelope, Header, Kind, Rank, Tag, TransferId};

use crate::crc::Crc;

pub const TRAILER: usize = size_of::<u64>();

/// Both numbers wrap.
#[derive(Clone, Copy)]
pub struct Stamp {
    /// This frame's number; in a signal, that of the next frame.
    pub number: u16,
    /// The first frame that its sender lacks.
    pub expected: u16,
}

impl Stamp {
    #[inline(always)]
    fn to_bits(self) -> u32 {
        u32::from(self.number) | u32::from(self.expected) << 16
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    /// The next bytes of a landing. It alone is numbered.
    Piece,
    Acknowledgement,
    Ask,
    Tell,
}

#[derive(Clone, Copy)]
pub enum Meaning {
    Protocol(Header),
    Own(Signal, TransferId),
}

#[inline(always)]
fn checksum(payload: Crc, [a, b, c, d, e]: [u32; 5], stamp: u32) -> u32 {
    let word = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
    payload.word(word(a, b)).word(word(c, d)).word(word(e, stamp)).0
}

/// Fills the end of `body`, whose start has the sum `payload`.
#[inline(always)]
pub fn write_trailer(body: Buffer<'_>, payload: Crc, header: &Header, stamp: Stamp) {
    let sum = checksum(payload, header.to_words(), stamp.to_bits());
    let mut trailer = [(u64::from(stamp.to_bits()) | u64::from(sum) << 32).to_le()];
    body.range(body.len() - TRAILER, TRAILER).copy_inline_from(Buffer::from_slice(&mut trailer));
}

pub fn own_header(signal: Signal, receive: TransferId, stamp: Stamp, payload: Crc) -> Header {
    let (stamp, signal) = (stamp.to_bits(), signal as u32);
    let sum = checksum(payload, [Kind::Data as u32, receive.0, stamp, signal, 0], stamp);
    Header::new(Kind::Data, receive.0, Envelope::new(Context(stamp), Rank(signal), Tag(sum)))
}

/// A frame as it has arrived. Any of it may be wrong.
pub struct Suspect<'a> {
    words: [u32; 5],
    stamp: u32,
    checksum: u32,
    pub payload: Buffer<'a>,
}

impl<'a> Suspect<'a> {
    /// `None` if it is too short to be right.
    #[inline(always)]
    pub fn new(header: &Header, body: Buffer<'a>) -> Option<Suspect<'a>> {
        // SAFETY: a header is five words. They are read once, and not as a kind, which they may not be.
        let words = unsafe { std::ptr::from_ref(header).cast::<[u32; 5]>().read_volatile() };
        if let [kind, receive, stamp, signal, checksum] = words
            && kind == Kind::Data as u32
        {
            let words = [kind, receive, stamp, signal, 0];
            return Some(Suspect { words, stamp, checksum, payload: body });
        }
        let (len, mut trailer) = (body.len().checked_sub(TRAILER)?, [0u64]);
        Buffer::from_slice(&mut trailer).copy_inline_from(body.range(len, TRAILER));
        let (trailer, payload) = (u64::from_le(trailer[0]), body.range(0, len));
        Some(Suspect { words, stamp: trailer as u32, checksum: (trailer >> 32) as u32, payload })
    }

    #[inline(always)]
    pub fn stamp(&self) -> Stamp {
        Stamp { number: self.stamp as u16, expected: (self.stamp >> 16) as u16 }
    }

    #[inline(always)]
    pub fn meaning(&self) -> Option<Meaning> {
        let header = Header::from_words(self.words)?;
        if header.kind != Kind::Data {
            return Some(Meaning::Protocol(header));
        }
        let signals = [Signal::Piece, Signal::Acknowledgement, Signal::Ask, Signal::Tell];
        let signal = signals.into_iter().find(|&it| it as u32 == header.envelope().source().0)?;
        Some(Meaning::Own(signal, TransferId(header.word)))
    }

    /// Copies the payload to `place`, and says whether that and all the rest are right.
    #[inline(always)]
    pub fn check_into(&self, place: Buffer<'_>) -> bool {
        checksum(Crc::NEW.copying(place, self.payload), self.words, self.stamp) == self.checksum
    }
}
