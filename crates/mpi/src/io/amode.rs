//! Access modes.

use crate::constants::Class;
use crate::{Error, Result};

/// A set of `MPI_MODE_` flags, whatever their bits in the program's ABI.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Amode(pub(super) u16);

impl Amode {
    pub const RDONLY: Amode = Amode(1 << 0);
    pub const RDWR: Amode = Amode(1 << 1);
    pub const WRONLY: Amode = Amode(1 << 2);
    pub const CREATE: Amode = Amode(1 << 3);
    pub const EXCL: Amode = Amode(1 << 4);
    pub const DELETE_ON_CLOSE: Amode = Amode(1 << 5);
    pub const UNIQUE_OPEN: Amode = Amode(1 << 6);
    pub const SEQUENTIAL: Amode = Amode(1 << 7);
    pub const APPEND: Amode = Amode(1 << 8);
    /// Stands for bits that are no flag.
    pub const UNKNOWN: Amode = Amode(1 << 9);

    pub fn with(self, flag: Amode) -> Amode {
        Amode(self.0 | flag.0)
    }

    /// Whether it has any of `flags`.
    pub fn has(self, flags: Amode) -> bool {
        self.0 & flags.0 != 0
    }

    pub(super) fn check(self) -> Result<()> {
        let directions = [Amode::RDONLY, Amode::RDWR, Amode::WRONLY];
        let problem = if self.has(Amode::UNKNOWN) {
            "amode has bits that are not a file's MPI_MODE_ flags"
        } else if directions.into_iter().filter(|flag| self.has(*flag)).count() != 1 {
            "amode must have exactly one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY"
        } else if self.has(Amode::RDONLY) && self.has(Amode::CREATE.with(Amode::EXCL)) {
            "amode must not have MPI_MODE_CREATE or MPI_MODE_EXCL with MPI_MODE_RDONLY"
        } else if self.has(Amode::RDWR) && self.has(Amode::SEQUENTIAL) {
            "amode must not have MPI_MODE_SEQUENTIAL with MPI_MODE_RDWR"
        } else {
            return Ok(());
        };
        Err(Error::new(Class::Amode, problem))
    }
}
