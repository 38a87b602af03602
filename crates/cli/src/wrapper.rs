//! `mpicc`, `mpicxx` and `mpifort`: run the system's compiler with Verbatim's header, library and run
//! path, or tell a build system what those are.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, io};

use boot::Error;
use boot::settings::Settings;

use crate::fortran::{self, Modules};
use crate::install::Install;
use crate::{Failure, Tool, VERSION, print, quote};

const LIBRARY: &str = "mpi_abi";

/// Flags with which the compiler stops before linking.
const NO_LINK: [&str; 6] = ["-c", "-E", "-S", "-M", "-MM", "-fsyntax-only"];
/// Flags whose operand may look like one of those.
const PASS_NEXT: [&str; 5] = ["-o", "-Xlinker", "-Xassembler", "-Xpreprocessor", "-Xclang"];

#[derive(Clone, Copy)]
pub(crate) enum Language {
    C,
    Cxx,
    Fortran,
}

#[derive(Clone, Copy)]
enum Query {
    Command,
    CompileCommand,
    CompileFlags,
    LinkFlags,
    IncludeDirs,
    LibraryDirs,
    Libraries,
    Compiler,
    Version,
}

/// MPICH's and Open MPI's questions. Each is also accepted with two dashes.
const QUERIES: [(&str, Query); 13] = [
    ("-show", Query::Command),
    ("-showme", Query::Command),
    ("-link-info", Query::Command),
    ("-link_info", Query::Command),
    ("-compile-info", Query::CompileCommand),
    ("-compile_info", Query::CompileCommand),
    ("-showme:compile", Query::CompileFlags),
    ("-showme:link", Query::LinkFlags),
    ("-showme:incdirs", Query::IncludeDirs),
    ("-showme:libdirs", Query::LibraryDirs),
    ("-showme:libs", Query::Libraries),
    ("-showme:command", Query::Compiler),
    ("-showme:version", Query::Version),
];

/// Returns only if it answered a query, or could not run the compiler.
pub(crate) fn run(
    language: Language,
    typed: Vec<OsString>,
    install: &Install,
) -> Result<(), Failure> {
    let (mut query, mut arguments) = (None, Vec::new());
    for word in typed {
        match as_query(&word)? {
            Some(asked) => query = Some(asked),
            None => arguments.push(word),
        }
    }
    let compiler = language.compiler()?;
    let mut compile = vec![joined("-I", install.include())];
    let (mut includes, mut libs) = (vec![install.include().into()], vec![install.lib().into()]);
    let mut libraries = vec![LIBRARY];
    let builds = match query {
        None => has_input(&arguments),
        Some(query) => !matches!(query, Query::Compiler | Query::Version),
    };
    if matches!(language, Language::Fortran) && builds {
        let Modules { directory, flags } = Modules::prepare(&compiler, &arguments)?;
        compile.extend([joined("-I", &directory)].into_iter().chain(flags));
        includes.push(directory.clone().into());
        libs.push(directory.into());
        libraries.splice(..0, [fortran::MODULE_CODE, fortran::ENTRY_POINTS]);
    }
    let link = link_flags(install, &libs, &libraries);
    let command = |links: bool| {
        let link = if links && !stops_early(&arguments) { &link[..] } else { &[] };
        [&compiler[..], &compile, &arguments, link].concat()
    };
    let answer = match query {
        None => return Err(language.exec(&command(has_input(&arguments)))),
        Some(Query::Command) => command(arguments != ["-v"] && arguments != ["--version"]),
        Some(Query::CompileCommand) => command(false),
        Some(Query::CompileFlags) => compile,
        Some(Query::LinkFlags) => link,
        Some(Query::IncludeDirs) => includes,
        Some(Query::LibraryDirs) => libs,
        Some(Query::Libraries) => libraries.into_iter().map(OsString::from).collect(),
        Some(Query::Compiler) => compiler,
        Some(Query::Version) => vec!["Verbatim".into(), VERSION.into()],
    };
    print(quote::line(&answer))
}

fn as_query(word: &OsStr) -> Result<Option<Query>, Failure> {
    let Some(text) = word.to_str() else { return Ok(None) };
    let flag = if text.starts_with("--") { &text[1..] } else { text };
    match QUERIES.iter().find(|query| query.0 == flag) {
        None if flag.starts_with("-showme") => {
            Err(Failure::unknown("query", word, &QUERIES.map(|query| query.0)))
        }
        found => Ok(found.map(|query| query.1)),
    }
}

fn link_flags(install: &Install, directories: &[OsString], libraries: &[&str]) -> Vec<OsString> {
    let lib = install.lib().into_os_string();
    // `-Wl,` would split the path at a comma.
    let run_path = if lib.as_bytes().contains(&b',') {
        vec!["-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), lib.clone()]
    } else {
        vec!["-Wl,-rpath".into(), joined("-Wl,", &lib)]
    };
    let search = directories.iter().map(|directory| joined("-L", directory));
    search.chain(run_path).chain(libraries.iter().map(|name| joined("-l", name))).collect()
}

fn joined(flag: &str, value: impl AsRef<OsStr>) -> OsString {
    [OsStr::new(flag), value.as_ref()].into_iter().collect()
}

fn stops_early(arguments: &[OsString]) -> bool {
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        if PASS_NEXT.iter().any(|flag| word == flag) {
            words.next();
        } else if NO_LINK.iter().any(|flag| word == flag) {
            return true;
        }
    }
    false
}

/// To a compiler a library is an input, so adding ours would turn a bare `-v` into a failed link.
fn has_input(arguments: &[OsString]) -> bool {
    arguments.iter().map(|word| word.as_bytes()).any(|word| {
        !word.starts_with(b"-")
            || word == b"-"
            || word.starts_with(b"-l")
            || word.starts_with(b"-Wl,")
    })
}

impl Language {
    fn variable(self) -> &'static str {
        match self {
            Self::C => "VERBATIM_CC",
            Self::Cxx => "VERBATIM_CXX",
            Self::Fortran => "VERBATIM_FC",
        }
    }

    /// The compiler and its first arguments; never empty.
    fn compiler(self) -> Result<Vec<OsString>, Failure> {
        let variable = self.variable();
        // A bad value in a run-time setting is no reason to stop a build.
        let settings = Settings::from_lookup(|name| env::var_os(name).filter(|_| name == variable))
            .map_err(Failure::usage)?;
        let command = match self {
            Self::C => settings.cc,
            Self::Cxx => settings.cxx,
            Self::Fortran => settings.fc,
        };
        let refuse = |why| Failure::usage(Error::new(format!("{variable}={command:?} {why}")));
        let words = shlex::split(&command).filter(|words| !words.is_empty());
        let words = words.ok_or_else(|| refuse("is not a command: check its quotes"))?;
        if words.iter().any(|word| Tool::named(word.as_ref()).is_some()) {
            return Err(refuse("names an MPI wrapper: set it to a plain compiler"));
        }
        Ok(words.into_iter().map(OsString::from).collect())
    }

    fn exec(self, command: &[OsString]) -> Failure {
        self.cannot_run(&command[0], &Command::new(&command[0]).args(&command[1..]).exec())
    }

    pub fn cannot_run(self, compiler: &OsStr, cause: &io::Error) -> Failure {
        let status = if cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
        let (language, usual) = match self {
            Self::C => ("C", "GCC or Clang"),
            Self::Cxx => ("C++", "GCC or Clang"),
            Self::Fortran => ("Fortran", "gfortran"),
        };
        let error = format!("cannot run the {language} compiler {compiler:?}: {cause}");
        let help = format!("install {usual}, or name a compiler in {}", self.variable());
        Failure(status, Error::new(error).with_help(help))
    }
}
