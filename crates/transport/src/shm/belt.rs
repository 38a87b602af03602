//! Long data between two ranks that both attend to nothing else, in pieces, so that both copy at once.

use data::Buffer;

use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{Apart, UnsafeCell};

const PLACES: usize = if cfg!(loom) { 2 } else { 8 };
const PLACE_BYTES: usize = if cfg!(loom) { 1 } else { super::TRAY_BYTES };
/// About as long as the copy of a few pieces.
const SPINS: u32 = if cfg!(loom) { 0 } else { 256 };

/// Zeroed memory is an empty belt. One rank loads what one other unloads, and both know its length.
#[repr(C)]
pub(super) struct Belt {
    /// These count pieces, and wrap.
    loaded: Apart<AtomicUsize>,
    unloaded: Apart<AtomicUsize>,
    places: [UnsafeCell<[u8; PLACE_BYTES]>; PLACES],
}

impl Belt {
    pub fn load(&self, data: Buffer<'_>) {
        let mut count = self.loaded.0.load(Relaxed);
        for piece in pieces(data) {
            // Pairs with the release in `unload`.
            spin_until(|| count.wrapping_sub(self.unloaded.0.load(Acquire)) < PLACES);
            self.with_place(count, piece.len(), |place| place.copy_from(piece));
            count = count.wrapping_add(1);
            self.loaded.0.store(count, Release);
        }
    }

    pub fn unload(&self, into: Buffer<'_>) {
        let mut count = self.unloaded.0.load(Relaxed);
        for piece in pieces(into) {
            // Pairs with the release in `load`.
            spin_until(|| self.loaded.0.load(Acquire) != count);
            self.with_place(count, piece.len(), |place| piece.copy_from(place));
            count = count.wrapping_add(1);
            self.unloaded.0.store(count, Release);
        }
    }

    #[inline(always)]
    fn with_place(&self, count: usize, len: usize, visit: impl FnOnce(Buffer<'_>)) {
        self.places[count % PLACES].with_mut(|place| {
            // SAFETY: the counts give a place to one side at a time.
            visit(Buffer::from_slice(&mut unsafe { &mut *place }[..len]))
        });
    }

    #[cfg(all(test, loom))]
    pub fn new() -> Belt {
        let (loaded, unloaded) = (Apart(AtomicUsize::new(0)), Apart(AtomicUsize::new(0)));
        Belt { loaded, unloaded, places: std::array::from_fn(|_| UnsafeCell::new([0; _])) }
    }
}

fn pieces(whole: Buffer<'_>) -> impl Iterator<Item = Buffer<'_>> {
    let piece = super::piece_bytes(whole.len()).min(PLACE_BYTES);
    let starts = (0..whole.len()).step_by(piece);
    starts.map(move |start| whole.range(start, piece.min(whole.len() - start)))
}

/// For what a peer is busy with. It may have lost its core, to this rank.
pub(super) fn spin_until(is_ready: impl Fn() -> bool) {
    let mut spins = 0..SPINS;
    while !is_ready() {
        spins.next().map_or_else(crate::sync::yield_now, |_| std::hint::spin_loop());
    }
}
