//! One read or write: its checks, its place in the file, and its status. Even one that fails has a
//! status, which says how far it got.

use std::rc::Rc;

use coll::Link;
use data::Buffer;
use engine::lock::unlocked;

use super::fault::cannot;
use super::policy::Policy;
use super::region::Region;
use super::representation::Staged;
use super::{Direction, File, View, agree, sieve, two_phase};
use crate::call::{self, Call, Outcome};
use crate::constants::Class;
use crate::{Data, Error, Handle, Mpi, Result, Status, Statuses, UserBuffer, request};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    At(i64),
    Individual,
    /// In a collective call, the ranks follow each other from here.
    Shared,
}

/// A call's arguments, as the program gave them.
#[derive(Clone, Copy)]
pub(super) struct Order<'a> {
    pub mpi: &'static Mpi,
    pub file: &'a Rc<File>,
    pub direction: Direction,
    pub start: Start,
    pub buffer: UserBuffer,
}

/// A checked buffer, and its data in the file's representation.
struct Access {
    view: Rc<View>,
    data: Data,
    /// `None` if nothing is converted.
    staged: Option<Staged>,
}

impl Access {
    fn bytes(&self) -> Buffer<'_> {
        self.staged.as_ref().map_or(self.data.view(), |staged| staged.bytes.view())
    }

    fn etypes(&self) -> i64 {
        self.bytes().len().checked_div(self.view.unit).unwrap_or(0) as i64
    }

    /// The position after it, and its region, if it begins at `offset`.
    fn at(&self, offset: i64) -> Result<(i64, Region)> {
        let region = self.view.region(offset, self.bytes().len())?;
        Ok((offset.saturating_add(self.etypes()), region))
    }

    fn conclude(
        &self,
        mpi: &Mpi,
        direction: Direction,
        (moved, result): (usize, Result<()>),
    ) -> Outcome {
        let native = self.staged.as_ref().map_or(Ok(moved), |staged| {
            self.view.representation.finish(mpi, direction, &self.data, staged, moved)
        });
        let status = Status { bytes: *native.as_ref().unwrap_or(&0), ..Status::BLANK };
        (status, result.and(native.map(drop)))
    }
}

impl File {
    /// Says how many bytes moved.
    pub(super) fn transfer(
        &self,
        direction: Direction,
        region: &Region,
        bytes: Buffer<'_>,
    ) -> (usize, Result<()>) {
        let policy = Policy::new(&self.storage, direction, self.hints.get(), self.atomic.get());
        let bytes = bytes.range(0, region.len());
        let (moved, result) = unlocked(|| sieve::transfer(&self.storage, policy, region, bytes));
        let failed = |cause| {
            let action = if direction == Direction::Read { "read" } else { "write to" };
            let offset = region.offset_of(region.positions.start + moved.min(region.len() - 1));
            cannot(action, &self.name, cause).detail(format!("it stopped at byte {offset}"))
        };
        (moved, result.map_err(failed))
    }
}

impl Order<'_> {
    fn check(self) -> Result<Access> {
        let Order { mpi, file, direction, start, buffer } = self;
        let (view, data) = (file.view(), buffer.check(mpi)?);
        file.require(direction)?;
        if start != Start::Shared {
            file.require_random_access()?;
        }
        let staged = view.representation.prepare(mpi, direction, &data)?;
        let access = Access { view, data, staged };
        let (len, unit) = (access.bytes().len(), access.view.unit);
        if !len.is_multiple_of(unit) {
            let given = access.data.describe();
            let summary = "count and datatype are not a whole number of etypes";
            return Err(Error::new(Class::Type, summary)
                .detail(format!("{given} has {len} bytes in the file, and an etype has {unit}")));
        }
        if len != 0 && direction == Direction::Write && !access.view.has_data() {
            let summary = "the view's filetype is empty, so nothing can be written";
            return Err(Error::new(Class::Type, summary).help("pass a count of 0 on this rank"));
        }
        Ok(access)
    }

    /// Checks it, and moves its pointer past it.
    fn place(self) -> Result<(Access, Region)> {
        let (access, file) = (self.check()?, self.file);
        let region = match self.start {
            Start::At(offset) => access.at(offset)?.1,
            Start::Shared => file.shared.update(|position| access.at(position))?,
            Start::Individual => {
                let (next, region) = access.at(file.position.get())?;
                file.position.set(next);
                region
            }
        };
        Ok((access, region))
    }

    /// As [`Order::place`], for all ranks in turn at the shared pointer.
    async fn place_in_order(self, link: &impl Link) -> Result<(Access, Region)> {
        let access = self.check();
        let lens = agree::from_each(link, [access.as_ref().map_or(0, Access::etypes)]).await;
        let sum =
            |lens: &[[i64; 1]]| lens.iter().fold(0, |sum: i64, [len]| sum.saturating_add(*len));
        let start = match link.rank() {
            0 => self.file.shared.update(|start| Ok((start.saturating_add(sum(&lens)), start))),
            _ => Ok(i64::MAX),
        };
        let start = agree::least(link, start.map(|start| ((), [start.cast_unsigned(); 2]))).await;
        let (access, ((), [start, _])) = (access?, start?);
        let (_, region) =
            access.at(start.cast_signed().saturating_add(sum(&lens[..link.rank()])))?;
        Ok((access, region))
    }

    fn alone(self) -> Result<Outcome> {
        let (access, region) = self.place()?;
        let moved = self.file.transfer(self.direction, &region, access.bytes());
        Ok(access.conclude(self.mpi, self.direction, moved))
    }

    pub fn together(self) -> Result<Outcome> {
        let Order { mpi, file, direction, start, .. } = self;
        call::blocking(mpi, &file.comm, async |call| {
            let placed = match start {
                Start::Shared => self.place_in_order(&call.link()).await,
                _ => self.place(),
            };
            take_part(mpi, call, file, direction, placed).await
        })?
    }

    pub fn independent(self, statuses: &mut impl Statuses) -> Result<()> {
        report(self.alone()?, statuses)
    }

    pub fn collective(self, statuses: &mut impl Statuses) -> Result<()> {
        report(self.together()?, statuses)
    }

    /// The operating system's cache is the buffer, so the request is complete from the start.
    pub fn start_independent(self) -> Result<Handle> {
        self.mpi.requests.reserve()?;
        let (status, result) = self.alone()?;
        let result = result.map_err(|error| error.on(self.file));
        request::spawn(self.mpi, async move { (status, result) })
    }

    pub fn start_collective(self) -> Result<Handle> {
        let (mpi, file, direction, placed) =
            (self.mpi, self.file.clone(), self.direction, self.place());
        let refusal = placed.as_ref().err().cloned();
        let mut request = call::reporting(mpi, &self.file.comm, async move |call| {
            file.pending.update(|count| count + 1);
            let outcome = take_part(mpi, call, &file, direction, placed).await;
            file.pending.update(|count| count - 1);
            let (status, result) = outcome.unwrap_or_else(|error| (Status::BLANK, Err(error)));
            (status, result.map_err(|error| error.on(&file)))
        })?;
        let Some(error) = refusal else { return Ok(request) };
        request::request_free(mpi, &mut request).and(Err(error))
    }
}

/// A rank whose arguments are wrong still takes part, with no data, so that the others finish.
async fn take_part(
    mpi: &Mpi,
    call: &Call<'_>,
    file: &File,
    direction: Direction,
    placed: Result<(Access, Region)>,
) -> Result<Outcome> {
    let nothing = Region::of_runs(&[], 0);
    let (region, bytes) = match &placed {
        Ok((access, region)) => (region, access.bytes()),
        Err(_) => (&nothing, Buffer::empty()),
    };
    let moved = two_phase::transfer(&call.link(), file, direction, region, bytes).await;
    Ok(placed?.0.conclude(mpi, direction, moved))
}

pub(super) fn report((status, result): Outcome, statuses: &mut impl Statuses) -> Result<()> {
    statuses.set(0, &status);
    result
}
