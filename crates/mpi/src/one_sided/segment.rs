//! The memory that a window's ranks on one node share.
//!
//! ```text
//! | each rank's locks | each rank's part, if the library allocates it |
//! ```
//!
//! The first of them makes it, and leaves it in the others' letterboxes.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use engine::Guards;
use sys::handover::Letterbox;
use sys::mapping::{self, Mapping};

/// Where the parts lie. All ranks of the node work it out alike.
pub(super) struct Plan {
    /// `None` for an empty part that adjoins nothing.
    pub offsets: Vec<Option<usize>>,
    len: usize,
    alignment: usize,
}

impl Plan {
    /// `parts` has each rank's size and alignment. Unless they may have gaps, only the first is aligned.
    pub fn new(parts: &[(usize, usize)], has_gaps: bool) -> io::Result<Plan> {
        let page = mapping::page_size();
        let alignment = parts.iter().fold(page, |most, part| most.max(part.1));
        let mut len = (parts.len() * size_of::<Guards>()).next_multiple_of(alignment);
        let place = |&(size, aligned): &(usize, usize)| {
            // With a page of its own, a part goes to the NUMA node of the rank that touches it.
            let step = if has_gaps && size > 0 { aligned.max(page) } else { 1 };
            let start = len.checked_next_multiple_of(step)?;
            len = start.checked_add(size)?;
            Some((size > 0 || !has_gaps).then_some(start))
        };
        let offsets = parts.iter().map(place).collect::<Option<_>>();
        // Shared memory is not accounted until it is touched, and that would kill the rank.
        let offsets = offsets.filter(|_| len as u64 <= mapping::machine_memory());
        Ok(Plan { offsets: offsets.ok_or(io::ErrorKind::OutOfMemory)?, len, alignment })
    }

    /// The first rank's step. `others` are the tokens of the rest; a rank alone needs no file.
    pub fn distribute(&self, others: &[u128]) -> io::Result<Option<OwnedFd>> {
        if others.is_empty() {
            return Ok(None);
        }
        let file = sys::memory::create(self.len)?;
        others.iter().try_for_each(|&token| Letterbox::post(&name(token), file.as_fd()))?;
        Ok(Some(file))
    }

    pub fn map(&self, file: Option<OwnedFd>) -> io::Result<Segment> {
        let mapping = Mapping::new(file.as_ref().map(AsFd::as_fd), self.len, self.alignment)?;
        Ok(Segment { mapping, seats: self.offsets.len() as u32 })
    }
}

pub(super) fn open_letterbox(token: u128) -> io::Result<Letterbox> {
    Letterbox::open(&name(token))
}

fn name(token: u128) -> String {
    format!("verbatim-window-{token:032x}")
}

pub(super) struct Segment {
    mapping: Mapping,
    seats: u32,
}

impl Segment {
    pub fn address(&self, offset: Option<usize>) -> usize {
        offset.map_or(0, |offset| self.mapping.start().expose_provenance() + offset)
    }

    #[inline(always)]
    pub fn guards(&self, seat: u32) -> &Guards {
        assert!(seat < self.seats);
        // SAFETY: the mapping begins with this many, as zeros at first, and they are only atomics.
        unsafe { &*self.mapping.start().cast::<Guards>().add(seat as usize) }
    }
}
