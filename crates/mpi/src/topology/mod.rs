//! Process topologies: the shape that a communicator gives its ranks. It is fixed when the
//! communicator is made, and duplicates share it.

mod cartesian;
mod dims;
mod distributed;
mod graph;
mod hardware;
mod neighbors;

pub use cartesian::{cart_coords, cart_create, cart_get, cart_map, cart_rank};
pub use cartesian::{cart_shift, cart_sub, cartdim_get};
pub use dims::dims_create;
pub use distributed::{Weights, dist_graph_create, dist_graph_create_adjacent};
pub use distributed::{dist_graph_neighbors, dist_graph_neighbors_count};
pub use graph::{graph_create, graph_get, graph_map, graphdims_get};
pub use graph::{graph_neighbors, graph_neighbors_count};
pub use hardware::get_hw_resource_info;
pub(crate) use hardware::{LEVELS, Level};
pub(crate) use neighbors::Neighbors;
pub use neighbors::degrees;

use std::rc::Rc;

use crate::comm::{self, Comm};
use crate::constants::{COMM_NULL, Class, TopologyKind};
use crate::{Error, Handle, Mpi, Result};

#[derive(Clone)]
pub(crate) enum Topology {
    Cartesian(Rc<cartesian::Grid>),
    Graph(Rc<graph::Graph>),
    Distributed(Rc<distributed::DistributedGraph>),
}

/// Lays a topology of so many ranks over the first ranks of `parent`. A rank that failed to
/// describe it answers the roll call all the same, and the others fail for its absence.
fn attach(
    mpi: &'static Mpi,
    parent: &Rc<Comm>,
    described: Result<(usize, Topology)>,
) -> Result<Handle> {
    let is_member = described.as_ref().is_ok_and(|(size, _)| parent.channel.rank() < *size);
    let comm = comm::partition(mpi, parent, is_member.then_some(0), 0)?;
    let (size, topology) = described?;
    let Some(mut comm) = comm else { return Ok(COMM_NULL) };
    if comm.channel.size() != size {
        return Err(Error::new(
            Class::Topology,
            "the ranks did not all describe the same topology",
        )
        .detail(format!("it should have {size} ranks, but {} joined it", comm.channel.size()))
        .help("see whether the call failed on another rank, or had other sizes there"));
    }
    comm.topology = Some(topology);
    comm.register(mpi, parent)
}

#[cold]
fn lacks(comm: &Comm, kind: &str, maker: &str) -> Error {
    Error::new(Class::Topology, format!("{} has no {kind} topology", comm.label()))
        .help(format!("pass the communicator that {maker} returned"))
}

/// Checks a number of dimensions.
pub fn dimensions(name: &str, count: i32) -> Result<usize> {
    usize::try_from(count).map_err(|_| Error::negative(Class::Dims, name, count.into()))
}

pub fn topo_test(_: &Mpi, comm: &Comm) -> Result<TopologyKind> {
    Ok(match comm.topology {
        Some(Topology::Cartesian(_)) => TopologyKind::Cart,
        Some(Topology::Graph(_)) => TopologyKind::Graph,
        Some(Topology::Distributed(_)) => TopologyKind::DistGraph,
        None => TopologyKind::Undefined,
    })
}
