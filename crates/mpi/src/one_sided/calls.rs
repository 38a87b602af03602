//! The calls that move data. A target of `None` is `MPI_PROC_NULL`.

#![allow(unsafe_code)]

use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use data::{Basic, Buffer, Kernel, Operation};

use super::access::{Access, Action, LONGEST_SWAP};
use super::{Route, Target, Win, attached};
use crate::constants::{Class, predefined_name};
use crate::operation::Op;
use crate::request::{self, Activity};
use crate::{Data, Error, Handle, Mpi, Result, Status, UserBuffer};

#[inline]
fn perform(mpi: &Mpi, win: &Win, target: &Target, access: Access<'_>) -> Result<()> {
    win.require_access(mpi, target.rank)?;
    match win.members[target.rank].route {
        _ if access.len == 0 => {}
        Route::Mapped => {
            // SAFETY: it is mapped.
            let memory = unsafe { target.view(mpi) }.range(0, access.len);
            access.guarded(|| win.guards(target.rank), || access.apply(memory));
        }
        Route::Attached { pid } => attached::perform(mpi, win, pid, target, access)?,
        Route::Commands if win.try_rdma(mpi, target, access) => {}
        Route::Commands => win.send_access(mpi, target, access),
    }
    Ok(())
}

pub(super) fn put(mpi: &Mpi, origin: &Data, target: &Option<Target>, win: &Win) -> Result<()> {
    let Some(target) = target else { return Ok(()) };
    let len = fitting_target(origin, target)?;
    let access =
        Access { action: Action::Put, len, outgoing: origin.view(), incoming: Buffer::empty() };
    perform(mpi, win, target, access)
}

pub(super) fn get(mpi: &Mpi, origin: &Data, target: &Option<Target>, win: &Win) -> Result<()> {
    let Some(target) = target else { return Ok(()) };
    let incoming = room_for(target, "origin_addr", origin)?;
    let access =
        Access { action: Action::Get, len: target.len(), outgoing: Buffer::empty(), incoming };
    perform(mpi, win, target, access)
}

pub(super) fn accumulate(
    mpi: &Mpi,
    origin: UserBuffer,
    target: &Option<Target>,
    op: &Op,
    win: &Win,
) -> Result<()> {
    combine(mpi, origin, None, target, op, win)
}

pub fn get_accumulate(
    mpi: &Mpi,
    origin: UserBuffer,
    result: &Data,
    target: &Option<Target>,
    op: &Op,
    win: &Win,
) -> Result<()> {
    combine(mpi, origin, Some(result), target, op, win)
}

fn combine(
    mpi: &Mpi,
    origin: UserBuffer,
    result: Option<&Data>,
    target: &Option<Target>,
    op: &Op,
    win: &Win,
) -> Result<()> {
    let &Op::Predefined(operation, op) = op else {
        return Err(Error::new(
            Class::Op,
            "op is the program's own, and accumulates take only predefined ones",
        ));
    };
    let origin = match operation {
        Operation::NoOp if result.is_some() => None,
        _ => Some(origin.check(mpi)?),
    };
    let Some(target) = target else { return Ok(()) };
    let basic = match target.datatype.layout.uniform() {
        _ if target.len() == 0 => Basic::Byte,
        Some(basic) if Kernel::new(operation, basic).is_some() => basic,
        basic => return Err(not_defined(op, basic, target)),
    };
    let mut access = Access {
        action: Action::Accumulate(operation, basic),
        len: 0,
        outgoing: Buffer::empty(),
        incoming: Buffer::empty(),
    };
    if let Some(origin) = &origin {
        (access.len, access.outgoing) = (fitting_target(origin, target)?, origin.view());
        require_alike("origin_datatype", origin, basic, target)?;
    }
    if let Some(result) = result {
        (access.len, access.incoming) = (target.len(), room_for(target, "result_addr", result)?);
        require_alike("result_datatype", result, basic, target)?;
    }
    perform(mpi, win, target, access)
}

pub(super) fn compare_and_swap(
    mpi: &Mpi,
    origin: &Data,
    compare: &Data,
    result: &Data,
    target: &Option<Target>,
    win: &Win,
) -> Result<()> {
    let (layout, len) = (&origin.datatype().layout, origin.len());
    let takes = |operation| {
        layout
            .uniform()
            .is_some_and(|basic| basic.size() == len && Kernel::new(operation, basic).is_some())
    };
    if !takes(Operation::BitAnd) && !takes(Operation::LogicalAnd) {
        return Err(Error::new(
            Class::Type,
            format!("datatype is {}, which cannot be compared", origin.datatype().label()),
        )
        .help("pass an integer, logical or byte type"));
    }
    let Some(target) = target else { return Ok(()) };
    let mut values = [0_u8; 2 * LONGEST_SWAP];
    let outgoing = Buffer::from_slice(&mut values[..2 * len]);
    outgoing.range(0, len).copy_from(origin.view());
    outgoing.range(len, len).copy_from(compare.view());
    perform(
        mpi,
        win,
        target,
        Access { action: Action::CompareAndSwap, len, outgoing, incoming: result.view() },
    )
}

pub fn rput(
    mpi: &'static Mpi,
    origin: &Data,
    target: &Option<Target>,
    win: &Rc<Win>,
) -> Result<Handle> {
    with_request(mpi, target, win, || put(mpi, origin, target, win))
}

pub fn rget(
    mpi: &'static Mpi,
    origin: &Data,
    target: &Option<Target>,
    win: &Rc<Win>,
) -> Result<Handle> {
    with_request(mpi, target, win, || get(mpi, origin, target, win))
}

pub fn raccumulate(
    mpi: &'static Mpi,
    origin: UserBuffer,
    target: &Option<Target>,
    op: &Op,
    win: &Rc<Win>,
) -> Result<Handle> {
    with_request(mpi, target, win, || accumulate(mpi, origin, target, op, win))
}

pub fn rget_accumulate(
    mpi: &'static Mpi,
    origin: UserBuffer,
    result: &Data,
    target: &Option<Target>,
    op: &Op,
    win: &Rc<Win>,
) -> Result<Handle> {
    with_request(mpi, target, win, || get_accumulate(mpi, origin, result, target, op, win))
}

fn with_request(
    mpi: &'static Mpi,
    target: &Option<Target>,
    win: &Rc<Win>,
    start: impl FnOnce() -> Result<()>,
) -> Result<Handle> {
    win.breathe(mpi);
    mpi.requests.reserve()?;
    let first = target.as_ref().map_or(0, |target| win.traffic.next_number(target.rank));
    start()?;
    let Some(mark) = target.as_ref().and_then(|target| win.mark(mpi, target.rank)) else {
        return request::begin(mpi, || Activity::Send(None));
    };
    let win = win.clone();
    let complete = poll_fn(move |_| match win.has_passed(mpi, mark) {
        true => {
            Poll::Ready((Status::BLANK, win.outcome(first, mark).map_err(|error| error.on(&win))))
        }
        false => Poll::Pending,
    });
    request::spawn(mpi, complete)
}

/// The origin's length.
#[inline(always)]
fn fitting_target(origin: &Data, target: &Target) -> Result<usize> {
    if origin.len() > target.len() {
        return Err(truncation(
            ["origin_addr", "the target"],
            [origin.describe(), target.describe()],
        ));
    }
    Ok(origin.len())
}

/// The part of `buffer` that the target's data goes to.
#[inline(always)]
fn room_for<'a>(target: &Target, name: &str, buffer: &'a Data) -> Result<Buffer<'a>> {
    if target.len() > buffer.len() {
        return Err(truncation(["the target", name], [target.describe(), buffer.describe()]));
    }
    Ok(buffer.view().range(0, target.len()))
}

#[inline(always)]
fn require_alike(name: &str, data: &Data, basic: Basic, target: &Target) -> Result<()> {
    if data.datatype().layout.uniform() == Some(basic) || data.len() == 0 || target.len() == 0 {
        return Ok(());
    }
    Err(unlike(name, data, target))
}

#[cold]
#[inline(never)]
fn truncation([source, destination]: [&str; 2], [has, holds]: [String; 2]) -> Error {
    Error::new(Class::Truncate, format!("{source} has more data than fits {destination}"))
        .detail(format!("it has {has}; {destination} holds {holds}"))
        .help("give counts and datatypes that describe the same data at both ends")
}

#[cold]
#[inline(never)]
fn unlike(name: &str, data: &Data, target: &Target) -> Error {
    Error::new(Class::Type, format!("{name} and target_datatype are made of different types"))
        .detail(format!("they are {} and {}", data.datatype().label(), target.datatype.label()))
        .help("build all of an accumulate's datatypes from one predefined type")
}

#[cold]
#[inline(never)]
fn not_defined(op: Handle, basic: Option<Basic>, target: &Target) -> Error {
    let (op, datatype) = (predefined_name(op).unwrap_or_default(), target.datatype.label());
    match basic {
        Some(_) => Error::new(Class::Op, format!("{op} is not defined on {datatype}")),
        None => Error::new(Class::Type, "target_datatype is made of several types")
            .help("build all of an accumulate's datatypes from one predefined type"),
    }
}
