//! `mpicc`, `mpicxx` and `mpifort`: run the system's compiler with Verbatim's header, library and run
//! path, or tell a build system what those are.

mod additions;
mod language;
mod request;

use std::ffi::OsString;

use crate::fortran::Modules;
use crate::install::Install;
use crate::{Failure, VERSION, print, quote};
use additions::Additions;
pub(crate) use language::{Chosen, Language};
use request::{Query, Request};

/// Returns only if it answered a query, or could not run the compiler.
pub(crate) fn run(
    language: Language,
    typed: Vec<OsString>,
    install: &Install,
) -> Result<(), Failure> {
    let request = Request::parse(language, typed)?;
    let (compiler, arguments) = (language.compiler(request.compiler.as_ref())?, &request.arguments);
    let builds = match request.query {
        None => request.has_input(),
        Some(query) => !matches!(query, Query::Compiler | Query::Version),
    };
    let needs_modules = matches!(language, Language::Fortran) && builds;
    let modules = needs_modules.then(|| Modules::prepare(&compiler, arguments)).transpose()?;
    let additions = Additions { install, modules, is_static: request.is_static };

    let command = |links: bool| {
        let link = if links && !request.stops_early { additions.link() } else { Vec::new() };
        [&compiler.words[..], &additions.compile(), arguments, &link].concat()
    };
    let answer = match request.query {
        None => return Err(compiler.exec(&command(request.has_input()))),
        Some(Query::Command) => command(*arguments != ["-v"] && *arguments != ["--version"]),
        Some(Query::CompileCommand) => command(false),
        Some(Query::CompileFlags) => additions.compile(),
        Some(Query::LinkFlags) => additions.link(),
        Some(Query::IncludeDirs) => additions.directories(install.include()),
        Some(Query::LibraryDirs) => additions.directories(install.lib()),
        Some(Query::Libraries) => additions.libraries(),
        Some(Query::Compiler) => compiler.words,
        // Meson takes the first number, and compares it with the version that a project asks for.
        Some(Query::Version) => {
            return print(format!("MPI {}.0, Verbatim {VERSION}\n", api::library::mpi_version()));
        }
    };
    print(quote::line(&answer))
}
