//! A layout as a list of strided runs, for memory that a [`Buffer`](crate::Buffer) cannot reach.

use crate::Layout;
use crate::pattern::{Item, Pattern, seek};

/// `count` runs of `len` bytes, `stride` bytes apart, the first at `start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Series {
    pub start: isize,
    pub len: usize,
    pub count: usize,
    pub stride: isize,
}

impl Series {
    pub fn run(start: isize, len: usize) -> Series {
        Series { start, len, count: 1, stride: 0 }
    }

    pub fn bytes(self) -> usize {
        self.len * self.count
    }

    /// Where each run begins.
    pub fn starts(self) -> impl Iterator<Item = isize> {
        (0..self.count)
            .map(move |run| self.start.wrapping_add(self.stride.wrapping_mul(run as isize)))
    }

    /// Its whole runs that fit `limit` bytes, or else the start of the first.
    pub fn within(self, limit: usize) -> Series {
        match limit / self.len {
            0 => Series::run(self.start, limit),
            runs => Series { count: runs.min(self.count), ..self },
        }
    }
}

impl Layout {
    /// The series that begins with packed byte `position` of an array of this type, which has data.
    pub fn series_at(&self, position: usize) -> Series {
        series_at(&self.compiled.array, position)
    }
}

fn series_at(pattern: &Pattern, position: usize) -> Series {
    let (index, within) = (position / pattern.item_size, position % pattern.item_size);
    let rest = |start: isize, len, skip| Series::run(start.wrapping_add_unsigned(skip), len - skip);
    let inner = match &pattern.item {
        Item::Run if within == 0 => {
            let (len, count) = (pattern.item_size, pattern.count - index);
            Series { start: 0, len, count, stride: pattern.stride }
        }
        Item::Run => rest(0, pattern.item_size, within),
        Item::EqualRuns(offsets) => {
            let len = pattern.item_size / offsets.len();
            rest(offsets[within / len], len, within % len)
        }
        Item::Runs(runs) => {
            let run = &seek(runs, within, |run| run.start)[0];
            rest(run.offset, run.len, within - run.start)
        }
        Item::Parts(parts) => {
            let part = &seek(parts, within, |part| part.start)[0];
            series_at(&part.pattern, within - part.start)
        }
    };
    Series { start: pattern.offset_of_item(index).wrapping_add(inner.start), ..inner }
}
