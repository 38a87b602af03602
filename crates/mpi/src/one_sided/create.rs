//! The calls that make and free windows.

use std::rc::Rc;

use super::assemble::{Card, discard, make};
use super::pointer;
use crate::comm::Comm;
use crate::constants::{Class, Flavor};
use crate::info::Info;
use crate::{Error, Handle, Mpi, Result, collective, memory};

pub fn win_create(
    mpi: &'static Mpi,
    base: *mut u8,
    size: isize,
    disp_unit: i64,
    info: Option<Rc<Info>>,
    comm: &Rc<Comm>,
) -> Result<Handle> {
    let base = base.expose_provenance();
    let card = check_memory(base, size).and_then(|size| {
        let (disp_unit, is_on_device) =
            (check_unit(disp_unit)?, size > 0 && mpi.devices.holds(base));
        Ok(Card { base, size, disp_unit, is_on_device, ..Card::default() })
    });
    Ok(make(mpi, Flavor::Create, card, info.as_deref(), comm)?.handle)
}

pub fn win_create_dynamic(
    mpi: &'static Mpi,
    info: Option<Rc<Info>>,
    comm: &Rc<Comm>,
) -> Result<Handle> {
    let card = Card { disp_unit: 1, ..Card::default() };
    Ok(make(mpi, Flavor::Dynamic, Ok(card), info.as_deref(), comm)?.handle)
}

pub fn win_allocate(
    mpi: &'static Mpi,
    size: isize,
    disp_unit: i64,
    info: Option<Rc<Info>>,
    comm: &Rc<Comm>,
) -> Result<(*mut u8, Handle)> {
    allocate(mpi, Flavor::Allocate, size, disp_unit, info.as_deref(), comm)
}

pub fn win_allocate_shared(
    mpi: &'static Mpi,
    size: isize,
    disp_unit: i64,
    info: Option<Rc<Info>>,
    comm: &Rc<Comm>,
) -> Result<(*mut u8, Handle)> {
    allocate(mpi, Flavor::Shared, size, disp_unit, info.as_deref(), comm)
}

fn allocate(
    mpi: &'static Mpi,
    flavor: Flavor,
    size: isize,
    disp_unit: i64,
    info: Option<&Info>,
    comm: &Rc<Comm>,
) -> Result<(*mut u8, Handle)> {
    let card = check_size(size).and_then(|size| {
        let (disp_unit, alignment) = (check_unit(disp_unit)?, memory::alignment(info)?);
        Ok(Card { size, disp_unit, alignment, ..Card::default() })
    });
    let win = make(mpi, flavor, card, info, comm)?;
    Ok((pointer(win.members[win.me()].base), win.handle))
}

fn check_size(size: isize) -> Result<usize> {
    usize::try_from(size).map_err(|_| Error::negative(Class::Size, "size", size as i64))
}

/// Checks memory of the program's own, and gives its size.
pub(super) fn check_memory(base: usize, size: isize) -> Result<usize> {
    let size = check_size(size)?;
    if base.checked_add(size).is_none() {
        return Err(Error::new(
            Class::Size,
            format!("size is {size}, which is more than lies above base"),
        ));
    }
    if base == 0 && size > 0 {
        return Err(Error::null_pointer("base").help("check that the memory was allocated"));
    }
    Ok(size)
}

fn check_unit(disp_unit: i64) -> Result<usize> {
    usize::try_from(disp_unit).ok().filter(|&unit| unit > 0).ok_or_else(|| {
        Error::new(Class::Disp, format!("disp_unit is {disp_unit}, and must be positive"))
            .help("pass 1 for displacements in bytes")
    })
}

pub fn win_free(mpi: &'static Mpi, handle: &mut Handle) -> Result<()> {
    let win = mpi.wins.get("win", *handle)?;
    win.require_no_epoch()?;
    win.attributes.delete_all(mpi, *handle)?;
    // Others may hold locks on this rank's part until they get here.
    collective::barrier(mpi, &win.comm)?;
    discard(mpi, &win, handle)
}
