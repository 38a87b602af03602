//! The plan of a spawned job, from what its employer has sent.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use boot::Error;
use boot::errand::{self, Bytes, Command, Errand, Spawn};
use boot::protocol::GREETING;
use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::hosts::{Allotment, Dialect, Login, Place, Request, Universe};
use crate::mapping::Machine;
use crate::options::{Context, Options, Program};
use crate::placement::{self, Binding};
use crate::plan::Plan;
use crate::program;
use crate::tree::Method;

/// What an mpiexec adds to a rank's errand. A process that stands in for mpiexec sends none.
#[derive(Serialize, Deserialize)]
pub(crate) struct Assignment {
    pub universe: Universe,
    pub allotment: Allotment,
    pub method: Option<Method>,
    pub tag_output: bool,
}

/// What the head of a spawned job knows beside its plan.
pub(crate) struct Heirloom {
    pub universe: Universe,
    /// By command.
    pub counts: Vec<usize>,
}

pub(crate) fn encode(spawn: Spawn, assignment: &Assignment) -> Bytes {
    let assignment = postcard::to_extend(assignment, Vec::new()).expect("it can be encoded");
    errand::pack([GREETING.into(), Errand::Spawn(spawn).encode(), assignment])
}

fn decode(commission: &[u8], here: &Machine) -> Result<(Spawn, Assignment), Error> {
    let garbled = || {
        Error::new(format!("the launcher is {GREETING}, and the library is not"))
            .with_help("keep Verbatim's bin directory beside its lib")
    };
    let items = errand::unpack(commission).ok_or_else(garbled)?;
    let [greeting, spawn, assignment @ ..] = &items[..] else { return Err(garbled()) };
    let (true, Some(Errand::Spawn(spawn))) =
        (greeting == GREETING.as_bytes(), Errand::decode(spawn))
    else {
        return Err(garbled());
    };
    if let [assignment] = assignment {
        return Ok((spawn, postcard::from_bytes(assignment).map_err(|_| garbled())?));
    }
    let login = Login { name: sys::host::name(), ..Login::default() };
    let mut universe =
        Universe(vec![Place { login, slots: slots(here), max_slots: None, load: 1 }]);
    let allotment = universe.allot(&spawn, 0)?;
    Ok((spawn, Assignment { universe, allotment, method: None, tag_output: false }))
}

/// Of a host that was given no number.
pub(crate) fn slots(Machine { cpus, quota }: &Machine) -> usize {
    placement::core_count(cpus).min(quota.unwrap_or(usize::MAX)).max(1)
}

pub(crate) fn plan(commission: &[u8], prefix: &Path, here: &Machine) -> Result<Plan, Failure> {
    let (spawn, assignment) = decode(commission, here).map_err(Failure::usage)?;
    let Assignment { universe, allotment, method, tag_output } = assignment;
    let directory = PathBuf::from(word(&spawn.directory));
    // Relative names start there. If this host lacks it, only a rank on this host minds.
    let _ = env::set_current_dir(&directory);

    let mut options = Options { tag_output, oversubscribe: Some(true), ..Options::default() };
    let variables = spawn.environment.iter().map(|(name, value)| (word(name), word(value)));
    options.shared.variables = variables.filter(|(name, _)| program::is_hereditary(name)).collect();
    for (command, places) in spawn.commands.iter().zip(&allotment) {
        options.programs.push(Program {
            name: word(&command.words[0]),
            arguments: command.words[1..].iter().map(|it| word(it)).collect(),
            ranks: Some(places.len()),
            hosts: Request { list: Some((Dialect::Hydra, universe.list(places))), file: None },
            // Nobody knows which cores the other jobs have.
            binding: Some(Binding::None),
            context: context(command, &directory),
            ..Program::default()
        });
    }

    let mut plan = Plan::new(&options, prefix, here)?;
    for host in &mut plan.briefing.hosts[1..] {
        let is_it =
            |it: &&Place| (&it.login.name, &it.login.user) == (&host.login.name, &host.login.user);
        host.login.port =
            host.login.port.or(universe.0.iter().find(is_it).and_then(|it| it.login.port));
    }
    plan.briefing.method = method.unwrap_or(plan.briefing.method);
    (plan.briefing.directory, plan.briefing.parent) = (Some(directory.into()), Some(spawn.host));
    plan.heirloom = Some(Heirloom { universe, counts: allotment.iter().map(Vec::len).collect() });
    Ok(plan)
}

fn context(command: &Command, directory: &Path) -> Context {
    let hint = |key| command.hint(key).map(word);
    let lines = command.hint("env").into_iter().flat_map(|text| text.split(|&byte| byte == b'\n'));
    let setting = |line: &[u8]| {
        let equals = line.iter().position(|&byte| byte == b'=')?;
        Some((word(&line[..equals]), word(&line[equals + 1..])))
    };
    let handler = hint("mpi_initial_errhandler").unwrap_or_default();
    let handler = ("VERBATIM_INITIAL_ERRHANDLER".into(), handler);
    Context {
        directory: Some(directory.join(hint("wdir").unwrap_or_default())),
        search: hint("path").iter().flat_map(env::split_paths).collect(),
        inherit: None,
        variables: [handler].into_iter().chain(lines.filter_map(setting)).collect(),
    }
}

fn word(bytes: &[u8]) -> OsString {
    OsString::from_vec(bytes.into())
}
