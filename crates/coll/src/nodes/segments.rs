//! Long data crosses the levels in segments, so that the network and the node work at once.

use data::Buffer;

use super::Placement;

/// Long enough for a network to reach its bandwidth...
const SEGMENT_BYTES: usize = 1 << 20;
/// ...also when the leaders cut it into a share for each node.
const SHARE_BYTES: usize = 64 << 10;

/// Short data, and none at all, is one segment.
#[derive(Clone, Copy)]
pub(super) struct Segments {
    bytes: usize,
    pub count: usize,
}

impl Segments {
    pub fn new(placement: &Placement, len: usize, unit: usize) -> Segments {
        let bytes = SEGMENT_BYTES.max(SHARE_BYTES * placement.nodes()).next_multiple_of(unit);
        Segments { bytes, count: len.div_ceil(bytes).max(1) }
    }

    /// The segment that is at `stage` of the pipeline, counted from 0, during `round`.
    pub fn at(self, stage: usize, round: usize) -> Option<usize> {
        round.checked_sub(stage).filter(|&index| index < self.count)
    }

    /// Every segment of an empty buffer is empty.
    pub fn of(self, whole: Buffer<'_>, index: usize) -> Buffer<'_> {
        let start = whole.len().min(index * self.bytes);
        whole.range(start, self.bytes.min(whole.len() - start))
    }
}
