//! Reduction kernels: each predefined operation on each basic type that allows it.
//!
//! A kernel works on packed bytes. Its result does not depend on the instructions chosen or on how
//! the data is cut into pieces, so every rank computes the same bits.

#![allow(unsafe_code)]

mod elementwise;
mod half;
pub(crate) mod long_double;
mod number;
mod operators;
mod table;

use std::mem::MaybeUninit;

pub use elementwise::cpu_features;

use crate::buffer::STAGE;
use crate::{Basic, Buffer};

/// A predefined operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Operation {
    Max,
    Min,
    Sum,
    Product,
    LogicalAnd,
    LogicalOr,
    LogicalXor,
    BitAnd,
    BitOr,
    BitXor,
    MaxLoc,
    MinLoc,
    /// The left operand, which in an accumulate is the origin's.
    Replace,
    /// The right operand, which in an accumulate is the target's.
    NoOp,
}

impl Operation {
    /// Every operation, in the order of declaration.
    #[rustfmt::skip]
    pub const ALL: [Operation; Operation::NoOp as usize + 1] = {
        use Operation::*;
        [
            Max, Min, Sum, Product, LogicalAnd, LogicalOr, LogicalXor, BitAnd, BitOr, BitXor,
            MaxLoc, MinLoc, Replace, NoOp,
        ]
    };

    #[inline]
    pub fn commutative(self) -> bool {
        !matches!(self, Operation::Replace | Operation::NoOp)
    }
}

/// Combines the whole elements in `len` bytes: `(out, left, right, len)`. All three must be valid
/// for that length, and `out` either equals an operand or overlaps neither.
type Loop = unsafe fn(*mut u8, *const u8, *const u8, usize);

/// One predefined operation on one basic type.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    apply: Loop,
    unit: usize,
}

impl Kernel {
    /// `None` if the operation is not defined on the type.
    #[inline]
    pub fn new(operation: Operation, basic: Basic) -> Option<Kernel> {
        table::KERNELS[basic as usize][operation as usize]
    }

    /// Packed bytes of one element.
    #[inline]
    pub fn unit(self) -> usize {
        self.unit
    }

    /// `out[i] = left[i] op right[i]`, for views of equal length that hold whole elements. `out`
    /// may be the very same view as either operand.
    #[inline(always)]
    #[track_caller]
    pub fn combine(self, out: Buffer<'_>, left: Buffer<'_>, right: Buffer<'_>) {
        let len = out.len();
        assert!(left.len() == len && right.len() == len, "the operands differ in length");
        match (out.contiguous(), left.contiguous(), right.contiguous()) {
            // SAFETY: each view was vouched for, and has this length.
            (Some(out), Some(left), Some(right)) => unsafe { (self.apply)(out, left, right, len) },
            _ => self.combine_scattered(out, left, right),
        }
    }

    /// Copies `total` to `before`, and then combines `operand` into it. Each view is one run.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_and_combine(self, total: Buffer<'_>, operand: Buffer<'_>, before: Buffer<'_>) {
        let len = total.len();
        let start = |view: Buffer<'_>| view.contiguous().filter(|_| view.len() == len);
        let (Some(total), Some(operand), Some(before)) =
            (start(total), start(operand), start(before))
        else {
            panic!("the views are not runs of one length");
        };
        // SAFETY: each view was vouched for, and has this length.
        unsafe {
            crate::copy::bytes(total, before, len);
            (self.apply)(total, operand, total, len);
        }
    }

    /// The operations and types whose kernel this is. Several can share one.
    pub(crate) fn meanings(self) -> impl Iterator<Item = (Operation, Basic)> {
        let all = Basic::ALL.iter().flat_map(|&basic| Operation::ALL.map(|it| (it, basic)));
        all.filter(move |&(operation, basic)| {
            Kernel::new(operation, basic).is_some_and(|other| {
                other.unit == self.unit && std::ptr::fn_addr_eq(other.apply, self.apply)
            })
        })
    }

    #[inline(never)]
    fn combine_scattered(self, out: Buffer<'_>, left: Buffer<'_>, right: Buffer<'_>) {
        if [out, left, right].into_iter().any(Buffer::is_on_device) {
            return crate::device::combine(self, out, left, right);
        }
        let mut stages = [MaybeUninit::uninit(); 2];
        let [first, second] = stages.each_mut().map(Buffer::from_stage);
        let step = STAGE - STAGE % self.unit;
        for offset in (0..out.len()).step_by(step) {
            let len = step.min(out.len() - offset);
            let [out, left, right] = [out, left, right].map(|view| view.range(offset, len));
            let [flat_out, flat_left, flat_right] = [(out, first), (left, first), (right, second)]
                .map(|(view, stage)| view.contiguous().map_or(stage.range(0, len), |_| view));
            flat_left.copy_from(left);
            flat_right.copy_from(right);
            self.combine(flat_out, flat_left, flat_right);
            out.copy_from(flat_out);
        }
    }
}
