//! The head of every frame that crosses a network.
//!
//! ```text
//! 0         1       2       4     8          12             16         20                40
//! | purpose | flags | zeros | len | sequence | acknowledged | checksum | protocol header |
//! ```
//!
//! Numbers are little-endian, and `len` bytes of payload follow. The checksum is 0 unless the
//! network is [checked](crate::checked). It covers only the head, without which nothing could say what
//! is to be sent again.

use std::ops::Range;

use data::Buffer;
use proto::{Header, Kind};

use crate::crc::Crc;

const CONGESTED: u32 = 1 << 8;
const REPEAT: u32 = 1 << 9;
const CHECKSUM: Range<usize> = 16..20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Purpose {
    /// For the protocol.
    Frame = 1,
    /// About a landing, whose receive is the header's word.
    Bulk,
    /// Nothing but the head's news, or whatever a network says to its own other end.
    Notice,
    /// The sender has finalised, and this is its last frame.
    Goodbye,
    /// The first on a connection that replaces another. It has no number.
    Resume,
}

#[derive(Clone, Copy, Debug)]
pub struct Head {
    pub purpose: Purpose,
    pub congested: bool,
    /// It was first sent on a connection that broke, and may have arrived.
    pub is_repeat: bool,
    pub len: u32,
    /// The frames that the sender had sent to this peer before. It wraps.
    pub sequence: u32,
    /// The frames that the sender has had from this peer.
    pub acknowledged: u32,
    pub header: Header,
}

impl Head {
    pub const BYTES: usize = 40;

    /// The header of a frame that is not for the protocol.
    #[inline]
    pub fn word(word: u32) -> Header {
        Header::unmatched(Kind::Data, word)
    }

    #[inline]
    pub fn encode(&self) -> [u8; Head::BYTES] {
        let flags = (u32::from(self.congested) * CONGESTED) | (u32::from(self.is_repeat) * REPEAT);
        let first = self.purpose as u32 | flags;
        let own = [first, self.len, self.sequence, self.acknowledged, 0];
        let mut bytes = [0; Head::BYTES];
        let words = [own, self.header.to_words()];
        for (place, word) in bytes.as_chunks_mut().0.iter_mut().zip(words.as_flattened()) {
            *place = word.to_le_bytes();
        }
        bytes
    }

    /// `None` if these bytes are no head. The caller checks `len`.
    #[inline]
    pub fn decode(bytes: &[u8; Head::BYTES]) -> Option<Head> {
        let words = bytes.as_chunks().0;
        let [first, len, sequence, acknowledged, _checksum, header @ ..] =
            std::array::from_fn::<_, 10, _>(|index| u32::from_le_bytes(words[index]));
        use Purpose::*;
        let purposes = [Frame, Bulk, Notice, Goodbye, Resume];
        Some(Head {
            purpose: purposes.into_iter().find(|&it| it as u32 == first & !(CONGESTED | REPEAT))?,
            congested: first & CONGESTED != 0,
            is_repeat: first & REPEAT != 0,
            len,
            sequence,
            acknowledged,
            header: Header::from_words(header)?,
        })
    }
}

/// Gives the head at the start of `bytes` the checksum of them all.
pub(super) fn protect(bytes: &mut [u8]) {
    bytes[CHECKSUM].fill(0);
    let checksum = Crc::NEW.over(Buffer::from_slice(bytes));
    bytes[CHECKSUM].copy_from_slice(&checksum.0.to_le_bytes());
}

pub(super) fn is_whole(bytes: &mut [u8]) -> bool {
    let given: [u8; 4] = bytes[CHECKSUM].try_into().expect("it is four bytes");
    protect(bytes);
    let is_whole = bytes[CHECKSUM] == given;
    bytes[CHECKSUM].copy_from_slice(&given);
    is_whole
}

/// Puts one wrong bit right. In so few bytes, CRC32C tells that from any two, three or four.
#[cold]
pub(super) fn repair(bytes: &mut [u8]) -> bool {
    (0..8 * bytes.len()).any(|bit| {
        bytes[bit / 8] ^= 1 << (bit % 8);
        is_whole(bytes) || {
            bytes[bit / 8] ^= 1 << (bit % 8);
            false
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_bit_is_repaired_and_two_are_noticed() {
        let mut right: [u8; 48] = std::array::from_fn(|index| index as u8 * 5);
        protect(&mut right);
        for bit in 0..8 * right.len() {
            let mut once = right;
            once[bit / 8] ^= 1 << (bit % 8);
            let mut twice = once;
            twice[(bit / 8 + 7) % right.len()] ^= 4;
            assert!(!is_whole(&mut once) && repair(&mut once) && once == right);
            assert!(!is_whole(&mut twice) && !repair(&mut twice));
        }
    }
}
