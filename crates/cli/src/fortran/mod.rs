//! What `mpifort` adds beyond what `mpicc` does.
//!
//! A module file suits only the compiler that made it, so none is installed. The first call with a
//! compiler builds them into a cache. Their little code is a static library, so no program needs
//! the cache in order to run.

mod build;
mod cache;
mod compiler;
mod flags;

use std::ffi::OsString;
use std::path::PathBuf;

use crate::Failure;
use crate::wrapper::Chosen;
use compiler::Compiler;

/// The library of the Fortran entry points, which calls the C library.
pub(crate) const ENTRY_POINTS: &str = "mpi_abi_fortran";
/// The static library in [`Modules::directory`].
pub(crate) const MODULE_CODE: &str = "verbatim_modules";

/// The modules, built for one compiler.
pub(crate) struct Modules {
    pub directory: PathBuf,
    /// What that compiler needs for MPI programs, beside their directory.
    pub flags: Vec<OsString>,
}

impl Modules {
    /// Finds or builds those for a compiler that is about to be given `arguments`.
    pub fn prepare(chosen: &Chosen, arguments: &[OsString]) -> Result<Self, Failure> {
        let command = &chosen.words[..];
        flags::refuse_long_integers(&[command, arguments].concat())?;
        let words = flags::for_modules(command, arguments);
        let compiler = Compiler::identify(Chosen { words, ..*chosen })?;
        let directory = cache::entry(&compiler.key(), |place| build::modules(&compiler, place))?;
        // `mpif.h` declares no interfaces, and one routine takes buffers of many types.
        let lenience = compiler.compares_calls().then(|| "-fallow-argument-mismatch".into());
        Ok(Self { directory, flags: lenience.into_iter().collect() })
    }
}
