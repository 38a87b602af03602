//! Compares the table and the library with a release's own files.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail, ensure};
use api::constant::{Constant, Form, sections};
use regex_lite::Regex;
use xtask::paths;

use super::release::{COLUMN, Release, words};
use crate::abi::{evaluate, same_values, stdout};
use crate::compile::Workshop;
use crate::job::{Binding, Job};

/// Open MPI 5's header has these only if its Fortran compiler does.
const OPTIONAL: [&str; 3] = ["MPI_INTEGER16", "MPI_REAL2", "MPI_COMPLEX4"];

/// Patterns for what its header names and its library exports, and Verbatim's does not.
const ABSENT: [&str; 3] = [
    // Fault tolerance.
    "P?MPIX_Comm_.*|OMPI_Comm_failure_inject",
    // Not the standard's.
    "OMPI_Affinity_str|P?MPI_Session_set_info",
    // In C these are macros. The symbols are Fortran's.
    "MPI_.*_FN(_NULL)?",
];

pub fn constants_agree(release: Release, workshop: &Workshop) -> Result<()> {
    let header = release.header()?;
    let known = words(&header);
    let mut facts = vec![
        ("sizeof(MPI_Status)".to_owned(), 24),
        ("offsetof(MPI_Status, MPI_SOURCE)".into(), 0),
        ("offsetof(MPI_Status, MPI_TAG)".into(), 4),
        ("offsetof(MPI_Status, MPI_ERROR)".into(), 8),
        ("sizeof(MPI_Aint) + sizeof(MPI_Count) + sizeof(MPI_Offset)".into(), 24),
    ];
    for constant in sections().iter().flat_map(|section| &section.constants) {
        let Constant { name, values, chosen, object_symbol } = constant;
        let Some(value) = values[COLUMN] else { continue };
        if !known.contains(name) {
            let may_lack = release == Release::Four || chosen[COLUMN] || OPTIONAL.contains(name);
            ensure!(may_lack, "Open MPI has no {name}, and the table does not say so");
            continue;
        }
        facts.push(match object_symbol {
            Some(symbol) => (format!("(void *){name} == &{symbol}"), 1),
            None => (name.to_string(), value),
        });
    }
    ensure!(facts.len() > 300, "found only {facts:?}");
    let (expressions, ours): (Vec<_>, Vec<_>) = facts.into_iter().unzip();
    let mut cc = release.cc()?;
    cc.args([
        "-w",
        "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0",
        "-include",
        "mpi.h",
        "-include",
        "mpi-ext.h",
    ]);
    cc.arg(format!("-Wl,-rpath,{}", release.install()?.1.display()));
    same_values(&expressions, &ours, &evaluate(workshop, &mut cc, &expressions)?)
}

/// Each handle of `mpif.h` is what the library converts C's to and from, before `MPI_Init` too.
pub fn fortran_handles_agree(release: Release, workshop: &Workshop) -> Result<()> {
    let (include, _) = release.install()?;
    let fortran = fs::read_to_string(include.join("mpif-handles.h"))?
        + &fs::read_to_string(include.join("mpif-io-handles.h"))?;
    let mut objects = BTreeMap::new();
    for section in sections() {
        let Form::Handle { object } = section.form else { continue };
        let prefix = object.replace("Datatype", "Type");
        objects.extend(
            section.constants.iter().map(|it| (it.name, (prefix.clone(), it.object_symbol))),
        );
    }
    let mut checks = String::new();
    for found in Regex::new(r"parameter \((\w+)=(\d+)\)")?.captures_iter(&fortran) {
        let [name, value] = found.extract().1;
        let name = name.replace("MPI_CXX_COMPLEX", "MPI_CXX_FLOAT_COMPLEX");
        let Some((object, Some(symbol))) = objects.get(&*name) else {
            bail!("the table lacks {name}");
        };
        checks += &format!(
            "{{ extern char {symbol}_[] __asm__(\"{symbol}\"); CASE(\"{name}\");\n\
             CHECK_EQ(MPI_{object}_c2f((void *){symbol}_), {value});\n\
             CHECK((void *)MPI_{object}_f2c({value}) == {symbol}_); }}\n"
        );
    }
    ensure!(checks.contains("MPI_COMM_WORLD"), "found only {checks}");
    let text = format!("#include \"check.h\"\nint main(void) {{\n{checks}}}\n");
    let mut cc = release.cc_for_all_of_mpi()?;
    cc.arg("-I").arg(paths::root().join("tests/c"));
    let program = workshop.build(&mut cc, &workshop.write("handles.c", &text)?)?;
    Job::new(workshop, Binding::OpenMpi)?.run(1, &program, &[]).map(drop)
}

/// The library has all that the headers lead a program to import, and each object has its size.
pub fn exports_agree(release: Release, _: &Workshop) -> Result<()> {
    let absent = Regex::new(&format!("^({})$", ABSENT.join("|")))?;
    let header = release.header()?;
    // Open MPI declares objects that no macro names.
    let used: String = header.lines().filter(|it| !it.contains("ompi_predefined")).collect();
    let used = words(&used);
    let ours = exports(&paths::dist().join("lib/libmpi.so.40"))?;
    let mut theirs = exports(&release.install()?.1.join("libmpi.so.40"))?;
    theirs.retain(|name, _| used.contains(&**name) && !absent.is_match(name));
    ensure!(theirs.contains_key("ompi_mpi_op_sum"), "found only {theirs:?}");
    theirs.retain(|name, size| ours.get(name) != Some(size));
    ensure!(theirs.is_empty(), "these are missing, or have another size: {theirs:?}");
    Ok(())
}

/// The size of each exported variable, and `None` for each function.
pub fn exports(library: &Path) -> Result<BTreeMap<String, Option<u64>>> {
    let mut nm = Command::new("nm");
    let listing = stdout(nm.args(["-D", "--defined-only", "--portability", "-td"]).arg(library))?;
    let export = |line: &str| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let size = fields.get(3).filter(|_| !"TW".contains(fields[1]));
        (fields[0].to_owned(), size.and_then(|size| size.parse().ok()))
    };
    Ok(listing.lines().map(export).collect())
}
