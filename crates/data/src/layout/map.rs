//! The standard's type map, and the four steps that every constructor is made of: repeat, shift,
//! concatenate and resize. All checks for overflow are here.

use super::LayoutError::{self, Overflow};
use crate::Basic;
use crate::pattern::Pattern;
use crate::signature::Signature;

#[derive(Clone, Debug)]
pub(super) struct TypeMap {
    pub pattern: Pattern,
    pub signature: Signature,
    /// The true bounds; `None` without data.
    pub data: Option<Bounds>,
    /// Where the last element ends, with the padding of its own type.
    pub end: Option<isize>,
    pub markers: Markers,
    /// The strictest alignment among the basic types.
    pub alignment: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bounds {
    pub lower: isize,
    pub upper: isize,
}

impl Bounds {
    /// The lower bound moved by `down` and the upper by `up`.
    fn moved(self, down: isize, up: isize) -> Result<Bounds, LayoutError> {
        let lower = self.lower.checked_add(down).ok_or(Overflow)?;
        Ok(Bounds { lower, upper: self.upper.checked_add(up).ok_or(Overflow)? })
    }

    pub fn hull(a: Option<Bounds>, b: Option<Bounds>) -> Option<Bounds> {
        let (Some(a), Some(b)) = (a, b) else { return a.or(b) };
        Some(Bounds { lower: a.lower.min(b.lower), upper: a.upper.max(b.upper) })
    }

    pub fn extent(self) -> Result<isize, LayoutError> {
        self.upper.checked_sub(self.lower).ok_or(Overflow)
    }
}

/// The outermost markers. Each alone sets its bound. Resizing leaves both; `MPI_LB` and `MPI_UB`
/// are one each.
#[derive(Clone, Copy, Debug)]
pub(super) struct Markers {
    pub lower: Option<isize>,
    pub upper: Option<isize>,
}

impl Markers {
    pub const NONE: Markers = Markers { lower: None, upper: None };

    fn moved(self, down: isize, up: isize) -> Result<Markers, LayoutError> {
        let add = |marker: Option<isize>, bytes| {
            marker.map(|marker| marker.checked_add(bytes).ok_or(Overflow)).transpose()
        };
        Ok(Markers { lower: add(self.lower, down)?, upper: add(self.upper, up)? })
    }

    fn hull(self, other: Markers) -> Markers {
        let lower = self.lower.into_iter().chain(other.lower).min();
        Markers { lower, upper: self.upper.max(other.upper) }
    }
}

/// `count * bytes`, as a displacement.
pub(super) fn scale(count: impl TryInto<isize>, bytes: isize) -> Result<isize, LayoutError> {
    count.try_into().ok().and_then(|count| count.checked_mul(bytes)).ok_or(Overflow)
}

impl TypeMap {
    pub const EMPTY: TypeMap = TypeMap {
        pattern: Pattern::EMPTY,
        signature: Signature::EMPTY,
        data: None,
        end: None,
        markers: Markers::NONE,
        alignment: 1,
    };

    pub fn basic(basic: Basic) -> TypeMap {
        let (pattern, end) = match basic.pair() {
            None => (Pattern::run(basic.size()), basic.size()),
            Some([value, index]) => {
                let index_at = value.size().next_multiple_of(index.alignment());
                let index_run = Pattern::run(index.size()).shifted(index_at as isize);
                let fields = vec![Pattern::run(value.size()), index_run];
                (Pattern::sequence(fields), index_at + index.size())
            }
        };
        TypeMap {
            pattern,
            signature: Signature::Uniform(basic),
            data: Some(Bounds { lower: 0, upper: end as isize }),
            end: None,
            markers: Markers::NONE,
            alignment: basic.alignment(),
        }
    }

    /// `count` copies, `stride` bytes apart.
    pub fn repeated(&self, count: usize, stride: isize) -> Result<TypeMap, LayoutError> {
        let Some(steps) = count.checked_sub(1) else { return Ok(TypeMap::EMPTY) };
        scale(count, self.pattern.size() as isize)?;
        let reach = scale(steps, stride)?;
        let grow = |bounds: Bounds| bounds.moved(reach.min(0), reach.max(0));
        let padded = self.data.map(|data| grow(self.padded(data)?)).transpose()?;
        Ok(TypeMap {
            data: self.data.map(grow).transpose()?,
            end: padded.map(|bounds| bounds.upper),
            markers: self.markers.moved(reach.min(0), reach.max(0))?,
            pattern: self.pattern.clone().repeated(count, stride),
            signature: self.signature.clone(),
            alignment: self.alignment,
        })
    }

    pub fn shifted(self, bytes: isize) -> Result<TypeMap, LayoutError> {
        let shift = |bounds: Bounds| bounds.moved(bytes, bytes);
        Ok(TypeMap {
            data: self.data.map(shift).transpose()?,
            end: self.end.map(|end| end.checked_add(bytes).ok_or(Overflow)).transpose()?,
            markers: self.markers.moved(bytes, bytes)?,
            pattern: self.pattern.shifted(bytes),
            ..self
        })
    }

    pub fn concatenate(
        maps: impl IntoIterator<Item = Result<TypeMap, LayoutError>>,
    ) -> Result<TypeMap, LayoutError> {
        let mut whole = TypeMap::EMPTY;
        let mut size = 0_isize;
        let (mut patterns, mut signatures) = (Vec::new(), Vec::new());
        for map in maps {
            let map = map?;
            size = size.checked_add_unsigned(map.pattern.size()).ok_or(Overflow)?;
            whole.data = Bounds::hull(whole.data, map.data);
            whole.end = whole.end.max(map.end);
            whole.markers = whole.markers.hull(map.markers);
            whole.alignment = whole.alignment.max(map.alignment);
            signatures.push((map.signature, map.pattern.size()));
            patterns.push(map.pattern);
        }
        whole.signature = Signature::sequence(signatures).ok_or(Overflow)?;
        whole.pattern = Pattern::sequence(patterns);
        Ok(whole)
    }

    pub fn resized(self, lower: isize, extent: isize) -> Result<TypeMap, LayoutError> {
        let upper = lower.checked_add(extent).ok_or(Overflow)?;
        Ok(TypeMap { markers: Markers { lower: Some(lower), upper: Some(upper) }, ..self })
    }

    /// An element keeps its own padding even where it is misaligned, so that it lies within the
    /// extent of the whole. Programs that mirror a datatype in another type system rely on that.
    fn padded(&self, data: Bounds) -> Result<Bounds, LayoutError> {
        let all = Bounds { upper: self.end.unwrap_or(data.upper).max(data.upper), ..data };
        all.moved(0, (-all.extent()?).rem_euclid(self.alignment as isize))
    }

    /// The markers, or else the true bounds. Only with no marker at all is the extent padded to the
    /// alignment: binaries that use `MPI_LB` alone were built for libraries that do so.
    pub fn bounds(&self) -> Result<Bounds, LayoutError> {
        let (data, Markers { lower, upper }) = (self.data.unwrap_or_default(), self.markers);
        if lower.or(upper).is_none() {
            return self.padded(data);
        }
        Ok(Bounds { lower: lower.unwrap_or(data.lower), upper: upper.unwrap_or(data.upper) })
    }
}
