//! Cartesian grids. Ranks run through a grid in row-major order, and keep the order that they had
//! in its parent. A grid of no dimensions has one rank.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{Neighbors, Topology, lacks};
use crate::comm::{self, Comm};
use crate::constants::{COMM_NULL, Class};
use crate::{Error, Handle, Integer, Mpi, OpenArray, Result};

pub(crate) struct Grid {
    axes: Vec<Axis>,
    size: usize,
    neighbors: OnceCell<Rc<Neighbors>>,
}

#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    periodic: bool,
    /// The difference in rank between neighbours.
    stride: usize,
}

impl Axis {
    fn coordinate(self, rank: usize) -> usize {
        rank / self.stride % self.len
    }

    /// The coordinate that `position` stands for, unless it is off the edge.
    fn wrap(self, position: i64) -> Option<usize> {
        let wrapped = position.rem_euclid(self.len as i64);
        (self.periodic || wrapped == position).then_some(wrapped as usize)
    }

    fn neighbor(self, rank: usize, steps: i64) -> Option<usize> {
        let here = self.coordinate(rank);
        let there = self.wrap(here as i64 + steps)?;
        Some(rank - here * self.stride + there * self.stride)
    }
}

impl Grid {
    /// From the length and periodicity of each axis.
    fn new(shape: impl Iterator<Item = (usize, bool)>) -> Grid {
        let mut axes: Vec<Axis> =
            shape.map(|(len, periodic)| Axis { len, periodic, stride: 1 }).collect();
        let mut size: usize = 1;
        for axis in axes.iter_mut().rev() {
            axis.stride = size;
            // A size that saturates fits no communicator.
            size = size.saturating_mul(axis.len);
        }
        Grid { axes, size, neighbors: OnceCell::new() }
    }

    /// The grid that the program asks to lay over the communicator called `name`.
    fn over(name: &str, comm: &Comm, dims: &[i32], periods: &[bool]) -> Result<Grid> {
        comm.require_intra(name)?;
        if let Some((index, len)) = dims.iter().enumerate().find(|&(_, &len)| len <= 0) {
            let summary = format!("dims[{index}] is {len}, and must be positive");
            return Err(Error::new(Class::Dims, summary)
                .help("MPI_Dims_create fills in the entries that are 0"));
        }
        let grid = Grid::new(dims.iter().map(|&len| len as usize).zip(periods.iter().copied()));
        if grid.size > comm.channel.size() {
            let shape = dims.iter().map(i32::to_string).collect::<Vec<_>>().join(" x ");
            let summary = format!("a grid of {shape} does not fit {}", comm.label());
            return Err(Error::new(Class::Dims, summary)
                .help(format!("keep the product of dims to {} at most", comm.channel.size())));
        }
        Ok(grid)
    }

    fn of(comm: &Comm) -> Result<&Grid> {
        match &comm.topology {
            Some(Topology::Cartesian(grid)) => Ok(grid),
            _ => Err(lacks(comm, "Cartesian", "MPI_Cart_create or MPI_Cart_sub")),
        }
    }

    /// Those of this process, which is `rank`.
    pub(super) fn neighbors(&self, rank: usize) -> Rc<Neighbors> {
        let find = || {
            let pair = |axis: &Axis| [-1, 1].map(|steps| axis.neighbor(rank, steps));
            let sources: Vec<_> = self.axes.iter().flat_map(pair).collect();
            Rc::new(Neighbors { destinations: sources.clone(), sources, are_paired: true })
        };
        self.neighbors.get_or_init(find).clone()
    }

    /// The coordinates of `rank`, for an array of `maxdims` items.
    fn coordinates(&self, rank: usize, maxdims: i32) -> Result<Vec<usize>> {
        let ndims = self.axes.len();
        if i64::from(maxdims) < ndims as i64 {
            let summary = format!("maxdims is {maxdims}, but the grid has {ndims} dimensions");
            return Err(Error::new(Class::Arg, summary)
                .help("MPI_Cartdim_get gives the length that the arrays need"));
        }
        Ok(self.axes.iter().map(|axis| axis.coordinate(rank)).collect())
    }

    /// Lays this grid over the ranks of `parent` that pass the same colour.
    fn attach(self, mpi: &'static Mpi, parent: &Rc<Comm>, color: Option<u32>) -> Result<Handle> {
        let Some(mut comm) = comm::partition(mpi, parent, color, 0)? else { return Ok(COMM_NULL) };
        if comm.channel.size() != self.size {
            return Err(Error::new(Class::Dims, "the ranks did not all describe the same grid")
                .help("pass the same dimensions on every rank"));
        }
        comm.topology = Some(Topology::Cartesian(Rc::new(self)));
        comm.register(mpi, parent)
    }
}

pub fn cart_create(
    mpi: &'static Mpi,
    comm_old: &Rc<Comm>,
    dims: &[i32],
    periods: &[bool],
) -> Result<Handle> {
    let grid = Grid::over("comm_old", comm_old, dims, periods)?;
    let color = (comm_old.channel.rank() < grid.size).then_some(0);
    grid.attach(mpi, comm_old, color)
}

pub fn cart_map(_: &Mpi, comm: &Comm, dims: &[i32], periods: &[bool]) -> Result<Integer> {
    let (grid, rank) = (Grid::over("comm", comm, dims, periods)?, comm.channel.rank());
    Ok(if rank < grid.size { rank.into() } else { Integer::Undefined })
}

pub fn cart_sub(mpi: &'static Mpi, comm: &Rc<Comm>, remain_dims: OpenArray<i64>) -> Result<Handle> {
    let axes = &Grid::of(comm)?.axes;
    let mut shape = Vec::new();
    // The rank at the origin of this rank's subgrid, which names it.
    let mut origin = comm.channel.rank();
    for (axis, remains) in axes.iter().zip(remain_dims.read(axes.len())?) {
        if remains != 0 {
            shape.push((axis.len, axis.periodic));
            origin -= axis.coordinate(origin) * axis.stride;
        }
    }
    Grid::new(shape.into_iter()).attach(mpi, comm, Some(origin as u32))
}

pub fn cartdim_get(_: &Mpi, comm: &Comm) -> Result<usize> {
    Ok(Grid::of(comm)?.axes.len())
}

pub fn cart_get(_: &Mpi, comm: &Comm, maxdims: i32) -> Result<(Vec<usize>, Vec<bool>, Vec<usize>)> {
    let grid = Grid::of(comm)?;
    let (dims, periods) = grid.axes.iter().map(|axis| (axis.len, axis.periodic)).unzip();
    Ok((dims, periods, grid.coordinates(comm.channel.rank(), maxdims)?))
}

pub fn cart_coords(_: &Mpi, comm: &Comm, rank: i32, maxdims: i32) -> Result<Vec<usize>> {
    Grid::of(comm)?.coordinates(comm.check_rank("rank", rank)?, maxdims)
}

pub fn cart_rank(_: &Mpi, comm: &Comm, coords: OpenArray<i64>) -> Result<usize> {
    let axes = &Grid::of(comm)?.axes;
    let mut rank = 0;
    for (index, (axis, position)) in axes.iter().zip(coords.read(axes.len())?).enumerate() {
        let coordinate = axis.wrap(position).ok_or_else(|| {
            Error::new(Class::Arg, format!("coords[{index}] is {position}, which is off the grid"))
                .detail(format!(
                    "dimension {index} runs from 0 to {} and is not periodic",
                    axis.len - 1
                ))
        })?;
        rank += coordinate * axis.stride;
    }
    Ok(rank)
}

pub fn cart_shift(_: &Mpi, comm: &Comm, direction: i32, disp: i32) -> Result<(Integer, Integer)> {
    let axes = &Grid::of(comm)?.axes;
    let axis =
        usize::try_from(direction).ok().and_then(|index| axes.get(index)).ok_or_else(|| {
            let summary = format!("direction is {direction}, which is not a dimension of the grid");
            Error::new(Class::Dims, summary)
                .detail(format!("the grid has {} dimensions, counted from 0", axes.len()))
        })?;
    let neighbor =
        |steps| axis.neighbor(comm.channel.rank(), steps).map_or(Integer::ProcNull, Integer::from);
    Ok((neighbor(-i64::from(disp)), neighbor(disp.into())))
}
