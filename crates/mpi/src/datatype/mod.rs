//! Datatypes: their life and their properties. The `data` crate knows where their bytes lie.

mod array;
mod construct;
mod pack;
mod predefined;
mod recipe;
mod section;
mod signature;
mod stored;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use data::Layout;

use crate::attribute::Attributes;
use crate::constants::{Class, predefined_name};
use crate::{Error, Handle, Integer, Mpi, Result, Status};
pub use array::{type_create_darray, type_create_subarray};
pub use construct::*;
pub use pack::*;
pub use predefined::*;
use recipe::Recipe;
pub use recipe::{
    Sources, type_get_contents, type_get_contents_c, type_get_envelope, type_get_envelope_c,
};
pub use section::{Section, select};
pub(crate) use signature::Signature;
pub(crate) use stored::{Census, Tally};

pub struct Datatype {
    pub(crate) layout: Layout,
    pub(crate) attributes: Attributes,
    committed: Cell<bool>,
    /// One of it is a whole array section, however many partitions that has.
    pub(crate) is_section: Cell<bool>,
    /// Its latest handle.
    handle: Cell<Handle>,
    life: Cell<Life>,
    name: RefCell<Option<Box<[u8]>>>,
    recipe: Recipe,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Life {
    /// Predefined, or made by an `MPI_Type_create_f90_` call.
    Permanent,
    /// The program must free its handle this many times: `MPI_Type_get_contents` gives it again.
    /// At 0 the type lives on only as part of others, or in an operation that is under way.
    Held(usize),
}

impl Datatype {
    fn new(layout: Layout, recipe: Recipe, life: Life) -> Datatype {
        Datatype {
            layout,
            attributes: Attributes::default(),
            committed: Cell::new(life == Life::Permanent),
            is_section: Cell::new(false),
            handle: Cell::new(Handle::INVALID),
            life: Cell::new(life),
            name: RefCell::default(),
            recipe,
        }
    }

    #[inline(always)]
    pub(crate) fn is_committed(&self) -> bool {
        self.committed.get()
    }

    pub(crate) fn is_permanent(&self) -> bool {
        self.life.get() == Life::Permanent
    }

    pub(crate) fn handle(&self) -> Handle {
        self.handle.get()
    }

    fn name(&self) -> Box<[u8]> {
        let given = self.name.borrow().clone();
        given
            .unwrap_or_else(|| predefined_name(self.handle()).unwrap_or_default().as_bytes().into())
    }

    /// For error messages.
    pub(crate) fn label(&self) -> String {
        match &*self.name() {
            [] => format!("a derived datatype of {} bytes", self.layout.size()),
            name => String::from_utf8_lossy(name).into(),
        }
    }

    fn enter_table(self: &Rc<Self>, mpi: &Mpi) -> Result<Handle> {
        self.handle.set(mpi.datatypes.insert(self.clone())?);
        Ok(self.handle())
    }

    /// A handle for the program, which it must free unless the type is permanent.
    pub(crate) fn lend(self: &Rc<Self>, mpi: &Mpi) -> Result<Handle> {
        if let Life::Held(holders) = self.life.get() {
            if holders == 0 {
                self.enter_table(mpi)?;
            }
            self.life.set(Life::Held(holders + 1));
        }
        Ok(self.handle())
    }
}

pub fn type_commit(mpi: &Mpi, handle: &mut Handle) -> Result<()> {
    mpi.datatypes.with("datatype", *handle, |datatype| datatype.committed.set(true))
}

pub fn type_free(mpi: &Mpi, handle: &mut Handle) -> Result<()> {
    let datatype = mpi.datatypes.get("datatype", *handle)?;
    let Life::Held(holders) = datatype.life.get() else {
        return Err(Error::new(
            Class::Type,
            format!("datatype is {}, which is predefined", datatype.label()),
        )
        .help("free only the datatypes that the program made"));
    };
    if holders == 1 {
        datatype.attributes.delete_all(mpi, *handle)?;
        mpi.datatypes.remove("datatype", handle)?;
    }
    datatype.life.set(Life::Held(holders - 1));
    *handle = crate::constants::DATATYPE_NULL;
    Ok(())
}

pub fn type_size(_: &Mpi, datatype: &Datatype) -> Result<Integer> {
    Ok(Integer::Size(datatype.layout.size() as i64))
}

pub fn type_get_extent(_: &Mpi, datatype: &Datatype) -> Result<(isize, isize)> {
    Ok((datatype.layout.lower_bound(), datatype.layout.extent()))
}

pub fn type_get_true_extent(_: &Mpi, datatype: &Datatype) -> Result<(isize, isize)> {
    Ok((datatype.layout.true_lower_bound(), datatype.layout.true_extent()))
}

pub fn type_extent(_: &Mpi, datatype: &Datatype) -> Result<isize> {
    Ok(datatype.layout.extent())
}

pub fn type_lb(_: &Mpi, datatype: &Datatype) -> Result<isize> {
    Ok(datatype.layout.lower_bound())
}

pub fn type_ub(_: &Mpi, datatype: &Datatype) -> Result<isize> {
    Ok(datatype.layout.lower_bound().wrapping_add(datatype.layout.extent()))
}

pub fn type_get_name(mpi: &Mpi, datatype: Handle) -> Result<Box<[u8]>> {
    let datatype = mpi.datatypes.get_unless_null("datatype", datatype)?;
    Ok(datatype.map_or_else(|| b"MPI_DATATYPE_NULL"[..].into(), |datatype| datatype.name()))
}

pub fn type_set_name(_: &Mpi, datatype: &Datatype, name: &[u8]) -> Result<()> {
    datatype.name.replace(Some(crate::argument::object_name(name)));
    Ok(())
}

pub fn get_address(location: *mut u8) -> Result<isize> {
    Ok(location.expose_provenance().cast_signed())
}

pub fn aint_add(base: isize, displacement: isize) -> isize {
    base.wrapping_add(displacement)
}

pub fn aint_diff(first: isize, second: isize) -> isize {
    first.wrapping_sub(second)
}

#[inline]
pub fn get_count(_: &Mpi, status: &Status, datatype: &Datatype) -> Result<Integer> {
    Ok(match datatype.layout.size() {
        0 if status.bytes == 0 => Integer::Size(0),
        size @ 1.. if status.bytes.is_multiple_of(size) => {
            Integer::Size((status.bytes / size) as i64)
        }
        _ => Integer::Undefined,
    })
}

pub fn get_elements(_: &Mpi, status: &Status, datatype: &Datatype) -> Result<Integer> {
    let elements = datatype.layout.elements_in(status.bytes);
    Ok(elements.map_or(Integer::Undefined, |elements| Integer::Size(elements as i64)))
}

pub fn status_set_elements(
    _: &Mpi,
    status: &mut Status,
    datatype: &Datatype,
    count: i64,
) -> Result<()> {
    let elements =
        usize::try_from(count).map_err(|_| Error::negative(Class::Count, "count", count))?;
    status.bytes = datatype.layout.bytes_in(elements).ok_or_else(|| {
        Error::new(
            Class::Count,
            format!("count is {count}, more than a message of {} can hold", datatype.label()),
        )
    })?;
    Ok(())
}
