//! Groups of the ranks that a list or some ranges name, or of all the others.

use super::{Group, create};
use crate::constants::Class;
use crate::{Error, Handle, Mpi, Result};

/// Distinct ranks of a group. A repeat is an error, so no list or range is followed for more steps
/// than the group has ranks.
struct Selection<'a> {
    group: &'a Group,
    in_order: Vec<usize>,
    chosen: Vec<bool>,
}

impl<'a> Selection<'a> {
    fn empty(group: &'a Group) -> Self {
        Selection { group, in_order: Vec::new(), chosen: vec![false; group.peers.len()] }
    }

    fn of_list(group: &'a Group, ranks: &[i32]) -> Result<Self> {
        let mut selection = Selection::empty(group);
        for (index, &rank) in ranks.iter().enumerate() {
            selection.add("ranks", index, rank.into())?;
        }
        Ok(selection)
    }

    fn of_ranges(group: &'a Group, ranges: &[[i32; 3]]) -> Result<Self> {
        let mut selection = Selection::empty(group);
        for (index, range) in ranges.iter().enumerate() {
            let [first, last, stride] = range.map(i64::from);
            if stride == 0 || (last - first) * stride.signum() < 0 {
                let summary = format!(
                    "ranges[{index}] cannot get from {first} to {last} in steps of {stride}"
                );
                return Err(Error::new(Class::Arg, summary).help(
                    "a range is {first, last, stride}, with a negative stride to count down",
                ));
            }
            for step in 0..=(last - first) / stride {
                selection.add("ranges", index, first + step * stride)?;
            }
        }
        Ok(selection)
    }

    fn add(&mut self, name: &str, index: usize, rank: i64) -> Result<()> {
        let rank = self.group.check_rank(name, index, rank)?;
        if std::mem::replace(&mut self.chosen[rank], true) {
            let summary = format!("{name}[{index}] names rank {rank} a second time");
            return Err(Error::new(Class::Rank, summary).help("name each rank at most once"));
        }
        self.in_order.push(rank);
        Ok(())
    }

    fn include(self, mpi: &Mpi) -> Result<Handle> {
        create(
            mpi,
            self.group.session.clone(),
            self.in_order.iter().map(|&rank| self.group.peers[rank]),
        )
    }

    fn exclude(self, mpi: &Mpi) -> Result<Handle> {
        let members = self.group.members().zip(self.chosen);
        create(
            mpi,
            self.group.session.clone(),
            members.filter_map(|(peer, chosen)| (!chosen).then_some(peer)),
        )
    }
}

pub fn group_incl(mpi: &Mpi, group: &Group, ranks: &[i32]) -> Result<Handle> {
    Selection::of_list(group, ranks)?.include(mpi)
}

pub fn group_excl(mpi: &Mpi, group: &Group, ranks: &[i32]) -> Result<Handle> {
    Selection::of_list(group, ranks)?.exclude(mpi)
}

pub fn group_range_incl(mpi: &Mpi, group: &Group, ranges: &[[i32; 3]]) -> Result<Handle> {
    Selection::of_ranges(group, ranges)?.include(mpi)
}

pub fn group_range_excl(mpi: &Mpi, group: &Group, ranges: &[[i32; 3]]) -> Result<Handle> {
    Selection::of_ranges(group, ranges)?.exclude(mpi)
}
