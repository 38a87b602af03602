//! Builds the Fortran libraries. Their code is compiled once, and linked for each ABI with that
//! ABI's names and variables. Each procedure has many names, which cost only the linker's time.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use api::binding::Exports;
use api::library::{self, Library, STANDARD};

use crate::dist::{link_alias, replace};
use crate::paths;
use crate::process::{Run, cargo};

/// The C libraries must be in `lib` already. Cargo puts the profile's files in `products`.
pub fn build(profile: &str, products: &Path, lib: &Path) -> Result<()> {
    cargo()
        .args(["rustc", "--profile", profile, "-p", "verbatim-fortran"])
        .args(["--crate-type", "staticlib", "--", "-C", "panic=abort"])
        .run()?;
    let code = products.join("libverbatim_fortran.a");
    for library in library::ALL {
        let workshop = tempfile::tempdir_in(paths::target())?;
        let parts = Parts::make(&api::binding::exports(&library), &code, workshop.path())?;
        let (soname, aliases) = library.fortran.split_first().expect("every ABI has one");
        replace(&lib.join(soname), |new| parts.link(&library, lib, new))?;
        for alias in aliases {
            replace(&lib.join(alias), |new| link_alias(alias, &lib.join(soname), new))?;
        }
        if library.abi == STANDARD.abi {
            replace(&lib.join("libmpi_abi_fortran.so"), |new| Ok(symlink(soname, new)?))?;
            replace(&lib.join("libmpi_abi_fortran.a"), |new| parts.archive(new))?;
        }
    }
    Ok(())
}

struct Parts<'a> {
    workshop: &'a Path,
    /// What the linker joins.
    inputs: [PathBuf; 3],
}

impl<'a> Parts<'a> {
    fn make(exports: &Exports, code: &Path, workshop: &'a Path) -> Result<Parts<'a>> {
        fs::write(workshop.join("names.ld"), exports.script())?;
        fs::write(workshop.join("data.c"), exports.data())?;
        let flags = ["-Wall", "-Wextra", "-Werror", "-fPIC", "-fno-common", "-c", "data.c"];
        Command::new("cc").current_dir(workshop).args(flags).run()?;
        Ok(Parts { workshop, inputs: ["names.ld".into(), "data.o".into(), code.into()] })
    }

    fn linker(&self) -> Command {
        let mut cc = Command::new("cc");
        cc.current_dir(self.workshop).args(["-nostdlib", "-Wl,-z,noexecstack"]).args(&self.inputs);
        cc
    }

    /// It is not linked to glibc, which the C library brings, so it asks for no version of that. It
    /// has a DT_RPATH for the reason that an alias has.
    fn link(&self, library: &Library, lib: &Path, output: &Path) -> Result<()> {
        let visible = "{ global: mpi*; pmpi*; MPI*; PMPI*; ompi_*; __mpi*; local: *; };";
        fs::write(self.workshop.join("visible.map"), visible)?;
        self.linker()
            .args(["-shared", "-Wl,--gc-sections,--strip-debug,--version-script=visible.map"])
            .arg("-Wl,--no-as-needed,--disable-new-dtags,-rpath,$ORIGIN")
            .arg(format!("-Wl,-soname,{}", library.fortran[0]))
            .arg(lib.join(library.soname))
            .arg("-o")
            .arg(output)
            .run()
    }

    /// One object, whose names are weak, so that a profiler's take their place.
    fn archive(&self, output: &Path) -> Result<()> {
        self.linker().args(["-r", "-o", "fortran.o"]).run()?;
        Command::new("objcopy")
            .current_dir(self.workshop)
            .args(["--strip-debug", "--remove-section=.llvm*", "--wildcard"])
            .args(["mpi*", "pmpi*", "MPI*", "PMPI*"].map(|it| format!("--keep-global-symbol={it}")))
            .args(["--weaken-symbol=mpi_*", "--weaken-symbol=MPI_*"])
            // Its calls of C stay strong, or they would draw no profiler out of an archive.
            .args(["--weaken-symbol=!MPI_*[a-z]*", "fortran.o"])
            .run()?;
        Command::new("ar").current_dir(self.workshop).arg("crsD").arg(output).arg("fortran.o").run()
    }
}
