//! Buffers with a block for each rank, before and after they are checked. One type stands for the
//! plain, `v` and `w` forms, so that each collective is stated once for all three.

use arrayvec::ArrayVec;
use data::Buffer;

use super::check_distinct;
use crate::call::Call;
use crate::constants::Class;
use crate::{Data, Error, Handle, Mpi, OpenArray, Result, UserBuffer};

/// The arguments as the program gave them.
#[derive(Clone, Copy)]
pub struct UserBlocks {
    pub buffer: UserBuffer,
    pub shape: Shape,
}

#[derive(Clone, Copy)]
pub enum Shape {
    /// The blocks follow each other, and each has the buffer's count.
    Even,
    /// With `datatypes`, displacements are in bytes; without, in extents of the buffer's datatype.
    Varied {
        counts: OpenArray<i64>,
        displacements: OpenArray<i64>,
        datatypes: Option<OpenArray<Handle>>,
    },
}

/// Checked blocks. Where the buffer does not matter there are none, but the form is still known.
pub(crate) enum Blocks {
    Even { whole: Option<Data>, len: usize },
    Varied(Vec<Data>),
}

impl UserBlocks {
    #[inline]
    pub(super) fn check(self, mpi: &Mpi, ranks: usize) -> Result<Blocks> {
        match self.shape {
            Shape::Even => {
                let whole = check_repeated(mpi, self.buffer, ranks)?;
                Ok(Blocks::Even { len: whole.view().len() / ranks, whole: Some(whole) })
            }
            Shape::Varied { counts, displacements, datatypes } => {
                check_varied(mpi, self.buffer, counts, displacements, datatypes, ranks)
                    .map(Blocks::Varied)
            }
        }
    }

    #[inline]
    pub(crate) fn check_if(self, matters: bool, mpi: &Mpi, ranks: usize) -> Result<Blocks> {
        match self.shape {
            _ if matters => self.check(mpi, ranks),
            Shape::Even => Ok(Blocks::Even { whole: None, len: 0 }),
            Shape::Varied { .. } => Ok(Blocks::Varied(Vec::new())),
        }
    }
}

/// Blocks that are each one run, for as many ranks as have a board and a core each.
pub(super) type PlainBlocks = ArrayVec<Buffer<'static>, 32>;

impl UserBlocks {
    /// As [`UserBuffer::plain`], for all the blocks together of the plain form.
    #[inline(always)]
    pub(super) fn plain_whole(self, mpi: &Mpi, ranks: usize) -> Option<Buffer<'static>> {
        let Shape::Even = self.shape else { return None };
        let count = self.buffer.count.checked_mul(ranks as i64)?;
        UserBuffer { count, ..self.buffer }.plain(mpi, 0)
    }

    /// The same for each block of the `v` and `w` forms.
    pub(super) fn plain_each(&self, mpi: &Mpi, ranks: usize, into: &mut PlainBlocks) -> Option<()> {
        let Shape::Varied { counts, displacements, datatypes } = self.shape else { return None };
        let (mut datatypes, extent) = match datatypes {
            Some(datatypes) => (Some(datatypes.read(ranks).ok()?), 1),
            None => (None, mpi.datatypes.peek(self.buffer.datatype, |it| it.layout.extent())?),
        };
        for (count, displacement) in counts.read(ranks).ok()?.zip(displacements.read(ranks).ok()?) {
            let datatype = datatypes.as_mut().map_or(Some(self.buffer.datatype), Iterator::next)?;
            let offset = (displacement as isize).checked_mul(extent)?;
            into.try_push(UserBuffer { count, datatype, ..self.buffer }.plain(mpi, offset)?)
                .ok()?;
        }
        Some(())
    }
}

/// Checks a buffer that holds its count once for each of `ranks`.
#[inline]
pub(crate) fn check_repeated(mpi: &Mpi, buffer: UserBuffer, ranks: usize) -> Result<Data> {
    let count = match buffer.count.checked_mul(ranks as i64) {
        // It is refused as the program gave it.
        _ if buffer.count < 0 => buffer.count,
        Some(count) => count,
        None => return Err(beyond_memory(format!("{ranks} blocks of {} elements", buffer.count))),
    };
    UserBuffer { count, ..buffer }.check(mpi)
}

/// The counts, of which none is negative.
pub(crate) fn check_counts(counts: OpenArray<i64>, ranks: usize) -> Result<Vec<i64>> {
    let read: Vec<i64> = counts.read(ranks)?.collect();
    match read.iter().position(|&count| count < 0) {
        Some(rank) => {
            Err(Error::negative(Class::Count, &format!("{}[{rank}]", counts.name()), read[rank]))
        }
        None => Ok(read),
    }
}

fn check_varied(
    mpi: &Mpi,
    buffer: UserBuffer,
    counts: OpenArray<i64>,
    displacements: OpenArray<i64>,
    datatypes: Option<OpenArray<Handle>>,
    ranks: usize,
) -> Result<Vec<Data>> {
    let places = check_counts(counts, ranks)?.into_iter().zip(displacements.read(ranks)?);
    let Some(datatypes) = datatypes else {
        let extent = UserBuffer { count: 0, ..buffer }.check(mpi)?.datatype().layout.extent();
        let block = |(count, displacement): (i64, i64)| {
            let offset = (displacement as isize).checked_mul(extent).ok_or_else(|| {
                beyond_memory(format!("{displacement} extents in {}", displacements.name()))
            })?;
            UserBuffer { count, ..buffer }.check_at(mpi, offset)
        };
        return places.map(block).collect();
    };
    let block = |(rank, ((count, offset), datatype))| {
        // Programs leave the datatype of an empty block null.
        let datatype = if count == 0 { crate::constants::BYTE } else { datatype };
        let block = UserBuffer { count, datatype, ..buffer }.check_at(mpi, offset as isize);
        block.map_err(|error| error.detail(format!("this is block {rank}, counted from 0")))
    };
    places.zip(datatypes.read(ranks)?).enumerate().map(block).collect()
}

#[cold]
pub(super) fn beyond_memory(what: String) -> Error {
    Error::new(Class::Count, format!("{what} are more than memory can hold"))
}

impl Blocks {
    #[inline]
    pub fn of(&self, rank: usize) -> Buffer<'_> {
        match self {
            Blocks::Even { whole, len } => super::view(whole).range(rank * len, *len),
            Blocks::Varied(blocks) => blocks[rank].view(),
        }
    }

    /// All the blocks together, if the form is the plain one.
    #[inline]
    pub fn even(&self) -> Option<Buffer<'_>> {
        match self {
            Blocks::Even { whole, .. } => Some(super::view(whole)),
            Blocks::Varied(_) => None,
        }
    }

    /// Refuses `data` that lies on the first block or on this rank's.
    pub fn check_apart(&self, data: Buffer<'_>, me: usize) -> Result<()> {
        check_distinct(data, self.of(me))?;
        check_distinct(data, self.of(0))
    }

    /// Whether what this rank sends to itself fits what it receives from itself. If not, the call
    /// fails; but it must still go on, in place, because the other ranks are waiting for it.
    #[inline]
    pub fn fits_own(&self, call: &Call<'_>, send: Buffer<'_>, recv: Buffer<'_>) -> bool {
        let fits = match self {
            Blocks::Even { .. } => send.len() == recv.len(),
            Blocks::Varied(_) => send.len() <= recv.len(),
        };
        if !fits {
            call.fail(own_mismatch(send.len(), recv.len()));
        }
        fits
    }
}

#[cold]
#[inline(never)]
fn own_mismatch(sent: usize, expected: usize) -> Error {
    let class = if sent > expected { Class::Truncate } else { Class::Count };
    Error::new(class, "the send and receive arguments describe different amounts of data")
        .detail(format!("this rank sends itself {sent} bytes, and expects {expected} from itself"))
        .help("a count is that of one rank's block, not of the whole buffer")
}
