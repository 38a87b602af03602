//! What holds for each function of MPI 5.0: it is there, it is tested, and it refuses bad handles.

mod calls;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::paths;
use xtask::process::Run;

use crate::compile::{Workshop, mpicc, mpich_mpicc, program};
use crate::job::{Binding, Job, TIME_LIMIT, mentions};
use crate::open_mpi::Release;

/// The first checks no effect, and the others are written for other MPIs' headers.
const UNCOUNTED: &[&str] = &["every_handle.c", "mpich_extensions.c", "removed.c"];

pub fn tests() -> Vec<Trial> {
    crate::tests![
        is_exported,
        is_called_by_a_test,
        refuses_bad_handles_in_the_standard_abi,
        refuses_bad_handles_in_the_mpich_abi,
        refuses_bad_handles_in_the_open_mpi_abi,
    ]
}

fn is_exported() -> Result<()> {
    ensure!(api::standard_functions().count() == 664, "the list of functions has changed");
    for library in api::library::ALL.map(|library| library.soname) {
        let exported =
            symbols(&["-D", "--defined-only"], &paths::dist().join("lib").join(library))?;
        let names =
            api::standard_functions().flat_map(|name| [name.to_owned(), format!("P{name}")]);
        let absent: Vec<_> = names.filter(|name| !exported.contains(name)).collect();
        ensure!(absent.is_empty(), "{library} does not export {absent:?}");
    }
    Ok(())
}

/// The compiler says what a program calls, so macros count and comments do not.
fn is_called_by_a_test() -> Result<()> {
    let object = Workshop::new("every_function/called")?.path("program.o");
    let mut uncalled: BTreeSet<_> = api::standard_functions().collect();
    for dir in ["tests/c/standard", "tests/c/verbatim", "tests/programs"] {
        for source in paths::sources(dir, "c")? {
            if UNCOUNTED.iter().any(|name| source == program(name)) {
                continue;
            }
            let mut mpicc = mpicc();
            mpicc.args(["-w", "-c", "-o"]).arg(&object).arg(source);
            mpicc.capture(TIME_LIMIT)?.success()?;
            let called = symbols(&["--undefined-only"], &object)?;
            uncalled.retain(|name| !called.contains(*name));
        }
    }
    ensure!(uncalled.is_empty(), "no test calls {uncalled:?}");
    Ok(())
}

fn symbols(flags: &[&str], file: &Path) -> Result<BTreeSet<String>> {
    let listing = Command::new("nm").args(flags).arg(file).capture(TIME_LIMIT)?.success()?.stdout;
    Ok(listing.split_whitespace().map(str::to_owned).collect())
}

fn refuses_bad_handles_in_the_standard_abi() -> Result<()> {
    refuses_bad_handles("standard", mpicc(), Binding::Standard)
}

fn refuses_bad_handles_in_the_mpich_abi() -> Result<()> {
    refuses_bad_handles("mpich", mpich_mpicc()?, Binding::Mpich)
}

fn refuses_bad_handles_in_the_open_mpi_abi() -> Result<()> {
    refuses_bad_handles("open_mpi", Release::Four.cc_for_all_of_mpi()?, Binding::OpenMpi)
}

fn refuses_bad_handles(abi: &str, mut compiler: Command, binding: Binding) -> Result<()> {
    let workshop = Workshop::new(&format!("every_function/{abi}"))?;
    let (source, places) = calls::generate()?;
    workshop.write("calls.h", &source)?;
    compiler.arg("-I").arg(workshop.path(""));
    compiler.arg(format!("-DFILE_NAME={:?}", workshop.path("file")));
    let program = workshop.build(&mut compiler, &program("every_handle.c"))?;
    let outcome = Job::new(&workshop, binding)?.run(1, &program, &[])?;
    mentions(&outcome, &outcome.stdout, &[&format!("{places} places")])
}
