//! Datatypes for Fortran's array sections.
//!
//! The program's count and datatype describe the section as if it were contiguous. The type made
//! here has the same data, in the same order, at the places where it really is.

use std::convert::Infallible;

use data::{Basic, Layout, LayoutError};

use super::recipe::Recipe;
use crate::constants::{Class, Combiner};
use crate::{Data, Error, Handle, Mpi, Result};

/// Pieces of `piece` bytes, along axes of a length and a stride in bytes, the fastest first.
pub struct Section {
    pub piece: usize,
    pub axes: Vec<(usize, isize)>,
}

type Made = std::result::Result<Layout, LayoutError>;

/// A committed type, of which one is all of `data`.
pub fn select(mpi: &Mpi, name: &str, section: &Section, data: &Data) -> Result<Handle> {
    let (layout, len) = (&data.datatype().layout, section.len_below(section.axes.len()));
    if layout.span(data.count()).is_none_or(|span| span.start < 0 || span.end > len as isize) {
        let summary = format!("{name} is an array section of {len} bytes, too few for its data");
        return Err(Error::new(Class::Buffer, summary)
            .detail(format!("the call describes {}", data.describe()))
            .help("count the section's own elements, as if they were contiguous"));
    }
    let selected = match layout.is_dense() && layout.true_lower_bound() == 0 {
        true => section.prefix(&unit(layout, [section.piece]), data.len()),
        false => {
            let runs = section.runs(layout, data.len());
            let unit = unit(layout, runs.iter().map(|run| run.0));
            unit.hindexed(runs.iter().map(|&(len, place)| (len / unit.size(), place)))
        }
    };
    let recipe = Recipe::of(Combiner::Dup, std::slice::from_ref(data.datatype()));
    let handle = recipe.make(mpi, selected)?;
    let datatype = mpi.datatypes.get(name, handle)?;
    datatype.committed.set(true);
    datatype.is_section.set(true);
    Ok(handle)
}

/// The data's basic type, which an accumulate needs, unless it has several or one is cut apart.
fn unit(layout: &Layout, lens: impl IntoIterator<Item = usize>) -> Layout {
    let basic = Layout::basic(layout.uniform().unwrap_or(Basic::Byte));
    let fits = basic.is_dense() && lens.into_iter().all(|len| len.is_multiple_of(basic.size()));
    if fits { basic } else { Layout::basic(Basic::Byte) }
}

impl Section {
    /// The bytes in one step along an axis.
    fn len_below(&self, axis: usize) -> usize {
        self.axes[..axis].iter().fold(self.piece, |bytes, (len, _)| bytes * len)
    }

    /// Where the byte is that would be at `offset`.
    fn place(&self, offset: usize) -> isize {
        let (mut index, mut place) = (offset / self.piece, (offset % self.piece) as isize);
        for &(len, stride) in &self.axes {
            place += (index % len) as isize * stride;
            index /= len;
        }
        place
    }

    /// The first `len` bytes: whole steps along each axis, from the slowest, and part of a piece.
    fn prefix(&self, unit: &Layout, len: usize) -> Made {
        let mut step = unit.contiguous(self.piece / unit.size())?;
        let rest = len % self.piece;
        let mut parts = vec![(rest, unit.contiguous(rest / unit.size())?)];
        for (axis, &(steps, stride)) in self.axes.iter().enumerate() {
            let whole = len / self.len_below(axis);
            let taken = if axis + 1 == self.axes.len() { whole } else { whole % steps };
            parts.push((taken * self.len_below(axis), step.hvector(taken, 1, stride)?));
            step = step.hvector(steps, 1, stride)?;
        }
        let mut offset = 0;
        Layout::structure(parts.iter().rev().filter(|part| part.0 > 0).map(|(len, part)| {
            offset += len;
            (1, self.place(offset - len), part)
        }))
    }

    /// The length and place of each run that holds the first `len` packed bytes of `layout`.
    fn runs(&self, layout: &Layout, len: usize) -> Vec<(usize, isize)> {
        let mut list = Vec::new();
        let Ok(()) = layout.try_for_runs(0..len, &mut |runs| {
            for index in 0..runs.count {
                let mut offset = runs.offset_of(index) as usize;
                let end = offset + runs.len;
                while offset < end {
                    let len = (end - offset).min(self.piece - offset % self.piece);
                    list.push((len, self.place(offset)));
                    offset += len;
                }
            }
            Ok::<(), Infallible>(())
        });
        list
    }
}
