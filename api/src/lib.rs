//! The API table, and all that is generated from it. `README.md` describes the table's format.
//!
//! The generator knows kinds of parameter, never function names. The table is part of the source,
//! so a malformed row is a bug: it panics, which fails the build and names the row.

pub mod binding;
pub mod constant;
mod cxx;
mod entry;
mod function;
mod header;
mod kind;
pub mod library;
pub mod modules;
mod rust_constants;
pub mod signature;

pub use cxx::cxx_bindings;
pub use entry::entry_points;
pub use header::header;
pub use rust_constants::{abi_constants, exported_objects, mpi_constants};

include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// One file of the table.
struct File {
    stem: &'static str,
    text: &'static str,
}

impl File {
    /// The lines that are neither blank nor comments.
    fn rows(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
    }
}

/// The C name of every function in the table.
pub fn function_names() -> Vec<String> {
    function::all().iter().map(function::Function::c_name).collect()
}

/// The C functions that the standard defines. The list owes nothing to the table.
pub fn standard_functions() -> impl Iterator<Item = &'static str> {
    include_str!("../mpi-5.0-functions.txt").lines()
}

/// Those of them that the table lacks.
pub fn missing_functions() -> Vec<String> {
    let names = function_names();
    standard_functions().map(str::to_owned).filter(|name| !names.contains(name)).collect()
}

/// Writes generated `source` where a build script's crate can `include!` it.
pub fn write_generated(name: &str, source: &str) -> std::io::Result<()> {
    let folder = std::env::var_os("OUT_DIR").ok_or(std::io::ErrorKind::NotFound)?;
    println!("cargo::rerun-if-changed=build.rs");
    std::fs::write(std::path::Path::new(&folder).join(name), source)
}
