//! Collective buffering: many ranks' short pieces reach the file as a few long ones.
//!
//! The file is cut into windows, which are dealt in turn to the aggregators. In a round, each
//! aggregator serves one window. A rank sends it a list of runs, in which a regular pattern is one
//! entry, and the data is received straight into place in the window, or sent straight from it.
//! A round ends with one reduction, which finds the next window that anyone needs, and any failure.

mod coverage;
mod plan;
mod round;

use std::cell::Cell;

use coll::Link;
use data::{Buffer, Scratch};
use rustc_hash::FxHashMap;

use super::hints::Switch;
use super::region::Region;
use super::{Direction, File, agree};
use crate::comm::Comm;
use crate::{Mpi, Result};
use plan::{Demand, Plan};
use round::Round;

/// What a file's ranks know alike about each other.
pub(super) struct Team {
    /// The first rank of each node, then the second of each, and so on. Aggregators come first.
    ranks: Box<[usize]>,
    pub nodes: usize,
    /// On every rank, the file is on a local file system.
    pub is_local: bool,
    pub is_regular: bool,
    /// The memory of the latest window, whose pages are mapped already.
    spare: Cell<Option<Scratch>>,
}

impl Team {
    pub fn new(mpi: &Mpi, comm: &Comm, is_local: bool, is_regular: bool) -> Team {
        let mut seen = FxHashMap::default();
        let place_in_node =
            |peer| *seen.entry(mpi.engine().node_of(peer)).and_modify(|it| *it += 1).or_insert(0);
        let places: Vec<u32> = comm.channel.peers().iter().copied().map(place_in_node).collect();
        let mut ranks: Box<[usize]> = (0..places.len()).collect();
        ranks.sort_by_key(|rank| places[*rank]);
        Team { ranks, nodes: seen.len(), is_local, is_regular, spare: Cell::new(None) }
    }
}

/// Says how many of this rank's bytes moved. If an aggregator fails, the call does on every rank.
pub(super) async fn transfer(
    link: &impl Link,
    file: &File,
    direction: Direction,
    region: &Region,
    bytes: Buffer<'_>,
) -> (usize, Result<()>) {
    let (hints, alone) = (file.hints.get(), || file.transfer(direction, region, bytes));
    let is_refused = hints.two_phase(direction) == Switch::Disable;
    if link.size() == 1 || is_refused || file.atomic.get() || !file.team.is_regular {
        return alone();
    }
    let shared = shareable(file, direction, region);
    let mut rest = shared.clone().unwrap_or_else(|| Region { positions: 0..0, ..region.clone() });
    let demands = agree::from_each(link, Demand::of(&rest, file.view().grain).encode()).await;
    let demands = demands.into_iter().map(Demand::decode).collect();
    let Some(plan) = Plan::new(&file.team, hints, direction, demands) else { return alone() };

    let mut memory = file.team.spare.take().filter(|spare| spare.view().len() >= plan.window);
    let (mut next, mut moved) = (plan.start, 0);
    let result = loop {
        let memory = &mut memory;
        let rest_of_bytes = bytes.range(moved, rest.len());
        let round = Round { link, file, direction, plan: &plan, first: plan.window_of(next) };
        let served = round.run(&mut rest, rest_of_bytes, memory).await;
        let wanted = if rest.len() == 0 { u64::MAX } else { rest.span().start as u64 };
        match agree::least(link, served.map(|()| ((), [wanted; 2]))).await {
            Ok(((), [wanted, _])) => {
                moved += rest_of_bytes.len() - rest.len();
                let Ok(offset) = isize::try_from(wanted) else { break Ok(()) };
                next = offset;
            }
            Err(error) => break Err(error),
        }
    };
    file.team.spare.set(memory);
    if shared.is_none() && result.is_ok() { alone() } else { (moved, result) }
}

/// What this rank can leave to the aggregators: for a read, as much as the file has.
fn shareable(file: &File, direction: Direction, region: &Region) -> Option<Region> {
    let mut region = region.is_ascending.then(|| region.clone())?;
    if direction == Direction::Read && region.len() != 0 {
        region.positions.end = region.reaching(file.size().ok()? as isize);
    }
    Some(region)
}
