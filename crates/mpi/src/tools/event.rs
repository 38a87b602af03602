//! The kinds of event, their one source, and what a callback can ask of an instance.

use std::sync::LazyLock;
use std::time::Instant;

use super::{Token, Tools, at, enumeration, index_of};
use crate::comm::Comm;
use crate::constants::{INT, SourceOrder, ToolBinding, ToolVerbosity};
use crate::info::Info;
use crate::{Handle, Mpi, Result};

/// In the order of `KINDS`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    CommCreated,
    CommFreed,
}

pub(super) const KINDS: [(Event, &str, &str); 2] = [
    (Event::CommCreated, "comm_created", "A call has made a communicator."),
    (Event::CommFreed, "comm_freed", "A communicator is about to be freed."),
];

/// Each is an `int`. The first is what `MPI_Comm_fromint` takes.
pub(super) const ELEMENTS: [&str; 4] = ["comm", "rank", "size", "remote_size"];

const SOURCES: [(&str, &str); 1] =
    [("library", "The calls of this process, timed by its monotonic clock.")];
const TICKS_PER_SECOND: i64 = 1_000_000_000;

#[derive(Clone, Copy)]
pub(super) struct Instance {
    elements: [i32; ELEMENTS.len()],
    timestamp: i64,
}

impl Instance {
    pub fn about(comm: &Comm) -> Instance {
        let (handle, group) = (comm.handle().0.cast_signed(), comm.within_group());
        let remote_size = comm.local.as_ref().map_or(0, |_| comm.channel.size());
        let elements = [handle, group.rank() as i32, group.size() as i32, remote_size as i32];
        Instance { elements, timestamp: ticks() }
    }
}

fn ticks() -> i64 {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    ORIGIN.elapsed().as_nanos() as i64
}

pub fn t_source_get_num(mpi: &Mpi) -> Result<usize> {
    Tools::of(mpi).map(|_| SOURCES.len())
}

/// Threads may deliver their events in either order.
pub fn t_source_get_info(
    mpi: &Mpi,
    index: i32,
) -> Result<(&str, &str, SourceOrder, i64, i64, Info)> {
    let (name, help) = Tools::of(mpi).and(at(&SOURCES, index))?;
    Ok((name, help, SourceOrder::Unordered, TICKS_PER_SECOND, i64::MAX, Info::default()))
}

pub fn t_source_get_timestamp(mpi: &Mpi, index: i32) -> Result<i64> {
    Tools::of(mpi).and(at(&SOURCES, index)).map(|_| ticks())
}

pub fn t_event_get_num(mpi: &Mpi) -> Result<usize> {
    Tools::of(mpi).map(|_| KINDS.len())
}

pub fn t_event_get_index(mpi: &Mpi, name: &[u8]) -> Result<usize> {
    Tools::of(mpi).and(index_of(&KINDS, |kind| kind.1.as_bytes() == name))
}

/// Each element's datatype and displacement.
pub type Elements = Vec<(Handle, usize)>;

pub fn t_event_get_info(
    mpi: &Mpi,
    index: i32,
) -> Result<(&str, ToolVerbosity, Elements, Token, Info, &str, ToolBinding)> {
    let (_, name, help) = Tools::of(mpi).and(at(&KINDS, index))?;
    let elements = (0..ELEMENTS.len()).map(|place| (INT, place * size_of::<i32>())).collect();
    let (verbosity, binding) = (ToolVerbosity::UserBasic, ToolBinding::NoObject);
    Ok((name, verbosity, elements, enumeration::OF_ELEMENTS, Info::default(), help, binding))
}

pub fn t_event_read(mpi: &Mpi, instance: Token, index: i32) -> Result<[u8; 4]> {
    Ok(at(&Tools::of(mpi)?.listeners.instance(instance)?.elements, index)?.to_ne_bytes())
}

pub fn t_event_copy(mpi: &Mpi, instance: Token) -> Result<Vec<u8>> {
    Ok(Tools::of(mpi)?.listeners.instance(instance)?.elements.map(i32::to_ne_bytes).concat())
}

pub fn t_event_get_timestamp(mpi: &Mpi, instance: Token) -> Result<i64> {
    Ok(Tools::of(mpi)?.listeners.instance(instance)?.timestamp)
}

pub fn t_event_get_source(mpi: &Mpi, instance: Token) -> Result<usize> {
    Tools::of(mpi)?.listeners.instance(instance).map(|_| 0)
}
