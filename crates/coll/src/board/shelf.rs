//! Where a rank of a crowded board puts its long data.
//!
//! Such ranks take turns on a core, so a writer should run far ahead of a slow reader, and yet use
//! no more memory than is in flight, which then stays cached. So it takes the first gap that fits.

use std::ops::Range;

use super::CACHE_LINE;

#[derive(Debug, Default)]
pub(super) struct Shelf {
    /// The bytes that steps hold, in ascending order.
    held: Vec<(Range<usize>, u64)>,
}

impl Shelf {
    /// Where `step` has `len` of `capacity` bytes, once those up to `finished` have left.
    pub fn reserve(
        &mut self,
        step: u64,
        len: usize,
        capacity: usize,
        finished: u64,
    ) -> Option<usize> {
        self.held.retain(|(_, holder)| *holder > finished && *holder != step);
        let (len, mut start) = (len.next_multiple_of(CACHE_LINE), 0);
        let is_past_gap = |(bytes, _): &(Range<usize>, u64)| {
            let fits = start + len <= bytes.start;
            start = if fits { start } else { bytes.end };
            fits
        };
        let index = self.held.iter().position(is_past_gap).unwrap_or(self.held.len());
        (start + len <= capacity).then(|| {
            self.held.insert(index, (start..start + len, step));
            start
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_uses_the_lowest_gap_and_no_more_than_is_in_flight() {
        let mut shelf = Shelf::default();
        let mut reserve = |step, len, finished| shelf.reserve(step, len, 1024, finished);
        assert_eq!([reserve(1, 100, 0), reserve(2, 512, 0)], [Some(0), Some(128)]);
        assert_eq!([reserve(3, 512, 0), reserve(3, 512, 1)], [None, None]);
        assert_eq!([reserve(3, 64, 1), reserve(3, 64, 1)], [Some(0), Some(0)]);
        assert_eq!([reserve(4, 128, 1), reserve(5, 512, 2)], [Some(640), Some(64)]);
    }
}
