//! Views: which bytes of the file a rank sees, in what units, and in what representation.

use std::rc::Rc;

use data::{Layout, Sequence};

use super::region::Region;
use super::representation::Representation;
use super::{Amode, File, agree};
use crate::constants::{BYTE, Class};
use crate::datatype::Datatype;
use crate::{Error, Handle, Mpi, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Displacement {
    Bytes(i64),
    /// Where the shared pointer is.
    Current,
}

pub struct View {
    displacement: isize,
    etype: Rc<Datatype>,
    filetype: Rc<Datatype>,
    pub(super) representation: Representation,
    /// The bytes of an etype in the file.
    pub(super) unit: usize,
    /// The filetype as it lies in the file. No displacement in it is negative, nor is its extent.
    tile: Layout,
    /// Whether the bytes of one tile ascend.
    is_ascending: bool,
    /// The mean length of a run.
    pub(super) grain: usize,
}

impl View {
    pub(super) fn of_bytes(mpi: &Mpi) -> Result<View> {
        View::new(mpi, Amode::RDWR, [BYTE; 2], Representation::Native)
    }

    /// At displacement 0.
    fn new(
        mpi: &Mpi,
        amode: Amode,
        [etype, filetype]: [Handle; 2],
        representation: Representation,
    ) -> Result<View> {
        let find = |name, handle| {
            let datatype = mpi.datatypes.get(name, handle)?;
            let layout = representation.layout(&datatype)?;
            let outline = layout.outline();
            check(name, &datatype, &layout, outline.sequence, amode)?;
            Ok((datatype, layout, outline))
        };
        let (etype, element, _) = find("etype", etype)?;
        let (filetype, tile, outline) = find("filetype", filetype)?;
        let unit = element.size();
        if !tile.size().is_multiple_of(unit) {
            return Err(Error::new(Class::Type, "filetype is not made of whole etypes")
                .detail(format!("it has {} bytes of data, and etype has {unit}", tile.size())));
        }
        Ok(View {
            displacement: 0,
            etype,
            filetype,
            representation,
            unit,
            is_ascending: outline.sequence == Sequence::Ascending,
            grain: if tile.is_dense() { usize::MAX } else { tile.size() / outline.runs },
            tile,
        })
    }

    /// Whether it shows any bytes at all.
    pub(super) fn has_data(&self) -> bool {
        self.tile.size() != 0
    }

    /// The `len` bytes from etype number `offset`. Unless the view has data, there are none.
    pub(super) fn region(&self, offset: i64, len: usize) -> Result<Region> {
        let index =
            usize::try_from(offset).map_err(|_| Error::negative(Class::Arg, "offset", offset))?;
        let region = index.checked_mul(self.unit).and_then(|start| self.bytes(start, len));
        region.ok_or_else(|| {
            Error::new(Class::Arg, format!("offset {offset} leads past the largest possible file"))
                .help("an offset counts etypes, not bytes")
        })
    }

    fn bytes(&self, start: usize, len: usize) -> Option<Region> {
        let (tile, displacement) = (&self.tile, self.displacement);
        let region = |positions, is_ascending| {
            Some(Region { layout: tile.clone(), displacement, positions, is_ascending })
        };
        if len == 0 || !self.has_data() {
            return region(0..0, true);
        }
        let end = start.checked_add(len)?;
        let tiles = end.div_ceil(tile.size());
        isize::try_from(tiles.checked_mul(tile.size())?).ok()?;
        tile.span(tiles)?.end.checked_add(displacement)?;
        let stay_apart = tile.extent() >= tile.true_extent() || start / tile.size() + 1 == tiles;
        region(start..end, self.is_ascending && stay_apart)
    }

    fn byte_offset(&self, offset: i64) -> Result<isize> {
        let region = self.region(offset, 1)?;
        Ok(if self.has_data() {
            region.offset_of(region.positions.start)
        } else {
            self.displacement
        })
    }

    /// The first etype that starts after the last byte of a file of `size` bytes.
    pub(super) fn end(&self, size: i64) -> Result<i64> {
        let beyond = (size as isize).saturating_sub(self.displacement).max(0);
        let tiles = beyond.checked_div(self.tile.extent()).unwrap_or(0) as usize + 1;
        let region = self.region(0, tiles.saturating_mul(self.tile.size()))?;
        Ok(region.reaching(size as isize).div_ceil(self.unit.max(1)) as i64)
    }
}

fn check(
    name: &str,
    datatype: &Datatype,
    layout: &Layout,
    order: Sequence,
    amode: Amode,
) -> Result<()> {
    if !datatype.is_committed() {
        return Err(Error::new(Class::Type, format!("{name} is not committed"))
            .help("call MPI_Type_commit on it first"));
    }
    let (problem, help) = match order {
        _ if layout.true_lower_bound() < 0 || layout.extent() < 0 => {
            ("has a negative displacement or extent", "shift it, and lower disp to match")
        }
        Sequence::Unordered => {
            ("has displacements that decrease", "sort them, and permute the data in memory instead")
        }
        Sequence::Overlapping if !amode.has(Amode::RDONLY) => {
            ("has parts that overlap", "that is allowed only with MPI_MODE_RDONLY")
        }
        _ => return Ok(()),
    };
    // The standard names no class. This is the one that other libraries give.
    Err(Error::new(Class::Io, format!("{name} {problem}")).help(help))
}

impl File {
    fn resolve(&self, displacement: Displacement) -> Result<isize> {
        let refuse = |summary| Err(Error::new(Class::Arg, summary));
        match (displacement, self.amode.has(Amode::SEQUENTIAL)) {
            (Displacement::Current, true) => self.view().byte_offset(self.shared.get()?),
            (Displacement::Bytes(bytes @ 0..), false) => Ok(bytes as isize),
            (Displacement::Bytes(bytes), false) => Err(Error::negative(Class::Arg, "disp", bytes)),
            (Displacement::Bytes(_), true) => {
                refuse("disp must be MPI_DISPLACEMENT_CURRENT with MPI_MODE_SEQUENTIAL")
            }
            (Displacement::Current, false) => {
                refuse("disp is MPI_DISPLACEMENT_CURRENT, which needs MPI_MODE_SEQUENTIAL")
            }
        }
    }
}

pub fn file_set_view(
    mpi: &'static Mpi,
    file: &File,
    displacement: Displacement,
    etype: Handle,
    filetype: Handle,
    datarep: Option<&[u8]>,
    info: Handle,
) -> Result<()> {
    let view = Representation::find(mpi, datarep)
        .and_then(|representation| View::new(mpi, file.amode, [etype, filetype], representation));
    file.settle(mpi, async |link| {
        if file.amode.has(Amode::SEQUENTIAL) {
            // The shared pointer comes to rest.
            coll::message::barrier(link).await;
        }
        let mine = view.and_then(|view| {
            let view = View { displacement: file.resolve(displacement)?, ..view };
            let info = mpi.infos.get_unless_null("info", info)?;
            let unchanged = [!file.shared.was_moved(), info.is_none()];
            Ok(((view, info), unchanged.map(u64::from)))
        });
        let ((view, info), [at_rest, no_hints]) = agree::least(link, mine).await?;
        if no_hints == 0 {
            file.update_hints(link, info.as_deref()).await;
        }
        if at_rest == 0 {
            file.shared.set(link, 0).await?;
        }
        file.view.replace(Rc::new(view));
        file.position.set(0);
        Ok(())
    })
}

pub fn file_get_view(mpi: &Mpi, file: &File) -> Result<(isize, Handle, Handle, Vec<u8>)> {
    let view = file.view();
    let (etype, filetype) = (view.etype.lend(mpi)?, view.filetype.lend(mpi)?);
    Ok((view.displacement, etype, filetype, view.representation.name().into()))
}

pub fn file_get_byte_offset(_: &Mpi, file: &File, offset: i64) -> Result<isize> {
    file.view().byte_offset(offset)
}

pub fn file_get_type_extent(_: &Mpi, file: &File, datatype: &Rc<Datatype>) -> Result<isize> {
    Ok(file.view().representation.layout(datatype)?.extent())
}
