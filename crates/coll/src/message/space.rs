//! Temporary memory, and the cutting of buffers into one part for each rank.
//!
//! A cut is a function from a rank to the offset of its part; that of `size` is the whole length.

use std::ops::Range;

use data::device::DeviceScratch;
use data::{Buffer, Scratch};

const INLINE_BYTES: usize = 128;
/// A shorter message comes through the host anyway.
const SHORTEST_ON_DEVICE: usize = 8 << 10;

/// Temporary bytes: inside the future while few, and not allocated until asked for.
#[repr(C, align(16))]
pub(super) struct Spare {
    inline: [u8; INLINE_BYTES],
    heap: Option<Scratch>,
    device: Option<Box<DeviceScratch>>,
}

impl Spare {
    #[inline]
    pub fn new() -> Self {
        Self { inline: [0; INLINE_BYTES], heap: None, device: None }
    }

    /// `len` bytes with unspecified contents.
    #[inline]
    pub fn bytes(&mut self, len: usize) -> Buffer<'_> {
        if len <= INLINE_BYTES {
            return Buffer::from_slice(&mut self.inline[..len]);
        }
        self.heap.take_if(|heap| heap.view().len() < len);
        self.heap.get_or_insert_with(|| Scratch::new(len)).view().range(0, len)
    }

    /// The same, on the GPU that `data` is on, if it is on one and there is room.
    #[inline]
    pub fn beside(&mut self, data: Buffer<'_>, len: usize) -> Buffer<'_> {
        if data.is_on_device() && len >= SHORTEST_ON_DEVICE {
            self.device = None;
            self.device = DeviceScratch::beside(data, len);
            if self.device.is_some() {
                return self.device.as_ref().map_or(Buffer::empty(), |it| it.view().range(0, len));
            }
        }
        self.bytes(len)
    }

    /// Where to receive an operand that will be combined with `partial` into `out`: in `out`
    /// itself, unless `partial` is there.
    #[inline]
    pub fn landing<'a>(&'a mut self, partial: Buffer<'_>, out: Buffer<'a>) -> Buffer<'a> {
        if partial.same_start(out) { self.beside(out, out.len()) } else { out }
    }
}

/// Cuts `len` bytes into `count` parts of whole `unit`s, as equal as can be.
pub(super) fn even_cut(len: usize, unit: usize, count: usize) -> impl Fn(usize) -> usize + Copy {
    let (each, extra) = (len / unit / count, len / unit % count);
    move |rank| (each * rank + extra.min(rank)) * unit
}

/// The most whole `unit`s that fit `len` bytes, in bytes; at least one.
#[inline]
pub(super) fn whole_units(len: usize, unit: usize) -> usize {
    (len / unit).max(1) * unit
}

/// The offsets of `count` blocks packed end to end, and then their total length.
pub(super) fn packed_offsets<'a>(count: usize, blocks: impl Fn(usize) -> Buffer<'a>) -> Vec<usize> {
    let ends = (0..count).scan(0, |end, rank| {
        *end += blocks(rank).len();
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

#[inline]
pub(super) fn parts(
    whole: Buffer<'_>,
    cut: impl Fn(usize) -> usize,
    ranks: Range<usize>,
) -> Buffer<'_> {
    let start = cut(ranks.start);
    whole.range(start, cut(ranks.end) - start)
}

#[inline]
pub(super) fn part(whole: Buffer<'_>, cut: impl Fn(usize) -> usize, rank: usize) -> Buffer<'_> {
    parts(whole, cut, rank..rank + 1)
}

/// Copies `from` so that its byte `start` comes first, and the bytes before that one last.
pub(super) fn copy_rotated(into: Buffer<'_>, from: Buffer<'_>, start: usize) {
    let tail = from.len() - start;
    into.range(0, tail).copy_from(from.range(start, tail));
    into.range(tail, start).copy_from(from.range(0, start));
}
