//! A layout as runs of adjacent bytes, for what cannot be reached by address: a file.
//!
//! Runs come in evenly spaced groups, so a walk costs what the tree holds, not what it selects.
//! Positions count the packed bytes of an endless array of the layout.

use std::ops::Range;

use super::Layout;
use super::map::{Bounds, TypeMap};
use crate::pattern::{Item, Pattern, seek};
use crate::{Buffer, Plain};

/// `count` runs of `len` bytes, `stride` apart, the first at `offset`. Neither number is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Runs {
    pub offset: isize,
    pub len: usize,
    pub count: usize,
    pub stride: isize,
}

// SAFETY: four words, and no padding.
#[allow(unsafe_code)]
unsafe impl Plain for Runs {}

impl Runs {
    pub fn one(offset: isize, len: usize) -> Runs {
        Runs { offset, len, count: 1, stride: 0 }
    }

    pub fn offset_of(self, index: usize) -> isize {
        self.offset + index as isize * self.stride
    }

    /// The end of the last run.
    pub fn end(self) -> isize {
        self.offset_of(self.count - 1) + self.len as isize
    }

    /// Adds these to the end of `list`, as part of its last entry if they continue that.
    pub fn append_to(self, list: &mut Vec<Runs>) {
        match list.last_mut().filter(|_| self.count == 1) {
            Some(last) if last.count == 1 && last.end() == self.offset => last.len += self.len,
            Some(last) if last.count == 1 && last.len == self.len => {
                (last.count, last.stride) = (2, self.offset - last.offset);
            }
            Some(last) if last.len == self.len && last.offset_of(last.count) == self.offset => {
                last.count += 1;
            }
            _ => list.push(self),
        }
    }
}

/// How each run lies to the one before it. Later variants are worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sequence {
    /// It starts at or after the other's end.
    Ascending,
    /// It starts at or after the other's start.
    Overlapping,
    Unordered,
}

/// The runs of one element, in summary.
#[derive(Clone, Copy, Debug)]
pub struct Outline {
    pub sequence: Sequence,
    /// Neighbours that touch may count as two.
    pub runs: usize,
    first_start: isize,
    last_start: isize,
    last_end: isize,
}

impl Outline {
    fn run(offset: isize, len: usize) -> Outline {
        let (sequence, last_end) = (Sequence::Ascending, offset.wrapping_add_unsigned(len));
        Outline { sequence, runs: 1, first_start: offset, last_start: offset, last_end }
    }

    fn shifted(self, bytes: isize) -> Outline {
        let [first_start, last_start, last_end] =
            [self.first_start, self.last_start, self.last_end].map(|at| at.wrapping_add(bytes));
        Outline { first_start, last_start, last_end, ..self }
    }

    fn then(self, next: Outline) -> Outline {
        let joint = match next.first_start {
            start if start >= self.last_end => Sequence::Ascending,
            start if start >= self.last_start => Sequence::Overlapping,
            _ => Sequence::Unordered,
        };
        let sequence = joint.max(self.sequence).max(next.sequence);
        Outline { sequence, runs: self.runs + next.runs, first_start: self.first_start, ..next }
    }

    fn of(pattern: &Pattern) -> Outline {
        let item = match &pattern.item {
            Item::Run => Some(Outline::run(0, pattern.item_size)),
            Item::EqualRuns(offsets) => {
                let len = pattern.item_size / offsets.len();
                offsets.iter().map(|&offset| Outline::run(offset, len)).reduce(Outline::then)
            }
            Item::Runs(runs) => {
                runs.iter().map(|run| Outline::run(run.offset, run.len)).reduce(Outline::then)
            }
            Item::Parts(parts) => {
                parts.iter().map(|part| Outline::of(&part.pattern)).reduce(Outline::then)
            }
        };
        let item = item.expect("a list is never empty");
        let nth = |index| item.shifted(pattern.offset_of_item(index));
        if pattern.count == 1 {
            return nth(0);
        }
        let ends = nth(0).then(nth(pattern.count - 1));
        Outline { sequence: nth(0).then(nth(1)).sequence, runs: item.runs * pattern.count, ..ends }
    }
}

impl Layout {
    pub fn outline(&self) -> Outline {
        Outline::of(&self.compiled.map.pattern)
    }

    /// The displacement of the packed byte at `position`. The layout must have data.
    pub fn locate(&self, position: usize) -> isize {
        self.compiled.array.locate(position)
    }

    /// Visits, in order, the runs that hold the packed bytes at `positions`, until one visit fails.
    /// Their displacements must fit `isize`.
    pub fn try_for_runs<E>(
        &self,
        positions: Range<usize>,
        visit: &mut impl FnMut(Runs) -> Result<(), E>,
    ) -> Result<(), E> {
        walk(&self.compiled.array, 0, positions, visit)
    }

    /// The bytes of `list`, in its order, at their distances from `origin`.
    pub fn of_runs(list: &[Runs], origin: isize) -> Layout {
        let mut data = None;
        let patterns = list.iter().map(|&runs| {
            let runs = Runs { offset: runs.offset - origin, ..runs };
            let (first, last) = (runs.offset, runs.offset_of(runs.count - 1));
            let upper = first.max(last) + runs.len as isize;
            data = Bounds::hull(data, Some(Bounds { lower: first.min(last), upper }));
            Pattern::run(runs.len).repeated(runs.count, runs.stride).shifted(first)
        });
        let pattern = Pattern::sequence(patterns.collect());
        Layout::compile(TypeMap { pattern, data, ..TypeMap::EMPTY }, 1).expect("the bounds fit")
    }
}

impl<'a> Buffer<'a> {
    /// One element of `layout`, which must lie within this contiguous view.
    #[allow(unsafe_code)]
    #[track_caller]
    pub fn select(self, layout: &'a Layout) -> Buffer<'a> {
        let address = self.contiguous().expect("the view is contiguous");
        let fits = |span: Range<isize>| span.start >= 0 && span.end as usize <= self.len();
        assert!(layout.span(1).is_some_and(fits), "the layout is outside the buffer");
        // SAFETY: the bytes are some of this view's.
        unsafe { Buffer::new(address, 1, layout) }
    }
}

/// Visits the part `within` of the pattern placed at `base`.
pub(crate) fn walk<E>(
    pattern: &Pattern,
    base: isize,
    within: Range<usize>,
    visit: &mut impl FnMut(Runs) -> Result<(), E>,
) -> Result<(), E> {
    let (size, mut position) = (pattern.item_size, within.start);
    while position < within.end {
        let (skip, left) = (position % size, within.end - position);
        let offset = base.wrapping_add(pattern.offset_of_item(position / size));
        if skip == 0 && left / size > 1 && matches!(pattern.item, Item::Run) {
            visit(Runs { offset, len: size, count: left / size, stride: pattern.stride })?;
            position += left / size * size;
        } else {
            let len = left.min(size - skip);
            walk_item(pattern, offset, skip..skip + len, visit)?;
            position += len;
        }
    }
    Ok(())
}

/// Visits the part `within`, which is not empty, of the one item at `base`.
fn walk_item<E>(
    pattern: &Pattern,
    base: isize,
    within: Range<usize>,
    visit: &mut impl FnMut(Runs) -> Result<(), E>,
) -> Result<(), E> {
    // What lies in the piece of `len` bytes that begins `start` packed bytes into the item.
    let cut =
        |start: usize, len: usize| within.start.saturating_sub(start)..len.min(within.end - start);
    let run = |offset: isize, part: Range<usize>| {
        Runs::one(base.wrapping_add(offset).wrapping_add_unsigned(part.start), part.len())
    };
    match &pattern.item {
        Item::Run => visit(run(0, within.clone())),
        Item::EqualRuns(offsets) => {
            let len = pattern.item_size / offsets.len();
            (within.start / len..within.end.div_ceil(len))
                .try_for_each(|index| visit(run(offsets[index], cut(index * len, len))))
        }
        Item::Runs(runs) => (seek(runs, within.start, |it| it.start).iter())
            .take_while(|it| it.start < within.end)
            .try_for_each(|it| visit(run(it.offset, cut(it.start, it.len)))),
        Item::Parts(parts) => (seek(parts, within.start, |it| it.start).iter())
            .take_while(|it| it.start < within.end)
            .try_for_each(|it| walk(&it.pattern, base, cut(it.start, it.pattern.size()), visit)),
    }
}
