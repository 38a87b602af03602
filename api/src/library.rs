//! The libraries that are built from the table, and the version of the standard that it describes.

/// One ABI's library, and the others that its binaries may need.
pub struct Library {
    pub abi: &'static str,
    pub soname: &'static str,
    /// Other sonames that load the same library. Each is an empty library that needs it.
    pub aliases: &'static [&'static str],
    /// The soname of its C++ bindings, if it has them, and then those of empty libraries that need them.
    pub companions: &'static [&'static str],
    /// The soname of its Fortran library, and then those of empty libraries that need that.
    pub fortran: &'static [&'static str],
}

impl Library {
    pub fn answers_to(&self, soname: &str) -> bool {
        self.soname == soname || self.aliases.contains(&soname)
    }

    /// The name of each of its files in `lib/`.
    pub fn sonames(&self) -> impl Iterator<Item = &'static str> + use<> {
        let others = self.aliases.iter().chain(self.companions).chain(self.fortran);
        [self.soname].into_iter().chain(others.copied())
    }
}

/// Every library of an installation.
pub const ALL: [Library; 3] = [STANDARD, MPICH, OPENMPI];

pub const STANDARD: Library = Library {
    abi: "standard",
    soname: "libmpi_abi.so.1",
    aliases: &[],
    companions: &[],
    fortran: &["libmpi_abi_fortran.so.1"],
};

/// The aliases are what Debian's MPICH and conda-forge's MVAPICH call theirs.
pub const MPICH: Library = Library {
    abi: "mpich",
    soname: "libmpi.so.12",
    aliases: &["libmpich.so.12", "libmpi.so.0"],
    companions: &["libmpicxx.so.12", "libmpichcxx.so.12", "libmpicxx.so.0"],
    fortran: &["libmpifort.so.12", "libmpichfort.so.12", "libmpifort.so.0"],
};

pub const OPENMPI: Library = Library {
    abi: "openmpi",
    soname: "libmpi.so.40",
    aliases: &[],
    companions: &["libmpi_cxx.so.40"],
    fortran: &[
        "libmpi_mpifh.so.40",
        "libmpi_usempi.so.40",
        "libmpi_usempi_ignore_tkr.so.40",
        "libmpi_usempif08.so.40",
    ],
};

/// The file in `lib/` that, named in `LD_AUDIT`, leads the loader to the others.
pub const REDIRECTOR: &str = "libverbatim_redirect.so";

/// What follows `-l` for the libraries that the static library needs, before glibc 2.34.
pub const STATIC_NEEDS: [&str; 4] = ["pthread", "dl", "m", "rt"];

/// What follows `-l` for a soname: `mpi` for `libmpi.so.12`.
pub fn link_name(soname: &str) -> &str {
    let stem = soname.split_once(".so").map_or(soname, |(stem, _)| stem);
    stem.strip_prefix("lib").unwrap_or(stem)
}

/// What follows `-l` in build files that were written for other MPIs. Some come more than once.
pub fn foreign_link_names() -> impl Iterator<Item = &'static str> {
    ALL.iter().filter(|it| it.abi != STANDARD.abi).flat_map(Library::sonames).map(link_name)
}

/// Such as `5.0`.
pub fn mpi_version() -> String {
    let sections = crate::constant::sections();
    let value = |name| {
        let mut constants = sections.iter().flat_map(|section| &section.constants);
        constants.find(|constant| constant.name == name).expect("it is in the table").standard()
    };
    format!("{}.{}", value("MPI_VERSION"), value("MPI_SUBVERSION"))
}
