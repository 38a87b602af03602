//! The constructors of parts of many-dimensional arrays.

use data::{GridAxis, SubarrayAxis};

use super::recipe::{Recipe, Sources};
use crate::constants::{Class, Combiner, Distribution, Order};
use crate::{Error, Handle, Integer, Mpi, Result};

pub fn type_create_subarray(
    mpi: &Mpi,
    sizes: &[i64],
    lens: &[i64],
    starts: &[i64],
    order: Order,
    old: Sources,
) -> Result<Handle> {
    let axis = |index: usize| {
        Ok(SubarrayAxis {
            size: at_least(1, "array_of_sizes", index, sizes[index])?,
            len: at_least(0, "array_of_subsizes", index, lens[index])?,
            start: at_least(0, "array_of_starts", index, starts[index])?,
        })
    };
    let layout = old.layout().subarray(&axes(sizes.len(), axis)?, layout_order(order));
    let recipe = Recipe::new(Combiner::Subarray, old).integers([sizes.len()]);
    recipe
        .counts(sizes)
        .counts(lens)
        .counts(starts)
        .integers([Integer::Order(order)])
        .make(mpi, layout)
}

pub fn type_create_darray(
    mpi: &Mpi,
    size: i32,
    rank: i32,
    sizes: &[i64],
    distributions: &[Distribution],
    arguments: &[Integer],
    grid: &[i32],
    order: Order,
    old: Sources,
) -> Result<Handle> {
    let axis = |index: usize| {
        let block = || match arguments[index] {
            Integer::Plain(block) => at_least(1, "array_of_dargs", index, block).map(Some),
            _ => Ok(None),
        };
        Ok(GridAxis {
            size: at_least(1, "array_of_gsizes", index, sizes[index])?,
            processes: at_least(1, "array_of_psizes", index, grid[index].into())?,
            distribution: match distributions[index] {
                Distribution::None => data::Distribution::None,
                Distribution::Block => data::Distribution::Block(block()?),
                Distribution::Cyclic => data::Distribution::Cyclic(block()?),
            },
        })
    };
    let axes = axes(sizes.len(), axis)?;
    if grid.iter().try_fold(1, |product: i32, processes| product.checked_mul(*processes))
        != Some(size)
    {
        return Err(Error::new(
            Class::Arg,
            format!("array_of_psizes is {grid:?}, whose product is not size, {size}"),
        ));
    }
    let place =
        usize::try_from(rank).map_err(|_| Error::negative(Class::Arg, "rank", rank.into()))?;
    let layout = old.layout().darray(place, &axes, layout_order(order));
    Recipe::new(Combiner::Darray, old)
        .integers([size, rank, sizes.len() as i32])
        .counts(sizes)
        .integers(distributions.iter().copied().map(Integer::Distribution))
        .integers(arguments.iter().copied())
        .integers(grid.iter().copied())
        .integers([Integer::Order(order)])
        .make(mpi, layout)
}

fn axes<T>(dimensions: usize, axis: impl Fn(usize) -> Result<T>) -> Result<Vec<T>> {
    if dimensions == 0 {
        return Err(Error::new(Class::Arg, "ndims is 0, and must be at least 1"));
    }
    (0..dimensions).map(axis).collect()
}

fn at_least(least: i64, array: &str, index: usize, value: i64) -> Result<usize> {
    if value < least {
        return Err(Error::new(
            Class::Arg,
            format!("{array}[{index}] is {value}, and must be at least {least}"),
        ));
    }
    Ok(value as usize)
}

pub(super) fn layout_order(order: Order) -> data::Order {
    match order {
        Order::C => data::Order::C,
        Order::Fortran => data::Order::Fortran,
    }
}
