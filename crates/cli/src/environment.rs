//! `verbatim env`: the variables that mpiexec gives its ranks, as commands for a shell.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use crate::install::Install;
use crate::{Failure, print};

const HELP: &str = "\
Usage: verbatim env [--sh | --csh]

Prints the settings that make a program load Verbatim, whichever MPI it was built for.
Verbatim's mpiexec needs none; they are for srun and other launchers.

  eval \"$(verbatim env)\"          in sh, bash, ksh or zsh
  eval \"`verbatim env --csh`\"     in csh or tcsh
";

pub(crate) fn run(arguments: impl Iterator<Item = OsString>) -> Result<(), Failure> {
    let (mut command, mut joint) = ("export", "=");
    for argument in arguments {
        match argument.to_str() {
            Some("--sh" | "-s") => (command, joint) = ("export", "="),
            Some("--csh" | "-c") => (command, joint) = ("setenv", " "),
            Some("-h" | "--help") => return print(HELP),
            _ => return Err(Failure::unknown("flag", &argument, &["--sh", "--csh", "--help"])),
        }
    }
    let variables =
        launch::redirection(&Install::locate()?.lib()).map_err(|why| Failure(1, why))?;
    let line = |(name, value): &(&str, OsString)| {
        // csh's `eval` joins the lines, so each ends with a semicolon.
        [format!("{command} {name}{joint}").as_bytes(), &quote(value.as_bytes()), b";\n"].concat()
    };
    print(variables.iter().flat_map(line).collect::<Vec<_>>())
}

/// For both families. csh expands `!` even between single quotes, and may heed a backslash there.
fn quote(word: &[u8]) -> Vec<u8> {
    let quoted = |&byte: &u8| match byte {
        b'\'' | b'!' | b'\\' => vec![b'\'', b'\\', byte, b'\''],
        _ => vec![byte],
    };
    [b'\''].into_iter().chain(word.iter().flat_map(quoted)).chain([b'\'']).collect()
}
