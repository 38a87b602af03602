//! The slots of a ring, which a peer fills by RDMA write and we poll.
//!
//! A ring has a slot for each place in the window, and a frame's number picks its slot. So there is
//! no cursor, and frames that travel as sends keep their order among the others. A frame ends where
//! its slot does. The last byte of its seal is never zero, and the reader clears the seal.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use data::Buffer;

use super::frame::{self, OVERHEAD, WORD};

pub const SLOT: usize = 1024;
pub type Slot = [AtomicU64; SLOT / WORD];

/// Two bits, so that one wrong bit does not hide a frame.
const PRESENT: u64 = 0xc0 << 56;

/// How the reader knows that all of a frame has been placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seal {
    /// Its device places the bytes of a write in order, so the last one proves the rest.
    Mark,
    /// Its device does not say so. The seal is a hash of the frame, and has to match.
    Hash,
}

impl Seal {
    /// The tail for a frame of these words.
    #[inline(always)]
    pub fn of(self, words: impl Iterator<Item = u64>) -> u64 {
        let hash = match self {
            Seal::Mark => 0,
            Seal::Hash => words.fold(0x243f_6a88_85a3_08d3, |hash: u64, word| {
                let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
                product as u64 ^ (product >> 64) as u64
            }),
        };
        (hash | PRESENT).to_le()
    }

    #[inline(always)]
    pub fn is_on(self, slot: &Slot) -> bool {
        let [words @ .., tail] = slot;
        // Pairs with the device's ordering of its writes, for which the caller has vouched.
        let tail = tail.load(Acquire);
        u64::from_le(tail) & PRESENT != 0 && (self == Seal::Mark || hash_matches(words, tail))
    }
}

/// Whether a write has reached the slot, though perhaps not all of it, or not rightly.
#[inline(always)]
pub fn is_marked([.., tail]: &Slot) -> bool {
    u64::from_le(tail.load(Acquire)) & PRESENT != 0
}

#[inline(never)]
fn hash_matches(words: &[AtomicU64], tail: u64) -> bool {
    // The length is the upper half of the head's first word. It may be only partly placed itself.
    let len = u64::from_le(words[(SLOT - OVERHEAD) / WORD].load(Relaxed)) >> 32;
    SLOT.checked_sub(frame::size(len as usize)).is_some_and(|start| {
        Seal::Hash.of(words[start / WORD..].iter().map(|word| word.load(Acquire))) == tail
    })
}

/// # Safety
/// The slot is sealed, and the view is not used once its frame is acknowledged.
#[inline(always)]
pub unsafe fn view(slot: &Slot) -> Buffer<'_> {
    // SAFETY: its writer leaves a slot alone from the seal to the acknowledgement.
    unsafe { Buffer::from_raw_bytes(slot.as_ptr().cast_mut().cast(), SLOT) }
}

#[inline(always)]
pub fn clear(slot: &Slot) {
    slot[slot.len() - 1].store(0, Relaxed);
}

/// Where in a ring a frame of `size` bytes starts.
#[inline(always)]
pub fn offset(sequence: u32, window: u32, size: usize) -> usize {
    ((sequence & (window - 1)) as usize + 1) * SLOT - size
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::net::{Head, Purpose};

    fn sealed(seal: Seal, mut payload: Vec<u8>) -> Vec<u8> {
        let (purpose, len, header) = (Purpose::Frame, payload.len() as u32, Head::word(7));
        let (congested, is_repeat, sequence, acknowledged) = Default::default();
        let head = Head { purpose, congested, is_repeat, len, sequence, acknowledged, header };
        let mut words = vec![0; frame::size(payload.len()) / WORD];
        frame::write(&mut words, &head, Buffer::from_slice(&mut payload), 0, |_| {});
        let (tail, rest) = words.split_last_mut().unwrap();
        *tail = seal.of(rest.iter().copied());
        words.into_iter().flat_map(u64::to_ne_bytes).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, ..crate::verbs::seeded() })]

        #[test]
        fn a_frame_is_seen_only_when_it_is_whole(
            payloads in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..=SLOT - OVERHEAD), 1..4),
            in_order: bool,
            shuffled in Just((0..SLOT).collect::<Vec<_>>()).prop_shuffle(),
        ) {
            let (seal, order) = if in_order { (Seal::Mark, (0..SLOT).collect()) } else { (Seal::Hash, shuffled) };
            let slot: Slot = std::array::from_fn(|_| AtomicU64::new(0));
            let bytes = || -> Vec<u8> { slot.iter().flat_map(|it| it.load(Relaxed).to_ne_bytes()).collect() };
            for payload in payloads {
                let sent = sealed(seal, payload.clone());
                let start = offset(0, 1, sent.len());
                for &place in order.iter().filter(|&&place| place >= start) {
                    prop_assert!(!seal.is_on(&slot) || bytes()[start..] == sent);
                    let mut word = slot[place / WORD].load(Relaxed).to_ne_bytes();
                    word[place % WORD] = sent[place - start];
                    slot[place / WORD].store(u64::from_ne_bytes(word), Relaxed);
                }
                prop_assert!(seal.is_on(&slot));
                let (mut placed, mut got) = (bytes(), vec![0u8; payload.len()]);
                let (_, found, _) = frame::read(Buffer::from_slice(&mut placed), |_| true).unwrap();
                Buffer::from_slice(&mut got).copy_from(found);
                prop_assert_eq!(got, payload);
                clear(&slot);
            }
        }

        #[test]
        fn any_bytes_are_read_without_a_panic(mut bytes in prop::collection::vec(0..3u8, 0..200)) {
            let len = bytes.len();
            let found = frame::read(Buffer::from_slice(&mut bytes), |_| true);
            prop_assert!(found.is_none_or(|(_, payload, _)| frame::size(payload.len()) <= len));
        }
    }
}
