//! Packing and unpacking any range of a pattern's packed bytes.
//!
//! No cursor is kept between calls: finding the first byte takes a division and a binary search at
//! each level of the tree. A range is the end of one item, whole items, and the start of another.
//!
//! Every function here requires that the range lies within the pattern, that the memory which the
//! pattern selects is valid, and that so are the packed bytes.

#![allow(unsafe_code)]

use crate::copy::{self, Column, Direction};
use crate::pattern::{Item, Part, Pattern, seek};

/// Items up to this many packed bytes are copied a field at a time across a tile of items, so that
/// an array of small structs runs in the fixed-width loops and the tree is walked once a tile.
const SMALL_ITEM: usize = 128;

/// Items in a tile: few enough that it stays in the first-level cache between fields.
const TILE: usize = 64;

/// With fewer items than this, setting up a loop for each field costs more than it saves.
const SHORTEST_TILE: usize = 4;

/// An item of so few equal runs is not worth a loop of its own.
const FEW_ROWS: usize = 16;

/// A range of packed bytes, and where they are read or written.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    /// Packed bytes that come before the range.
    pub skip: usize,
    pub len: usize,
    pub packed: *mut u8,
}

impl Window {
    /// Takes off the front what lies in a piece of `size` bytes, in which `skip` falls.
    #[inline(always)]
    fn take(&mut self, size: usize) -> Window {
        let front = Window { len: self.len.min(size - self.skip), ..*self };
        let packed = self.packed.wrapping_add(front.len);
        *self = Window { skip: 0, len: self.len - front.len, packed };
        front
    }

    /// Divides the range among pieces of `size` bytes each.
    #[inline(always)]
    fn divide(mut self, size: usize) -> Division {
        let first = self.skip / size;
        self.skip %= size;
        let head = (self.skip != 0).then(|| self.take(size));
        let whole = first + usize::from(head.is_some());
        let whole = whole..whole + self.len / size;
        let packed = self.take(whole.len() * size).packed;
        Division { head, whole, packed, tail: (self.len != 0).then_some(self) }
    }
}

struct Division {
    /// What lies in the piece before the whole ones.
    head: Option<Window>,
    /// The indices of the whole pieces, and their packed bytes.
    whole: std::ops::Range<usize>,
    packed: *mut u8,
    /// What lies in the piece after them.
    tail: Option<Window>,
}

/// Copies a window of the pattern placed at `base`.
pub(crate) unsafe fn copy<D: Direction>(pattern: &Pattern, base: *mut u8, window: Window) {
    let size = pattern.item_size;
    let item_at = |index| base.wrapping_offset(pattern.offset_of_item(index));
    let Division { head, whole, packed, tail } = window.divide(size);
    let (memory, count) = (item_at(whole.start), whole.len());
    let column = Column { memory, stride: pattern.stride, packed, packed_stride: size, count };
    // SAFETY: the head, the whole items and the tail make up the window.
    unsafe {
        if let Some(head) = head {
            copy_in_item::<D>(pattern, item_at(whole.start - 1), head);
        }
        copy_items::<D>(pattern, column);
        if let Some(tail) = tail {
            copy_in_item::<D>(pattern, item_at(whole.end), tail);
        }
    }
}

/// Copies a whole item at each place of the column, which takes no division and no search.
unsafe fn copy_items<D: Direction>(pattern: &Pattern, column: Column) {
    let (size, count) = (pattern.item_size, column.count);
    let places = (0..count).map(|index| column.place(index));
    // SAFETY: every arm covers the items that the caller vouches for, and nothing else.
    unsafe {
        match &pattern.item {
            Item::Run => copy::strided::<D>(column, size),
            _ if size <= SMALL_ITEM && count >= SHORTEST_TILE => {
                for first in (0..count).step_by(TILE) {
                    copy_by_field::<D>(pattern, column.section(first, TILE));
                }
            }
            Item::Parts(parts)
                if let [Part { pattern: rows @ Pattern { item: Item::Run, .. }, .. }] =
                    &**parts
                    && rows.count <= FEW_ROWS =>
            {
                copy::grid::<D>(
                    column.shifted(rows.offset, 0),
                    rows.count,
                    rows.stride,
                    rows.item_size,
                )
            }
            Item::Parts(parts) => places.for_each(|(memory, packed)| {
                for Part { start, pattern: inner } in parts.iter() {
                    let (stride, packed_stride, count) =
                        (inner.stride, inner.item_size, inner.count);
                    let items = Column { memory, stride, packed, packed_stride, count };
                    copy_items::<D>(inner, items.shifted(inner.offset, *start));
                }
            }),
            _ => places.for_each(|(memory, packed)| {
                copy_in_item::<D>(pattern, memory, Window { skip: 0, len: size, packed })
            }),
        }
    }
}

/// Copies a window of the one item at `memory`.
unsafe fn copy_in_item<D: Direction>(pattern: &Pattern, memory: *mut u8, mut window: Window) {
    let copy_in_run = |offset: isize, Window { skip, len, packed }| {
        // SAFETY: it is called only with a run of this item and the part of the window in it.
        unsafe { copy::run::<D>(memory.wrapping_offset(offset).wrapping_add(skip), packed, len) }
    };
    match &pattern.item {
        Item::Run => copy_in_run(0, window),
        Item::EqualRuns(offsets) => {
            let len = pattern.item_size / offsets.len();
            let Division { head, whole, packed, tail } = window.divide(len);
            if let Some(head) = head {
                copy_in_run(offsets[whole.start - 1], head);
            }
            // SAFETY: these runs lie wholly in the window.
            unsafe { copy::listed::<D>(memory, &offsets[whole.clone()], packed, len) };
            if let Some(tail) = tail {
                copy_in_run(offsets[whole.end], tail);
            }
        }
        Item::Runs(runs) => {
            let runs = seek(runs, window.skip, |run| run.start);
            window.skip -= runs[0].start;
            for run in runs {
                copy_in_run(run.offset, window.take(run.len));
                if window.len == 0 {
                    break;
                }
            }
        }
        Item::Parts(parts) => {
            let parts = seek(parts, window.skip, |part| part.start);
            window.skip -= parts[0].start;
            for part in parts {
                // SAFETY: `take` gives the part of the window that lies in this part.
                unsafe { copy::<D>(&part.pattern, memory, window.take(part.pattern.size())) };
                if window.len == 0 {
                    break;
                }
            }
        }
    }
}

/// Copies a whole item at each place of the column: the first run of all, then the second...
unsafe fn copy_by_field<D: Direction>(pattern: &Pattern, column: Column) {
    // SAFETY: each shifted column is one field of the items that the caller vouches for.
    unsafe {
        match &pattern.item {
            Item::Run => copy::strided::<D>(column, pattern.item_size),
            Item::EqualRuns(offsets) => {
                let len = pattern.item_size / offsets.len();
                for (index, &offset) in offsets.iter().enumerate() {
                    copy::strided::<D>(column.shifted(offset, index * len), len);
                }
            }
            Item::Runs(runs) => {
                for run in runs.iter() {
                    copy::strided::<D>(column.shifted(run.offset, run.start), run.len);
                }
            }
            Item::Parts(parts) => {
                for part in parts.iter() {
                    let inner = &part.pattern;
                    for index in 0..inner.count {
                        let start = part.start + index * inner.item_size;
                        copy_by_field::<D>(
                            inner,
                            column.shifted(inner.offset_of_item(index), start),
                        );
                    }
                }
            }
        }
    }
}
