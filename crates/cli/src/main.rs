//! The one executable. It is `mpiexec`, a compiler wrapper or `verbatim`, by the name it is called.

mod doctor;
mod environment;
mod fortran;
mod info;
mod install;
mod quote;
mod status;
mod wrapper;

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use boot::Error;

use install::Install;
use wrapper::Language;

const VERSION: &str = env!("CARGO_PKG_VERSION");

const HELP: &str = "\
Usage: verbatim COMMAND [ARGUMENT...]

Verbatim is an MPI library.

  info [--json]     show the version, ABIs, CPU features, transports and settings
  doctor [PATH...]  say why any MPI will not build, link, load or start
  status            list your running jobs, and show what each rank is doing
  env [--sh|--csh]  print the settings that make any MPI's programs load Verbatim
  mpiexec, mpirun   run a job
  mpicc             compile and link a C program
  mpicxx, mpic++    compile and link a C++ program
  mpifort           compile and link a Fortran program; also mpif90 and mpif77

All but `info`, `doctor`, `status` and `env` are also installed as commands of their own.
";

#[derive(Clone, Copy)]
enum Tool {
    Launcher,
    Wrapper(Language),
}

const TOOLS: [(&str, Tool); 9] = [
    ("mpiexec", Tool::Launcher),
    ("mpirun", Tool::Launcher),
    ("mpicc", Tool::Wrapper(Language::C)),
    ("mpicxx", Tool::Wrapper(Language::Cxx)),
    ("mpic++", Tool::Wrapper(Language::Cxx)),
    ("mpiCC", Tool::Wrapper(Language::Cxx)),
    ("mpifort", Tool::Wrapper(Language::Fortran)),
    ("mpif90", Tool::Wrapper(Language::Fortran)),
    ("mpif77", Tool::Wrapper(Language::Fortran)),
];

impl Tool {
    /// Goes by the stem, since distributions add suffixes such as `mpicc.verbatim`.
    fn named(command: &OsStr) -> Option<Self> {
        let stem = Path::new(command).file_stem()?;
        TOOLS.iter().find(|(name, _)| stem == *name).map(|&(_, tool)| tool)
    }

    fn run(self, arguments: Vec<OsString>) -> Result<u8, Failure> {
        let install = Install::locate()?;
        match self {
            Self::Launcher => Ok(launch::mpiexec(arguments, &install.prefix)),
            Self::Wrapper(language) => wrapper::run(language, arguments, &install).map(|()| 0),
        }
    }
}

/// An error, and the status to exit with.
struct Failure(u8, Error);

impl Failure {
    fn usage(error: Error) -> Self {
        Self(2, error)
    }

    /// `typed` is none of the `choices`.
    fn unknown(what: &str, typed: &OsStr, choices: &[&str]) -> Self {
        let meant = boot::nearest(&typed.to_string_lossy(), choices.iter().copied());
        let help = format!("the nearest is {}", meant.unwrap_or_default());
        Self::usage(Error::new(format!("there is no {what} {typed:?}")).with_help(help))
    }
}

fn main() -> ExitCode {
    let mut arguments = env::args_os();
    let outcome = match Tool::named(&arguments.next().unwrap_or_default()) {
        Some(tool) => tool.run(arguments.collect()),
        None => verbatim(arguments),
    };
    ExitCode::from(outcome.unwrap_or_else(|Failure(status, error)| {
        tell(&error.report("error"));
        status
    }))
}

fn verbatim(mut arguments: env::ArgsOs) -> Result<u8, Failure> {
    let command = arguments.next().unwrap_or_else(|| "--help".into());
    if let Some(tool) = Tool::named(&command) {
        return tool.run(arguments.collect());
    }
    match command.to_str() {
        Some("info") => info::run(arguments)?,
        Some("status") => status::run(arguments)?,
        Some("env") => environment::run(arguments)?,
        Some("doctor") => return doctor::run(arguments),
        // These two are not for people, so the help leaves them out.
        Some("spawn") => return Ok(launch::spawn(&Install::locate()?.prefix)),
        Some("agent") => return Ok(launch::agent(&Install::locate()?.prefix)),
        Some("help" | "-h" | "--help") => print(HELP)?,
        Some("-V" | "--version") => print(format!("verbatim {VERSION}\n"))?,
        _ => {
            let choices = [
                &["info", "doctor", "status", "env", "--help", "--version"][..],
                &TOOLS.map(|tool| tool.0),
            ]
            .concat();
            return Err(Failure::unknown("command", &command, &choices));
        }
    }
    Ok(0)
}

/// Writes to standard output. A reader that has left is no error.
fn print(text: impl AsRef<[u8]>) -> Result<(), Failure> {
    match io::stdout().write_all(text.as_ref()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure(1, Error::new(format!("cannot write the output: {error}"))))
        }
        _ => Ok(()),
    }
}

/// Unlike `eprint!`, does not panic when standard error is closed.
fn tell(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
