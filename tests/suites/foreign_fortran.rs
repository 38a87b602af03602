//! Fortran binaries that were built for other MPIs, on Verbatim's Fortran libraries.
//!
//! The programs are in `tests/foreign_fortran`. Each checks itself and exits with 0.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use api::library::{ALL, Library};
use libtest_mimic::Trial;
use regex_lite::Regex;
use xtask::bundle::{Bundle, Registry};
use xtask::paths;
use xtask::peers::Peer;
use xtask::process::Run;

use crate::compile::{STRICT, Workshop};
use crate::fortran::Compiler;
use crate::job::{Binding, Job, TIME_LIMIT};
use crate::test;

/// The wheel that the other tests use has no Fortran.
const MPICH: Bundle =
    Bundle { name: "mpich-fortran", registry: Registry::CondaForge, packages: &["mpich=5.0"] };

const PROGRAMS: [&str; 4] = ["header.f", "mpi_module.f90", "f08_module.f90", "profiled.f90"];

pub fn tests() -> Vec<Trial> {
    let mut tests = crate::tests![every_compiler_finds_its_names, common_blocks_are_aligned];
    for &peer in Peer::ALL {
        // Intel's mpi_f08 is only for its own compilers.
        let can_build = |file: &&str| peer != Peer::Intel || !file.starts_with("f08");
        for file in PROGRAMS.into_iter().filter(can_build) {
            let (stem, _) = file.split_once('.').expect("it has an extension");
            let directory = format!("foreign_fortran/{}/{stem}", peer.name());
            let name = directory.replace('/', "::");
            let body = move || runs_unmodified(peer, &Workshop::new(&directory)?, &source(file));
            tests.push(test(name, body).with_ignored_flag(true));
        }
    }
    tests
}

fn source(name: &str) -> PathBuf {
    paths::root().join("tests/foreign_fortran").join(name)
}

/// A peer's installation, with a gfortran that reads its modules.
struct Toolchain {
    peer: Peer,
    prefix: PathBuf,
    compiler: PathBuf,
}

impl Toolchain {
    fn install(peer: Peer) -> Result<Toolchain> {
        let (prefix, compiler) = match peer {
            Peer::Mpich => MPICH.install().map(|()| (MPICH.prefix(), Compiler::NewGfortran)),
            _ => peer.install().map(|()| (peer.prefix(), Compiler::Gfortran)),
        }?;
        Ok(Toolchain { peer, prefix, compiler: compiler.program()? })
    }

    fn command(&self, program: &str, workshop: &Workshop) -> Command {
        // A path that is absolute takes the place of the peer's own directory.
        let mut command =
            self.peer.command(&self.prefix.join("bin").join(program).to_string_lossy());
        command.envs(["MPICH_FC", "OMPI_FC", "I_MPI_F90"].map(|name| (name, &self.compiler)));
        command.current_dir(workshop.path(""));
        command
    }
}

fn runs_unmodified(peer: Peer, workshop: &Workshop, file: &Path) -> Result<()> {
    let toolchain = Toolchain::install(peer)?;
    let succeed = |command: &mut Command| command.capture(TIME_LIMIT)?.success();
    let mut mpif90 = toolchain.command("mpif90", workshop);
    mpif90.args(["-O1", "-fallow-argument-mismatch", "-o", "program", "-I"]);
    mpif90.arg(paths::root().join("tests/fortran")).arg(file);
    if peer == Peer::Intel {
        // The wheel's wrapper looks for gfortran's modules in the wrong place.
        mpif90.arg("-I").arg(toolchain.prefix.join("include/mpi/gfortran/12.4.0"));
    }
    // The kind of run path that LD_LIBRARY_PATH cannot override.
    mpif90.args(["-Wl,--disable-new-dtags", "-Xlinker", "-rpath", "-Xlinker"]);
    mpif90.arg(toolchain.prefix.join("lib"));
    let profiler = file.with_extension("c");
    if profiler.exists() {
        let mut mpicc = toolchain.command("mpicc", workshop);
        succeed(mpicc.args(STRICT).args(["-c", "-o", "profiler.o"]).arg(&profiler))?;
        mpif90.arg("profiler.o");
    }
    succeed(&mut mpif90)?;

    let program = workshop.path("program");
    // The standard does not say that a profiler in C sees Fortran's calls, and some peers' do not.
    if !profiler.exists() {
        let mut mpiexec = toolchain.command("mpiexec", workshop);
        mpiexec.env("LD_LIBRARY_PATH", toolchain.prefix.join("lib"));
        succeed(mpiexec.args(["-n", "1"]).arg(&program)).context("it fails under its own MPI")?;
    }
    let binding = if peer == Peer::OpenMpi { Binding::OpenMpi } else { Binding::Mpich };
    for ranks in [1, 3] {
        let outcome = Job::new(workshop, binding)?.run(ranks, &program, &[])?;
        ensure!(outcome.stdout.is_empty() && outcome.stderr.is_empty(), "not silent: {outcome}");
    }
    Ok(())
}

/// For each ABI, a module's procedure as gfortran, Intel's compilers and NVIDIA's name it.
const OPERATORS: [(Binding, &[&str]); 3] = [
    (Binding::Standard, &["mpi_comm_eq_f08_"]),
    (
        Binding::Mpich,
        &[
            "__mpi_f08_types_MOD_mpi_comm_eq",
            "mpi_f08_types_mp_mpi_comm_eq_",
            "mpi_f08_types_mpi_comm_eq_",
        ],
    ),
    (
        Binding::OpenMpi,
        &[
            "__mpi_f08_types_MOD_ompi_comm_op_eq",
            "mpi_f08_types_mp_ompi_comm_op_eq_",
            "mpi_f08_types_ompi_comm_op_eq_",
        ],
    ),
];

/// A C program stands in for the compilers that cannot be installed freely.
fn every_compiler_finds_its_names() -> Result<()> {
    let workshop = Workshop::new("foreign_fortran/manglings")?;
    let program = workshop.build(Command::new("cc").args(STRICT), &source("manglings.c"))?;
    let sections = api::constant::sections();
    for (column, (Library { fortran, .. }, (binding, operators))) in
        ALL.iter().zip(OPERATORS).enumerate()
    {
        let handle = |name| {
            let mut constants = sections.iter().flat_map(|section| &section.constants);
            let value = constants.find(|it| it.name == name).and_then(|it| it.values[column]);
            value.map(|value| (value as i32).to_string()).context(name)
        };
        let handles = [handle("MPI_COMM_WORLD")?, handle("MPI_INTEGER")?, handle("MPI_SUM")?];
        for soname in *fortran {
            let library = paths::dist().join("lib").join(soname).display().to_string();
            let words = handles.iter().chain([&library]).map(String::as_str);
            let arguments: Vec<_> = words.chain(operators.iter().copied()).collect();
            Job::new(&workshop, binding)?.run(2, &program, &arguments)?;
        }
    }
    Ok(())
}

/// A Fortran library that a program in another language loads may get Verbatim's definitions, and
/// read them with aligned vector instructions.
fn common_blocks_are_aligned() -> Result<()> {
    for library in ALL {
        let mut nm = Command::new("nm");
        nm.args(["--dynamic", "--defined-only", library.soname, library.fortran[0]]);
        let listing = nm.current_dir(paths::dist().join("lib")).capture(TIME_LIMIT)?.success()?;
        let block = Regex::new(r"(\w+) B (mpi[fp][a-z0-9]+_|mpi_fortran_\w+_)\n")?;
        let blocks: Vec<_> = block.captures_iter(&listing.stdout).collect();
        ensure!(blocks.len() >= 6, "{} has only {blocks:?}", library.soname);
        for block in blocks {
            ensure!(u64::from_str_radix(&block[1], 16)? % 64 == 0, "misaligned: {}", &block[0]);
        }
    }
    Ok(())
}
