//! Whether a collective access goes through aggregators, and which serves what. Every rank works
//! this out from the same facts.

use std::ops::Range;

use super::Team;
use crate::io::Direction;
use crate::io::hints::{Hint, Hints, Switch};
use crate::io::region::Region;

/// Runs of this mean length cost less as system calls of their own than as two more copies.
const LONG_LOCAL_READ: usize = 2 << 10;
const LONG_LOCAL_WRITE: usize = 32 << 10;
const LONG_REMOTE: usize = 1 << 20;
/// A few local system calls on each rank take less time than a round.
const FEW_RUNS: usize = 4;
/// No access is spread more thinly than this over the aggregators.
const SHORTEST_SHARE: usize = 64 << 10;
/// Windows begin at multiples of this, unless the size of a stripe is known.
const PAGE: usize = 4 << 10;

/// One rank's access, in summary.
pub(super) struct Demand {
    pub span: Range<isize>,
    bytes: usize,
    runs: usize,
}

impl Demand {
    pub fn of(region: &Region, grain: usize) -> Demand {
        let (span, bytes) = (region.span(), region.len());
        let runs = if span.len() == bytes { bytes.min(1) } else { bytes.div_ceil(grain.max(1)) };
        Demand { span, bytes, runs }
    }

    pub fn encode(&self) -> [usize; 4] {
        [self.span.start as usize, self.span.end as usize, self.bytes, self.runs]
    }

    pub fn decode([start, end, bytes, runs]: [usize; 4]) -> Demand {
        Demand { span: start as isize..end as isize, bytes, runs }
    }

    pub fn meets(&self, window: &Range<isize>) -> bool {
        self.span.start.max(window.start) < self.span.end.min(window.end)
    }
}

pub(super) struct Plan<'a> {
    /// By rank.
    pub demands: Vec<Demand>,
    pub aggregators: &'a [usize],
    /// The first byte that anyone needs.
    pub start: isize,
    /// Where window 0 begins.
    origin: isize,
    /// The length of a window.
    pub window: usize,
}

impl<'a> Plan<'a> {
    /// `None` if each rank should move its own data.
    pub fn new(
        team: &'a Team,
        hints: Hints,
        direction: Direction,
        demands: Vec<Demand>,
    ) -> Option<Self> {
        let active = || demands.iter().filter(|demand| demand.bytes != 0);
        let start = active().map(|demand| demand.span.start).min()?;
        let end = active().map(|demand| demand.span.end).max()?;
        if hints.two_phase(direction) == Switch::Automatic
            && !pays(team, direction, active().collect())
        {
            return None;
        }
        let aggregators = &team.ranks[..hints.get(Hint::Aggregators)];
        let (most, unit) =
            (hints.get(Hint::WindowSize), hints.optional(Hint::StripeSize).unwrap_or(PAGE));
        let origin = start - start % unit as isize;
        let share = (origin..end).len().div_ceil(aggregators.len()).max(SHORTEST_SHARE);
        let most = if most >= unit { most - most % unit } else { most };
        let window = share.next_multiple_of(unit).min(most);
        Some(Plan { demands, aggregators, start, origin, window })
    }

    pub fn window_of(&self, offset: isize) -> usize {
        (offset - self.origin) as usize / self.window
    }

    pub fn bounds(&self, window: usize) -> Range<isize> {
        let edge = |index: usize| self.origin.saturating_add_unsigned(index * self.window);
        edge(window)..edge(window + 1)
    }

    pub fn aggregator(&self, window: usize) -> usize {
        self.aggregators[window % self.aggregators.len()]
    }
}

fn pays(team: &Team, direction: Direction, mut active: Vec<&Demand>) -> bool {
    let sum =
        |measure: fn(&Demand) -> usize| active.iter().map(|it| measure(it) as u128).sum::<u128>();
    let (runs, bytes) = (sum(|it| it.runs), sum(|it| it.bytes));
    let grain = (bytes / runs) as usize;
    if !team.is_local {
        return active.len() > 1 && grain < LONG_REMOTE;
    }
    let long = if direction == Direction::Read { LONG_LOCAL_READ } else { LONG_LOCAL_WRITE };
    active.sort_unstable_by_key(|demand| demand.span.start);
    let interleave = active.array_windows().any(|[one, next]| next.span.start < one.span.end);
    interleave && grain < long && runs > (FEW_RUNS * active.len()) as u128
}
