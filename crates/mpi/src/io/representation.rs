//! Data representations. An access that converts stages all its data in the file's form.

use std::cell::RefCell;
use std::rc::Rc;

use data::{Layout, Scratch, external32};
use engine::lock::unlocked;

use super::Direction;
use crate::constants::Class;
use crate::datatype::{Census, Datatype, Tally, type_free};
use crate::{Data, Error, Handle, Mpi, Result};

/// `MPI_MAX_DATAREP_STRING` in every ABI, less the terminator.
const LONGEST_NAME: usize = 127;

/// The most items that a program's function is given at once. This fits an `int`.
const BATCH: usize = 1 << 20;

/// Takes the program's buffer, its datatype, a count of items, the file's bytes, and the number of
/// the first item. Gives an error code.
pub type Conversion = Box<dyn Fn(*mut u8, Handle, usize, *mut u8, usize) -> i32>;
/// Gives an error code, and the extent of a predefined datatype unless that is `MPI_UNDEFINED`.
pub type Extent = Box<dyn Fn(Handle) -> (i32, Option<isize>)>;

pub(super) struct Registered {
    name: Box<[u8]>,
    /// `None` where the bytes need no converting.
    read: Option<Conversion>,
    write: Option<Conversion>,
    extent: Extent,
}

#[derive(Default)]
pub(crate) struct Registry(RefCell<Vec<Rc<Registered>>>);

#[derive(Clone)]
pub(super) enum Representation {
    Native,
    /// The same bytes as `Native`.
    Internal,
    External32,
    Registered(Rc<Registered>),
}

/// An access's data in the file's form.
pub(super) struct Staged {
    pub bytes: Scratch,
    census: Rc<Census>,
}

impl Representation {
    pub fn find(mpi: &Mpi, name: Option<&[u8]>) -> Result<Representation> {
        let name = name.ok_or_else(|| Error::null_pointer("datarep"))?;
        let registered = mpi.datareps.0.borrow().iter().find(|it| *it.name == *name).cloned();
        let mut own = [Self::Native, Self::Internal, Self::External32].into_iter();
        let own = own.find(|it| it.name().eq_ignore_ascii_case(name));
        own.or(registered.map(Self::Registered)).ok_or_else(|| {
            let summary = format!("datarep is {:?}", String::from_utf8_lossy(name));
            Error::new(Class::UnsupportedDatarep, summary).help(
                "pass \"native\", \"internal\", \"external32\" or a name from MPI_Register_datarep",
            )
        })
    }

    pub fn name(&self) -> &[u8] {
        match self {
            Self::Native => b"native",
            Self::Internal => b"internal",
            Self::External32 => b"external32",
            Self::Registered(registered) => &registered.name,
        }
    }

    /// The bytes that a predefined datatype takes in the file.
    fn size_of(&self, predefined: &Datatype) -> Result<usize> {
        match self {
            Self::Native | Self::Internal => Ok(predefined.layout.size()),
            Self::External32 => Ok(external32::size(&predefined.layout)),
            Self::Registered(registered) => registered.size_of(predefined),
        }
    }

    /// How `datatype` lies in the file.
    pub fn layout(&self, datatype: &Rc<Datatype>) -> Result<Layout> {
        match self {
            Self::Native | Self::Internal => Ok(datatype.layout.clone()),
            _ => datatype.rescaled(&|predefined| self.size_of(predefined)),
        }
    }

    /// Room for `data` in the file's form, filled for a write. `None` if it has that form already.
    pub fn prepare(&self, mpi: &Mpi, direction: Direction, data: &Data) -> Result<Option<Staged>> {
        if matches!(self, Self::Native | Self::Internal) || data.len() == 0 {
            return Ok(None);
        }
        let census = Census::of(data.datatype(), &|predefined| self.size_of(predefined))?;
        let len = census.total.stored.saturating_mul(data.count());
        if let Self::Registered(registered) = self
            && registered.conversion(direction).is_none()
        {
            return (len == data.len()).then_some(None).ok_or_else(|| {
                registered
                    .fault(format!("has no conversion function for {}", data.describe()))
                    .help("MPI_CONVERSION_FN_NULL needs the native extents in the file")
            });
        }
        let bytes = Scratch::try_new(len).ok_or_else(|| {
            Error::new(Class::NoMem, format!("there is no memory to convert {}", data.describe()))
                .help("read or write it in smaller pieces")
        })?;
        let staged = Staged { bytes, census };
        if direction == Direction::Write {
            self.convert(mpi, direction, data, &staged, staged.census.prefix(len, |it| it.stored))?;
        }
        Ok(Some(staged))
    }

    /// Ends an access that moved the first of the staged bytes. Says how many native ones they are.
    pub fn finish(
        &self,
        mpi: &Mpi,
        direction: Direction,
        data: &Data,
        staged: &Staged,
        moved: usize,
    ) -> Result<usize> {
        let part = staged.census.prefix(moved, |it| it.stored);
        if direction == Direction::Read {
            self.convert(mpi, direction, data, staged, part)?;
        }
        Ok(part.native)
    }

    /// Converts the first `part` of the data.
    fn convert(
        &self,
        mpi: &Mpi,
        direction: Direction,
        data: &Data,
        staged: &Staged,
        part: Tally,
    ) -> Result<()> {
        let (stored, census) = (staged.bytes.view(), &staged.census);
        let (layout, native) = (&data.datatype().layout, data.view().range(0, part.native));
        let Self::Registered(registered) = self else {
            match direction {
                Direction::Read => external32::unpack(layout, stored, native),
                Direction::Write => external32::pack(layout, native, stored),
            }
            return Ok(());
        };
        let function = registered.conversion(direction).expect("or nothing would be staged");
        // The program may have freed its own handle since the access began.
        let (mut datatype, address) = (data.datatype().lend(mpi)?, data.address());
        let mut codes = (0..part.items).step_by(BATCH).map(|first| {
            let bytes =
                stored.first_byte().wrapping_add(census.prefix(first, |it| it.items).stored);
            unlocked(|| function(address, datatype, BATCH.min(part.items - first), bytes, first))
        });
        let failure = codes.find(|code| *code != 0);
        if !data.datatype().is_permanent() {
            type_free(mpi, &mut datatype)?;
        }
        failure.map_or(Ok(()), |code| {
            Err(registered.fault(format!("has a conversion function that returned {code}")))
        })
    }
}

impl Registered {
    fn conversion(&self, direction: Direction) -> Option<&Conversion> {
        if direction == Direction::Read { self.read.as_ref() } else { self.write.as_ref() }
    }

    fn size_of(&self, predefined: &Datatype) -> Result<usize> {
        let handle = predefined.handle();
        let answer = match unlocked(|| (self.extent)(handle)) {
            (0, Some(extent @ 1..)) => return Ok(extent as usize),
            (0, Some(extent)) => format!("gave the extent {extent}"),
            (0, None) => {
                let summary =
                    format!("the extent of {} in the file is too large", predefined.label());
                return Err(Error::new(Class::ValueTooLarge, summary));
            }
            (code, _) => format!("returned {code}"),
        };
        Err(self.fault(format!("has an extent function that {answer} for {}", predefined.label())))
    }

    fn fault(&self, problem: String) -> Error {
        let name = String::from_utf8_lossy(&self.name);
        Error::new(Class::Conversion, format!("the data representation {name:?} {problem}"))
    }
}

pub fn register_datarep(
    mpi: &Mpi,
    name: &[u8],
    read: Option<Conversion>,
    write: Option<Conversion>,
    extent: Extent,
) -> Result<()> {
    if !(1..=LONGEST_NAME).contains(&name.len()) {
        let summary =
            format!("datarep has {} bytes, and must have 1 to {LONGEST_NAME}", name.len());
        return Err(Error::new(Class::Arg, summary));
    }
    if Representation::find(mpi, Some(name)).is_ok() {
        let summary =
            format!("datarep is {:?}, which exists already", String::from_utf8_lossy(name));
        return Err(Error::new(Class::DupDatarep, summary));
    }
    mpi.datareps.0.borrow_mut().push(Rc::new(Registered {
        name: name.into(),
        read,
        write,
        extent,
    }));
    Ok(())
}
