//! What `mpif.h` and the modules declare.

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::{Result, ensure};
use api::modules::{self, Dialect};
use libtest_mimic::Trial;
use regex_lite::Regex;
use xtask::paths;
use xtask::process::Run;

use super::{Compiler, succeed};
use crate::compile::Workshop;
use crate::job::{TIME_LIMIT, mentions};

pub fn tests() -> Vec<Trial> {
    let mut tests = crate::tests![every_declared_procedure_is_exported];
    for compiler in [Compiler::Gfortran, Compiler::Flang] {
        tests.push(compiler.test("interfaces/header_suits_every_form", header_suits_every_form));
        tests.push(compiler.test("interfaces/bad_calls_are_refused", bad_calls_are_refused));
    }
    tests
}

fn every_declared_procedure_is_exported() -> Result<()> {
    let mut nm = Command::new("nm");
    nm.args(["--dynamic", "--defined-only", "--format=just-symbols"]);
    // The C library has the common blocks that `MPI_F_STATUS_IGNORE` and its kin point to.
    nm.args(["libmpi_abi_fortran.so", "libmpi_abi.so"]).current_dir(paths::dist().join("lib"));
    let listing = nm.capture(TIME_LIMIT)?.success()?;
    let exported: BTreeSet<_> = listing.stdout.lines().collect();

    let abstract_block = Regex::new(r"(?s)ABSTRACT INTERFACE.*?END INTERFACE")?;
    let declaration = Regex::new(r"(?:SUBROUTINE |FUNCTION |EXTERNAL |COMMON /)(P?MPI\w+)")?;
    let sources = Dialect::ALL.into_iter().flat_map(modules::sources).map(|source| source.text);
    let mut declared = BTreeSet::new();
    for text in sources.chain([modules::mpif_h()]) {
        let text = abstract_block.replace(&text, "");
        declared.extend(declaration.captures_iter(&text).map(|it| it[1].to_lowercase() + "_"));
    }
    for name in ["mpi_send_", "pmpi_send_c_f08ts_", "mpi_send_f08_", "mpi_dup_fn_", "mpifbottom_"] {
        ensure!(declared.contains(name), "{name} is not declared");
    }
    let missing: Vec<_> =
        declared.iter().filter(|name| !exported.contains(name.as_str())).collect();
    ensure!(missing.is_empty(), "declared, and not exported: {missing:?}");
    Ok(())
}

fn header_suits_every_form(compiler: Compiler, workshop: &Workshop) -> Result<()> {
    let program = |inclusion: &str| {
        format!(
            "      implicit none\n{inclusion}\n      print *, MPI_WTIME(), MPI_COMM_WORLD\n      end\n"
        )
    };
    workshop.write("fixed.f", &program("      include 'mpif.h'"))?;
    workshop.write("free.f90", &program("      include 'mpif.h'"))?;
    workshop.write("preprocessed.F", &program("#include \"mpif.h\""))?;
    let mut cases = vec![
        "fixed.f",
        "fixed.f -ffixed-line-length-132",
        "free.f90",
        "free.f90 -fdefault-real-8",
        "preprocessed.F",
    ];
    if compiler == Compiler::Gfortran {
        cases.extend(["free.f90 -ffree-line-length-72", "fixed.f -std=f95 -pedantic -Wall"]);
    }
    for case in cases {
        let outcome = succeed(workshop, compiler.mpifort()?.arg("-c").args(case.split(' ')))?;
        ensure!(outcome.stderr.is_empty(), "a warning from {outcome}");
    }
    Ok(())
}

/// The flag that lets programs of `mpif.h` mix types must not blunt the modules.
fn bad_calls_are_refused(compiler: Compiler, workshop: &Workshop) -> Result<()> {
    for (module, call) in [
        ("mpi", "MPI_Barrier(MPI_COMM_WORLD)"),
        ("mpi", "MPI_Type_get_extent(MPI_REAL, n, n, n)"),
        ("mpi_f08", "MPI_Send(n, 1, MPI_COMM_WORLD, 0, 0, MPI_INTEGER)"),
        ("mpi_f08", "MPI_Comm_rank(MPI_COMM_WORLD, 3)"),
    ] {
        workshop.write("bad.f90", &format!("use {module}\ninteger :: n\ncall {call}\nend\n"))?;
        let mut mpifort = compiler.mpifort()?;
        let outcome =
            mpifort.args(["-c", "bad.f90"]).current_dir(workshop.path("")).capture(TIME_LIMIT)?;
        ensure!(outcome.code() == Some(1), "{call} is not refused: {outcome}");
        mentions(&outcome, &outcome.stderr, &["bad.f90:3:"])?;
    }
    Ok(())
}
