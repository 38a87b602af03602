//! Chooses and runs the compiler of each language.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{env, io};

use boot::Error;
use boot::settings::Settings;

use crate::{Failure, Tool};

#[derive(Clone, Copy)]
pub(crate) enum Language {
    C,
    Cxx,
    Fortran,
}

/// A compiler's command, and the flag or variable that gave it.
pub(super) struct Choice {
    source: &'static str,
    command: String,
}

/// The compiler to run.
pub(crate) struct Chosen {
    pub language: Language,
    /// With its first arguments; never empty.
    pub words: Vec<OsString>,
    /// The flag or variable that named it, unless it is the default.
    pub source: Option<&'static str>,
}

impl Language {
    fn variable(self) -> &'static str {
        match self {
            Self::C => "VERBATIM_CC",
            Self::Cxx => "VERBATIM_CXX",
            Self::Fortran => "VERBATIM_FC",
        }
    }

    /// Other MPIs' variables. MPICH's come first, because CMake names the project's compiler in them
    /// when it asks for the flags, and Fortran's modules must suit that one.
    fn foreign_variables(self) -> &'static [&'static str] {
        match self {
            Self::C => &["MPICH_CC", "OMPI_CC", "I_MPI_CC"],
            Self::Cxx => &["MPICH_CXX", "OMPI_CXX", "I_MPI_CXX"],
            Self::Fortran => {
                &["MPICH_FC", "MPICH_F90", "MPICH_F77", "OMPI_FC", "I_MPI_FC", "I_MPI_F90"]
            }
        }
    }

    /// Reads MPICH's and Intel's `-cc=COMMAND` and its kin.
    pub(super) fn choice_in(self, word: &OsStr) -> Option<Choice> {
        let flags: &[&str] = match self {
            Self::C => &["-cc"],
            Self::Cxx => &["-cxx"],
            Self::Fortran => &["-fc", "-f90", "-f77"],
        };
        let (flag, command) = word.to_str()?.split_once('=')?;
        Some(Choice { source: flags.iter().find(|it| **it == flag)?, command: command.into() })
    }

    pub(super) fn compiler(self, typed: Option<&Choice>) -> Result<Chosen, Failure> {
        if let Some(choice) = typed {
            return self.choose(choice);
        }
        let source = self.variable();
        // A bad value in a run-time setting is no reason to stop a build.
        let settings = Settings::from_lookup(|name| env::var_os(name).filter(|_| name == source))
            .map_err(Failure::usage)?;
        let command = match self {
            Self::C => settings.cc,
            Self::Cxx => settings.cxx,
            Self::Fortran => settings.fc,
        };
        let is_set = env::var_os(source).is_some_and(|value| !value.is_empty());
        let own = self.choose(&Choice { source, command })?;
        Ok(if is_set {
            own
        } else {
            self.foreign_compiler().unwrap_or(Chosen { source: None, ..own })
        })
    }

    fn choose(self, choice: &Choice) -> Result<Chosen, Failure> {
        Ok(Chosen { language: self, words: choice.words()?, source: Some(choice.source) })
    }

    /// One that names a wrapper is passed over: it is CMake's, for a project with `CC=mpicc`.
    fn foreign_compiler(self) -> Option<Chosen> {
        let named = |&source| self.choose(&Choice { source, command: env::var(source).ok()? }).ok();
        self.foreign_variables().iter().find_map(named)
    }
}

impl Chosen {
    pub(super) fn exec(&self, command: &[OsString]) -> Failure {
        self.cannot_run(&Command::new(&command[0]).args(&command[1..]).exec())
    }

    pub fn cannot_run(&self, cause: &io::Error) -> Failure {
        let status = if cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
        let (language, usual) = match self.language {
            Language::C => ("C", "GCC or Clang"),
            Language::Cxx => ("C++", "GCC or Clang"),
            Language::Fortran => ("Fortran", "gfortran"),
        };
        let (compiler, variable) = (&self.words[0], self.language.variable());
        let error = format!("cannot run the {language} compiler {compiler:?}: {cause}");
        let help = match self.source {
            Some(source) => format!("{source} chose it: install it, or name another there"),
            None => format!("install {usual}, or name a compiler in {variable}"),
        };
        Failure(status, Error::new(error).with_help(help))
    }
}

impl Choice {
    fn words(&self) -> Result<Vec<OsString>, Failure> {
        let Self { source, command } = self;
        let refuse = |why| Failure::usage(Error::new(format!("{source}={command:?} {why}")));
        // CMake does not quote a path.
        let is_path = command.starts_with('/') && Path::new(command).is_file();
        let words = if is_path { Some(vec![command.clone()]) } else { shlex::split(command) };
        let words = words.filter(|words| !words.is_empty());
        let words = words.ok_or_else(|| refuse("is not a command: check its quotes"))?;
        if words.iter().any(|word| Tool::named(word.as_ref()).is_some()) {
            return Err(refuse("names an MPI wrapper: set it to a plain compiler"));
        }
        Ok(words.into_iter().map(OsString::from).collect())
    }
}
