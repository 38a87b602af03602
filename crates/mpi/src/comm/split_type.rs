//! Communicators of the ranks that share a resource.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use sys::topology::Confinement;

use super::Comm;
use super::hints::Hints;
use super::split::{partition, partition_among};
use crate::constants::{COMM_NULL, SplitType};
use crate::info::Info;
use crate::topology::{LEVELS, Level};
use crate::{Handle, Mpi, Result, session};

const HARDWARE_KEY: &[u8] = b"mpi_hw_resource_type";
const PROCESS_SET_KEY: &[u8] = b"mpi_pset_name";
const NODE: usize = 0;

/// Colours name what is shared, so ranks that ask for different things are never put together.
const UNGUIDED: u32 = LEVELS.len() as u32;
const PROCESS_SET: u32 = UNGUIDED + 1;
const COLORS_PER_INSTANCE: u32 = PROCESS_SET + 1;

pub fn comm_split_type(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    split_type: SplitType,
    key: i32,
    info: Option<Rc<Info>>,
) -> Result<Handle> {
    let hint = |key| info.as_ref().and_then(|info| info.get(key));
    // Open MPI's own types leave a rank that is not confined on its own, not without a part.
    let at_level = |name: &[u8]| {
        let alone = (comm.channel.rank() as u32 + 1) * COLORS_PER_INSTANCE + UNGUIDED;
        on_node(mpi, comm, Level::find(name).and_then(color_of).or(Some(alone)), key)
    };
    let part = match (split_type, hint(HARDWARE_KEY), hint(PROCESS_SET_KEY)) {
        (SplitType::Shared, ..) => on_node(mpi, comm, color_of(NODE), key),
        (SplitType::HwGuided | SplitType::ResourceGuided, Some(level), _) => {
            on_node(mpi, comm, Level::find(&level).and_then(color_of), key)
        }
        (SplitType::ResourceGuided, None, Some(name)) => in_process_set(mpi, comm, &name, key),
        (SplitType::HwUnguided, ..) => unguided(mpi, comm, key, info.as_deref()),
        (SplitType::Board | SplitType::Host | SplitType::Cu, ..) => at_level(b"node"),
        (SplitType::Socket, ..) => at_level(b"socket"),
        (SplitType::Numa, ..) => at_level(b"numa"),
        (SplitType::L3cache, ..) => at_level(b"l3cache"),
        (SplitType::L2cache, ..) => at_level(b"l2cache"),
        (SplitType::L1cache, ..) => at_level(b"l1cache"),
        (SplitType::Core, ..) => at_level(b"core"),
        (SplitType::Hwthread, ..) => at_level(b"hwthread"),
        (SplitType::Cluster, ..) => partition(mpi, comm, Some(0), key),
        _ => partition(mpi, comm, None, key),
    };
    let Some(part) = part? else { return Ok(COMM_NULL) };
    part.hints.set(Hints::default().updated(info.as_deref()));
    part.register(mpi, comm)
}

/// Of the instance of a level that this rank is confined to. Other nodes use the same colours.
fn color_of(level: usize) -> Option<u32> {
    match LEVELS[level].confinement()? {
        Confinement::Within(instance) => Some(instance as u32 * COLORS_PER_INSTANCE + level as u32),
        Confinement::Spread => None,
    }
}

fn on_node(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    color: Option<u32>,
    key: i32,
) -> Result<Option<Comm>> {
    partition_among(mpi, comm, color, key, |peer| mpi.engine().shares_node(peer))
}

/// Only a communicator that comes from a session has process sets.
fn in_process_set(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    name: &[u8],
    key: i32,
) -> Result<Option<Comm>> {
    let members = comm.session.as_ref().and_then(|_| session::process_set(mpi, name.trim_ascii()));
    let members: FxHashSet<_> = members.into_iter().flatten().collect();
    let color = (!members.is_empty()).then_some(PROCESS_SET);
    partition_among(mpi, comm, color, key, |peer| members.contains(&peer))
}

/// Splits at the largest level that sets some ranks apart, and names it in `info`. A part is the
/// whole on every rank or on none, so all stop at the same level.
fn unguided(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    key: i32,
    info: Option<&Info>,
) -> Result<Option<Comm>> {
    let sizes = |comm: &Comm| (comm.channel.size(), comm.within_group().size());
    for (index, level) in LEVELS.iter().enumerate() {
        let color = match level.confinement() {
            Some(_) if index != NODE => color_of(index),
            // Hardware that is not there sets nobody apart.
            _ => Some(UNGUIDED),
        };
        let part = on_node(mpi, comm, color, key)?;
        if part.as_ref().is_none_or(|part| sizes(part) != sizes(comm)) {
            info.filter(|_| part.is_some())
                .inspect(|it| it.set(HARDWARE_KEY, level.uri().as_bytes()));
            return Ok(part);
        }
    }
    Ok(None)
}
