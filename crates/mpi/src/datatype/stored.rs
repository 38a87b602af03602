//! A datatype as a file holds it, where the predefined types have other sizes.

use std::rc::Rc;

use data::{GridAxis, Layout, LayoutError, SubarrayAxis};
use rustc_hash::FxHashMap;

use super::Datatype;
use super::array::layout_order;
use super::recipe::{Arguments, refusal};
use crate::constants::{Class, Combiner, Distribution};
use crate::{Error, Integer, Result};

/// Gives the bytes that a predefined datatype takes in the file.
type Sizes<'a> = &'a dyn Fn(&Datatype) -> Result<usize>;

/// Works something out for `datatype` from the same for its sources, once for each distinct type.
pub(super) fn derive<T: Clone>(
    datatype: &Rc<Datatype>,
    known: &mut FxHashMap<*const Datatype, T>,
    rule: &impl Fn(&Datatype, Vec<T>) -> Result<T>,
) -> Result<T> {
    if let Some(value) = known.get(&Rc::as_ptr(datatype)) {
        return Ok(value.clone());
    }
    let sources = datatype.recipe.sources().iter().map(|source| derive(source, known, rule));
    let value = rule(datatype, sources.collect::<Result<_>>()?)?;
    known.insert(Rc::as_ptr(datatype), value.clone());
    Ok(value)
}

impl Datatype {
    /// The same constructors on other sizes: displacements in elements scale, those in bytes do
    /// not, and nothing is aligned.
    pub(crate) fn rescaled(self: &Rc<Self>, sizes: Sizes<'_>) -> Result<Layout> {
        derive(self, &mut FxHashMap::default(), &|datatype, sources: Vec<Layout>| {
            let layout = match sources.first() {
                Some(_) => replay(datatype.recipe.arguments(), &sources),
                None if datatype.layout.size() == 0 => Ok(datatype.layout.clone()),
                None => Layout::basic(data::Basic::Byte).contiguous(sizes(datatype)?),
            };
            layout.map_err(refusal)
        })
    }
}

fn replay(
    mut given: Arguments<'_>,
    sources: &[Layout],
) -> std::result::Result<Layout, LayoutError> {
    let (old, combiner) = (&sources[0], given.combiner);
    match combiner {
        Combiner::Contiguous => old.contiguous(given.length()),
        Combiner::Vector => old.vector(given.length(), given.length(), given.count()),
        Combiner::Hvector => old.hvector(given.length(), given.length(), given.address()),
        Combiner::Resized => old.resized(given.address(), given.address()),
        Combiner::Indexed | Combiner::IndexedBlock => old.indexed(blocks(given)),
        Combiner::Hindexed | Combiner::HindexedBlock => old.hindexed(blocks(given)),
        Combiner::Struct => {
            Layout::structure(blocks(given).zip(sources).map(|((len, at), old)| (len, at, old)))
        }
        Combiner::Subarray => {
            let dimensions = given.int();
            let [sizes, lens, starts] = [(); 3].map(|()| given.lengths(dimensions));
            let axis = |at| SubarrayAxis { size: sizes[at], len: lens[at], start: starts[at] };
            old.subarray(&Vec::from_iter((0..dimensions).map(axis)), order(given.integer()))
        }
        Combiner::Darray => {
            let [_, rank, dimensions] = [(); 3].map(|()| given.int());
            let sizes = given.lengths(dimensions);
            let ways: Vec<Integer> = (0..2 * dimensions).map(|_| given.integer()).collect();
            let axis = |at: usize| GridAxis {
                size: sizes[at],
                distribution: distribution(ways[at], ways[dimensions + at]),
                processes: given.int(),
            };
            old.darray(rank, &Vec::from_iter((0..dimensions).map(axis)), order(given.integer()))
        }
        _ => Ok(old.clone()),
    }
}

/// The lengths and displacements of a list.
pub(super) fn blocks(mut given: Arguments<'_>) -> impl Iterator<Item = (usize, isize)> {
    let (count, combiner) = (given.length(), given.combiner);
    let lens = match combiner {
        Combiner::IndexedBlock | Combiner::HindexedBlock => vec![given.length(); count],
        _ => given.lengths(count),
    };
    lens.into_iter().map(move |len| match combiner {
        Combiner::Indexed | Combiner::IndexedBlock => (len, given.count()),
        _ => (len, given.address()),
    })
}

fn order(given: Integer) -> data::Order {
    let Integer::Order(order) = given else {
        unreachable!("an array's last argument is its order")
    };
    layout_order(order)
}

fn distribution(way: Integer, argument: Integer) -> data::Distribution {
    let block = if let Integer::Plain(block) = argument { Some(block as usize) } else { None };
    match way {
        Integer::Distribution(Distribution::Block) => data::Distribution::Block(block),
        Integer::Distribution(Distribution::Cyclic) => data::Distribution::Cyclic(block),
        _ => data::Distribution::None,
    }
}

/// An amount of data, in each of three measures.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    /// Packed bytes in memory.
    pub native: usize,
    /// Bytes in the file.
    pub stored: usize,
    /// Predefined datatypes.
    pub items: usize,
}

impl Tally {
    fn plus(self, times: usize, other: Tally) -> Tally {
        Tally {
            native: self.native + times * other.native,
            stored: self.stored.saturating_add(times.saturating_mul(other.stored)),
            items: self.items + times * other.items,
        }
    }
}

/// What a datatype holds, in order.
pub(crate) struct Census {
    pub total: Tally,
    /// So many of each type in turn; none, for a predefined one.
    parts: Vec<(usize, Rc<Census>)>,
}

impl Census {
    pub fn of(datatype: &Rc<Datatype>, sizes: Sizes<'_>) -> Result<Rc<Census>> {
        derive(datatype, &mut FxHashMap::default(), &|datatype, sources: Vec<Rc<Census>>| {
            let (native, given) = (datatype.layout.size(), datatype.recipe.arguments());
            let parts: Vec<_> = match &sources[..] {
                _ if native == 0 => Vec::new(),
                [] => {
                    let total = Tally { native, stored: sizes(datatype)?, items: 1 };
                    return Ok(Rc::new(Census { total, parts: Vec::new() }));
                }
                [only] => vec![(native / only.total.native, only.clone())],
                _ => blocks(given).map(|(len, _)| len).zip(sources).collect(),
            };
            let total =
                parts.iter().fold(Tally::default(), |sum, (len, it)| sum.plus(*len, it.total));
            if isize::try_from(total.stored).is_err() {
                return Err(Error::new(Class::Type, "datatype would be larger than any file"));
            }
            Ok(Rc::new(Census { total, parts }))
        })
    }

    /// The whole items at the start of an array of this type that come to at most `amount`. The
    /// type must have data.
    pub fn prefix(&self, amount: usize, measure: fn(&Tally) -> usize) -> Tally {
        let mut sum = Tally::default().plus(amount / measure(&self.total), self.total);
        for (len, part) in &self.parts {
            let rest = amount - measure(&sum);
            if rest < len * measure(&part.total) {
                return sum.plus(1, part.prefix(rest, measure));
            }
            sum = sum.plus(*len, part.total);
        }
        sum
    }
}
