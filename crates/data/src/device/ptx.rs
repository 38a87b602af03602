//! The kernels, as PTX that the driver compiles when each is first needed.
//!
//! A reduction gives the host's bits: it rounds each result to nearest, keeps subnormal numbers,
//! and chooses as the host does between zeros and NaNs. Only the payload of a NaN that a sum or a
//! product gives may differ.

use std::ffi::{CStr, CString};

use crate::{Basic, Operation, Runs};

pub(super) const THREADS: u32 = 256;
/// Enough to fill the largest devices. Threads loop over the rest.
pub(super) const MOST_BLOCKS: usize = 2048;
const PACK_WIDTHS: [usize; 3] = [8, 4, 1];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Program {
    /// With the bytes that a thread moves at a time.
    Pack(usize),
    Combine(Operation, Number),
}

/// A type of PTX: `s`, `u` or `f`, and its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Number(char, usize);

impl Program {
    pub fn all() -> Vec<Program> {
        let mut all = PACK_WIDTHS.map(Program::Pack).to_vec();
        for (operation, basic) in
            Basic::ALL.iter().flat_map(|&it| Operation::ALL.map(|op| (op, it)))
        {
            let is_defined = crate::Kernel::new(operation, basic).is_some();
            all.extend(Program::of(operation, basic).filter(|it| is_defined && !all.contains(it)));
        }
        all
    }

    /// For an operation that is defined on the type.
    pub(super) fn of(operation: Operation, basic: Basic) -> Option<Program> {
        use Basic::*;
        use Operation::*;
        let bits = 8 * basic.size();
        let number = match (basic, operation) {
            (_, MaxLoc | MinLoc | Replace | NoOp) => return None,
            (F32 | F64, _) => Number('f', bits),
            (ComplexF32 | ComplexF64, Sum) => Number('f', bits / 2),
            (I8 | I16 | I32 | I64 | Long, Max | Min) => Number('s', bits),
            (I8 | I16 | I32 | I64 | Long | U8 | U16 | U32 | U64 | UnsignedLong, _)
            | (Byte | Bool8 | Bool16 | Bool32 | Bool64, _) => Number('u', bits),
            _ => return None,
        };
        Some(Program::Combine(operation, number))
    }

    /// The bytes that a thread loads at a time, to which addresses must be aligned.
    pub(super) fn width(self) -> usize {
        self.number().1 / 8
    }

    fn number(self) -> Number {
        match self {
            Program::Pack(width) => Number('u', 8 * width),
            Program::Combine(_, number) => number,
        }
    }

    pub(super) fn entry(self) -> &'static CStr {
        if matches!(self, Program::Pack(_)) { c"pack" } else { c"combine" }
    }

    pub fn source(self) -> CString {
        let text = match self {
            Program::Pack(_) => include_str!("pack.ptx").into(),
            Program::Combine(operation, Number(class, _)) => {
                include_str!("combine.ptx").replace("$OPERATION", &instructions(operation, class))
            }
        };
        // No register is narrower than 32 bits. A load extends, and a store truncates.
        let Number(class, bits) = self.number();
        let text = (text.replace("$WIDTH", &self.width().to_string()))
            .replace("$STORED", &format!("{class}{bits}"))
            .replace("$HELD", &format!("{class}{}", bits.max(32)))
            .replace("$BITS", &format!("b{}", bits.max(32)));
        CString::new(text).expect("the sources are text")
    }
}

fn instructions(operation: Operation, class: char) -> String {
    let choose = |test| format!("setp.{test}.$HELD %p, %a, %b; selp.$HELD %a, %a, %b, %p;");
    let bitwise = |name| format!("{name}.$BITS %a, %a, %b;");
    let logical = |name| {
        let truths = "setp.ne.$HELD %p, %a, 0; setp.ne.$HELD %q, %b, 0;";
        format!("{truths} {name}.pred %p, %p, %q; selp.$HELD %a, 1, 0, %p;")
    };
    match (operation, class) {
        (Operation::Max, _) => choose("gt"),
        (Operation::Min, _) => choose("lt"),
        (Operation::Sum, 'f') => "add.rn.$HELD %a, %a, %b;".into(),
        (Operation::Sum, _) => "add.$HELD %a, %a, %b;".into(),
        (Operation::Product, 'f') => "mul.rn.$HELD %a, %a, %b;".into(),
        (Operation::Product, _) => "mul.lo.$HELD %a, %a, %b;".into(),
        (Operation::LogicalAnd, _) => logical("and"),
        (Operation::LogicalOr, _) => logical("or"),
        (Operation::LogicalXor, _) => logical("xor"),
        (Operation::BitAnd, _) => bitwise("and"),
        (Operation::BitOr, _) => bitwise("or"),
        (Operation::BitXor, _) => bitwise("xor"),
        _ => unreachable!("`Program::of` has no kernel for {operation:?}"),
    }
}

/// A row of the packing kernel's table. Its lengths are in bytes until it is launched.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Move {
    from: usize,
    from_stride: isize,
    to: usize,
    to_stride: isize,
    run_len: usize,
    len: usize,
}

impl Move {
    /// Between `runs`, whose offset is an address, and their packed bytes.
    pub fn new(packs: bool, runs: Runs, packed: usize) -> Move {
        let mut sides = [(runs.offset.cast_unsigned(), runs.stride), (packed, runs.len as isize)];
        if !packs {
            sides.reverse();
        }
        let [(from, from_stride), (to, to_stride)] = sides;
        Move { from, from_stride, to, to_stride, run_len: runs.len, len: runs.len * runs.count }
    }

    pub fn bytes(&self) -> usize {
        self.len
    }

    /// The widest unit to which all of it is aligned.
    pub fn width(&self) -> usize {
        let all = self.from | self.to | self.run_len | (self.from_stride | self.to_stride) as usize;
        PACK_WIDTHS.into_iter().find(|&width| all.is_multiple_of(width)).unwrap_or(1)
    }

    pub fn in_units(self, width: usize) -> Move {
        Move { run_len: self.run_len / width, len: self.len / width, ..self }
    }
}
