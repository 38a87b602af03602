//! The place in a window that a call names.

#![allow(unsafe_code)]

use std::ops::Range;
use std::rc::Rc;

use data::{Buffer, Series};

use super::{Route, Win, pointer};
use crate::constants::{BYTE, Class, DATATYPE_NULL, Flavor};
use crate::datatype::Datatype;
use crate::errors::Responsible;
use crate::{Error, Handle, Integer, Mpi, Result};

/// Data that is copied on its way goes in batches of this many bytes, which is within the usual
/// eager limit and the second-level cache.
pub(super) const BATCH_BYTES: usize = 32 << 10;
const BATCH_SERIES: usize = 512;
/// What the kernel and adapters move in one piece.
const LONGEST_RUN: usize = 1 << 30;

/// The arguments as the program gave them.
#[derive(Clone, Copy)]
pub struct UserTarget {
    pub rank: Integer,
    pub displacement: isize,
    pub count: i64,
    pub datatype: Handle,
    pub datatype_name: &'static str,
}

/// It lies within the member's part, unless the window is dynamic and only the member can tell.
pub struct Target {
    pub(super) rank: usize,
    /// In the address space of the member's `base`.
    address: usize,
    count: usize,
    pub(super) datatype: Rc<Datatype>,
}

/// Some of a target's packed bytes, and the addresses that they have.
pub(super) struct Batch {
    pub bytes: Range<usize>,
    pub series: Vec<Series>,
}

impl UserTarget {
    /// `None` stands for `MPI_PROC_NULL`.
    pub fn check(self, mpi: &Mpi, win: &Win) -> Result<Option<Target>> {
        let UserTarget { rank, displacement, count, datatype, datatype_name } = self;
        let count = usize::try_from(count)
            .map_err(|_| Error::negative(Class::Count, "target_count", count))?;
        let datatype = if count == 0 && datatype == DATATYPE_NULL { BYTE } else { datatype };
        let datatype = mpi.datatypes.get(datatype_name, datatype)?;
        let Some(rank) = win.check_rank("target_rank", rank)? else { return Ok(None) };
        let member = &win.members[rank];
        let address =
            member.base.wrapping_add_signed(displacement.wrapping_mul(member.disp_unit as isize));
        let target = Target { rank, address, count, datatype };
        target.check_bounds(win, displacement, datatype_name)?;
        Ok(Some(target))
    }
}

impl Target {
    fn check_bounds(&self, win: &Win, displacement: isize, name: &str) -> Result<()> {
        let (member, layout) = (&win.members[self.rank], &self.datatype.layout);
        if !self.datatype.is_committed() {
            return Err(Error::new(Class::Type, format!("{name} is not committed"))
                .help("call MPI_Type_commit on it first"));
        }
        let fits =
            self.count.checked_mul(layout.size()).is_some_and(|len| isize::try_from(len).is_ok());
        let Some(span) = layout.span(self.count).filter(|_| fits) else {
            return Err(Error::new(
                Class::Count,
                format!("the target would be larger than memory: {}", self.describe()),
            ));
        };
        if win.flavor == Flavor::Dynamic {
            let is_exposed =
                |batch: Batch| batch.series.into_iter().all(|series| win.exposes(series));
            return match member.route != Route::Mapped
                || self.batches(0..self.len(), 1, true).all(is_exposed)
            {
                true => Ok(()),
                false => Err(unattached(win, self.rank)),
            };
        }
        if displacement < 0 {
            return Err(Error::negative(Class::Disp, "target_disp", displacement as i64));
        }
        let offset = displacement as i128 * member.disp_unit as i128;
        let (start, end) = (offset + span.start as i128, offset + span.end as i128);
        if span.is_empty() || 0 <= start && end <= member.size as i128 {
            return Ok(());
        }
        let (rank, size, unit) = (self.rank, member.size, member.disp_unit);
        Err(Error::new(Class::RmaRange, format!("the target is outside {}", win.label()))
            .detail(format!(
                "{} at target_disp {displacement} take bytes {start} to {}; rank {rank} has {size} bytes",
                self.describe(),
                end - 1
            ))
            .help(format!("target_disp counts in the target's disp_unit, which is {unit}")))
    }

    /// In packed bytes.
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.count * self.datatype.layout.size()
    }

    pub(super) fn describe(&self) -> String {
        format!("{} x {}", self.count, self.datatype.label())
    }

    /// # Safety
    /// The member is mapped.
    #[inline(always)]
    pub(super) unsafe fn view(&self, mpi: &Mpi) -> Buffer<'_> {
        let (address, layout) = (pointer(self.address), &self.datatype.layout);
        let elements = mpi.elements(address, self.count, layout);
        // SAFETY: `check` found it within the window. Conflicting accesses are the program's to avoid.
        unsafe { Buffer::of(address, elements, layout) }
    }

    /// The addresses from packed byte `position` on. They may go past the target's end.
    pub(super) fn series_at(&self, position: usize) -> Series {
        let series = self.datatype.layout.series_at(position);
        Series { start: series.start.wrapping_add_unsigned(self.address), ..series }
    }

    /// These packed bytes, cut at multiples of `unit`. With `keeps_long_runs`, a run that is
    /// longer than a batch is one by itself.
    pub(super) fn batches(
        &self,
        bytes: Range<usize>,
        unit: usize,
        keeps_long_runs: bool,
    ) -> impl Iterator<Item = Batch> {
        let Range { start: mut position, end: len } = bytes;
        std::iter::from_fn(move || {
            let (start, mut series) = (position, Vec::new());
            let end = len.min(start + BATCH_BYTES - BATCH_BYTES % unit);
            while position < end && (series.len() < BATCH_SERIES || position % unit != 0) {
                let next = self.series_at(position);
                let run = next.len.min(len - position).min(LONGEST_RUN);
                let is_long = keeps_long_runs && series.is_empty() && run > BATCH_BYTES;
                let next = if is_long {
                    Series::run(next.start, run)
                } else {
                    next.within(end - position)
                };
                position += next.bytes();
                series.push(next);
            }
            (position > start).then_some(Batch { bytes: start..position, series })
        })
    }
}

#[cold]
pub(super) fn unattached(win: &Win, rank: usize) -> Error {
    Error::new(
        Class::RmaRange,
        format!("a target is outside the memory that rank {rank} attached to {}", win.label()),
    )
    .help("target_disp is an address from MPI_Get_address on that rank, after its MPI_Win_attach")
}
