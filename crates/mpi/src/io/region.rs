//! The bytes of a file that one access touches.

use std::convert::Infallible;
use std::ops::Range;

use data::{Layout, Runs};

/// Some packed bytes of an array of `layout` that is placed at `displacement` in the file. Every
/// offset in the elements that hold them fits `isize`, and none is negative.
#[derive(Clone)]
pub(super) struct Region {
    pub layout: Layout,
    pub displacement: isize,
    pub positions: Range<usize>,
    /// Each byte lies after the one before it.
    pub is_ascending: bool,
}

impl Region {
    /// The bytes of `list`, which ascends. Its layout counts from `origin`.
    pub fn of_runs(list: &[Runs], origin: isize) -> Region {
        let layout = Layout::of_runs(list, origin);
        Region { positions: 0..layout.size(), layout, displacement: origin, is_ascending: true }
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }

    pub fn offset_of(&self, position: usize) -> isize {
        self.displacement + self.layout.locate(position)
    }

    /// Offsets that enclose it: exactly, if it ascends.
    pub fn span(&self) -> Range<isize> {
        let Range { start, end } = self.positions;
        if start == end {
            return 0..0;
        }
        if self.is_ascending {
            return self.offset_of(start)..self.offset_of(end - 1) + 1;
        }
        let origin = self.displacement + self.layout.true_lower_bound();
        let element =
            |at: usize| origin + (at / self.layout.size()) as isize * self.layout.extent();
        element(start)..element(end - 1) + self.layout.true_extent()
    }

    /// The first position whose byte is at `offset` or beyond, or else the end.
    pub fn reaching(&self, offset: isize) -> usize {
        let Range { mut start, mut end } = self.positions;
        if start == end || self.offset_of(end - 1) < offset {
            return end;
        }
        while start < end {
            let middle = start.midpoint(end);
            if self.offset_of(middle) < offset { start = middle + 1 } else { end = middle }
        }
        start
    }

    pub fn try_for_runs<E>(
        &self,
        positions: Range<usize>,
        mut visit: impl FnMut(Runs) -> Result<(), E>,
    ) -> Result<(), E> {
        self.layout.try_for_runs(positions, &mut |runs| {
            visit(Runs { offset: runs.offset + self.displacement, ..runs })
        })
    }

    pub fn list(&self, positions: Range<usize>) -> Vec<Runs> {
        let mut list = Vec::new();
        let Ok(()) = self.try_for_runs::<Infallible>(positions, |runs| {
            runs.append_to(&mut list);
            Ok(())
        });
        list
    }
}
