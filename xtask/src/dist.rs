//! Builds the release and lays it out as a relocatable `dist/{bin,include,lib}`.
//!
//! Each file is made under another name and renamed into place, so a program that is running from
//! the old one keeps it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use api::library::{self, MPICH, OPENMPI, STANDARD};

use crate::paths;
use crate::process::{Run, cargo};

const PACKAGES: &[&str] =
    &["verbatim-abi-standard", "verbatim-abi-mpich", "verbatim-abi-openmpi", "verbatim-cli"];

/// What cargo builds, and the directory and name that it gets.
const ARTIFACTS: &[(&str, &str, &str)] = &[
    ("verbatim", "bin", "verbatim"),
    ("libverbatim_standard.so", "lib", STANDARD.soname),
    ("libverbatim_mpich.so", "lib", MPICH.soname),
    ("libverbatim_openmpi.so", "lib", OPENMPI.soname),
];

/// The other names that `verbatim` answers to.
const COMMANDS: [&str; 9] =
    ["mpiexec", "mpirun", "mpicc", "mpicxx", "mpic++", "mpiCC", "mpifort", "mpif90", "mpif77"];

/// Other MPIs' headers that sources include, and what each has to say here.
const OTHER_HEADERS: [(&str, &str); 2] = [
    (
        "mpi-ext.h",
        "/* Of Open MPI's extensions, Verbatim has the one for CUDA. */\n\
         #define OMPI_HAVE_MPI_EXT_CUDA 1\n\
         #define MPIX_CUDA_AWARE_SUPPORT 1",
    ),
    ("mpio.h", "/* MPI-IO is in mpi.h. */"),
];

/// The empty library by which the MPI libraries notice that CUDA has been loaded.
pub const MARK: &str = "libverbatim-mark.so";

pub const MPICH_ALIASES: &[&str] = MPICH.aliases;

#[derive(Clone, Copy)]
pub enum Profile {
    Release,
    /// Unoptimised, for trying a change quickly.
    Debug,
}

pub fn build() -> Result<()> {
    build_as(Profile::Release)
}

pub fn build_as(profile: Profile) -> Result<()> {
    let (name, directory) = match profile {
        Profile::Release => ("release", "release"),
        Profile::Debug => ("dev", "debug"),
    };
    cargo()
        .args(["build", "--profile", name])
        .args(PACKAGES.iter().flat_map(|p| ["-p", p]))
        .run()?;

    let dist = paths::dist();
    for dir in ["bin", "include", "lib"] {
        fs::create_dir_all(dist.join(dir))?;
    }
    let products = paths::target().join(directory);
    for (built, dir, name) in ARTIFACTS {
        replace(&dist.join(dir).join(name), |new| {
            Ok(fs::copy(products.join(built), new).map(drop)?)
        })?;
    }
    for name in COMMANDS {
        replace(&dist.join("bin").join(name), |new| Ok(symlink("verbatim", new)?))?;
    }
    replace(&dist.join("include/mpi.h"), |new| Ok(fs::write(new, api::header())?))?;
    replace(&dist.join("include/mpif.h"), |new| Ok(fs::write(new, api::modules::mpif_h())?))?;
    for (name, opening) in OTHER_HEADERS {
        let text = format!("{opening}\n\n#include \"mpi.h\"\n");
        replace(&dist.join("include").join(name), |new| Ok(fs::write(new, text)?))?;
    }

    let lib = dist.join("lib");
    replace(&lib.join("libmpi_abi.so"), |new| Ok(symlink(STANDARD.soname, new)?))?;
    crate::cxx::build(&lib)?;
    replace(&lib.join(library::REDIRECTOR), crate::redirector::build)?;
    replace(&lib.join(MARK), link_mark)?;
    for library in library::ALL {
        for soname in library.aliases {
            replace(&lib.join(soname), |new| link_alias(soname, &lib.join(library.soname), new))?;
        }
    }
    crate::fortran::build(name, &products, &lib)?;
    crate::development::add_to(&dist, &products)
}

/// Links an empty library called `soname` that needs `library` from its own directory.
///
/// A symlink would not do. The loader knows a preloaded library by its soname, so it would go on to
/// look for the alias, and find another MPI's on the program's RPATH. For the same reason the stub
/// has a DT_RPATH, which is searched before the program's and before LD_LIBRARY_PATH.
pub(crate) fn link_alias(soname: &str, library: &Path, output: &Path) -> Result<()> {
    Command::new("cc")
        .args(["-shared", "-nostdlib", "-Wl,--no-as-needed,--disable-new-dtags,-rpath,$ORIGIN"])
        .arg(format!("-Wl,-z,noexecstack,-soname,{soname}"))
        .arg(library)
        .arg("-o")
        .arg(output)
        .run()
}

fn link_mark(output: &Path) -> Result<()> {
    let flags = ["-shared", "-nostdlib", "-Wl,-z,noexecstack", "-xc", "/dev/null", "-o"];
    Command::new("cc").args(flags).arg(output).run()
}

/// Has `make` create a file at the path that it is given, then renames that over `path`.
pub(crate) fn replace(path: &Path, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let staging = tempfile::tempdir_in(paths::target())?;
    let new = staging.path().join("new");
    make(&new)
        .and_then(|()| Ok(fs::rename(&new, path)?))
        .with_context(|| format!("cannot make {}", path.display()))
}
