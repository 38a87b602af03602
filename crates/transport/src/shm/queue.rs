//! A queue of frames in shared memory, with one consumer. Zeroed memory is an empty queue.
//!
//! A frame takes one slot, which is one cache line, and the consumer polls that line itself:
//!
//! ```text
//! 0       4      8     12                 32                        64
//! | stamp | from | len | protocol header  | payload, if it fits here |
//! ```
//!
//! A longer payload goes to a ring of bytes, at a place that both sides work out from the lengths.
//! Payloads therefore never pass through where a stamp will be, and no slot needs clearing.

use std::cell::Cell;
use std::mem::MaybeUninit;

use data::Buffer;
use proto::{Header, Peer, Sent};

use super::stores::Stores;
use super::trays::TRAY_BYTES;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicU32, AtomicU64};
use crate::sync::{Apart, UnsafeCell};

const LINE: usize = 64;
pub const INLINE_BYTES: usize = 32;
/// The pieces of a message that takes most of the second-level cache, or more. They keep to the
/// start of the ring, which leaves the caches to the message.
pub const BULK_BYTES: usize = 64 << 10;
const BULK_LAP: usize = 4 * BULK_BYTES;
// Both ends tell such a piece by its length, which no other has.
const _: () = assert!(BULK_BYTES > TRAY_BYTES);
/// A producer takes a slot's line this far ahead, so that a burst does not wait for each in turn.
const PREFETCH_SLOTS: u32 = 8;

#[repr(C)]
struct Contents {
    from: Peer,
    len: u32,
    header: Header,
    inline: [MaybeUninit<u8>; INLINE_BYTES],
}

#[repr(C, align(64))]
struct Slot {
    /// The number of frames up to and including this one.
    stamp: AtomicU32,
    contents: UnsafeCell<MaybeUninit<Contents>>,
}

#[cfg(not(loom))]
const _: () = assert!(size_of::<Slot>() == LINE);

/// How many frames and payload bytes have passed. Both wrap.
#[derive(Clone, Copy, Default)]
pub struct Position {
    frames: u32,
    bytes: u32,
}

impl Position {
    #[inline(always)]
    fn to_bits(self) -> u64 {
        u64::from(self.bytes) << 32 | u64::from(self.frames)
    }

    #[inline(always)]
    fn from_bits(bits: u64) -> Position {
        Position { frames: bits as u32, bytes: (bits >> 32) as u32 }
    }
}

/// What the only producer of a queue remembers, so that it rarely reads the consumer's line.
#[derive(Default)]
pub struct SoleProducer {
    tail: Cell<Position>,
    head: Cell<Position>,
}

pub type Byte = std::cell::UnsafeCell<MaybeUninit<u8>>;

/// The numbers of slots and of bytes are powers of two. No payload is longer than half the bytes.
#[repr(C)]
pub struct Queue<const SLOTS: usize, Bytes: ?Sized = [Byte]> {
    /// What the consumer is done with.
    head: Apart<AtomicU64>,
    /// What producers have reserved, where there are several.
    tail: Apart<AtomicU64>,
    slots: [Slot; SLOTS],
    bytes: Bytes,
}

#[inline(always)]
fn copying(
    stores: &Stores,
    header: Header,
    payload: Buffer<'_>,
) -> impl FnOnce(Buffer<'_>) -> Header {
    #[inline(always)]
    move |place| {
        stores.write(place, payload);
        header
    }
}

impl<const SLOTS: usize> Queue<SLOTS> {
    /// Appends a frame.
    ///
    /// # Safety
    /// Every frame of this queue is pushed this way, with this `producer`.
    #[inline(always)]
    pub unsafe fn push_alone(
        &self,
        producer: &SoleProducer,
        stores: &Stores,
        from: Peer,
        header: Header,
        payload: Buffer<'_>,
    ) -> Sent {
        // SAFETY: the terms are the same.
        unsafe {
            self.push_written(producer, from, payload.len(), copying(stores, header, payload))
        }
    }

    /// Appends a frame, of which `write` fills the payload and gives the header.
    ///
    /// # Safety
    /// As for [`Queue::push_alone`].
    #[inline(always)]
    pub unsafe fn push_written(
        &self,
        producer: &SoleProducer,
        from: Peer,
        len: usize,
        write: impl FnOnce(Buffer<'_>) -> Header,
    ) -> Sent {
        let Some(next) = self.room_for(producer, len) else { return Sent::Full };
        producer.tail.set(next);
        data::prefetch_for_writing(self.slot(next.frames.wrapping_add(PREFETCH_SLOTS)));
        // SAFETY: the room is free, and there is no other producer.
        unsafe { self.write(next, from, len, write) };
        Sent::Done
    }

    /// Where the sole producer's next frame would end, if there is room for it.
    #[inline(always)]
    pub fn room_for(&self, producer: &SoleProducer, len: usize) -> Option<Position> {
        let next = self.after(producer.tail.get(), len);
        if self.fits(producer.head.get(), next) {
            return Some(next);
        }
        // Pairs with the release in `free`: the consumer has finished reading what we overwrite.
        producer.head.set(Position::from_bits(self.head.0.load(Acquire)));
        self.fits(producer.head.get(), next).then_some(next)
    }

    /// Appends a frame to a queue that has many producers.
    pub fn push_shared(
        &self,
        stores: &Stores,
        from: Peer,
        header: Header,
        payload: Buffer<'_>,
    ) -> Sent {
        // Pairs with the release in `free`. Read first, so that it is never ahead of the tail.
        let head = Position::from_bits(self.head.0.load(Acquire));
        let after = |tail| self.after(Position::from_bits(tail), payload.len());
        let reserve = |tail| self.fits(head, after(tail)).then(|| after(tail).to_bits());
        let Ok(tail) = self.tail.0.fetch_update(Relaxed, Relaxed, reserve) else {
            return Sent::Full;
        };
        // SAFETY: the room is free, and the update reserved it for us.
        unsafe { self.write(after(tail), from, payload.len(), copying(stores, header, payload)) };
        Sent::Done
    }

    #[inline(always)]
    pub fn has_frame(&self, head: Position) -> bool {
        let number = head.frames.wrapping_add(1);
        // Pairs with the release in `write`.
        self.slot(number).stamp.load(Acquire) == number
    }

    /// Shows the next frame to `consume`, then frees it. The payload is only to be read.
    ///
    /// # Safety
    /// `has_frame` was true, and every frame of this queue is popped with this `head`.
    #[inline(always)]
    pub unsafe fn pop<R>(
        &self,
        head: &Cell<Position>,
        consume: impl FnOnce(Peer, &Header, Buffer<'_>) -> R,
    ) -> R {
        // SAFETY: the terms are the same.
        let (result, end) = unsafe { self.peek(head.get(), consume) };
        // SAFETY: that frame ends there.
        unsafe { self.free(head, end) };
        result
    }

    /// Shows the next frame to `look`, and says where it ends.
    ///
    /// # Safety
    /// `has_frame` was true for `head`, which is the consumer's.
    #[inline(always)]
    pub unsafe fn peek<R>(
        &self,
        head: Position,
        look: impl FnOnce(Peer, &Header, Buffer<'_>) -> R,
    ) -> (R, Position) {
        self.slot(head.frames.wrapping_add(1)).contents.with(
            #[inline(always)]
            |contents| {
                // SAFETY: the stamp says that the frame is written, and it is ours until it is freed.
                let contents = unsafe { (*contents).assume_init_ref() };
                let len = contents.len as usize;
                let end = self.after(head, len);
                // SAFETY: as above.
                let payload =
                    unsafe { self.payload(end, contents.inline.as_ptr().cast_mut(), len) };
                (look(contents.from, &contents.header, payload), end)
            },
        )
    }

    /// # Safety
    /// `end` is what `peek` gave for this `head`, which is the consumer's only one.
    #[inline(always)]
    pub unsafe fn free(&self, head: &Cell<Position>, end: Position) {
        head.set(end);
        self.head.0.store(end.to_bits(), Release);
    }

    /// Writes the frame that ends at `end`, in room that the caller has to itself.
    #[inline(always)]
    unsafe fn write(
        &self,
        end: Position,
        from: Peer,
        len: usize,
        write: impl FnOnce(Buffer<'_>) -> Header,
    ) {
        let slot = self.slot(end.frames);
        // SAFETY: the caller's contract. The polled line is written last, in one burst, because
        // the consumer takes it back at every look.
        slot.contents.with_mut(
            #[inline(always)]
            |contents| unsafe {
                let contents = contents.cast::<Contents>();
                let header = write(self.payload(end, (&raw mut (*contents).inline).cast(), len));
                ((*contents).from, (*contents).len) = (from, len as u32);
                // Word by word. A wider load of words just stored would wait for every earlier
                // store, and so for this line.
                let words = (&raw mut (*contents).header).cast::<u32>();
                for (index, word) in header.to_words().into_iter().enumerate() {
                    words.add(index).write_volatile(word);
                }
            },
        );
        slot.stamp.store(end.frames, Release);
    }

    /// The payload of the frame that ends at `end`, which the caller may use.
    #[inline(always)]
    unsafe fn payload(
        &self,
        end: Position,
        inline: *mut MaybeUninit<u8>,
        len: usize,
    ) -> Buffer<'_> {
        let start = if len <= INLINE_BYTES {
            inline.cast()
        } else {
            let offset = self.offset(end.bytes.wrapping_sub(len.next_multiple_of(LINE) as u32));
            Byte::raw_get(self.bytes.as_ptr()).cast::<u8>().wrapping_add(offset)
        };
        // SAFETY: `after` keeps a payload within the ring.
        unsafe { Buffer::from_raw_bytes(start, len) }
    }

    #[inline(always)]
    fn slot(&self, number: u32) -> &Slot {
        &self.slots[number as usize % SLOTS]
    }

    #[inline(always)]
    fn offset(&self, bytes: u32) -> usize {
        bytes as usize & (self.bytes.len() - 1)
    }

    /// Where a frame that begins at `start` ends. A payload that would wrap begins the next lap.
    #[inline(always)]
    fn after(&self, start: Position, len: usize) -> Position {
        let mut bytes = start.bytes;
        if len > INLINE_BYTES {
            assert!(len <= self.bytes.len() / 2);
            let (size, offset) = (len.next_multiple_of(LINE), self.offset(bytes));
            let lap = if len > TRAY_BYTES { BULK_LAP } else { self.bytes.len() };
            let skipped = if offset + size > lap.min(self.bytes.len()) {
                self.bytes.len() - offset
            } else {
                0
            };
            bytes = bytes.wrapping_add((skipped + size) as u32);
        }
        Position { frames: start.frames.wrapping_add(1), bytes }
    }

    #[inline(always)]
    fn fits(&self, head: Position, end: Position) -> bool {
        end.frames.wrapping_sub(head.frames) as usize <= SLOTS
            && end.bytes.wrapping_sub(head.bytes) as usize <= self.bytes.len()
    }
}

#[cfg(all(test, loom))]
mod models;
