//! Views of memory as streams of packed bytes.
//!
//! A view is a raw address underneath: views may alias, as MPI's buffers do, and no Rust reference
//! to the bytes is ever made. Whoever builds one vouches for the memory, and after that every use
//! is safe. Data that is one run of bytes drops its layout when the view is built.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use crate::copy::{self, Direction, Pack, Unpack};
use crate::device::{self, Conduit};
use crate::layout::{Compiled, Layout};
use crate::pack::{self, Window};
use crate::{Basic, Runs};

/// Bytes staged on the stack at a time when scattered data must be contiguous for a moment. Two
/// such stages fit the first-level cache beside the data.
pub(crate) const STAGE: usize = 4096;

/// The bit of a count which says that some of the data may be on a device. No count is that large,
/// so such data fails the test for being contiguous, and data on the host needs no other.
const ON_DEVICE: u32 = usize::BITS - 1;

/// Where a view with a layout begins. The low bit is the mark of a device.
#[derive(Clone, Copy, Debug)]
struct Skip(usize);

impl Skip {
    const NONE: Skip = Skip(0);

    #[inline(always)]
    fn new(position: usize, is_on_device: bool) -> Skip {
        Skip(position << 1 | usize::from(is_on_device))
    }
}

/// How many elements a buffer has, and whether the processor may touch them.
#[derive(Clone, Copy, Debug)]
pub struct Elements(usize);

impl Elements {
    /// `count` fits `isize`.
    #[inline(always)]
    pub fn on_host(count: usize) -> Elements {
        Elements(count)
    }

    /// Only for elements of which [`device::holds_any`] is true.
    pub fn on_device(count: usize) -> Elements {
        Elements(count | 1 << ON_DEVICE)
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        self.0 & !(1 << ON_DEVICE)
    }
}

/// A type without padding for which any bytes are a value.
///
/// # Safety
/// The type must be just that.
pub unsafe trait Plain: Copy {}

macro_rules! plain {
    ($($number:ty)*) => {$(
        // SAFETY: a primitive number has no padding and no invalid values.
        unsafe impl Plain for $number {}
    )*};
}
plain!(u8 i8 u16 i16 u32 i32 u64 i64 u128 i128 usize isize f32 f64);

/// A view of memory as a stream of packed bytes.
#[derive(Clone, Copy, Debug)]
pub struct Buffer<'a> {
    /// The first byte; with a layout, the address that displacements count from.
    address: *mut u8,
    len: usize,
    skip: Skip,
    layout: Option<&'a Arc<Compiled>>,
}

// SAFETY: the memory is tied to no thread, and the view's builder vouched that nothing races.
unsafe impl Send for Buffer<'_> {}

impl<'a> Buffer<'a> {
    /// `count` elements at `address`, which is null for `MPI_BOTTOM`.
    ///
    /// # Safety
    /// `count * layout.size()` fits `isize`. While the view or a copy of it is in use, the bytes
    /// that it selects are valid to read, valid to write if it is a destination, and free of races.
    #[inline]
    pub unsafe fn new(address: *mut u8, count: usize, layout: &'a Layout) -> Self {
        // SAFETY: the caller's contract.
        unsafe { Buffer::of(address, Elements::on_host(count), layout) }
    }

    /// The same, for elements that may be on a device.
    ///
    /// # Safety
    /// As for [`Buffer::new`].
    #[inline]
    pub unsafe fn of(address: *mut u8, elements: Elements, layout: &'a Layout) -> Self {
        if elements.0 <= layout.contiguous_up_to {
            let address = address.wrapping_offset(layout.true_lower_bound());
            Buffer { address, len: elements.0 * layout.size(), skip: Skip::NONE, layout: None }
        } else {
            std::hint::cold_path();
            let (len, skip) = (elements.count() * layout.size(), Skip(elements.0 >> ON_DEVICE));
            Buffer { address, len, skip, layout: Some(&layout.compiled) }
        }
    }

    /// `len` bytes of which [`device::holds`] is true.
    ///
    /// # Safety
    /// As for [`Buffer::new`].
    pub unsafe fn from_device_bytes(address: *mut u8, len: usize) -> Self {
        static BYTES: LazyLock<Layout> = LazyLock::new(|| Layout::basic(Basic::Byte));
        // SAFETY: the caller's contract.
        unsafe { Buffer::of(address, Elements::on_device(len), &BYTES) }
    }

    /// Whether some of the bytes may be where the processor cannot touch them.
    #[inline(always)]
    pub fn is_on_device(self) -> bool {
        self.skip.0 & 1 != 0
    }

    /// `len` bytes at `address`.
    ///
    /// # Safety
    /// As for [`Buffer::new`].
    #[inline]
    pub const unsafe fn from_raw_bytes(address: *mut u8, len: usize) -> Self {
        Buffer { address, len, skip: Skip::NONE, layout: None }
    }

    #[inline]
    pub const fn empty() -> Self {
        Buffer { address: std::ptr::dangling_mut(), len: 0, skip: Skip::NONE, layout: None }
    }

    #[inline]
    pub fn from_slice<T: Plain>(slice: &'a mut [T]) -> Self {
        Buffer {
            address: slice.as_mut_ptr().cast(),
            len: size_of_val(slice),
            skip: Skip::NONE,
            layout: None,
        }
    }

    pub(crate) fn from_stage(stage: &'a mut MaybeUninit<[u8; STAGE]>) -> Self {
        Buffer { address: stage.as_mut_ptr().cast(), len: STAGE, skip: Skip::NONE, layout: None }
    }

    /// Packed bytes.
    #[inline]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The `len` packed bytes from `offset`, which must lie within the view.
    #[inline]
    #[track_caller]
    pub fn range(self, offset: usize, len: usize) -> Self {
        assert!(offset <= self.len && len <= self.len - offset, "the range is outside the buffer");
        match self.layout {
            None => Buffer { address: self.address.wrapping_add(offset), len, ..self },
            Some(_) => Buffer { skip: Skip(self.skip.0 + (offset << 1)), len, ..self },
        }
    }

    /// The address of the bytes, if the view was built on one run of the host's memory.
    #[inline]
    pub fn contiguous(self) -> Option<*mut u8> {
        self.layout.is_none().then_some(self.address)
    }

    /// This view, if it is one run of at most `most` bytes. The compiler then knows as much.
    #[inline(always)]
    pub fn if_short(self, most: usize) -> Option<Self> {
        let Buffer { address, len, layout: None, .. } = self else { return None };
        (len <= most).then_some(Buffer { address, len, skip: Skip::NONE, layout: None })
    }

    /// Whether both views begin at the same byte of memory.
    #[inline]
    pub fn same_start(self, other: Buffer<'_>) -> bool {
        self.first_byte() == other.first_byte()
    }

    /// Copies a view of the same length into this one, unless both begin at the same byte.
    #[inline]
    #[track_caller]
    pub fn copy_from(self, source: Buffer<'_>) {
        self.copy_inline_from(source);
    }

    /// The same, for fast paths. A call would pass both views through memory.
    #[inline(always)]
    #[track_caller]
    pub fn copy_inline_from(self, source: Buffer<'_>) {
        assert!(self.len == source.len, "the buffers differ in length");
        match (self.contiguous(), source.contiguous()) {
            (Some(to), Some(from)) if to == from => {}
            // SAFETY: both views were vouched for, and have this length.
            (Some(to), Some(from)) => unsafe { copy::bytes(from, to, self.len) },
            _ => self.copy_scattered(source),
        }
    }

    /// A view that no longer borrows the layout.
    ///
    /// # Safety
    /// The memory stays valid while the result is in use.
    #[inline]
    pub unsafe fn detach(self) -> Detached {
        let Buffer { address, len, skip, layout } = self;
        Detached { address, len, skip, layout: layout.cloned() }
    }

    /// The address of the first packed byte.
    #[inline]
    pub fn first_byte(self) -> *mut u8 {
        match self.layout {
            None => self.address,
            Some(layout) => self.address.wrapping_offset(layout.array.locate(self.position())),
        }
    }

    #[inline(never)]
    fn copy_scattered(self, source: Buffer<'_>) {
        if self.is_empty() || self.same_start(source) {
            return;
        }
        if self.is_on_device() || source.is_on_device() {
            return device::copy(self, source);
        }
        // SAFETY: the contiguous view is as long as the other, and the stage as long as the piece.
        unsafe {
            match (self.contiguous(), source.contiguous()) {
                (Some(packed), _) => source.transfer::<Pack>(packed),
                (_, Some(packed)) => self.transfer::<Unpack>(packed),
                (None, None) => {
                    let mut stage = MaybeUninit::<[u8; STAGE]>::uninit();
                    for offset in (0..self.len).step_by(STAGE) {
                        let len = STAGE.min(self.len - offset);
                        source.range(offset, len).transfer::<Pack>(stage.as_mut_ptr().cast());
                        self.range(offset, len).transfer::<Unpack>(stage.as_mut_ptr().cast());
                    }
                }
            }
        }
    }

    /// Packs the view into, or unpacks it from, the `self.len()` valid bytes at `packed`.
    unsafe fn transfer<D: Direction>(self, packed: *mut u8) {
        let (Buffer { address, len, layout, .. }, skip) = (self, self.position());
        // SAFETY: the view was vouched for, and `range` keeps it within the layout's array.
        unsafe {
            match layout {
                None => copy::run::<D>(address, packed, len),
                Some(layout) => {
                    pack::copy::<D>(&layout.array, address, Window { skip, len, packed })
                }
            }
        }
    }
}

/// What [`device`] needs of a view.
impl<'a> Buffer<'a> {
    /// The packed bytes of its layout that come before it.
    #[inline]
    pub(crate) fn position(self) -> usize {
        self.skip.0 >> 1
    }

    /// Other positions of the same marked buffer, which the caller knows it to have.
    pub(crate) fn at(self, positions: Range<usize>) -> Self {
        Buffer { skip: Skip::new(positions.start, true), len: positions.len(), ..self }
    }

    /// For a view that has turned out to be in the host's memory.
    pub(crate) fn unmarked(self) -> Self {
        Buffer { skip: Skip::new(self.position(), false), ..self }
    }

    pub(crate) fn conduit(self) -> Option<&'a Conduit> {
        self.layout.filter(|_| self.is_on_device())?.conduit.as_deref()
    }

    /// # Safety
    /// As for [`Buffer::detach`].
    pub(crate) unsafe fn detach_with(self, conduit: Conduit) -> Detached {
        let Buffer { address, len, skip, layout } = self;
        Detached { address, len, skip, layout: layout.map(|it| Arc::new(it.with(conduit))) }
    }

    /// Visits its runs in order, until one visit fails. Their offsets are addresses.
    pub(crate) fn try_for_runs<E>(
        self,
        visit: &mut impl FnMut(Runs) -> Result<(), E>,
    ) -> Result<(), E> {
        let (base, start) = (self.address.expose_provenance().cast_signed(), self.position());
        match self.layout {
            _ if self.is_empty() => Ok(()),
            None => visit(Runs::one(base, self.len)),
            Some(layout) => {
                crate::layout::walk(&layout.array, base, start..start + self.len, visit)
            }
        }
    }
}

/// A [`Buffer`] that keeps its layout alive, for an operation that outlasts the call.
#[derive(Clone, Debug)]
pub struct Detached {
    address: *mut u8,
    len: usize,
    skip: Skip,
    layout: Option<Arc<Compiled>>,
}

// SAFETY: as for `Buffer`.
unsafe impl Send for Detached {}

impl Detached {
    #[inline]
    pub const fn empty() -> Self {
        Detached { address: std::ptr::dangling_mut(), len: 0, skip: Skip::NONE, layout: None }
    }

    #[inline]
    pub fn view(&self) -> Buffer<'_> {
        let &Detached { address, len, skip, ref layout } = self;
        Buffer { address, len, skip, layout: layout.as_ref() }
    }

    /// The first `len` packed bytes.
    pub fn prefix(&self, len: usize) -> Self {
        assert!(len <= self.len, "the range is outside the buffer");
        Detached { len, ..self.clone() }
    }
}

impl Default for Detached {
    #[inline]
    fn default() -> Self {
        Detached::empty()
    }
}
