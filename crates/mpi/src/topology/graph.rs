//! Graphs that every rank describes whole. Ranks keep the order that they had in the parent.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{Neighbors, Topology, attach, lacks};
use crate::comm::Comm;
use crate::constants::Class;
use crate::{Error, Handle, Integer, Mpi, OpenArray, Result};

pub(crate) struct Graph {
    /// Where each node's edges end.
    index: Vec<usize>,
    edges: Vec<usize>,
    neighbors: OnceCell<Result<Rc<Neighbors>>>,
}

impl Graph {
    /// The graph that the program asks to lay over `comm`.
    fn over(
        comm: &Comm,
        nnodes: i32,
        index: OpenArray<i64>,
        edges: OpenArray<i64>,
    ) -> Result<Graph> {
        let size = comm.channel.size();
        let nodes =
            usize::try_from(nnodes).ok().filter(|&nodes| nodes <= size).ok_or_else(|| {
                Error::new(
                    Class::Arg,
                    format!("nnodes is {nnodes}, which does not fit {}", comm.label()),
                )
                .help(format!("pass a number from 0 to {size}"))
            })?;
        let mut total = 0;
        let index = index.read(nodes)?.enumerate().map(|(node, end)| {
            if end < std::mem::replace(&mut total, end) {
                let summary =
                    format!("index[{node}] is {end}, which gives node {node} a negative degree");
                return Err(Error::new(Class::Arg, summary)
                    .help("each entry counts the edges of its node and of all earlier ones"));
            }
            Ok(end as usize)
        });
        let index = index.collect::<Result<Vec<_>>>()?;
        let edges = edges.read(total as usize)?.enumerate().map(|(edge, node)| {
            usize::try_from(node).ok().filter(|&node| node < nodes).ok_or_else(|| {
                Error::new(Class::Rank, format!("edges[{edge}] is {node}, which is not a node"))
                    .detail(format!("the graph has {nodes} nodes, counted from 0"))
            })
        });
        Ok(Graph { index, edges: edges.collect::<Result<_>>()?, neighbors: OnceCell::new() })
    }

    fn of(comm: &Comm) -> Result<&Graph> {
        match &comm.topology {
            Some(Topology::Graph(graph)) => Ok(graph),
            _ => Err(lacks(comm, "graph", "MPI_Graph_create")),
        }
    }

    fn adjacent(&self, node: usize) -> &[usize] {
        &self.edges[node.checked_sub(1).map_or(0, |before| self.index[before])..self.index[node]]
    }

    /// Fails, on every rank alike, if a collective would wait for a block that nobody sends.
    pub(super) fn neighbors(&self, rank: usize) -> Result<Rc<Neighbors>> {
        let find = || {
            self.check_symmetric()?;
            let sources: Vec<_> = self.adjacent(rank).iter().copied().map(Some).collect();
            Ok(Rc::new(Neighbors { destinations: sources.clone(), sources, are_paired: false }))
        };
        self.neighbors.get_or_init(find).clone()
    }

    fn check_symmetric(&self) -> Result<()> {
        let leaving = |from| self.adjacent(from).iter().map(move |&to| (from, to));
        let mut forward: Vec<_> = (0..self.index.len()).flat_map(leaving).collect();
        let mut backward: Vec<_> = forward.iter().map(|&(from, to)| (to, from)).collect();
        forward.sort_unstable();
        backward.sort_unstable();
        let Some((one, other)) = forward.iter().zip(&backward).find(|(one, other)| one != other)
        else {
            return Ok(());
        };
        let (one, other) = one.min(other);
        Err(Error::new(Class::Topology, "the graph is not symmetric, as this collective needs")
            .detail(format!("nodes {one} and {other} do not list each other equally often"))
            .help("list each edge at both ends, or use MPI_Dist_graph_create_adjacent"))
    }
}

pub fn graph_create(
    mpi: &'static Mpi,
    comm_old: &Rc<Comm>,
    nnodes: i32,
    index: OpenArray<i64>,
    edges: OpenArray<i64>,
) -> Result<Handle> {
    comm_old.require_intra("comm_old")?;
    let graph = Graph::over(comm_old, nnodes, index, edges);
    attach(mpi, comm_old, graph.map(|graph| (graph.index.len(), Topology::Graph(Rc::new(graph)))))
}

pub fn graph_map(
    _: &Mpi,
    comm: &Comm,
    nnodes: i32,
    index: OpenArray<i64>,
    edges: OpenArray<i64>,
) -> Result<Integer> {
    comm.require_intra("comm")?;
    let (graph, rank) = (Graph::over(comm, nnodes, index, edges)?, comm.channel.rank());
    Ok(if rank < graph.index.len() { rank.into() } else { Integer::Undefined })
}

pub fn graphdims_get(_: &Mpi, comm: &Comm) -> Result<(usize, usize)> {
    Graph::of(comm).map(|graph| (graph.index.len(), graph.edges.len()))
}

pub fn graph_get(_: &Mpi, comm: &Comm) -> Result<(Vec<usize>, Vec<usize>)> {
    Graph::of(comm).map(|graph| (graph.index.clone(), graph.edges.clone()))
}

pub fn graph_neighbors_count(_: &Mpi, comm: &Comm, rank: i32) -> Result<usize> {
    Ok(Graph::of(comm)?.adjacent(comm.check_rank("rank", rank)?).len())
}

pub fn graph_neighbors(_: &Mpi, comm: &Comm, rank: i32) -> Result<Vec<usize>> {
    Ok(Graph::of(comm)?.adjacent(comm.check_rank("rank", rank)?).to_vec())
}
