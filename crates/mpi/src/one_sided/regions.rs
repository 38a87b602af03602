//! The memory that is attached to a dynamic window. Only its owner knows where that is.

use std::cell::RefCell;
use std::collections::BTreeMap;

use data::Series;

use super::Win;
use crate::constants::{Class, Flavor};
use crate::{Error, Mpi, Result};

#[derive(Default)]
pub(super) struct Regions {
    /// The end of each, by its start. They do not overlap.
    ends: RefCell<BTreeMap<usize, usize>>,
    /// The starts of those that have no bytes. They expose nothing, but may be detached.
    empty: RefCell<Vec<usize>>,
}

impl Regions {
    /// A run may cross regions that adjoin.
    fn cover(&self, mut start: usize, end: usize) -> bool {
        let regions = self.ends.borrow();
        while start < end {
            match regions.range(..=start).next_back() {
                Some((_, &reach)) if reach > start => start = reach,
                _ => return false,
            }
        }
        true
    }
}

impl Win {
    /// Whether every run lies in this rank's part of the window.
    pub(super) fn exposes(&self, series: Series) -> bool {
        let mine = &self.members[self.me()];
        series.starts().map(isize::cast_unsigned).all(|start| {
            start.checked_add(series.len).is_some_and(|end| match self.flavor {
                Flavor::Dynamic => self.regions.cover(start, end),
                _ => mine.base <= start && end - mine.base <= mine.size,
            })
        })
    }

    fn require_dynamic(&self) -> Result<()> {
        if self.flavor == Flavor::Dynamic {
            return Ok(());
        }
        Err(Error::new(Class::RmaFlavor, format!("win has {}", self.flavor.name()))
            .help("memory is attached only to a window from MPI_Win_create_dynamic"))
    }
}

pub fn win_attach(mpi: &Mpi, win: &Win, base: *mut u8, size: isize) -> Result<()> {
    win.require_dynamic()?;
    let start = base.expose_provenance();
    let end = start + super::create::check_memory(start, size)?;
    if start == end {
        win.regions.empty.borrow_mut().push(start);
        return Ok(());
    }
    // The server may use the memory before any other call has noticed CUDA.
    mpi.devices.notice();
    let mut regions = win.regions.ends.borrow_mut();
    if let Some((other, reach)) = regions.range(..end).next_back().filter(|(_, it)| **it > start) {
        return Err(Error::new(Class::RmaAttach, "base and size overlap memory that is attached")
            .detail(format!(
                "they cover {start:#x} to {end:#x}; {other:#x} to {reach:#x} is attached"
            )));
    }
    regions.insert(start, end);
    Ok(())
}

pub fn win_detach(_: &Mpi, win: &Win, base: *mut u8) -> Result<()> {
    win.require_dynamic()?;
    let mut empty = win.regions.empty.borrow_mut();
    if let Some(index) = empty.iter().rposition(|&start| start == base.addr()) {
        empty.swap_remove(index);
    } else if win.regions.ends.borrow_mut().remove(&base.addr()).is_none() {
        return Err(Error::new(
            Class::Base,
            format!("base is {base:p}, where no attached memory begins"),
        )
        .help("pass what MPI_Win_attach was given, once"));
    }
    Ok(())
}
