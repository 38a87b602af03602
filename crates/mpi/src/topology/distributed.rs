//! Graphs of which each rank knows only its own edges. Ranks keep the order that they had in the
//! parent.

use std::rc::Rc;

use coll::{Link, message};
use data::Buffer;

use super::{Neighbors, Topology, attach, lacks};
use crate::comm::Comm;
use crate::constants::Class;
use crate::info::Info;
use crate::{Error, Handle, Integer, Mpi, OpenArray, Result, call};

/// An argument that gives the weights of edges.
#[derive(Clone, Copy)]
pub enum Weights {
    Unweighted,
    /// `MPI_WEIGHTS_EMPTY` is an array with no items.
    Listed(OpenArray<i64>),
}

impl Weights {
    fn read(self, edges: usize) -> Result<Option<Vec<u32>>> {
        let Weights::Listed(array) = self else { return Ok(None) };
        let help = "pass MPI_UNWEIGHTED for no weights; MPI_WEIGHTS_EMPTY stands for no edges";
        naturals(array, edges).map(Some).map_err(|error| error.help(help))
    }
}

pub(crate) struct DistributedGraph {
    pub(super) neighbors: Rc<Neighbors>,
    /// Of the sources, and of the destinations.
    weights: Option<[Vec<u32>; 2]>,
}

impl DistributedGraph {
    fn topology(
        comm: &Comm,
        [sources, destinations]: [Vec<Option<usize>>; 2],
        weights: Option<[Vec<u32>; 2]>,
    ) -> (usize, Topology) {
        let neighbors = Rc::new(Neighbors { sources, destinations, are_paired: false });
        (
            comm.channel.size(),
            Topology::Distributed(Rc::new(DistributedGraph { neighbors, weights })),
        )
    }

    fn of(comm: &Comm) -> Result<&DistributedGraph> {
        match &comm.topology {
            Some(Topology::Distributed(graph)) => Ok(graph),
            _ => Err(lacks(comm, "distributed graph", "MPI_Dist_graph_create")),
        }
    }
}

fn length(name: &str, value: i32) -> Result<usize> {
    usize::try_from(value).map_err(|_| Error::negative(Class::Arg, name, value.into()))
}

fn naturals(array: OpenArray<i64>, len: usize) -> Result<Vec<u32>> {
    let check = |(index, value)| {
        let name = || format!("{}[{index}]", array.name());
        u32::try_from(value).map_err(|_| Error::negative(Class::Arg, &name(), value))
    };
    array.read(len)?.enumerate().map(check).collect()
}

/// Ranks of `comm`, or `None` for `MPI_PROC_NULL`.
fn ranks(comm: &Comm, array: OpenArray<Integer>, len: usize) -> Result<Vec<Option<usize>>> {
    let check = |(index, rank)| match rank {
        Integer::Plain(rank) if (rank as usize) < comm.channel.size() => Ok(Some(rank as usize)),
        Integer::ProcNull => Ok(None),
        _ => {
            let (name, label) = (array.name(), comm.label());
            Err(Error::new(Class::Rank, format!("{name}[{index}] is {rank}, which is not a rank"))
                .detail(format!("{label} has ranks 0 to {}", comm.channel.size() - 1)))
        }
    };
    array.read(len)?.enumerate().map(check).collect()
}

pub fn dist_graph_create_adjacent(
    mpi: &'static Mpi,
    comm_old: &Rc<Comm>,
    indegree: i32,
    sources: OpenArray<Integer>,
    source_weights: Weights,
    outdegree: i32,
    destinations: OpenArray<Integer>,
    destination_weights: Weights,
    _hints: Option<Rc<Info>>,
) -> Result<Handle> {
    comm_old.require_intra("comm_old")?;
    let describe = || {
        let (ins, outs) = (length("indegree", indegree)?, length("outdegree", outdegree)?);
        let ends = [ranks(comm_old, sources, ins)?, ranks(comm_old, destinations, outs)?];
        let weights = match (source_weights.read(ins)?, destination_weights.read(outs)?) {
            (Some(inward), Some(outward)) => Some([inward, outward]),
            (Some(listed), None) | (None, Some(listed)) if !listed.is_empty() => {
                if listed.len() < ins + outs {
                    let summary = "only one of sourceweights and destweights is MPI_UNWEIGHTED";
                    return Err(Error::new(Class::Arg, summary)
                        .help("give weights for all edges, or for none"));
                }
                Some(if ins == 0 { [Vec::new(), listed] } else { [listed, Vec::new()] })
            }
            _ => None,
        };
        Ok(DistributedGraph::topology(comm_old, ends, weights))
    };
    attach(mpi, comm_old, describe())
}

/// An edge as one of its ends learns of it: the direction, the other end, and the weight.
type HalfEdge = [u32; 3];
const INWARD: u32 = 0;
const OUTWARD: u32 = 1;
const NOBODY: u32 = u32::MAX;

pub fn dist_graph_create(
    mpi: &'static Mpi,
    comm_old: &Rc<Comm>,
    n: i32,
    sources: OpenArray<Integer>,
    degrees: OpenArray<i64>,
    destinations: OpenArray<Integer>,
    weights: Weights,
    _hints: Option<Rc<Info>>,
) -> Result<Handle> {
    comm_old.require_intra("comm_old")?;
    let mut letters = vec![Vec::<HalfEdge>::new(); comm_old.channel.size()];
    let mut sort_edges = || {
        let n = length("n", n)?;
        let (sources, degrees) = (ranks(comm_old, sources, n)?, naturals(degrees, n)?);
        let count = degrees.iter().map(|&degree| degree as usize).sum();
        let (destinations, weights) = (ranks(comm_old, destinations, count)?, weights.read(count)?);
        let sources = sources.into_iter().zip(degrees);
        let sources =
            sources.flat_map(|(source, degree)| std::iter::repeat_n(source, degree as usize));
        for (edge, (from, to)) in sources.zip(destinations).enumerate() {
            let weight = weights.as_ref().map_or(1, |weights| weights[edge]);
            for (end, direction, other) in [(from, OUTWARD, to), (to, INWARD, from)] {
                let other = other.map_or(NOBODY, |rank| rank as u32);
                end.into_iter().for_each(|end| letters[end].push([direction, other, weight]));
            }
        }
        Ok(())
    };
    // A rank whose arguments are bad still takes part, with no edges.
    let sorted = sort_edges();
    let mine = call::blocking(mpi, comm_old, async |call| deliver(&call.link(), letters).await)?;
    let (mut ends, mut listed) = <([Vec<_>; 2], [Vec<_>; 2])>::default();
    for [direction, other, weight] in mine {
        ends[direction as usize].push((other != NOBODY).then_some(other as usize));
        listed[direction as usize].push(weight);
    }
    let weights = matches!(weights, Weights::Listed(_)).then_some(listed);
    attach(mpi, comm_old, sorted.map(|()| DistributedGraph::topology(comm_old, ends, weights)))
}

/// Gives each rank its letters, in the order of their writers. Both ends of an edge that is
/// repeated therefore list its copies in one order. Only letters that hold something are messages.
async fn deliver(link: &impl Link, mut letters: Vec<Vec<HalfEdge>>) -> Vec<HalfEdge> {
    let mut sent: Vec<u64> = letters.iter().map(|letter| letter.len() as u64).collect();
    let mut expected = vec![0_u64; link.size()];
    message::alltoall(link, Buffer::from_slice(&mut sent), Buffer::from_slice(&mut expected)).await;
    let mut received: Vec<_> = expected.iter().map(|&len| vec![[0; 3]; len as usize]).collect();
    let (outgoing, incoming) = (views(&mut letters), views(&mut received));
    message::alltoallv(link, |rank| outgoing[rank], |rank| incoming[rank]).await;
    received.concat()
}

fn views(letters: &mut [Vec<HalfEdge>]) -> Vec<Buffer<'_>> {
    letters.iter_mut().map(|letter| Buffer::from_slice(letter.as_flattened_mut())).collect()
}

pub fn dist_graph_neighbors_count(_: &Mpi, comm: &Comm) -> Result<(usize, usize, bool)> {
    let DistributedGraph { neighbors, weights } = DistributedGraph::of(comm)?;
    Ok((neighbors.indegree(), neighbors.outdegree(), weights.is_some()))
}

type Adjacency = (Vec<Integer>, Vec<u32>, Vec<Integer>, Vec<u32>);

pub fn dist_graph_neighbors(_: &Mpi, comm: &Comm) -> Result<Adjacency> {
    let DistributedGraph { neighbors, weights } = DistributedGraph::of(comm)?;
    let [sources, destinations] = [&neighbors.sources, &neighbors.destinations].map(|ranks| {
        ranks.iter().map(|rank| rank.map_or(Integer::ProcNull, Integer::from)).collect()
    });
    let [inward, outward] = weights.clone().unwrap_or_default();
    Ok((sources, inward, destinations, outward))
}
