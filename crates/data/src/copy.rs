//! The inner loops: copies of one run, and of many runs of one length.
//!
//! A call to `memcpy` costs more than moving a few words, so a short run is one move of a fixed
//! width, or two that overlap. For many runs the width is chosen once, outside the loop.
//!
//! Every function here requires that the bytes it is asked to copy are valid to read on one side
//! and to write on the other. Nothing needs alignment.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

/// User data may hold padding, so it is never read as initialised bytes.
type Bytes<const N: usize> = MaybeUninit<[u8; N]>;

/// Runs moved in one turn of the strided loop. Their packed side is one wide access, which keeps
/// more cache lines in flight when that side belongs to another core.
const GROUP: usize = 8;

const LONG: usize = 2 << 10;
#[cfg(target_arch = "x86_64")]
const LINE: usize = 64;
/// Past this, `memcpy` may know better: it can keep a copy out of the caches.
#[cfg(target_arch = "x86_64")]
const LONGEST_BY_LINES: usize = 1 << 20;

/// The direction of a copy between a datatype's memory and its packed bytes.
pub(crate) trait Direction {
    const PACKS: bool;
}

pub(crate) struct Pack;
pub(crate) struct Unpack;

impl Direction for Pack {
    const PACKS: bool = true;
}

impl Direction for Unpack {
    const PACKS: bool = false;
}

/// Copies `len` bytes, which may overlap.
#[inline(always)]
pub(crate) unsafe fn bytes(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: each arm touches exactly `len` bytes, which the caller vouches for.
    unsafe {
        if len <= 16 {
            if len >= 8 {
                both_ends::<8>(from, to, len);
            } else if len >= 4 {
                both_ends::<4>(from, to, len);
            } else if len >= 2 {
                both_ends::<2>(from, to, len);
            } else if len == 1 {
                both_ends::<1>(from, to, 1);
            }
        } else if len <= 32 {
            both_ends::<16>(from, to, len);
        } else if len <= 64 {
            both_ends::<32>(from, to, len);
        } else if len < LONG {
            from.copy_to(to, len);
        } else {
            long(from, to, len);
        }
    }
}

/// From here on `memcpy` uses a string instruction. On Zen 3 and 4 that takes up to five times as
/// long unless both sides lie alike in their cache lines, as what `malloc` gives and a ring seldom
/// do. On Zen 5 it beats a loop however they lie.
#[inline(never)]
unsafe fn long(from: *const u8, to: *mut u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    if let distance = from.addr().abs_diff(to.addr())
        && distance % LINE != 0
        && distance >= len
        && len <= LONGEST_BY_LINES
        && is_zen_3_or_4()
        && is_x86_feature_detected!("avx2")
    {
        // SAFETY: the caller's promise; the two do not overlap, and the CPU has the feature.
        return unsafe { by_lines(from, to, len) };
    }
    // SAFETY: the caller's promise.
    unsafe { from.copy_to(to, len) }
}

#[cfg(target_arch = "x86_64")]
fn is_zen_3_or_4() -> bool {
    /// In the signature, the extended and the base family. Together these are AMD's 19h.
    const FAMILY_BITS: u32 = 0x0ff0_0f00;
    const FAMILY: u32 = 0x00a0_0f00;
    static IS: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        let signature = std::arch::x86_64::__cpuid(1).eax;
        signature & FAMILY_BITS == FAMILY
    });
    *IS
}

/// `len` is at least a line, and the two sides do not overlap.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn by_lines(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: every line lies within `len` bytes.
    let line = |offset: usize| unsafe {
        to.add(offset).cast::<Bytes<LINE>>().write(from.add(offset).cast::<Bytes<LINE>>().read());
        // Emits nothing, but keeps LLVM from turning the loop into a call of `memcpy`.
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    };
    line(0);
    let mut offset = LINE - to.addr() % LINE;
    while offset < len - LINE {
        line(offset);
        offset += LINE;
    }
    line(len - LINE);
}

/// Copies `len` bytes, from `N` to `2 * N`, as the first `N` and the last `N`.
#[inline(always)]
unsafe fn both_ends<const N: usize>(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: both ends lie within `len` bytes, and `Bytes` has alignment 1.
    unsafe {
        let head = from.cast::<Bytes<N>>().read();
        let tail = from.add(len - N).cast::<Bytes<N>>().read();
        to.cast::<Bytes<N>>().write(head);
        to.add(len - N).cast::<Bytes<N>>().write(tail);
    }
}

/// (source, destination).
#[inline(always)]
fn oriented<D: Direction>(memory: *mut u8, packed: *mut u8) -> (*const u8, *mut u8) {
    if D::PACKS { (memory, packed) } else { (packed, memory) }
}

/// Copies one run.
#[inline(always)]
pub(crate) unsafe fn run<D: Direction>(memory: *mut u8, packed: *mut u8, len: usize) {
    let (from, to) = oriented::<D>(memory, packed);
    // SAFETY: the caller's promise.
    unsafe { bytes(from, to, len) }
}

/// `count` places in memory and as many among the packed bytes, each a fixed stride apart.
#[derive(Clone, Copy)]
pub(crate) struct Column {
    pub memory: *mut u8,
    pub stride: isize,
    pub packed: *mut u8,
    pub packed_stride: usize,
    pub count: usize,
}

impl Column {
    #[inline(always)]
    pub fn place(self, index: usize) -> (*mut u8, *mut u8) {
        let memory = self.memory.wrapping_offset(self.stride.wrapping_mul(index as isize));
        (memory, self.packed.wrapping_add(index * self.packed_stride))
    }

    /// The column that lies `offset` further in memory and `start` further in the packed bytes.
    #[inline(always)]
    pub fn shifted(self, offset: isize, start: usize) -> Column {
        let memory = self.memory.wrapping_offset(offset);
        Column { memory, packed: self.packed.wrapping_add(start), ..self }
    }

    /// At most `limit` places, from `first`.
    #[inline(always)]
    pub fn section(self, first: usize, limit: usize) -> Column {
        let (memory, packed) = self.place(first);
        Column { memory, packed, count: limit.min(self.count - first), ..self }
    }
}

/// Copies `len` bytes at each place of a column.
pub(crate) unsafe fn strided<D: Direction>(mut column: Column, len: usize) {
    // SAFETY: the two steps share out the places that the caller vouches for.
    unsafe {
        if column.packed_stride == len {
            let done = match len {
                4 => groups::<D, 4>(column),
                8 => groups::<D, 8>(column),
                16 => groups::<D, 16>(column),
                _ => 0,
            };
            column = column.section(done, usize::MAX);
        }
        runs::<D>((0..column.count).map(|index| column.place(index)), len);
    }
}

/// Copies `rows` runs of `len` bytes, `stride` apart, at each place of a column.
pub(crate) unsafe fn grid<D: Direction>(column: Column, rows: usize, stride: isize, len: usize) {
    let places = (0..column.count).flat_map(|index| {
        let (memory, packed) = column.place(index);
        let plane = Column { memory, stride, packed, packed_stride: len, count: rows };
        (0..rows).map(move |row| plane.place(row))
    });
    // SAFETY: the caller's promise.
    unsafe { runs::<D>(places, len) }
}

/// Copies `len` bytes at each of the `offsets` from `memory`.
pub(crate) unsafe fn listed<D: Direction>(
    memory: *mut u8,
    offsets: &[isize],
    packed: *mut u8,
    len: usize,
) {
    let place =
        |(index, &offset)| (memory.wrapping_offset(offset), packed.wrapping_add(index * len));
    // SAFETY: the caller's promise.
    unsafe { runs::<D>(offsets.iter().enumerate().map(place), len) }
}

/// Copies the whole groups of a column whose packed runs are adjacent, and returns how many runs
/// that was.
#[inline(always)]
unsafe fn groups<D: Direction, const N: usize>(column: Column) -> usize {
    let groups = column.count / GROUP;
    for first in (0..groups).map(|group| group * GROUP) {
        let (memory, packed) = column.place(first);
        let packed = packed.cast::<[Bytes<N>; GROUP]>();
        let run = |index: usize| {
            memory.wrapping_offset(column.stride.wrapping_mul(index as isize)).cast::<Bytes<N>>()
        };
        // SAFETY: these are places of the column, and `Bytes` has alignment 1.
        unsafe {
            if D::PACKS {
                packed.write(std::array::from_fn(|index| run(index).read()));
            } else {
                for (index, value) in packed.read().iter().enumerate() {
                    run(index).write(*value);
                }
            }
        }
    }
    groups * GROUP
}

/// Copies `len` bytes at each (memory, packed) place.
#[inline(always)]
unsafe fn runs<D: Direction>(places: impl Iterator<Item = (*mut u8, *mut u8)>, len: usize) {
    let places = places.map(|(memory, packed)| oriented::<D>(memory, packed));
    // SAFETY: each arm copies `len` bytes at each place. Where the length is a constant equal to
    // the width, the two ends are one move.
    unsafe {
        match len {
            1 => places.for_each(|(from, to)| both_ends::<1>(from, to, 1)),
            2 => places.for_each(|(from, to)| both_ends::<2>(from, to, 2)),
            4 => places.for_each(|(from, to)| both_ends::<4>(from, to, 4)),
            8 => places.for_each(|(from, to)| both_ends::<8>(from, to, 8)),
            16 => places.for_each(|(from, to)| both_ends::<16>(from, to, 16)),
            3 => places.for_each(|(from, to)| both_ends::<2>(from, to, 3)),
            5..8 => places.for_each(|(from, to)| both_ends::<4>(from, to, len)),
            9..16 => places.for_each(|(from, to)| both_ends::<8>(from, to, len)),
            17..=32 => places.for_each(|(from, to)| both_ends::<16>(from, to, len)),
            33..=64 => places.for_each(|(from, to)| both_ends::<32>(from, to, len)),
            65..=128 => places.for_each(|(from, to)| both_ends::<64>(from, to, len)),
            _ => places.for_each(|(from, to)| from.copy_to(to, len)),
        }
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    /// Most processors never take this path.
    #[test]
    fn a_copy_by_lines_moves_its_bytes_and_no_others() {
        assert!(is_x86_feature_detected!("avx2"), "the tests need AVX2");
        let from = Vec::from_iter((0..LONG + 2 * LINE).map(|index| (index % 251 + 1) as u8));
        for (start, len) in (0..LINE).flat_map(|at| [(at, LONG), (at, LONG + 1), (at, LONG + 63)]) {
            let (mut to, mut expected) = (vec![0; from.len()], vec![0; from.len()]);
            expected[start..][..len].copy_from_slice(&from[16..][..len]);
            // SAFETY: both have `len` bytes from there, and the feature is there.
            unsafe { by_lines(from[16..].as_ptr(), to[start..].as_mut_ptr(), len) };
            assert_eq!(to, expected, "{len} bytes to {start}");
        }
    }
}
