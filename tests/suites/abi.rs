//! The facts of the standard ABI and of MPICH's, checked against the headers that MPICH ships.

use std::collections::BTreeSet;
use std::iter;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use regex_lite::Regex;
use xtask::paths;
use xtask::peers::Peer;
use xtask::process::Run;

use crate::compile::{STRICT, Workshop, mpicc, mpich_mpicc, program};
use crate::job::{Binding, Job, TIME_LIMIT};

pub fn tests() -> Vec<Trial> {
    crate::tests![
        constants_have_the_standard_values,
        types_have_the_standard_layout,
        declarations_are_the_standard_ones,
        the_mpich_column_agrees_with_mpich,
        every_library_exports_every_function_twice,
        mpichs_gpu_extensions_say_what_there_is,
        the_header_compiles_in_every_dialect,
    ]
}

pub fn our_header() -> PathBuf {
    paths::dist().join("include/mpi.h")
}

fn reference_header() -> Result<PathBuf> {
    Peer::Mpich.install()?;
    Ok(Peer::Mpich.prefix().join("include/mpi_abi.h"))
}

const REMOVED: &str = "LB UB COMBINER_HVECTOR_INTEGER COMBINER_HINDEXED_INTEGER \
    COMBINER_STRUCT_INTEGER Address Type_hvector Type_hindexed Type_struct Type_extent Type_lb \
    Type_ub Errhandler_create Errhandler_set Errhandler_get";

/// The names that MPICH's header cannot vouch for: those for C that works with Fortran and those that
/// MPI 3.0 removed, which are beyond the standard ABI, and two functions that MPICH lacks.
fn has_no_reference(name: &str) -> bool {
    let fortran = ["_c2f", "_f2c", "_f082", "_f2f08", "MPI_F_", "MPI_F08_"];
    let lacking = ["MPI_Psend_init_c", "MPI_Precv_init_c"];
    fortran.iter().chain(&lacking).any(|part| name.contains(part))
        || name.split_once('_').is_some_and(|(_, rest)| REMOVED.split(' ').any(|it| it == rest))
}

fn constants_have_the_standard_values() -> Result<()> {
    let (ours, reference) = (constants(&our_header())?, constants(&reference_header()?)?);
    let extra: Vec<_> = ours.difference(&reference).filter(|n| !has_no_reference(n)).collect();
    ensure!(extra.is_empty(), "the standard ABI has no {extra:?}");
    ensure!(
        ours.contains("MPI_COMM_WORLD") && ours.contains("MPI_ERR_RANK"),
        "found only {ours:?}"
    );
    agree_with_reference(
        "abi/constants",
        &ours.intersection(&reference).cloned().collect::<Vec<_>>(),
    )
}

fn types_have_the_standard_layout() -> Result<()> {
    let types = ["MPI_Aint", "MPI_Count", "MPI_Offset", "MPI_Status", "MPI_Comm", "MPI_Request"];
    let fields = ["MPI_SOURCE", "MPI_TAG", "MPI_ERROR"];
    let facts =
        types.iter().flat_map(|name| [format!("sizeof({name})"), format!("_Alignof({name})")]);
    let offsets = fields.iter().map(|field| format!("offsetof(MPI_Status, {field})"));
    agree_with_reference("abi/layout", &facts.chain(offsets).collect::<Vec<_>>())
}

/// C allows a function or a typedef to be declared again only with a compatible type.
fn declarations_are_the_standard_ones() -> Result<()> {
    let reference = reference_header()?;
    let known: BTreeSet<_> = declarations(&reference)?.into_iter().map(|(name, _)| name).collect();
    let (shared, extra): (Vec<_>, Vec<_>) =
        declarations(&our_header())?.into_iter().partition(|(name, _)| known.contains(name));
    let extra: Vec<_> = extra.iter().map(|(n, _)| n).filter(|n| !has_no_reference(n)).collect();
    ensure!(extra.is_empty(), "the standard ABI has no {extra:?}");

    let text: String = shared.iter().map(|(_, text)| format!("{text};\n")).collect();
    let source = Workshop::new("abi/declarations")?.write("again.c", &text)?;
    let mut cc = Command::new("cc");
    stdout(cc.args(["-std=c11", "-fsyntax-only", "-include"]).arg(reference).arg(source)).map(drop)
}

fn the_mpich_column_agrees_with_mpich() -> Result<()> {
    let (mut names, mut claims) = (Vec::new(), Vec::new());
    for constant in api::constant::sections().iter().flat_map(|section| &section.constants) {
        if let Some(value) = constant.values[1] {
            names.push(constant.name.to_owned());
            // Handles are ints, and some have the top bit set.
            claims.push(format!("(int)({value})"));
        }
    }
    ensure!(names.iter().any(|name| name == "MPI_COMM_WORLD"), "found only {names:?}");
    let workshop = Workshop::new("abi/mpich_column")?;
    let values =
        |expressions| evaluate(&workshop, mpich_mpicc()?.args(["-include", "mpi.h"]), expressions);
    same_values(&names, &values(&claims)?, &values(&names)?)
}

fn every_library_exports_every_function_twice() -> Result<()> {
    let declared = declarations(&our_header())?;
    let functions = declared.iter().filter(|(_, text)| !text.starts_with("typedef"));
    let names: BTreeSet<_> = functions
        .map(|(name, _)| name.trim_start_matches('P'))
        .flat_map(|name| [name.to_owned(), format!("P{name}")])
        .collect();
    for library in api::library::ALL.map(|library| library.soname) {
        let mut nm = Command::new("nm");
        let symbols =
            stdout(nm.args(["-D", "--defined-only"]).arg(paths::dist().join("lib").join(library)))?;
        let exported: BTreeSet<_> = symbols.split_whitespace().collect();
        let missing: Vec<_> =
            names.iter().filter(|name| !exported.contains(name.as_str())).collect();
        ensure!(missing.is_empty(), "{library} does not export {missing:?}");
    }
    Ok(())
}

fn mpichs_gpu_extensions_say_what_there_is() -> Result<()> {
    let workshop = Workshop::new("abi/mpich_extensions")?;
    let program = workshop.build(&mut mpich_mpicc()?, &program("mpich_extensions.c"))?;
    Job::new(&workshop, Binding::Mpich)?.run(1, &program, &[]).map(drop)
}

fn the_header_compiles_in_every_dialect() -> Result<()> {
    // A macro is compiled only where it is used.
    let uses: String =
        constants(&our_header())?.iter().map(|name| format!("(void)({name});\n")).collect();
    let includes = ["mpi.h", "mpi-ext.h", "mpio.h"].map(|it| format!("#include <{it}>\n")).concat();
    let text = format!("{includes}void use_all(void) {{\n{uses}}}\n");
    let source = Workshop::new("abi/dialects")?.write("uses.c", &text)?;
    for (language, dialect) in [("c", "c89"), ("c", "c11"), ("c++", "c++98"), ("c++", "c++17")] {
        let flags = ["-fsyntax-only", "-pedantic", "-x", language, &format!("-std={dialect}")];
        stdout(mpicc().args(flags).arg(&source))?;
    }
    Ok(())
}

pub fn stdout(command: &mut Command) -> Result<String> {
    Ok(command.capture(TIME_LIMIT)?.success()?.stdout)
}

/// The header's upper-case macros that have a value, and its enumerators.
fn constants(header: &Path) -> Result<BTreeSet<String>> {
    let text = stdout(Command::new("cc").args(["-E", "-P", "-dM"]).arg(header))?
        + &stdout(Command::new("cc").args(["-E", "-P"]).arg(header))?;
    let constant = Regex::new(r"#define (MPI_[A-Z0-9_]+) +\S|\b(MPI_[A-Z0-9_]+)\s*=")?;
    Ok(constant.captures_iter(&text).map(|found| found.extract::<1>().1[0].to_owned()).collect())
}

/// The name and the text of each function and function type that the header declares.
fn declarations(header: &Path) -> Result<Vec<(String, String)>> {
    let text = stdout(Command::new("cc").args(["-E", "-P"]).arg(header))?;
    let function = Regex::new(r"^[^{}]*?\b(P?MPI_\w+)\s*\)?\s*\([^{}]*$")?;
    let found: Vec<_> = text
        .split(';')
        .map(str::trim)
        .filter_map(|text| Some((function.captures(text)?[1].to_owned(), text.to_owned())))
        .collect();
    ensure!(
        found.iter().any(|(name, _)| name == "MPI_Send"),
        "no MPI_Send in {}",
        header.display()
    );
    Ok(found)
}

fn agree_with_reference(test: &str, expressions: &[String]) -> Result<()> {
    let workshop = Workshop::new(test)?;
    let values = |header: PathBuf| {
        evaluate(
            &workshop,
            Command::new("cc").args(STRICT).arg("-include").arg(header),
            expressions,
        )
    };
    same_values(expressions, &values(our_header())?, &values(reference_header()?)?)
}

/// The value of each C expression, as an integer.
pub fn evaluate(workshop: &Workshop, cc: &mut Command, expressions: &[String]) -> Result<Vec<i64>> {
    let print = |expression| format!("printf(\"%ld\\n\", (long)({expression}));\n");
    let body: String = expressions.iter().map(print).collect();
    let text = format!("#include <stddef.h>\n#include <stdio.h>\nint main(void) {{\n{body}}}\n");
    let program = workshop.build(cc, &workshop.write("values.c", &text)?)?;
    let values = stdout(&mut Command::new(program))?;
    Ok(values.lines().map(str::parse).collect::<Result<_, _>>()?)
}

pub fn same_values(names: &[String], ours: &[i64], theirs: &[i64]) -> Result<()> {
    let wrong: Vec<_> = iter::zip(names, iter::zip(ours, theirs))
        .filter(|(_, (ours, theirs))| ours != theirs)
        .map(|(name, (ours, theirs))| {
            format!("{name} is {ours}, but {theirs} ({theirs:#x}) in the other header")
        })
        .collect();
    ensure!(wrong.is_empty(), "{}", wrong.join("\n"));
    Ok(())
}
