//! Flow control and order between two peers. It does no I/O.
//!
//! Frames are numbered, whichever way they travel. A sender stays within the receiver's window of
//! the last frame acknowledged, and a receiver acknowledges a frame once its buffer or slot is
//! free again. An acknowledgement rides on every frame going back. When there is none, it is
//! written to the sender's mailbox, which takes no buffer and no place in the window, so two peers
//! whose windows are both full cannot block each other.

use std::cell::Cell;

/// The latest state of a peer, in one word that the peer overwrites.
///
/// ```text
/// bits 0..32 acknowledged | 32..38 naps | 38 wants room | 39 congested | 40..64 check
/// ```
///
/// No device promises to place even eight bytes at once, hence the check. Zeros are the first notice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Notice {
    acknowledged: u32,
    /// Changes when the peer is about to sleep, and wants our next frame to wake it.
    naps: u8,
    /// It also wants to be woken for an acknowledgement.
    wants_room: bool,
    congested: bool,
}

const NAPS: u8 = 64;
const NOTICE_BITS: u32 = 40;

impl Notice {
    fn encode(self) -> u64 {
        let flags = self.naps | u8::from(self.wants_room) << 6 | u8::from(self.congested) << 7;
        let bits = u64::from(self.acknowledged) | u64::from(flags) << 32;
        bits | bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> NOTICE_BITS << NOTICE_BITS
    }

    fn decode(word: u64) -> Option<Notice> {
        let flags = (word >> 32) as u8;
        let notice = Notice {
            acknowledged: word as u32,
            naps: flags % NAPS,
            wants_room: flags & 1 << 6 != 0,
            congested: flags & 1 << 7 != 0,
        };
        (notice.encode() == word).then_some(notice)
    }
}

/// Our frames to one peer.
#[derive(Debug, Default)]
pub struct Outflow {
    window: u32,
    next: Cell<u32>,
    acknowledged: Cell<u32>,
    word: Cell<u64>,
    notice: Cell<Notice>,
    naps_answered: Cell<u8>,
}

impl Outflow {
    pub fn new(window: u32) -> Outflow {
        Outflow { window, ..Outflow::default() }
    }

    /// Says whether the word made sense.
    #[inline(always)]
    pub fn read_mailbox(&self, word: u64) -> bool {
        word == self.word.get() || Notice::decode(word).map(|it| self.take(word, it)).is_some()
    }

    /// Reads a word that is one bit wrong, and says whether it was such.
    #[cold]
    pub fn repair_mailbox(&self, word: u64) -> bool {
        let notice = (0..u64::BITS).find_map(|bit| Notice::decode(word ^ 1 << bit));
        notice.map(|notice| self.take(word, notice)).is_some()
    }

    #[inline(always)]
    fn take(&self, word: u64, notice: Notice) {
        self.word.set(word);
        self.notice.set(notice);
        self.acknowledge(notice.acknowledged);
    }

    pub fn acknowledged(&self) -> u32 {
        self.acknowledged.get()
    }

    /// The frames sent so far.
    pub fn count(&self) -> u32 {
        self.next.get()
    }

    /// Frames and mailbox overtake each other, so an old acknowledgement is no fault.
    #[inline(always)]
    pub fn acknowledge(&self, up_to: u32) {
        if self.next.get().wrapping_sub(up_to) < self.in_flight() {
            self.acknowledged.set(up_to);
        }
    }

    #[inline(always)]
    pub fn in_flight(&self) -> u32 {
        self.next.get().wrapping_sub(self.acknowledged.get())
    }

    /// The number of the next frame, if the window has room for it.
    #[inline(always)]
    pub fn next(&self) -> Option<u32> {
        (self.in_flight() < self.window).then(|| self.next.get())
    }

    /// `wakes` is whether the frame went as a send.
    #[inline(always)]
    pub fn sent(&self, wakes: bool) {
        self.next.set(self.next.get().wrapping_add(1));
        if wakes {
            self.naps_answered.set(self.notice.get().naps);
        }
    }

    #[inline(always)]
    pub fn peer_sleeps(&self) -> bool {
        self.notice.get().naps != self.naps_answered.get()
    }

    pub fn peer_sleeps_for_room(&self) -> bool {
        self.peer_sleeps() && self.notice.get().wants_room
    }

    #[inline(always)]
    pub fn peer_is_congested(&self) -> bool {
        self.notice.get().congested
    }
}

/// One peer's frames to us, and what we have told it.
#[derive(Debug, Default)]
pub struct Inflow {
    window: u32,
    expected: Cell<u32>,
    acknowledged: Cell<u32>,
    naps: Cell<u8>,
    /// We have asked to be woken, and no send has come since.
    asked: Cell<bool>,
    wants_room: Cell<bool>,
    /// The naps and the congestion in the last notice.
    told: Cell<(u8, bool)>,
}

impl Inflow {
    pub fn new(window: u32) -> Inflow {
        Inflow { window, ..Inflow::default() }
    }

    #[inline(always)]
    pub fn expected(&self) -> u32 {
        self.expected.get()
    }

    /// The expected frame has been used, and its buffer or slot is free. `woke` if it was a send.
    #[inline(always)]
    pub fn consumed(&self, woke: bool) {
        self.expected.set(self.expected().wrapping_add(1));
        if woke {
            self.asked.set(false);
        }
    }

    /// A frame has left that acknowledges all before [`Inflow::expected`].
    #[inline(always)]
    pub fn acknowledged(&self) {
        self.acknowledged.set(self.expected());
    }

    #[inline(always)]
    pub fn owes_acknowledgement(&self) -> bool {
        self.expected().wrapping_sub(self.acknowledged.get()) >= self.window.div_ceil(2)
    }

    /// Whether a frame of this number has been used already.
    #[inline(always)]
    pub fn has_had(&self, sequence: u32) -> bool {
        (self.expected().wrapping_sub(sequence) as i32) > 0
    }

    /// The last notice may have been lost, so there is news.
    pub fn forget_told(&self) {
        self.told.set((NAPS, false));
    }

    pub fn ask_to_be_woken(&self, for_room: bool) {
        if !self.asked.replace(true) || for_room && !self.wants_room.get() {
            self.naps.set((self.naps.get() + 1) % NAPS);
            self.wants_room.set(for_room);
        }
    }

    #[inline(always)]
    pub fn has_news(&self, congested: bool) -> bool {
        self.owes_acknowledgement() || self.told.get() != (self.naps.get(), congested)
    }

    /// The word that the caller now writes to the peer's mailbox.
    pub fn take_news(&self, congested: bool) -> u64 {
        let (naps, wants_room) = (self.naps.get(), self.wants_room.get());
        self.told.set((naps, congested));
        self.acknowledged();
        Notice { acknowledged: self.expected(), naps, wants_room, congested }.encode()
    }
}

#[cfg(test)]
mod tests;
