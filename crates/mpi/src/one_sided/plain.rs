//! The short way for the commonest accesses: one predefined type at both ends, in mapped memory.
//!
//! It takes only calls that are in order. Any other goes the general way, which says what is wrong.

#![allow(unsafe_code)]

use data::{Basic, Buffer, Kernel, Operation};

use super::{Route, UserTarget, Win, calls, pointer};
use crate::operation::Op;
use crate::{Address, Handle, Integer, Mpi, Result, UserBuffer};

struct Plain<'a> {
    rank: usize,
    basic: Basic,
    origin: Buffer<'a>,
    target: Buffer<'a>,
}

#[inline(always)]
fn find<'a>(
    mpi: &Mpi,
    origin: &'a UserBuffer,
    target: &UserTarget,
    win: &Win,
) -> Option<Plain<'a>> {
    let Integer::Plain(rank) = target.rank else { return None };
    let (rank, member) = (rank as usize, win.members.get(rank as usize)?);
    let is_alike = origin.datatype == target.datatype && origin.count == target.count;
    if !is_alike
        || mpi.devices.may_be_in_use()
        || origin.datatype.is_user()
        || member.route != Route::Mapped
        || !win.may_access(member)
    {
        return None;
    }
    let (basic, size) = mpi.datatypes.peek(origin.datatype, |datatype| {
        let layout = &datatype.layout;
        Some((layout.uniform().filter(|_| layout.is_dense())?, layout.size()))
    })??;
    // A negative number is too large here. A dynamic window has a size of 0.
    let len = (origin.count as usize).checked_mul(size)?;
    let offset = (target.displacement as usize).checked_mul(member.disp_unit)?;
    if offset >= member.size || len > member.size - offset {
        return None;
    }
    // SAFETY: it lies within a mapped part. Conflicting accesses are the program's to avoid.
    let target = unsafe { Buffer::from_raw_bytes(pointer(member.base + offset), len) };
    Some(Plain { rank, basic, origin: bytes(origin, len)?, target })
}

/// `buffer` has `len` bytes of a dense predefined type.
#[inline(always)]
fn bytes(buffer: &UserBuffer, len: usize) -> Option<Buffer<'_>> {
    let Address::At(address) = buffer.address else { return None };
    // SAFETY: the contract of `UserBuffer::new`.
    (!address.is_null()).then(|| unsafe { Buffer::from_raw_bytes(address, len) })
}

#[inline(always)]
pub fn put(mpi: &Mpi, origin: UserBuffer, target: UserTarget, win: &Win) -> Result<()> {
    match find(mpi, &origin, &target, win) {
        Some(plain) => plain.target.copy_inline_from(plain.origin),
        None => apart(move || calls::put(mpi, &origin.check(mpi)?, &target.check(mpi, win)?, win))?,
    }
    Ok(())
}

#[inline(always)]
pub fn get(mpi: &Mpi, origin: UserBuffer, target: UserTarget, win: &Win) -> Result<()> {
    match find(mpi, &origin, &target, win) {
        Some(plain) => plain.origin.copy_inline_from(plain.target),
        None => apart(move || calls::get(mpi, &origin.check(mpi)?, &target.check(mpi, win)?, win))?,
    }
    Ok(())
}

#[inline(always)]
pub fn accumulate(
    mpi: &Mpi,
    origin: UserBuffer,
    target: UserTarget,
    op: Handle,
    win: &Win,
) -> Result<()> {
    if let Some(Plain { rank, basic, origin, target }) = find(mpi, &origin, &target, win)
        && let Some(kernel) = writing_kernel(mpi, op, basic)
        && let Some(guards) = win.guards(rank)
    {
        guards.atomically(|| kernel.combine(target, origin, target));
        return Ok(());
    }
    apart(move || {
        calls::accumulate(mpi, origin, &target.check(mpi, win)?, &*mpi.ops.get("op", op)?, win)
    })
}

#[inline(always)]
pub fn compare_and_swap(
    mpi: &Mpi,
    origin: UserBuffer,
    compare: UserBuffer,
    result: UserBuffer,
    target: UserTarget,
    win: &Win,
) -> Result<()> {
    if let Some(Plain { rank, basic, origin, target }) = find(mpi, &origin, &target, win)
        && basic.size() == target.len()
        && Kernel::new(Operation::BitAnd, basic).is_some()
        && let Some(new) = word(origin)
        && let Some(expected) = bytes(&compare, target.len()).and_then(word)
        && let Some(result) = bytes(&result, target.len())
        && let Some(guards) = win.guards(rank)
    {
        guards.atomically(
            #[inline(always)]
            || {
                let is_equal = word(target) == Some(expected);
                result.copy_inline_from(target);
                if is_equal {
                    target.copy_inline_from(Buffer::from_slice(&mut [new]).range(0, target.len()));
                }
            },
        );
        return Ok(());
    }
    apart(move || {
        let (origin, compare, result) =
            (origin.check(mpi)?, compare.check(mpi)?, result.check(mpi)?);
        calls::compare_and_swap(mpi, &origin, &compare, &result, &target.check(mpi, win)?, win)
    })
}

/// The bytes, and zeros after them, if they fit.
#[inline(always)]
fn word(bytes: Buffer<'_>) -> Option<u64> {
    let (bytes, mut word) = (bytes.if_short(size_of::<u64>())?, [0]);
    Buffer::from_slice(&mut word).range(0, bytes.len()).copy_inline_from(bytes);
    Some(word[0])
}

#[inline(always)]
pub fn fetch_and_op(
    mpi: &Mpi,
    origin: UserBuffer,
    result: UserBuffer,
    target: UserTarget,
    op: Handle,
    win: &Win,
) -> Result<()> {
    if let Some(Plain { rank, basic, origin, target }) = find(mpi, &origin, &target, win)
        && let Some(result) = bytes(&result, target.len())
        && let Some(kernel) = writing_kernel(mpi, op, basic)
        && let Some(guards) = win.guards(rank)
    {
        guards.atomically(
            #[inline(always)]
            move || kernel.fetch_and_combine(target, origin, result),
        );
        return Ok(());
    }
    apart(move || {
        let (result, target, op) =
            (result.check(mpi)?, target.check(mpi, win)?, mpi.ops.get("op", op)?);
        calls::get_accumulate(mpi, origin, &result, &target, &op, win)
    })
}

#[inline(always)]
fn writing_kernel(mpi: &Mpi, op: Handle, basic: Basic) -> Option<Kernel> {
    let operation = mpi.ops.peek(op, |op| match **op {
        Op::Predefined(Operation::NoOp, _) | Op::User(_) => None,
        Op::Predefined(operation, _) => Some(operation),
    });
    Kernel::new(operation??, basic)
}

/// Keeps the general way out of the entry point, whose registers it would use up.
#[inline(never)]
fn apart(general: impl FnOnce() -> Result<()>) -> Result<()> {
    general()
}
