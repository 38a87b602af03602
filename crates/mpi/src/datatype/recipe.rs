//! How a datatype was made, kept for `MPI_Type_get_envelope` and `MPI_Type_get_contents`.

use std::rc::Rc;

use data::{Layout, LayoutError};

use super::{Datatype, Life};
use crate::constants::{Class, Combiner};
use crate::{Error, Handle, Integer, Mpi, Result};

/// The datatypes that a constructor was given.
pub struct Sources {
    types: Vec<Rc<Datatype>>,
    /// The constructor was called in its large-count form.
    large: bool,
}

impl Sources {
    pub fn find(mpi: &Mpi, name: &str, handles: &[Handle], large: bool) -> Result<Sources> {
        let types = handles.iter().map(|handle| mpi.datatypes.get(name, *handle));
        Ok(Sources { types: types.collect::<Result<_>>()?, large })
    }

    /// The layout of the only one.
    pub(super) fn layout(&self) -> &Layout {
        &self.types[0].layout
    }

    pub(super) fn layouts(&self) -> impl Iterator<Item = &Layout> {
        self.types.iter().map(|datatype| &datatype.layout)
    }
}

/// A constructor's arguments, sorted into the arrays that the standard returns them in.
pub(super) struct Recipe {
    combiner: Combiner,
    integers: Vec<Integer>,
    addresses: Vec<i64>,
    large_counts: Vec<i64>,
    sources: Sources,
}

impl Recipe {
    pub fn new(combiner: Combiner, sources: Sources) -> Recipe {
        Recipe {
            combiner,
            integers: Vec::new(),
            addresses: Vec::new(),
            large_counts: Vec::new(),
            sources,
        }
    }

    /// For a constructor that has no large-count form.
    pub fn of(combiner: Combiner, types: &[Rc<Datatype>]) -> Recipe {
        Recipe::new(combiner, Sources { types: types.into(), large: false })
    }

    /// Arguments that are `int` in both forms.
    pub fn integers(mut self, values: impl IntoIterator<Item = impl Into<Integer>>) -> Recipe {
        self.integers.extend(values.into_iter().map(Into::into));
        self
    }

    /// Arguments that are `int`, or `MPI_Count` in the large form.
    pub fn counts(mut self, values: &[i64]) -> Recipe {
        if !self.sources.large {
            return self.integers(values.iter().copied());
        }
        self.large_counts.extend(values);
        self
    }

    /// Arguments that are `MPI_Aint`, or `MPI_Count` in the large form.
    pub fn addresses(mut self, values: &[i64]) -> Recipe {
        if self.sources.large { &mut self.large_counts } else { &mut self.addresses }
            .extend(values);
        self
    }

    /// Makes the datatype, and gives its handle.
    pub fn make(
        self,
        mpi: &Mpi,
        layout: std::result::Result<Layout, LayoutError>,
    ) -> Result<Handle> {
        Rc::new(Datatype::new(layout.map_err(refusal)?, self, Life::Held(0))).lend(mpi)
    }

    pub fn sources(&self) -> &[Rc<Datatype>] {
        &self.sources.types
    }

    pub fn arguments(&self) -> Arguments<'_> {
        let wide = if self.sources.large { &self.large_counts } else { &self.addresses };
        let (integers, wide) = (self.integers.iter(), wide.iter());
        Arguments { combiner: self.combiner, integers, wide, large: self.sources.large }
    }

    fn require_narrow(&self) -> Result<()> {
        if self.large_counts.is_empty() {
            return Ok(());
        }
        Err(Error::new(Class::Type, "datatype was made by a large-count call")
            .help("use MPI_Type_get_envelope_c and MPI_Type_get_contents_c"))
    }
}

pub(super) fn refusal(problem: LayoutError) -> Error {
    let class = if problem == LayoutError::TooDeep { Class::Type } else { Class::Arg };
    Error::new(class, problem.to_string())
}

/// Reads a recipe's arguments back, in the order and the kinds that they were given in.
pub(super) struct Arguments<'a> {
    pub combiner: Combiner,
    integers: std::slice::Iter<'a, Integer>,
    wide: std::slice::Iter<'a, i64>,
    large: bool,
}

impl Arguments<'_> {
    pub fn integer(&mut self) -> Integer {
        *self.integers.next().expect("the constructor had this argument")
    }

    pub fn int(&mut self) -> usize {
        self.number() as usize
    }

    fn number(&mut self) -> isize {
        let Integer::Plain(number) = self.integer() else { unreachable!("it was a number") };
        number as isize
    }

    pub fn address(&mut self) -> isize {
        *self.wide.next().expect("the constructor had this argument") as isize
    }

    pub fn count(&mut self) -> isize {
        if self.large { self.address() } else { self.number() }
    }

    /// A count that is not negative.
    pub fn length(&mut self) -> usize {
        self.count() as usize
    }

    pub fn lengths(&mut self, len: usize) -> Vec<usize> {
        (0..len).map(|_| self.length()).collect()
    }
}

pub fn type_get_envelope(
    mpi: &Mpi,
    datatype: &Datatype,
) -> Result<(usize, usize, usize, Combiner)> {
    datatype.recipe.require_narrow()?;
    let (integers, addresses, _, types, combiner) = type_get_envelope_c(mpi, datatype)?;
    Ok((integers, addresses, types, combiner))
}

pub fn type_get_envelope_c(
    _: &Mpi,
    datatype: &Datatype,
) -> Result<(usize, usize, usize, usize, Combiner)> {
    let Recipe { combiner, integers, addresses, large_counts, sources } = &datatype.recipe;
    Ok((integers.len(), addresses.len(), large_counts.len(), sources.types.len(), *combiner))
}

pub fn type_get_contents(
    mpi: &Mpi,
    datatype: &Datatype,
    max_integers: i32,
    max_addresses: i32,
    max_datatypes: i32,
) -> Result<(Vec<Integer>, Vec<i64>, Vec<Handle>)> {
    datatype.recipe.require_narrow()?;
    let (integers, addresses, _, types) = type_get_contents_c(
        mpi,
        datatype,
        max_integers.into(),
        max_addresses.into(),
        0,
        max_datatypes.into(),
    )?;
    Ok((integers, addresses, types))
}

type Contents = (Vec<Integer>, Vec<i64>, Vec<i64>, Vec<Handle>);

pub fn type_get_contents_c(
    mpi: &Mpi,
    datatype: &Datatype,
    max_integers: i64,
    max_addresses: i64,
    max_large_counts: i64,
    max_datatypes: i64,
) -> Result<Contents> {
    let Recipe { combiner, integers, addresses, large_counts, sources } = &datatype.recipe;
    if *combiner == Combiner::Named {
        return Err(Error::new(
            Class::Type,
            format!("datatype is {}, which has no contents", datatype.label()),
        )
        .help("stop where MPI_Type_get_envelope gives MPI_COMBINER_NAMED"));
    }
    for (name, room, needed) in [
        ("max_integers", max_integers, integers.len()),
        ("max_addresses", max_addresses, addresses.len()),
        ("max_large_counts", max_large_counts, large_counts.len()),
        ("max_datatypes", max_datatypes, sources.types.len()),
    ] {
        if room < needed as i64 {
            return Err(Error::new(
                Class::Arg,
                format!("{name} is {room}, but {needed} are needed"),
            )
            .help("MPI_Type_get_envelope gives the lengths"));
        }
    }
    let types = sources.types.iter().map(|source| source.lend(mpi)).collect::<Result<_>>()?;
    Ok((integers.clone(), addresses.clone(), large_counts.clone(), types))
}
