//! `mpifort` with real compilers.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use xtask::paths;
use xtask::process::Run;

use super::{Compiler, launch, script, source, succeed, use_compiler};
use crate::compile::{Workshop, ours};
use crate::job::{TIME_LIMIT, mentions};

pub fn tests() -> Vec<Trial> {
    let mut tests = crate::tests![what_cannot_work_is_explained, long_integers_can_be_allowed];
    for compiler in [Compiler::Gfortran, Compiler::Flang] {
        tests.push(compiler.test("wrapper/first_use", first_use));
        tests.push(compiler.test("wrapper/flags_serve_the_plain_compiler", plain_compiler));
        tests.push(compiler.test("wrapper/static_mpi", static_mpi));
    }
    tests
}

const LIBRARY: &str = "\
subroutine count_ranks(total)
  use mpi_f08
  integer :: total
  class(*), allocatable :: handle
  allocate (handle, source=MPI_COMM_WORLD)
  total = 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
end subroutine
";

const CALLER: &str = "\
use mpi
integer :: total, ierror
call MPI_Init(ierror)
call count_ranks(total)
if (total /= 2) error stop
call MPI_Finalize(ierror)
end
";

/// The worst case: many calls at once, an install that cannot be written, no home, and a cache that
/// is gone when the program runs.
fn first_use(compiler: Compiler, workshop: &Workshop) -> Result<()> {
    let (install, temporary) = (workshop.path("an install"), workshop.path("a, temporary"));
    fs::create_dir_all(install.join("bin"))?;
    fs::create_dir(&temporary)?;
    let dist = paths::dist();
    Command::new("cp").arg(dist.join("bin/verbatim")).arg(install.join("bin/mpif90")).run()?;
    Command::new("ln")
        .arg("-s")
        .args([dist.join("include"), dist.join("lib")])
        .arg(&install)
        .run()?;
    // Root writes it all the same, so the test also looks at what is there afterwards.
    let permit = |mode| Command::new("chmod").args(["-R", mode]).arg(&install).run();
    let listing =
        || Ok::<_, anyhow::Error>(succeed(workshop, Command::new("find").arg(&install))?.stdout);
    let before = listing()?;

    let log = workshop.path("log");
    let body = format!("echo \"$*\" >>\"$LOG\"\nexec {} \"$@\"", compiler.program()?.display());
    let logging = script(workshop, "logging", &body)?;
    let mpif90 = |arguments: &str| {
        let mut mpif90 = Command::new(install.join("bin/mpif90"));
        use_compiler(&mut mpif90, &logging)?;
        mpif90.env_remove("XDG_CACHE_HOME").env("HOME", "/nonexistent").env("TMPDIR", &temporary);
        mpif90.env("LOG", &log).args(arguments.split(' ')).current_dir(workshop.path("")).start()
    };
    workshop.write("library.f90", LIBRARY)?;
    workshop.write("caller.f90", CALLER)?;

    permit("a-w")?;
    let builds = || {
        let calls = (0..4).map(|n| mpif90(&format!("-c -o caller{n}.o caller.f90")));
        let calls = calls.chain([mpif90("-shared -fPIC -o libcount.so library.f90")]);
        for call in calls.collect::<Result<Vec<_>>>()? {
            call.finish(TIME_LIMIT)?.success()?;
        }
        mpif90("-o program caller3.o -L. -lcount -Wl,-rpath,$ORIGIN")?.finish(TIME_LIMIT)?.success()
    };
    let built = builds();
    permit("u+w")?;
    built?;

    let log = fs::read_to_string(&log)?;
    ensure!(log.matches("mpi_f08.f90").count() == 1, "not built exactly once:\n{log}");
    ensure!(listing()? == before, "the install was written");
    ensure!(fs::read_dir(&temporary)?.count() == 1, "the cache is not in TMPDIR");
    fs::remove_dir_all(&temporary)?;
    launch(workshop, "program", 2)
}

/// As CMake and Meson do.
fn plain_compiler(compiler: Compiler, workshop: &Workshop) -> Result<()> {
    let ask = |query| {
        let answer = succeed(workshop, compiler.mpifort()?.arg(query))?;
        shlex::split(&answer.stdout).context("the answer is badly quoted")
    };
    let directories = ask("-showme:incdirs")?;
    for file in ["mpif.h", "mpi.mod", "mpi_f08.mod"] {
        let has_it = |directory| workshop.path(directory).join(file).exists();
        ensure!(directories.iter().map(String::as_str).any(has_it), "no {file} in {directories:?}");
    }
    let flags = ask("-showme:compile")?;
    let has_gnu_flags = flags.iter().any(|flag| !flag.starts_with("-I"));
    ensure!(has_gnu_flags == (compiler == Compiler::Gfortran), "the flags are {flags:?}");

    let mut plain = Command::new(compiler.program()?);
    plain.args(flags).args(["-o", "program", "-I"]).arg(source(""));
    succeed(workshop, plain.arg(source("standard/sentinels.f90")).args(ask("-showme:link")?))?;
    launch(workshop, "program", 2)
}

/// The common blocks are then the library's own variables.
fn static_mpi(compiler: Compiler, workshop: &Workshop) -> Result<()> {
    let mut mpifort = compiler.mpifort()?;
    mpifort.args(["-static-mpi", "-O2", "-Wl,--fatal-warnings", "-o", "program", "-I"]);
    succeed(workshop, mpifort.arg(source("")).arg(source("standard/sentinels.f90")))?;
    succeed(workshop, ours("mpiexec").args(["-n", "2", "./program"])).map(drop)
}

fn what_cannot_work_is_explained() -> Result<()> {
    let workshop = Workshop::new("fortran/wrapper/refusals")?;
    let broken = script(&workshop, "broken", "echo 'the licence has expired' >&2; exit 3")?;
    let broken = shlex::try_quote(&broken.to_string_lossy())?.into_owned();
    let cases: [(&str, &str, i32, &[&str]); 6] = [
        ("gfortran", "-fdefault-integer-8", 2, &["-fdefault-integer-8 makes INTEGER 8 bytes"]),
        ("ifx", "-integer-size 64", 2, &["-integer-size 64 makes", "VERBATIM_FC_INTEGER8"]),
        ("nvfortran -i8", "-O2", 2, &["-i8 makes"]),
        ("mpif77", "-O2", 2, &["VERBATIM_FC", "names an MPI wrapper"]),
        ("no-such-fortran", "-O2", 127, &["Fortran compiler \"no-such-fortran\"", "VERBATIM_FC"]),
        (&broken, "-O2", 1, &["cannot compile Verbatim's module", "the licence has expired"]),
    ];
    for (compiler, flags, status, parts) in cases {
        let mut mpifort = ours("mpifort");
        mpifort.env("VERBATIM_FC", compiler).env("XDG_CACHE_HOME", workshop.path("cache"));
        let outcome = mpifort.args(flags.split(' ')).arg("a.f90").capture(TIME_LIMIT)?;
        ensure!(outcome.code() == Some(status), "expected {status} from {outcome}");
        mentions(&outcome, &outcome.stderr, parts)?;
    }
    Ok(())
}

fn long_integers_can_be_allowed() -> Result<()> {
    let workshop = Workshop::new("fortran/wrapper/long_integers")?;
    let text = "\
use mpi
integer(kind=MPI_INTEGER_KIND) :: ranks, ierror
call MPI_Init(ierror)
call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
if (ranks /= 2 .or. storage_size(0) /= 64 .or. MPI_Wtick() > 1) error stop
call MPI_Finalize(ierror)
end
";
    workshop.write("long.f90", text)?;
    let mut mpifort = Compiler::Gfortran.mpifort()?;
    mpifort.env("VERBATIM_FC", "gfortran -fdefault-integer-8 -fdefault-real-8");
    succeed(
        &workshop,
        mpifort.env("VERBATIM_FC_INTEGER8", "on").args(["-o", "program", "long.f90"]),
    )?;
    launch(&workshop, "program", 2)
}
