//! The compilers' flags that matter to the modules.

use std::ffi::{OsStr, OsString};

use boot::Error;
use boot::settings::Settings;

use crate::Failure;

/// What makes INTEGER 8 bytes. A space stands between two words, or for an `=`.
const LONG_INTEGERS: [&str; 8] = [
    "-fdefault-integer-8",
    "-finteger-4-integer-8",
    "-i8",
    "-integer-size 64",
    "-qintsize 8",
    "-s default64",
    "-s integer64",
    "-sinteger64",
];

/// A module that was built without one of these is of no use with it.
const CHANGE_THE_MODULES: [&str; 9] = [
    "-m32",
    "-mx32",
    "--target=",
    "-fleading-underscore",
    "-standard-semantics",
    "-kind=",
    "-C=undefined",
    "-qextname",
    "-qnoextname",
];

/// These are for the program's sources. They would refuse the modules', change their kinds, send
/// their files elsewhere, or make their code need a library.
const NOT_FOR_THE_MODULES: [&str; 24] = [
    "-std=",
    "-pedantic",
    "-W",
    "-ffixed",
    "-ffree-line-length",
    "-fmax-identifier-length",
    "-fmodule-private",
    "-fdefault-",
    "-finteger-",
    "-freal-",
    "-i8",
    "-r8",
    "-integer-size",
    "-real-size",
    "-double-size",
    "-qintsize",
    "-J",
    "-module",
    "-flto",
    "-fsanitize",
    "-fprofile",
    "-ftest-coverage",
    "--coverage",
    "-fsyntax-only",
];
/// Those of them whose operand is the next word.
const TAKE_THE_NEXT: [&str; 6] =
    ["-integer-size", "-real-size", "-double-size", "-J", "-module", "-module-dir"];

fn starts_with_any(word: &OsStr, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| word.as_encoded_bytes().starts_with(prefix.as_bytes()))
}

/// The command that builds the modules for a program that `command` compiles with `arguments`.
pub(super) fn for_modules(command: &[OsString], arguments: &[OsString]) -> Vec<OsString> {
    let (mut kept, mut words) = (Vec::new(), command.iter());
    kept.extend(words.next().cloned());
    while let Some(word) = words.next() {
        if TAKE_THE_NEXT.iter().any(|flag| word == flag) {
            words.next();
        } else if !starts_with_any(word, &NOT_FOR_THE_MODULES) {
            kept.push(word.clone());
        }
    }
    let changing = arguments.iter().filter(|word| starts_with_any(word, &CHANGE_THE_MODULES));
    kept.extend(changing.cloned());
    kept
}

pub(super) fn refuse_long_integers(words: &[OsString]) -> Result<(), Failure> {
    const SETTING: &str = "VERBATIM_FC_INTEGER8";
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let singles = words.iter().map(|word| word.to_string());
    let mut flags = singles.chain(words.windows(2).map(|pair| pair.join(" ")));
    let Some(flag) = flags.find(|flag| LONG_INTEGERS.contains(&&*flag.replace('=', " "))) else {
        return Ok(());
    };
    if Settings::only(|name| name == SETTING).map_err(Failure::usage)?.fc_integer8 {
        return Ok(());
    }
    let error = format!("{flag} makes INTEGER 8 bytes, and Verbatim's MPI takes 4-byte integers");
    let help = format!(
        "leave it out; or set {SETTING}=on, if the program gives MPI only INTEGER(KIND=MPI_INTEGER_KIND)"
    );
    Err(Failure::usage(Error::new(error).with_help(help)))
}
