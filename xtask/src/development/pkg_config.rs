//! pkg-config's files, under every name that projects ask for. Each finds the installation from
//! its own place.

use std::path::Path;

use anyhow::Result;
use api::library::{self, STANDARD, link_name};

use super::{companions, static_needs, write};
use crate::VERSION;

/// Debian's names, which CMake asks for too, and those of the other MPIs.
const C_NAMES: [&str; 10] = [
    "mpi", "mpi-c", "mpi-cxx", "mpi_abi", "mpich", "mvapich", "mvapich2", "impi", "ompi-c",
    "ompi-cxx",
];
const FORTRAN_NAMES: [&str; 3] = ["mpi-fort", "ompi", "ompi-f77"];

/// Older Meson asks for `ompi-fort` before it asks `mpifort`, which alone knows where the compiler's
/// modules are. So this package hides another MPI's, and cannot be satisfied.
const ASK_MPIFORT: &str = "\
Name: Verbatim
Description: Fortran modules depend on the compiler: use mpifort, or mpi-fort for mpif.h
Version: 0
Requires: use-mpifort-or-mpi-fort
";

pub fn add_to(lib: &Path) -> Result<()> {
    let add = |name, text: &str| write(&lib.join("pkgconfig"), &format!("{name}.pc"), text);
    // A project that asks for MPICH 3 or later means the standard's features, not our numbering.
    let standard = format!("{}.0", library::mpi_version());
    let (c, fortran) = ([STANDARD.soname], Vec::from_iter(companions().chain([STANDARD.soname])));
    C_NAMES.into_iter().try_for_each(|name| add(name, &package(&standard, &c)))?;
    FORTRAN_NAMES.into_iter().try_for_each(|name| add(name, &package(&standard, &fortran)))?;
    add("verbatim", &package(VERSION, &c))?;
    add("ompi-fort", ASK_MPIFORT)
}

fn package(version: &str, sonames: &[&str]) -> String {
    let libraries: String = sonames.iter().map(|name| format!(" -l{}", link_name(name))).collect();
    format!(
        "prefix=${{pcfiledir}}/../..\n\
         includedir=${{prefix}}/include\n\
         libdir=${{prefix}}/lib\n\
         \n\
         Name: Verbatim\n\
         Description: The Message Passing Interface, in its standard ABI\n\
         Version: {version}\n\
         Cflags: -I${{includedir}}\n\
         Libs: -L${{libdir}} -Wl,-rpath,${{libdir}}{libraries}\n\
         Libs.private: {}\n",
        static_needs()
    )
}
