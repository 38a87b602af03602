//! The descriptors of assumed-rank arrays. Each compiler has its own, under the same procedure
//! names, so they are told apart by their contents. In words:
//!
//! ```text
//!           0      1        2                  3                 4     5     then, for each axis
//! C's       start  element  version, rank ...                                lower, len, bytes
//! gfortran  start  offset   element            0, rank, type     span        spans, lower, upper
//! Intel     start  element  offset             flags (odd)       rank  -     len, bytes, lower
//! ```
//!
//! C's is the standard's `CFI_cdesc_t`, which flang uses for every call.

use fortran_hooks::{Axis, MAX_RANK, Section};

use crate::Reference;

/// gfortran's type code for `CLASS(*)`, and for C's pointers.
const UNTYPED: u8 = 10;

#[derive(Clone, Copy)]
enum Format {
    C,
    Gfortran,
    Intel,
}

#[derive(Clone, Copy)]
pub struct Descriptor(*const isize);

impl Descriptor {
    /// `place` stays a descriptor for as long as this is used.
    pub unsafe fn new(place: Reference) -> Descriptor {
        Descriptor(place.cast())
    }

    fn word(self, index: usize) -> isize {
        // SAFETY: the contract of `new`. The methods below read only what the format has.
        unsafe { self.0.add(index).read() }
    }

    /// The address of the first element.
    pub fn start(self) -> Reference {
        core::ptr::with_exposed_provenance_mut(self.word(0).cast_unsigned())
    }

    /// No element is 4 GiB long, and no offset is so large; but C's type code is never zero.
    fn format(self) -> Format {
        let (version, rest) = (self.word(2) as u32, (self.word(2) >> 32) as i32);
        // Its version is 1 or a date.
        match matches!(version, 1 | 20_180_000..=20_990_000) && !matches!(rest, 0 | -1) {
            true => Format::C,
            false if self.word(3) & 1 == 0 => Format::Gfortran,
            false => Format::Intel,
        }
    }

    /// The bytes of an element.
    pub fn element(self) -> usize {
        let index = match self.format() {
            Format::C | Format::Intel => 1,
            Format::Gfortran => match ((self.word(3) >> 32) as u8, (self.word(3) >> 40) as u8) {
                // It gives the size of a pointer, whatever the array holds. The span is right.
                (1.., UNTYPED) => 4,
                _ => 2,
            },
        };
        self.word(index).cast_unsigned()
    }

    /// The length and the stride in bytes of each axis. An assumed size is negative.
    fn axes(self) -> impl Iterator<Item = (isize, isize)> {
        let format = self.format();
        let (rank, first) = match format {
            Format::C => (self.word(2) >> 32, 3),
            Format::Gfortran => (self.word(3) >> 32, 5),
            Format::Intel => (self.word(4), 6),
        };
        (0..usize::from(rank as u8).min(MAX_RANK)).map(move |axis| {
            let [a, b, c] = [0, 1, 2].map(|index| self.word(first + 3 * axis + index));
            match format {
                Format::C => (b, c),
                Format::Gfortran => (c - b + 1, a * self.word(4)),
                Format::Intel => (a, b),
            }
        })
    }

    #[inline(never)]
    pub fn is_contiguous(self) -> bool {
        // An array that is not allocated may stand for an unused buffer. Its bounds are not set.
        if self.start().is_null() {
            return true;
        }
        let mut bytes = self.element().cast_signed();
        let mut has_gaps = false;
        for (len, stride) in self.axes() {
            // An empty array has no gaps, and one of assumed size may have none.
            if len <= 0 || bytes == 0 {
                return true;
            }
            has_gaps |= len > 1 && stride != bytes;
            bytes *= len;
        }
        !has_gaps
    }

    /// For an array that is not contiguous. Its pieces are as long as they can be.
    pub fn section(self) -> Section {
        let axes = [Axis::default(); MAX_RANK];
        let mut section = Section { start: self.start(), piece: self.element(), rank: 0, axes };
        for (len, stride) in self.axes().filter(|(len, _)| *len > 1) {
            if section.rank == 0 && stride == section.piece.cast_signed() {
                section.piece *= len.cast_unsigned();
            } else {
                section.axes[section.rank] = Axis { len: len.cast_unsigned(), stride };
                section.rank += 1;
            }
        }
        section
    }
}
