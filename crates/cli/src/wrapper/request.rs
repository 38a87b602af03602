//! Separates what is meant for a wrapper from what is meant for the compiler.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use api::library;

use super::Language;
use super::language::Choice;
use crate::Failure;

/// Flags with which the compiler stops before linking.
const NO_LINK: [&str; 8] =
    ["-c", "-E", "-S", "-M", "-MM", "-fsyntax-only", "--precompile", "--analyze"];
/// Flags whose operand may look like a flag that matters here.
const PASS_NEXT: [&str; 5] = ["-o", "-Xlinker", "-Xassembler", "-Xpreprocessor", "-Xclang"];

/// MPICH's spelling and Intel's.
const STATIC_MPI: [&str; 2] = ["-static-mpi", "-static_mpi"];
/// The compiler's own flags, with which it links nothing shared.
const ALL_STATIC: [&str; 3] = ["-static", "--static", "-static-pie"];

#[derive(Clone, Copy)]
pub(super) enum Query {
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
const QUERIES: [(&str, Query); 15] = [
    ("-show", Query::Command),
    ("-showme", Query::Command),
    ("-link-info", Query::Command),
    ("-link_info", Query::Command),
    ("-compile-info", Query::CompileCommand),
    ("-compile_info", Query::CompileCommand),
    ("-show-compile-info", Query::CompileFlags),
    ("-show-link-info", Query::LinkFlags),
    ("-showme:compile", Query::CompileFlags),
    ("-showme:link", Query::LinkFlags),
    ("-showme:incdirs", Query::IncludeDirs),
    ("-showme:libdirs", Query::LibraryDirs),
    ("-showme:libs", Query::Libraries),
    ("-showme:command", Query::Compiler),
    ("-showme:version", Query::Version),
];

#[derive(Default)]
pub(super) struct Request {
    pub query: Option<Query>,
    pub compiler: Option<Choice>,
    pub is_static: bool,
    /// What the compiler gets.
    pub arguments: Vec<OsString>,
    pub stops_early: bool,
}

impl Request {
    pub fn parse(language: Language, typed: Vec<OsString>) -> Result<Self, Failure> {
        let (mut request, mut words) = (Self::default(), typed.into_iter());
        while let Some(word) = words.next() {
            if let Some(query) = as_query(&word)? {
                request.query = Some(query);
            } else if let Some(choice) = language.choice_in(&word) {
                request.compiler = Some(choice);
            } else if is_one_of(&STATIC_MPI, &word) {
                request.is_static = true;
            } else {
                request.is_static |= is_one_of(&ALL_STATIC, &word);
                request.stops_early |= is_one_of(&NO_LINK, &word);
                let operand = is_one_of(&PASS_NEXT, &word).then(|| words.next()).flatten();
                request.arguments.extend([word].into_iter().chain(operand));
            }
        }
        if request.is_static {
            // The linker would take the shared library for these.
            request.arguments.retain(|word| !links_mpi(word));
        }
        Ok(request)
    }

    /// To a compiler a library is an input, so adding ours would turn a bare `-v` into a failed link.
    pub fn has_input(&self) -> bool {
        self.arguments.iter().map(|word| word.as_bytes()).any(|word| {
            !word.starts_with(b"-")
                || word == b"-"
                || word.starts_with(b"-l")
                || word.starts_with(b"-Wl,")
        })
    }
}

fn is_one_of(flags: &[&str], word: &OsStr) -> bool {
    flags.iter().any(|flag| word == *flag)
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

fn links_mpi(word: &OsStr) -> bool {
    let name = word.to_str().and_then(|word| word.strip_prefix("-l"));
    let mut sonames = library::ALL.iter().flat_map(library::Library::sonames);
    sonames.any(|soname| Some(library::link_name(soname)) == name)
}
