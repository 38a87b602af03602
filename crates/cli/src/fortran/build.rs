//! Compiles the modules. It uses only `-c` and `-fPIC`, which every compiler knows.

use std::path::Path;
use std::process::{Command, Output};
use std::{env, fs, panic, thread};

use api::modules::{self, Source};
use boot::Error;

use super::MODULE_CODE;
use super::cache::cannot_write;
use super::compiler::Compiler;
use crate::Failure;

/// So much of a failed command's output is shown.
const LINES_SHOWN: usize = 20;

/// Leaves the module files and the library of their code in the empty directory `place`.
pub(super) fn modules(compiler: &Compiler, place: &Path) -> Result<(), Failure> {
    let sources = modules::sources(compiler.dialect());
    let [shared, mpi, mpi_f08] = &sources;
    compile(compiler, shared, place)?;
    thread::scope(|scope| {
        let other = scope.spawn(|| compile(compiler, mpi, place));
        compile(compiler, mpi_f08, place)?;
        other.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
    })?;

    // The other objects have nothing in them that a program can ask for.
    archive(&format!("{}.o", shared.module), place)?;
    for Source { module, .. } in sources {
        for file in [format!("{module}.f90"), format!("{module}.o")] {
            fs::remove_file(place.join(file)).map_err(|cause| cannot_write(place, &cause))?;
        }
    }
    Ok(())
}

fn compile(compiler: &Compiler, source: &Source, place: &Path) -> Result<(), Failure> {
    let Source { module, text } = source;
    let file = format!("{module}.f90");
    fs::write(place.join(&file), text).map_err(|cause| cannot_write(place, &cause))?;
    let output = compiler.run(|command| command.args(["-c", "-fPIC", &file]).current_dir(place))?;
    if output.status.success() && place.join(format!("{module}.o")).exists() {
        return Ok(());
    }
    let error = format!("{:?} cannot compile Verbatim's module {module}", compiler.name());
    Err(failed(&error, &output, "name a compiler of Fortran 2003 or later in VERBATIM_FC"))
}

fn archive(object: &str, place: &Path) -> Result<(), Failure> {
    const HELP: &str = "install binutils, or name an archiver in AR";
    let named = env::var("AR").ok().and_then(|command| shlex::split(&command)).unwrap_or_default();
    let ar = named.first().map_or("ar", String::as_str);
    let mut command = Command::new(ar);
    command.args(["rcs", &format!("lib{MODULE_CODE}.a"), object]).current_dir(place);
    match command.output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(failed(&format!("{ar:?} cannot archive {object}"), &output, HELP)),
        Err(cause) => {
            Err(Failure(1, Error::new(format!("cannot run {ar:?}: {cause}")).with_help(HELP)))
        }
    }
}

fn failed(error: &str, output: &Output, help: &str) -> Failure {
    let printed = [&output.stderr[..], &output.stdout].concat();
    let printed = String::from_utf8_lossy(&printed);
    let lines: String = printed.lines().take(LINES_SHOWN).flat_map(|line| ["\n  ", line]).collect();
    Failure(1, Error::new(format!("{error} ({}){lines}", output.status)).with_help(help))
}
