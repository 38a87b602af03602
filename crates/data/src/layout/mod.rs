//! Where a datatype's bytes lie: its size and bounds, and the standard's constructors.
//!
//! A layout is immutable and compiled as it is built. Its size, bounds and extents all fit `isize`.

mod array;
mod map;
mod runs;

use std::ops::Range;
use std::sync::Arc;

pub use array::{Distribution, GridAxis, Order, SubarrayAxis};
use map::{Markers, TypeMap, scale};
pub(crate) use runs::walk;
pub use runs::{Outline, Runs, Sequence};

use crate::Basic;
use crate::device::Conduit;
use crate::pattern::Pattern;
use crate::signature::Signature;

/// How many constructors may be stacked on one another. Packing and freeing recurse once for each,
/// and this many levels fit a thread's stack with room to spare.
pub const MAX_NESTING: usize = 512;

const ANY_COUNT: usize = isize::MAX as usize;

/// Why a layout cannot be built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LayoutError {
    #[error("the size or a bound of the new datatype does not fit in an address")]
    Overflow,
    #[error("the new datatype nests more than {MAX_NESTING} constructors")]
    TooDeep,
    #[error(
        "in dimension {dimension}, {} elements from index {} do not fit in an array of {}",
        .axis.len, .axis.start, .axis.size
    )]
    OutsideArray { dimension: usize, axis: SubarrayAxis },
    #[error(
        "in dimension {dimension}, blocks of {block} on {processes} processes \
         do not cover {size} elements"
    )]
    BlocksTooSmall { dimension: usize, block: usize, processes: usize, size: usize },
    #[error("rank {rank} is outside the grid of processes")]
    OutsideGrid { rank: usize },
}

/// The type map of a datatype. Clones share one compiled form.
#[derive(Clone, Debug)]
pub struct Layout {
    size: usize,
    /// The largest count whose data is one run of bytes: 0, 1 or any.
    pub(crate) contiguous_up_to: usize,
    true_lower_bound: isize,
    extent: isize,
    basic: Option<Basic>,
    pub(crate) compiled: Arc<Compiled>,
}

#[derive(Debug)]
pub(crate) struct Compiled {
    /// As many elements as a buffer can hold, one extent apart: every buffer is a prefix of it.
    pub array: Pattern,
    map: TypeMap,
    lower_bound: isize,
    true_extent: isize,
    nesting: usize,
    /// Only in the copy that one long message on a device has for itself.
    pub conduit: Option<Box<Conduit>>,
}

impl Compiled {
    pub fn with(&self, conduit: Conduit) -> Compiled {
        let (array, map) = (self.array.clone(), self.map.clone());
        Compiled { array, map, conduit: Some(Box::new(conduit)), ..*self }
    }
}

impl Layout {
    /// A predefined datatype. A pair is laid out as C lays out the struct of its two members.
    pub fn basic(basic: Basic) -> Layout {
        Layout::compile(TypeMap::basic(basic), 0).expect("a basic type is a few bytes long")
    }

    /// `MPI_LB`: no data, and the lower bound of any type that it is part of.
    pub fn lower_marker() -> Layout {
        Layout::marker(Markers { lower: Some(0), upper: None })
    }

    /// `MPI_UB`.
    pub fn upper_marker() -> Layout {
        Layout::marker(Markers { lower: None, upper: Some(0) })
    }

    fn marker(markers: Markers) -> Layout {
        Layout::compile(TypeMap { markers, ..TypeMap::EMPTY }, 0).expect("its bounds are 0")
    }

    /// `count` elements, one extent apart.
    pub fn contiguous(&self, count: usize) -> Result<Layout, LayoutError> {
        self.derive(self.block(count)?)
    }

    /// `count` blocks of `len` elements, `stride` extents apart.
    pub fn vector(&self, count: usize, len: usize, stride: isize) -> Result<Layout, LayoutError> {
        self.hvector(count, len, if count > 1 { scale(stride, self.extent)? } else { 0 })
    }

    /// `count` blocks of `len` elements, `stride` bytes apart.
    pub fn hvector(&self, count: usize, len: usize, stride: isize) -> Result<Layout, LayoutError> {
        self.derive(self.block(len)?.repeated(count, stride)?)
    }

    /// Blocks given as (elements, displacement in extents).
    pub fn indexed(
        &self,
        blocks: impl IntoIterator<Item = (usize, isize)>,
    ) -> Result<Layout, LayoutError> {
        self.list_of_blocks(blocks, self.extent)
    }

    /// Blocks given as (elements, displacement in bytes).
    pub fn hindexed(
        &self,
        blocks: impl IntoIterator<Item = (usize, isize)>,
    ) -> Result<Layout, LayoutError> {
        self.list_of_blocks(blocks, 1)
    }

    /// Fields given as (elements, displacement in bytes, layout of an element).
    pub fn structure<'a>(
        fields: impl IntoIterator<Item = (usize, isize, &'a Layout)>,
    ) -> Result<Layout, LayoutError> {
        let mut nesting = 0;
        let map = TypeMap::concatenate(fields.into_iter().map(|(len, displacement, layout)| {
            nesting = layout.compiled.nesting.max(nesting);
            layout.block(len)?.shifted(displacement)
        }))?;
        Layout::compile(map, nesting + 1)
    }

    /// The same data between new bounds, which types built from this one inherit.
    pub fn resized(&self, lower_bound: isize, extent: isize) -> Result<Layout, LayoutError> {
        self.derive(self.compiled.map.clone().resized(lower_bound, extent)?)
    }

    /// An equal layout that, unlike a clone, counts as a level of nesting.
    pub fn duplicate(&self) -> Result<Layout, LayoutError> {
        self.derive(self.compiled.map.clone())
    }

    /// Packed bytes of one element.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    #[inline]
    pub fn extent(&self) -> isize {
        self.extent
    }

    pub fn lower_bound(&self) -> isize {
        self.compiled.lower_bound
    }

    #[inline]
    pub fn true_lower_bound(&self) -> isize {
        self.true_lower_bound
    }

    pub fn true_extent(&self) -> isize {
        self.compiled.true_extent
    }

    /// The strictest alignment among the basic types.
    pub fn alignment(&self) -> usize {
        self.compiled.map.alignment
    }

    /// Whether any number of elements is one run of bytes, already in packed order.
    #[inline]
    pub fn is_dense(&self) -> bool {
        self.contiguous_up_to > 1
    }

    /// The basic type that all the data has. `None` if there are several, or no data.
    #[inline]
    pub fn uniform(&self) -> Option<Basic> {
        self.basic
    }

    /// The displacements between which the data of `count` elements lies. `None` on overflow.
    pub fn span(&self, count: usize) -> Option<Range<isize>> {
        if count == 0 || self.size == 0 {
            return Some(0..0);
        }
        let reach = scale(count - 1, self.extent).ok()?;
        let start = self.true_lower_bound.checked_add(reach.min(0))?;
        let len = self.true_extent().checked_add(reach.checked_abs()?)?;
        Some(start..start.checked_add(len)?)
    }

    /// The basic elements in the first `bytes` packed bytes of an array of this type. `None` if
    /// they end inside a basic element.
    pub fn elements_in(&self, bytes: usize) -> Option<usize> {
        if self.size == 0 {
            return (bytes == 0).then_some(0);
        }
        Some(self.signature().prefix(bytes, |tally| tally.bytes)?.elements)
    }

    /// The packed bytes of the first `elements` basic elements of an array of this type. `None` if
    /// there cannot be so many.
    pub fn bytes_in(&self, elements: usize) -> Option<usize> {
        if self.size == 0 {
            return (elements == 0).then_some(0);
        }
        Some(self.signature().prefix(elements, |tally| tally.elements)?.bytes)
    }

    pub(crate) fn signature(&self) -> &Signature {
        &self.compiled.map.signature
    }

    fn block(&self, len: usize) -> Result<TypeMap, LayoutError> {
        self.compiled.map.repeated(len, self.extent)
    }

    fn list_of_blocks(
        &self,
        blocks: impl IntoIterator<Item = (usize, isize)>,
        unit: isize,
    ) -> Result<Layout, LayoutError> {
        // Blocks of one length share one pattern, which lets a regular list be recognised.
        let (mut block_len, mut block) = (0, TypeMap::EMPTY);
        let maps = blocks.into_iter().filter(|&(len, _)| len != 0).map(|(len, displacement)| {
            if len != block_len {
                (block_len, block) = (len, self.block(len)?);
            }
            block.clone().shifted(scale(displacement, unit)?)
        });
        self.derive(TypeMap::concatenate(maps)?)
    }

    fn derive(&self, map: TypeMap) -> Result<Layout, LayoutError> {
        Layout::compile(map, self.compiled.nesting + 1)
    }

    fn compile(map: TypeMap, nesting: usize) -> Result<Layout, LayoutError> {
        if nesting > MAX_NESTING {
            return Err(LayoutError::TooDeep);
        }
        let (bounds, data) = (map.bounds()?, map.data.unwrap_or_default());
        let (extent, true_extent) = (bounds.extent()?, data.extent()?);
        let size = map.pattern.size();
        let contiguous_up_to = match map.pattern.is_run() {
            true if size == 0 || extent == size as isize => ANY_COUNT,
            true => 1,
            false => 0,
        };
        let basic = match map.signature {
            Signature::Uniform(basic) if size != 0 => Some(basic),
            _ => None,
        };
        let array = map.pattern.clone().repeated(isize::MAX as usize / size.max(1), extent);
        let (lower_bound, conduit) = (bounds.lower, None);
        let compiled =
            Arc::new(Compiled { array, map, lower_bound, true_extent, nesting, conduit });
        Ok(Layout { size, contiguous_up_to, true_lower_bound: data.lower, extent, basic, compiled })
    }
}
