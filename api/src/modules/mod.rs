//! Generates what a Fortran program compiles against: `mpif.h`, and the sources of the modules
//! `mpi` and `mpi_f08`. `modules/*.api` adds what only Fortran needs to know.
//!
//! Every MPI procedure is external, and the Fortran library defines it.

mod constants;
mod declaration;
mod f08;
mod header;
mod interface;
mod mpi;
mod procedure;
mod shared;

pub use header::mpif_h;

/// The compilers that need different sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Gnu,
    Llvm,
    Intel,
    /// The library cannot read its array descriptors, so a choice buffer is always an address.
    Other,
}

impl Dialect {
    pub const ALL: [Self; 4] = [Self::Gnu, Self::Llvm, Self::Intel, Self::Other];

    fn has_descriptors(self) -> bool {
        self != Self::Other
    }

    /// gfortran's optimiser takes it that a procedure keeps the address of no other dummy argument,
    /// even an `ASYNCHRONOUS` one. It would drop a store to the buffer of a persistent send.
    fn keeps_only_targets(self) -> bool {
        matches!(self, Self::Gnu | Self::Other)
    }

    /// What lets the dummy argument named next take any type, kind and rank.
    fn unchecking_directives(self) -> &'static [&'static str] {
        const GNU: &str = "!GCC$ ATTRIBUTES NO_ARG_CHECK ::";
        const COMMON: &str = "!DIR$ IGNORE_TKR";
        match self {
            Self::Gnu => &[GNU],
            Self::Llvm => &[COMMON],
            Self::Intel => &["!DEC$ ATTRIBUTES NO_ARG_CHECK ::"],
            Self::Other => &[GNU, COMMON, "!IBM* IGNORE_TKR"],
        }
    }
}

/// How handles and statuses look.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Binding {
    /// They are integers, as in `mpif.h` and `mpi`.
    Integers,
    F08,
}

/// One module, in free form.
pub struct Source {
    pub module: &'static str,
    pub text: String,
}

/// The first is used by the others, which do not use each other.
pub fn sources(dialect: Dialect) -> [Source; 3] {
    [
        Source { module: shared::NAME, text: shared::module(dialect) },
        Source { module: "mpi", text: mpi::module(dialect) },
        Source { module: "mpi_f08", text: f08::module(dialect) },
    ]
}

/// The rows of a file in `modules/`.
macro_rules! rows {
    ($name:literal) => {
        crate::File { stem: $name, text: include_str!(concat!("../../modules/", $name, ".api")) }
            .rows()
    };
}
use rows;
