//! Reads the command line. MPI launchers have long flags with one dash and flags with two
//! operands, which rules out the usual parsers. Names and values stay bytes.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;
use std::{env, mem, vec};

use boot::Error;

use super::flags::{self, Action, Scope};
use super::{Context, Inherit, Invocation, MAX_RANKS, Options, PerHost, Program};

pub(crate) fn parse(arguments: Vec<OsString>) -> Result<Invocation, Error> {
    let mut parser = Parser {
        words: arguments.into_iter(),
        options: Options::default(),
        program: Program::default(),
    };
    loop {
        let name = match parser.words.next() {
            Some(word) if word == "--" => parser.words.next(),
            Some(word) if word.as_bytes().starts_with(b"-") => match parser.flag(&word)? {
                Action::Help => return Ok(Invocation::Help),
                Action::Version => return Ok(Invocation::Version),
                _ => continue,
            },
            word => word,
        };
        parser.program.name = name.filter(|name| name != ":").ok_or_else(|| parser.no_program())?;
        let more = parser.words.as_slice().iter().any(|word| word == ":");
        parser.program.arguments = parser.words.by_ref().take_while(|word| word != ":").collect();
        parser.options.programs.push(mem::take(&mut parser.program));
        if !more {
            parser.inherit_time_limit()?;
            return Ok(Invocation::Run(Box::new(parser.options)));
        }
    }
}

struct Parser {
    words: vec::IntoIter<OsString>,
    options: Options,
    /// The one whose flags are being read.
    program: Program,
}

impl Parser {
    /// Applies one flag, taking its operands.
    fn flag(&mut self, word: &OsStr) -> Result<Action, Error> {
        let (typed, mut attached) = split_flag(word);
        let typed = &*typed.to_string_lossy();
        let flag = flags::find(typed)?;
        if flag.operands.is_empty() && attached.is_some() {
            return Err(Error::new(format!("{typed} takes no value")));
        }
        let Self { words, options, program } = self;
        let mut operand = || {
            attached.take().map(OsString::from).or_else(|| words.next()).ok_or_else(|| {
                Error::new(format!("{typed} lacks a value"))
                    .with_help(format!("write {typed} {}", flag.operands))
            })
        };
        let scope = match flag.action {
            Action::Export if options.programs.is_empty() => Scope::Job,
            Action::Variable(scope)
            | Action::InheritAll(scope)
            | Action::InheritNone(scope)
            | Action::InheritList(scope)
            | Action::Directory(scope)
            | Action::Search(scope) => scope,
            _ => Scope::Program,
        };
        let context = match scope {
            Scope::Job => &mut options.shared,
            Scope::Program => &mut program.context,
        };
        match flag.action {
            Action::Ranks => program.ranks = Some(rank_count(typed, &text(operand()?))?),
            Action::Export => {
                set_variable(context, typed, &operand()?, |name| Ok(env::var_os(name)))?;
            }
            Action::Variable(_) => {
                set_variable(context, typed, &operand()?, |_| operand().map(Some))?;
            }
            Action::InheritAll(_) => context.inherit = Some(Inherit::All),
            Action::InheritNone(_) => context.inherit = Some(Inherit::Only(Vec::new())),
            Action::InheritList(_) => {
                let names = text(operand()?).split(',').map(OsString::from).collect();
                context.inherit = Some(Inherit::Only(names));
            }
            Action::Directory(_) => context.directory = Some(operand()?.into()),
            Action::Search(_) => context.search.extend(env::split_paths(&operand()?)),
            Action::Hosts(dialect) => {
                let earlier = program.hosts.list.take().map(|(_, list)| list + ",");
                program.hosts.list =
                    Some((dialect, earlier.unwrap_or_default() + &text(operand()?)));
            }
            Action::HostFile(dialect) => program.hosts.file = Some((dialect, operand()?.into())),
            Action::AtATime => {
                program.per_host = Some(PerHost::AtATime(rank_count(typed, &text(operand()?))?));
            }
            Action::AtMost => {
                program.per_host = Some(PerHost::AtMost(rank_count(typed, &text(operand()?))?));
            }
            Action::MapBy => program.map_by = Some(text(operand()?).parse()?),
            Action::RankBy => {
                flag.check_choice(typed, &text(operand()?))?;
                options.ranks_by_slot = true;
            }
            Action::Launcher => flag.check_choice(typed, &text(operand()?))?,
            Action::Bind => program.binding = Some(text(operand()?).parse()?),
            Action::BindAsNamed => {
                program.binding = Some(typed.rsplit('-').next().unwrap_or_default().parse()?);
            }
            Action::Interface => options.mca.set("btl_tcp_if_include".into(), &text(operand()?))?,
            Action::InitialErrhandler => {
                context.variables.push(("VERBATIM_INITIAL_ERRHANDLER".into(), operand()?));
            }
            Action::Oversubscribe(allowed) => options.oversubscribe = Some(allowed),
            Action::Mca => options.mca.set(text(operand()?), &text(operand()?))?,
            Action::Prefix => options.prefix = Some(operand()?.into()),
            Action::CountThreads => options.count_threads = true,
            Action::TimeLimit => options.time_limit = Some(seconds(typed, &text(operand()?))?),
            Action::Check => options.shared.variables.push(("VERBATIM_CHECK".into(), "on".into())),
            Action::TagOutput => options.tag_output = true,
            Action::Output => {
                flag.check_choice(typed, &text(operand()?))?;
                options.tag_output = true;
            }
            Action::Verbose => options.verbose = true,
            Action::Nothing | Action::Help | Action::Version => {}
        }
        Ok(flag.action)
    }

    /// Hydra and Open MPI both heed this variable, so test harnesses set it.
    fn inherit_time_limit(&mut self) -> Result<(), Error> {
        const NAME: &str = "MPIEXEC_TIMEOUT";
        let value = env::var_os(NAME).filter(|value| !value.is_empty());
        if let (None, Some(value)) = (self.options.time_limit, value) {
            self.options.time_limit = Some(seconds(NAME, &text(value))?);
        }
        Ok(())
    }

    fn no_program(&self) -> Error {
        let place = if self.options.programs.is_empty() { "" } else { " after `:`" };
        Error::new(format!("there is no program to run{place}"))
            .with_help("write, for example, `mpiexec -n 4 ./program`; `mpiexec --help` says more")
    }
}

/// Sets `NAME=VALUE`, or a bare `NAME` to what `value_of` finds for it.
fn set_variable(
    context: &mut Context,
    flag: &str,
    operand: &OsStr,
    value_of: impl FnOnce(&OsStr) -> Result<Option<OsString>, Error>,
) -> Result<(), Error> {
    let (name, value) = split_at_equals(operand);
    if name.is_empty() || name.as_bytes().starts_with(b"-") {
        return Err(Error::new(format!("{flag} needs a variable's name, not {operand:?}")));
    }
    let value = match value {
        Some(value) => Some(value.into()),
        None => value_of(name)?,
    };
    context.variables.extend(value.map(|value| (name.into(), value)));
    Ok(())
}

/// Separates the value from `--flag=value` and from `-n4`.
fn split_flag(word: &OsStr) -> (&OsStr, Option<&OsStr>) {
    for flag in ["-np", "-n"] {
        if let Some(count @ [b'0'..=b'9', ..]) = word.as_bytes().strip_prefix(flag.as_bytes()) {
            return (OsStr::new(flag), Some(OsStr::from_bytes(count)));
        }
    }
    split_at_equals(word)
}

fn split_at_equals(word: &OsStr) -> (&OsStr, Option<&OsStr>) {
    let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    (parts.next().unwrap_or_default(), parts.next())
}

fn text(word: OsString) -> String {
    word.to_string_lossy().into_owned()
}

/// A negative number counts as zero: scripts for Hydra write -1 for no limit.
fn seconds(what: &str, typed: &str) -> Result<Duration, Error> {
    let count: i64 = typed.trim().parse().map_err(|_| {
        Error::new(format!("{what} must be a whole number of seconds, not {typed:?}"))
    })?;
    Ok(Duration::from_secs(count.try_into().unwrap_or(0)))
}

pub(crate) fn rank_count(what: &str, typed: &str) -> Result<usize, Error> {
    typed.trim().parse().ok().filter(|count| (1..=MAX_RANKS).contains(count)).ok_or_else(|| {
        Error::new(format!("{what} must be a number from 1 to {MAX_RANKS}, not {typed:?}"))
    })
}
