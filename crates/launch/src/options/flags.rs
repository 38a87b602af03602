//! Every flag, declared once: its spellings, its operands and its line in `--help`.

use boot::Error;

use crate::hosts::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Program,
    Job,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Ranks,
    Export,
    Variable(Scope),
    InheritAll(Scope),
    InheritNone(Scope),
    InheritList(Scope),
    Directory(Scope),
    Search(Scope),
    Hosts(Dialect),
    HostFile(Dialect),
    AtATime,
    AtMost,
    MapBy,
    RankBy,
    Oversubscribe(bool),
    Mca,
    Interface,
    InitialErrhandler,
    Prefix,
    Launcher,
    Bind,
    /// Open MPI's old `--bind-to-WHAT`.
    BindAsNamed,
    CountThreads,
    TimeLimit,
    Check,
    TagOutput,
    Output,
    Verbose,
    /// Asks for what is the case anyway.
    Nothing,
    Help,
    Version,
}

pub(super) struct Flag {
    pub action: Action,
    /// The usual forms. Each is also accepted with the other number of dashes.
    spellings: &'static [&'static str],
    pub operands: &'static str,
    help: &'static str,
}

#[rustfmt::skip]
const FLAGS: &[Flag] = {
    use Action::*;
    use Scope::{Job, Program};
    const fn flag(action: Action, spellings: &'static [&'static str], operands: &'static str, help: &'static str) -> Flag {
        Flag { action, spellings, operands, help }
    }
    &[
        flag(Ranks, &["-n", "-np", "-c"], "N", "start N ranks (default: one for each slot)"),
        flag(Export, &["-x"], "NAME[=VALUE]", "set a variable; before the first program, for all"),
        flag(Variable(Program), &["-env"], "NAME VALUE", "set a variable for this program"),
        flag(Variable(Job), &["-genv"], "NAME VALUE", "set a variable for every program"),
        flag(InheritAll(Program), &["-envall"], "", "pass on the whole environment (the default)"),
        flag(InheritAll(Job), &["-genvall"], "", "  the same, for every program"),
        flag(InheritList(Program), &["-envlist"], "NAME,...", "pass on only these variables"),
        flag(InheritList(Job), &["-genvlist"], "NAME,...", "  the same, for every program"),
        flag(InheritNone(Program), &["-envnone"], "", "pass on none of the environment"),
        flag(InheritNone(Job), &["-genvnone"], "", "  the same, for every program"),
        flag(Directory(Program), &["-wdir", "-wd"], "DIR", "start this program in DIR"),
        flag(Directory(Job), &["-gwdir"], "DIR", "  the same, for every program"),
        flag(Search(Program), &["-path"], "DIR:...", "look for this program there before PATH"),
        flag(Search(Job), &["-gpath"], "DIR:...", "  the same, for every program"),
        flag(Hosts(Dialect::OpenMpi), &["-host", "-H"], "HOST[:N],...", "run on these hosts, with N slots each (default: 1)"),
        flag(Hosts(Dialect::Hydra), &["-hosts", "-hostlist"], "HOST[:N],...", "  the same; a repeated host gets another turn"),
        flag(HostFile(Dialect::OpenMpi), &["-hostfile"], "FILE", "read the hosts from FILE; a bare name is all its cores"),
        flag(HostFile(Dialect::Hydra), &["-f", "-machinefile"], "FILE", "  the same; a bare name is one slot"),
        flag(AtATime, &["-ppn", "-perhost"], "N", "give each host N ranks at a time"),
        flag(AtMost, &["-N", "-npernode"], "N", "give each host N ranks"),
        flag(MapBy, &["--map-by"], "WHAT[:PE=N]", "slot, node, core, numa, socket, ppr:N:socket..."),
        flag(RankBy, &["--rank-by"], "slot|core", "give each host neighbouring ranks"),
        flag(Bind, &["--bind-to"], "WHAT", "core, hwthread, l3cache, numa, socket or none"),
        flag(BindAsNamed, &["--bind-to-core", "--bind-to-socket", "--bind-to-none"], "", "  the same"),
        flag(CountThreads, &["--use-hwthread-cpus"], "", "without -n, start a rank for each hardware thread"),
        flag(TimeLimit, &["--timeout"], "SECONDS", "then show what the ranks do, and end the job"),
        flag(Check, &["--check"], "", "look for errors in the use of MPI, and for leaks"),
        flag(TagOutput, &["--tag-output", "-l", "-prepend-rank"], "", "begin each line of output with [RANK]"),
        flag(Output, &["--output"], "tag", "  the same"),
        flag(Verbose, &["-v", "--verbose", "--report-bindings"], "", "show the hosts, the ranks' CPUs and the transports"),
        flag(Verbose, &["--display-map", "-print-rank-map"], "", "  the same"),
        flag(Oversubscribe(true), &["--oversubscribe"], "", "allow more ranks than -N, ppr or PE have room for"),
        flag(Oversubscribe(false), &["--nooversubscribe"], "", "refuse more ranks than slots"),
        flag(Mca, &["-mca", "-gmca", "--prtemca"], "NAME VALUE", "choose transports: -mca btl openib,sm,self"),
        flag(Interface, &["-iface"], "NAME", "reach the hosts' ranks by TCP at this interface"),
        flag(InitialErrhandler, &["-initial-errhandler"], "NAME", "such as mpi_errors_return, for this program"),
        flag(Prefix, &["--prefix"], "DIR", "where Verbatim is installed on the other hosts"),
        flag(Nothing, &["--allow-run-as-root", "--noprefix", "-q", "--quiet"], "", "accepted; never needed"),
        flag(Launcher, &["-launcher", "-bootstrap"], "fork|ssh", "  the same"),
        flag(Help, &["-h", "--help"], "", "show this text"),
        flag(Version, &["-V", "--version"], "", "show the version"),
    ]
};

/// Other launchers' flags. They are no slips of the finger, so "the nearest" would mislead.
/// Those that are in `FLAGS` too are here for their other operands.
const UNSUPPORTED: &[(&[&str], &str)] = &[
    (&["rank-by", "rankfile"], "use --map-by, or list a host for each rank with -hosts"),
    (
        &["launcher", "launcher-exec", "bootstrap"],
        "set VERBATIM_REMOTE_SHELL or VERBATIM_REMOTE_START",
    ),
    (&["stdin"], "rank 0 has the standard input; the others can open a file"),
    (&["output-filename", "outfile-pattern"], "write `sh -c 'exec PROGRAM >out.$VERBATIM_RANK'`"),
    (&["output"], "for a file from each rank, write `sh -c 'exec PROGRAM >out.$VERBATIM_RANK'`"),
    (&["merge-stderr-to-stdout"], "add `2>&1` to the command"),
    (&["cpu-set", "cpu-list"], "write `taskset -c LIST mpiexec ...`: the ranks stay on those CPUs"),
    (&["cpus-per-proc", "cpus-per-rank"], "write --map-by slot:PE=N"),
    (&["npersocket"], "write --map-by ppr:N:socket"),
    (&["configfile", "app"], "list the programs on the command line, separated by `:`"),
];

fn bare(spelling: &str) -> &str {
    spelling.strip_prefix("--").or(spelling.strip_prefix('-')).unwrap_or(spelling)
}

pub(super) fn find(typed: &str) -> Result<&'static Flag, Error> {
    let name = bare(typed);
    if let Some(flag) = FLAGS.iter().find(|flag| flag.spellings.iter().any(|s| bare(s) == name)) {
        return Ok(flag);
    }
    if let Some(instead) = instead_of(typed) {
        return Err(Error::new(format!("mpiexec does not support {typed}")).with_help(instead));
    }
    let spellings = || FLAGS.iter().flat_map(|flag| flag.spellings).copied();
    let nearest = boot::slip_for(name, spellings().map(bare));
    let meant = spellings().find(|spelling| Some(bare(spelling)) == nearest);
    let hint = meant.map(|meant| format!("the nearest is {meant}; ")).unwrap_or_default();
    Err(Error::new(format!("mpiexec has no flag {typed}"))
        .with_help(format!("{hint}`mpiexec --help` lists the flags")))
}

impl Flag {
    /// For a flag whose operands are listed, as in `fork|ssh`.
    pub fn check_choice(&self, typed: &str, choice: &str) -> Result<(), Error> {
        if self.operands.split('|').any(|known| known.eq_ignore_ascii_case(choice)) {
            return Ok(());
        }
        Err(Error::new(format!("mpiexec does not support {typed} {choice}"))
            .with_help(instead_of(typed).unwrap_or(self.operands)))
    }
}

fn instead_of(typed: &str) -> Option<&'static str> {
    UNSUPPORTED.iter().find(|(names, _)| names.contains(&bare(typed))).map(|(_, instead)| *instead)
}

pub(crate) fn help() -> String {
    const COLUMN: usize = 36;
    let mut text = String::from(
        "Usage: mpiexec [FLAG...] PROGRAM [ARGUMENT...] [: [FLAG...] PROGRAM [ARGUMENT...]]...\n\n\
         Runs an MPI job. Every flag takes one dash or two.\n\n",
    );
    for flag in FLAGS {
        let usage = format!("{} {}", flag.spellings.join(", "), flag.operands);
        let gap = if usage.len() < COLUMN { String::new() } else { format!("\n  {:COLUMN$}", "") };
        text += &format!("  {usage:<COLUMN$}{gap}{}\n", flag.help);
    }
    text + "\nSettings are VERBATIM_* variables; `verbatim info` lists them.\n"
}
