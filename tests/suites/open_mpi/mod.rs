//! Open MPI's ABI, checked against the headers and libraries of two of its releases.

mod facts;
mod release;

use std::process::Command;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;

pub use self::facts::exports;
pub use self::release::Release;
use crate::abi::stdout;
use crate::compile::{STRICT, Workshop, program};
use crate::job::{Binding, Job, mentions};
use crate::test;

type Body = fn(Release, &Workshop) -> Result<()>;

pub fn tests() -> Vec<Trial> {
    let bodies: [(&str, Body); 7] = [
        ("constants_agree", facts::constants_agree),
        ("fortran_handles_agree", facts::fortran_handles_agree),
        ("exports_agree", facts::exports_agree),
        ("what_only_open_mpi_has_works", what_only_open_mpi_has_works),
        ("copies_of_objects_serve_every_library", copies_of_objects_serve_every_library),
        ("works_under_rtld_local", works_under_rtld_local),
        ("removed_functions_work", removed_functions_work),
    ];
    let mut tests = Vec::new();
    for (release, number) in [(Release::Four, 4), (Release::Five, 5)] {
        for (name, body) in bodies {
            let name = format!("open_mpi/{number}/{name}");
            let trial =
                test(name.replace('/', "::"), move || body(release, &Workshop::new(&name)?));
            tests.push(trial.with_ignored_flag(release == Release::Five));
        }
    }
    tests
}

fn what_only_open_mpi_has_works(release: Release, workshop: &Workshop) -> Result<()> {
    let program = workshop.build(release.cc()?.args(STRICT), &program("open_mpi/own.c"))?;
    Job::new(workshop, Binding::OpenMpi)?.run(2, &program, &[]).map(drop)
}

fn copies_of_objects_serve_every_library(release: Release, workshop: &Workshop) -> Result<()> {
    let library = program("open_mpi/early_library.c");
    let library =
        workshop.build(release.cc()?.args(STRICT).args(["-shared", "-fPIC"]), &library)?;
    let mut cc = release.cc()?;
    cc.args(STRICT).args(["-fno-pie", "-no-pie"]).arg(library);
    let program = workshop.build(&mut cc, &program("open_mpi/copies.c"))?;
    let relocations = stdout(Command::new("readelf").args(["--relocs", "--wide"]).arg(&program))?;
    let is_copy = |line: &str| line.contains("_COPY") && line.contains("ompi_mpi_comm_world");
    ensure!(relocations.lines().any(is_copy), "the program has no copy:\n{relocations}");

    let outcome = Job::new(workshop, Binding::OpenMpi)?.run(2, &program, &[])?;
    ensure!(outcome.stderr.is_empty(), "the loader complained: {outcome}");
    Ok(())
}

fn works_under_rtld_local(release: Release, workshop: &Workshop) -> Result<()> {
    let plugin = workshop.build(release.cc()?.args(["-shared", "-fPIC"]), &program("plugin.c"))?;
    let host = workshop.build(&mut Command::new("cc"), &program("plugin_host.c"))?;
    let outcome =
        Job::new(workshop, Binding::OpenMpi)?.run(2, &host, &[&plugin.to_string_lossy()])?;
    mentions(&outcome, &outcome.stdout, &["2 ranks"])
}

fn removed_functions_work(release: Release, workshop: &Workshop) -> Result<()> {
    let mut cc = release.cc_for_all_of_mpi()?;
    cc.arg("-DOMPI_OMIT_MPI1_COMPAT_DECLS=0");
    let program = workshop.build(&mut cc, &program("removed.c"))?;
    Job::new(workshop, Binding::OpenMpi)?.run(2, &program, &[]).map(drop)
}
