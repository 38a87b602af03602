//! `-static-mpi`.

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::process::Run;
use xtask::{packages, paths, standin, symbols};

use crate::compile::program;
use crate::counters::counted;
use crate::user::User;

pub fn tests() -> Vec<Trial> {
    let quick = crate::tests![
        each_wrapper_links_it,
        it_shows_what_the_shared_library_does,
        it_opens_verbs_at_run_time,
        a_profiler_overrides_it,
        another_rust_library_can_share_the_program,
    ];
    quick.into_iter().chain(crate::long(crate::tests![every_way_of_linking_works])).collect()
}

/// `line` builds a program that needs no MPI library, and whose three ranks say each of `parts`.
fn links(user: &User, line: &str, parts: &[&str]) -> Result<()> {
    let needs = user.sh(&format!("{line} -o static && readelf --dynamic static"))?;
    ensure!(!needs.stdout.contains("libmpi") && !needs.stdout.contains("PATH"), "{needs}");
    user.sees("mpiexec -n 3 ./static", &[&["3 from Verbatim"], parts].concat())
}

fn each_wrapper_links_it() -> Result<()> {
    packages::install(&["g++", "gfortran"])?;
    let user = User::of_dist()?;
    links(&user, "mpicc -static-mpi sum.c -lmpi", &[])?;
    links(&user, "mpicxx -static-mpi sum.cpp", &[])?;
    links(&user, "mpifort -static-mpi sum.f90", &[])
}

fn every_way_of_linking_works() -> Result<()> {
    packages::install(&["g++", "gfortran", "lld"])?;
    let user = User::of_dist()?.with("P", paths::dist());
    for flags in ["-fuse-ld=gold", "-fuse-ld=lld", "-no-pie", "-flto -O2", "-Wl,--gc-sections"] {
        links(&user, &format!("mpicxx -static-mpi {flags} sum.cpp"), &[])?;
    }
    links(&user, "mpicc -static sum.c", &[])?;
    links(&user, "mpifort -static sum.f90", &[])?;
    links(&user, "mpif77 -static-mpi sum.f profiler.c", &["profiled 1\n"])?;
    links(&user, r#"gfortran -I"$P/include" sum.f -L"$P/lib" -l:libmpi.a"#, &[])?;
    user.sh("mpicc -static-mpi -shared -fPIC sum.c -o libsum.so")?;
    user.sees("cc -L. -lsum -Wl,-rpath,. && ./a.out", &["0 from Verbatim"])
}

fn it_shows_what_the_shared_library_does() -> Result<()> {
    let user = User::new()?.with("A", paths::dist().join("lib/libmpi_abi.a"));
    let shared = symbols::exported(&paths::dist().join("lib/libmpi_abi.so.1"))?;
    let shared = BTreeSet::from_iter(shared.iter().map(|symbol| symbol.name.as_str()));
    let listing = user.sh(r#"nm --extern-only --defined-only --format=just-symbols "$A""#)?.stdout;
    let archived = BTreeSet::from_iter(listing.lines());
    let odd = Vec::from_iter(archived.symmetric_difference(&shared));
    ensure!(archived.contains("PMPI_Send") && odd.is_empty(), "only one has {odd:?}");

    // A profiler would get a call that the library made by a function's public name.
    let calls = user.sh(r#"readelf --wide --relocs "$A" | sed -n '/ MPI_[A-Z][a-z]/p'"#)?;
    ensure!(calls.stdout.is_empty(), "{calls}");
    Ok(())
}

fn it_opens_verbs_at_run_time() -> Result<()> {
    let user = User::of_dist()?.with("SOURCE", program("traffic.c"));
    user.sh(r#"mpicc -static-mpi "$SOURCE" -o traffic && mkdir fabric"#)?;
    let user = user.with("LD_LIBRARY_PATH", standin::Build::Full.directory()?);
    let job = user.sh("export STANDIN_FABRIC=$HOME/fabric VERBATIM_COUNTERS=on
        VERBATIM_SHM=off VERBATIM_NETWORK=verbs mpiexec -n 2 ./traffic 512")?;
    counted(&job, &["verbs_inline_sends", "verbs_zero_copy_bytes"])
}

fn a_profiler_overrides_it() -> Result<()> {
    let user = User::of_dist()?;
    user.sh("mpicc -c sum.c profiler.c && ar crs libprofiler.a profiler.o")?;
    links(&user, "mpicc -static-mpi sum.o profiler.o", &["profiled 1\n"])?;
    links(&user, "mpicc -static-mpi sum.o -L. -lprofiler", &["profiled 1\n"])
}

fn another_rust_library_can_share_the_program() -> Result<()> {
    packages::install(&["g++"])?;
    let user = User::of_dist()?;
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=staticlib", "neighbour.rs"]);
    rustc.current_dir(user.path("")).run()?;
    let line = "mpicxx -static-mpi sum.cpp -Wl,--strip-debug,-u,NEIGHBOUR libneighbour.a";
    links(&user, line, &["neighbour caught [7]\n"])
}
