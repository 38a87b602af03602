//! A program: as mpiexec describes it to every host, and as one host finds it.

mod environment;
mod fitness;
mod position;
mod redirection;
mod search;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::hosts::{Host, HostId};
use crate::options::{self, Context, Inherit};
use crate::tree::Briefing;
pub(crate) use environment::{Environment, is_hereditary, travelling};
pub(crate) use fitness::Objection;
pub use redirection::redirection;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Recipe {
    /// As typed; the rank's `argv[0]`.
    pub name: OsString,
    pub arguments: Vec<OsString>,
    directory: Option<OsString>,
    /// Searched before `PATH`.
    search: Vec<OsString>,
    inherits_all: bool,
    /// Later entries win.
    variables: Vec<(OsString, OsString)>,
}

pub(crate) struct Program {
    pub file: PathBuf,
    pub directory: Option<PathBuf>,
    pub environment: Environment,
    /// Verbatim's `lib`, unless redirection is turned off.
    libraries: Option<PathBuf>,
}

impl Recipe {
    /// `implied` are the settings that flags stand for.
    pub fn new(typed: &options::Program, shared: &Context, implied: &[(&str, &str)]) -> Self {
        let own = &typed.context;
        let listed = match own.inherit.as_ref().or(shared.inherit.as_ref()) {
            Some(Inherit::Only(names)) => Some(names),
            _ => None,
        };
        let mut variables = Vec::new();
        if let Some(names) = listed {
            variables.extend(env::vars_os().filter(|(name, _)| names.contains(name)));
        }
        variables.extend(implied.iter().map(|&(name, value)| (name.into(), value.into())));
        variables.extend(shared.variables.iter().chain(&own.variables).cloned());
        Self {
            name: typed.name.clone(),
            arguments: typed.arguments.clone(),
            directory: own.directory.as_ref().or(shared.directory.as_ref()).map(OsString::from),
            search: own.search.iter().chain(&shared.search).map(OsString::from).collect(),
            inherits_all: listed.is_none(),
            variables,
        }
    }

    pub fn environment(&self, inherited: &Environment) -> Environment {
        let mut environment =
            if self.inherits_all { inherited.clone() } else { Environment::new() };
        environment.extend(self.variables.iter().cloned());
        environment
    }

    fn find(&self, host: &Host, inherited: &Environment, lib: &Path) -> Result<Program, Failure> {
        let directory =
            self.directory.as_ref().map(|typed| search::directory(typed.as_ref(), host));
        let directory = directory.transpose()?;
        let mut environment = self.environment(inherited);
        environment.extend(directory.as_ref().map(|directory| ("PWD".into(), directory.into())));
        let is_redirected = redirection::apply(&mut environment, lib)?;
        let mut places: Vec<_> = self.search.iter().map(PathBuf::from).collect();
        places.extend(environment::search_path(&environment, inherited));
        let file = search::program(&self.name, &places, directory.as_deref(), host)?;
        Ok(Program { file, directory, environment, libraries: is_redirected.then(|| lib.into()) })
    }
}

/// Finds each program on `host`, which is this one. A failure matters only if the program gets a
/// rank here. On another host than mpiexec's, this moves to mpiexec's directory.
pub(crate) fn find_all(
    briefing: &Briefing,
    host: &Host,
    lib: &Path,
) -> Vec<Result<Program, Failure>> {
    let (inherited, arrival) = if host.id == HostId::HERE {
        (env::vars_os().collect(), Ok(()))
    } else {
        let directory = briefing.directory.as_ref().map_or(Path::new(""), Path::new);
        (environment::arrived(&briefing.environment), search::enter(directory, host))
    };
    let find = |recipe: &Recipe| {
        if !recipe.directory.as_ref().is_some_and(|directory| Path::new(directory).is_absolute()) {
            arrival.clone()?;
        }
        recipe.find(host, &inherited, lib)
    };
    briefing.recipes.iter().map(find).collect()
}
