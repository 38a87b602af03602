//! What the algorithms need of a reduction operation.

use data::{Buffer, Kernel};

/// An associative operation on elements of packed bytes.
pub trait Reduce {
    /// Packed bytes in one element. Buffers are only ever cut at multiples of this.
    fn unit(&self) -> usize;
    fn commutative(&self) -> bool;
    /// `out[i] = left[i] op right[i]`, where `left` comes from the lower ranks. The lengths are
    /// equal, and `out` may be exactly `left` or `right`.
    fn combine(&self, out: Buffer<'_>, left: Buffer<'_>, right: Buffer<'_>);
}

/// Only for the kernels of reductions, all of which commute.
impl Reduce for Kernel {
    #[inline(always)]
    fn unit(&self) -> usize {
        Kernel::unit(*self)
    }

    #[inline(always)]
    fn commutative(&self) -> bool {
        true
    }

    #[inline(always)]
    fn combine(&self, out: Buffer<'_>, left: Buffer<'_>, right: Buffer<'_>) {
        Kernel::combine(*self, out, left, right);
    }
}
