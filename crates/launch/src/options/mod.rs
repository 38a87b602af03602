//! The command line, as typed: nothing here looks at the machine's files or CPUs.

mod flags;
mod mca;
mod parse;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

pub(crate) use flags::help;
pub(crate) use parse::{parse, rank_count};

use crate::hosts::Request;
use crate::mapping::MapBy;
use crate::placement::Binding;

/// The most process ids that a host can have.
pub(crate) const MAX_RANKS: usize = 1 << 22;

#[derive(Debug)]
pub(crate) enum Invocation {
    Help,
    Version,
    Run(Box<Options>),
}

#[derive(Debug, Default)]
pub(crate) struct Options {
    /// Never empty.
    pub programs: Vec<Program>,
    /// Applies to every program that does not say otherwise.
    pub shared: Context,
    pub mca: mca::Mca,
    /// Where Verbatim is installed on the other hosts.
    pub prefix: Option<PathBuf>,
    /// Whether there may be more ranks than slots, if that was said.
    pub oversubscribe: Option<bool>,
    /// With no `-n`, start a rank for each hardware thread instead of each core.
    pub count_threads: bool,
    /// A host gets neighbouring ranks, even if they are mapped by node.
    pub ranks_by_slot: bool,
    /// Zero is no limit.
    pub time_limit: Option<Duration>,
    pub tag_output: bool,
    pub verbose: bool,
}

/// One of the `:`-separated parts.
#[derive(Debug, Default)]
pub(crate) struct Program {
    pub name: OsString,
    pub arguments: Vec<OsString>,
    pub ranks: Option<usize>,
    // Where a later program has none of the next four, the first program's apply.
    pub hosts: Request,
    pub per_host: Option<PerHost>,
    pub map_by: Option<MapBy>,
    pub binding: Option<Binding>,
    pub context: Context,
}

/// A number of ranks for each host.
#[derive(Clone, Copy, Debug)]
pub(crate) enum PerHost {
    /// Hydra's: further ranks go round the hosts again.
    AtATime(usize),
    /// Open MPI's: further ranks are an error.
    AtMost(usize),
}

/// The surroundings in which a program starts.
#[derive(Debug, Default)]
pub(crate) struct Context {
    pub directory: Option<PathBuf>,
    /// Searched before `PATH`.
    pub search: Vec<PathBuf>,
    pub inherit: Option<Inherit>,
    /// Later entries win.
    pub variables: Vec<(OsString, OsString)>,
}

/// Which of mpiexec's own variables the ranks get.
#[derive(Debug)]
pub(crate) enum Inherit {
    All,
    Only(Vec<OsString>),
}
