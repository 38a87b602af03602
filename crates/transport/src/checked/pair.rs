//! The frames to and from one peer: which are kept, which are missing, and what it is owed.

use std::collections::VecDeque;

use data::{Buffer, Detached, Scratch};
use proto::{Header, TransferId};
use rustc_hash::FxHashMap;

use super::frame::{Meaning, Stamp};
use crate::crc::Crc;

/// The most frames that are unacknowledged, and about the most bytes.
pub const WINDOW: usize = 1024;
const WINDOW_BYTES: usize = 4 << 20;
/// With no frame going back, an acknowledgement is sent after this part of either.
const ACKNOWLEDGED_PART: usize = 8;
/// Damaged frames in a row with nothing gained. A whole window may be, in one bad moment.
const MOST_DAMAGE: usize = WINDOW + 64;
/// The last acknowledgement cannot be asked for again, so it is sent this often.
const LAST_RECEIPTS: u8 = 4;
pub const SHORT_BODY: usize = 32;

pub enum Kept {
    /// These two have room for the trailer.
    Short {
        header: Header,
        sum: Crc,
        len: u8,
        body: [u8; SHORT_BODY],
    },
    Long {
        header: Header,
        sum: Crc,
        body: Scratch,
    },
    /// It stays in the user's buffer.
    Piece {
        receive: TransferId,
        bytes: Detached,
        /// The send whose last piece it is.
        ends: Option<TransferId>,
    },
}

impl Kept {
    #[inline(always)]
    fn len(&self) -> usize {
        match self {
            Kept::Short { .. } => 0,
            Kept::Long { body, .. } => body.view().len(),
            Kept::Piece { bytes, .. } => bytes.view().len(),
        }
    }
}

pub struct Departure {
    pub send: TransferId,
    pub receive: TransferId,
    pub data: Detached,
    pub sent: usize,
    /// Of the next piece, if that has been tried before.
    pub sum: Option<Crc>,
}

#[derive(Default)]
pub struct Pair {
    /// The number of the first of `kept`.
    first: u16,
    pub kept: VecDeque<Kept>,
    kept_bytes: usize,
    pub departures: VecDeque<Departure>,
    /// Sends whose last piece has been acknowledged.
    pub departed: Vec<TransferId>,

    pub expected: u16,
    /// The frames and bytes taken since the peer was last told.
    untold: (usize, usize),
    pub early: FxHashMap<u16, (Meaning, Scratch)>,
    /// Each with how much of it is filled.
    landings: FxHashMap<TransferId, (Detached, usize)>,
    /// What was last asked for, until the peer has told us of no frame that we lack.
    doubt: Option<u16>,
    damage: usize,
    /// The value of `expected` in the last receipts.
    receipted: u16,

    pub owes_first: bool,
    pub owes_tell: bool,
    pub owes_ask: bool,
    pub owed_acknowledgements: u8,
    pub is_due: bool,
}

impl Pair {
    #[inline(always)]
    pub fn owes(&self) -> bool {
        self.owes_first
            | self.owes_tell
            | self.owes_ask
            | (self.owed_acknowledgements != 0)
            | !self.departures.is_empty()
            | !self.departed.is_empty()
    }

    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.kept.len() < WINDOW && self.kept_bytes < WINDOW_BYTES
    }

    /// For the frame at this place in `kept`, or just past it.
    #[inline(always)]
    pub fn stamp(&self, place: usize) -> Stamp {
        Stamp { number: self.first.wrapping_add(place as u16), expected: self.expected }
    }

    /// A frame has left with a fresh stamp.
    #[inline(always)]
    pub fn record_told(&mut self) {
        self.untold = (0, 0);
    }

    #[inline(always)]
    pub fn keep(&mut self, frame: Kept) {
        self.kept_bytes += frame.len();
        self.kept.push_back(frame);
        self.record_told();
    }

    #[inline(always)]
    pub fn acknowledge(&mut self, up_to: u16) {
        while self.first != up_to
            && let Some(frame) = self.kept.front()
        {
            self.first = self.first.wrapping_add(1);
            self.kept_bytes -= frame.len();
            if let Kept::Piece { ends: Some(send), .. } = frame {
                self.departed.push(*send);
            }
            self.kept.pop_front();
        }
    }

    pub fn depart(&mut self, send: TransferId, receive: TransferId, data: Detached) {
        self.departures.push_back(Departure { send, receive, data, sent: 0, sum: None });
    }

    pub fn expect(&mut self, receive: TransferId, into: Detached) {
        self.landings.insert(receive, (into, 0));
    }

    /// Where the next `len` bytes of a landing belong, if it has room for them.
    pub fn place(&self, receive: TransferId, len: usize) -> Option<Buffer<'_>> {
        let (into, filled) = self.landings.get(&receive)?;
        (len <= into.view().len() - filled).then(|| into.view().range(*filled, len))
    }

    /// Says whether those were its last. Their sender then waits to hear so.
    pub fn record_landed(&mut self, receive: TransferId, len: usize) -> bool {
        let Some((into, filled)) = self.landings.get_mut(&receive) else { return false };
        *filled += len;
        let is_full = *filled == into.view().len();
        if is_full {
            self.landings.remove(&receive);
            self.owed_acknowledgements = self.owed_acknowledgements.max(1);
        }
        is_full
    }

    /// The expected frame has come, with `len` bytes.
    #[inline(always)]
    pub fn record_taken(&mut self, len: usize) {
        (self.expected, self.damage) = (self.expected.wrapping_add(1), 0);
        let (frames, bytes) = (self.untold.0 + 1, self.untold.1 + len);
        self.untold = (frames, bytes);
        if frames >= WINDOW / ACKNOWLEDGED_PART || bytes >= WINDOW_BYTES / ACKNOWLEDGED_PART {
            self.owed_acknowledgements = self.owed_acknowledgements.max(1);
        }
    }

    /// Says whether there is still hope.
    pub fn record_damage(&mut self) -> bool {
        self.ask();
        self.damage += 1;
        self.damage < MOST_DAMAGE
    }

    fn ask(&mut self) {
        (self.doubt, self.owes_ask) = (Some(self.expected), true);
    }

    /// What the peer found damaged may have been our own question.
    pub fn on_ask(&mut self) {
        (self.owes_first, self.owes_tell) = (true, true);
        self.owes_ask |= self.doubt.is_some();
    }

    /// Every frame before `next` has been here, whole or not. A gap that we have asked about is
    /// either being filled, or its damage has made us ask again.
    pub fn on_tell(&mut self, next: u16) {
        if next == self.expected {
            (self.doubt, self.damage) = (None, 0);
        } else if self.doubt != Some(self.expected) {
            self.ask();
        }
    }

    /// Says whether the peer has all our frames.
    pub fn seek_receipt(&mut self) -> bool {
        if !self.kept.is_empty() && self.doubt.is_none() {
            self.ask();
        }
        self.kept.is_empty() && self.departures.is_empty()
    }

    /// Says whether the receipts for all the peer's frames have left.
    pub fn give_receipt(&mut self) -> bool {
        if std::mem::replace(&mut self.receipted, self.expected) != self.expected {
            self.owed_acknowledgements = LAST_RECEIPTS;
        }
        self.owed_acknowledgements == 0
    }
}
