//! The programs in `tests/fortran`, each of which checks itself, prints nothing and exits with 0.
//! A C file of the same name is part of the program.

use std::path::Path;

use anyhow::Result;
use libtest_mimic::Trial;
use xtask::paths;

use super::{Compiler, launch, source, succeed};
use crate::compile::{Workshop, mpicc};
use crate::test;

/// A directory, an extension, and the compilers that can build those files.
const SUITES: [(&str, &str, &[Compiler]); 3] = [
    ("standard", "f", &Compiler::ALL),
    ("standard", "f90", &Compiler::ALL),
    ("verbatim", "f90", &[Compiler::Gfortran, Compiler::NewGfortran, Compiler::Flang]),
];

pub fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for (dir, extension, compilers) in SUITES {
        let files = paths::sources(&format!("tests/fortran/{dir}"), extension);
        let files = files.unwrap_or_else(|error| {
            tests.push(test(format!("fortran::{dir}"), || Err(error)));
            Vec::new()
        });
        for file in files {
            let name = format!("{dir}/{}", file.file_stem().expect("it has a name").display());
            for compiler in compilers {
                let file = file.clone();
                tests.push(compiler.test(&name, move |it, workshop| run(it, workshop, &file)));
            }
        }
    }
    tests
}

fn run(compiler: Compiler, workshop: &Workshop, file: &Path) -> Result<()> {
    let mut mpifort = compiler.mpifort()?;
    mpifort.args(["-O2", "-o", "program", "-I"]).arg(source("")).arg(file);
    let c_part = file.with_extension("c");
    if c_part.exists() {
        succeed(workshop, mpicc().args(["-c", "-o", "c_part.o"]).arg(c_part))?;
        mpifort.arg("c_part.o");
    }
    succeed(workshop, &mut mpifort)?;
    [1, 3].into_iter().try_for_each(|ranks| launch(workshop, "program", ranks))
}
