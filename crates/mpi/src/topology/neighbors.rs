//! This rank's neighbours, in the order of their blocks in a neighbourhood collective.

use std::rc::Rc;

use super::Topology;
use crate::comm::Comm;
use crate::constants::Class;
use crate::{Error, Result};

/// A neighbour of `None` is `MPI_PROC_NULL`, whose block is left alone.
pub(crate) struct Neighbors {
    pub(super) sources: Vec<Option<usize>>,
    pub(super) destinations: Vec<Option<usize>>,
    /// They come in pairs, below and above on each axis of a grid.
    pub(super) are_paired: bool,
}

impl Neighbors {
    pub fn of(comm: &Comm) -> Result<Rc<Neighbors>> {
        match &comm.topology {
            Some(Topology::Cartesian(grid)) => Ok(grid.neighbors(comm.channel.rank())),
            Some(Topology::Graph(graph)) => graph.neighbors(comm.channel.rank()),
            Some(Topology::Distributed(graph)) => Ok(graph.neighbors.clone()),
            None => Err(Error::new(Class::Topology, format!("{} has no topology", comm.label()))
                .help(
                    "pass a communicator from MPI_Cart_create or MPI_Dist_graph_create_adjacent",
                )),
        }
    }

    pub fn indegree(&self) -> usize {
        self.sources.len()
    }

    pub fn outdegree(&self) -> usize {
        self.destinations.len()
    }

    /// Each block to send, and its rank.
    pub fn outgoing(&self) -> impl Iterator<Item = (usize, usize)> {
        self.destinations.iter().enumerate().filter_map(|(block, rank)| Some((block, (*rank)?)))
    }

    /// Each block to receive, and its rank, in the order that a rank sends them. What goes down an
    /// axis is sent first, and comes from above: that matters where one rank is on both sides.
    pub fn incoming(&self) -> impl Iterator<Item = (usize, usize)> {
        let blocks = (0..self.indegree()).map(|block| block ^ usize::from(self.are_paired));
        blocks.filter_map(|block| Some((block, self.sources[block]?)))
    }
}

/// How many blocks a neighbourhood collective receives, and how many it sends.
pub fn degrees(comm: &Comm) -> Result<(usize, usize)> {
    Neighbors::of(comm).map(|neighbors| (neighbors.indegree(), neighbors.outdegree()))
}
