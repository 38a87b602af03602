//! Programs that were built for another MPI, and pinned to it, load Verbatim all the same.
//!
//! Most tests are a few lines of shell, as a user would type them.

mod bystanders;
mod loading;
mod refusals;

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, iter};

use anyhow::{Result, anyhow, ensure};
use libtest_mimic::Trial;
use xtask::paths;
use xtask::peers::Peer;
use xtask::process::{Outcome, Run};

use crate::compile::{Workshop, program};
use crate::job::{TIME_LIMIT, mentions};

/// Makes the run path a DT_RPATH, which outranks LD_LIBRARY_PATH.
const PIN: &str = "-Wl,--disable-new-dtags";

/// For scripts. `fake SONAME SOURCE` makes a library, and `link NAME SOURCE FLAG...` a file that is
/// pinned to those in this directory.
const PRELUDE: &str = r#"
set -e
fake() { echo "$2" | cc -w -xc - -shared -fPIC -Wl,-soname,"$1" -o "$1"; }
link() { echo "$2" | cc -w -xc - -xnone -o "$1" -Wl,--disable-new-dtags,-rpath,"$PWD" "${@:3}"; }
"#;

pub fn tests() -> Vec<Trial> {
    [loading::tests(), refusals::tests(), bystanders::tests()].into_iter().flatten().collect()
}

/// Pins to MPICH, whose own wrapper would undo that.
fn pinning_cc() -> Result<Command> {
    Peer::Mpich.install()?;
    let (prefix, mut cc) = (Peer::Mpich.prefix(), Command::new("cc"));
    cc.arg("-I").arg(prefix.join("include"));
    cc.args([PIN, "-Wl,--no-as-needed"]).arg(prefix.join("lib/libmpi.so.12"));
    cc.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(prefix.join("lib"));
    Ok(cc)
}

/// `identity.c`, pinned to MPICH.
fn pinned() -> Result<&'static Path> {
    static PINNED: LazyLock<Result<std::path::PathBuf>> = LazyLock::new(|| {
        Workshop::new("redirection/pinned")?.build(&mut pinning_cc()?, &program("identity.c"))
    });
    PINNED.as_deref().map_err(|error| anyhow!("{error:#}"))
}

/// A directory in which scripts run, with Verbatim's commands first in `PATH`.
struct Shell(Workshop);

impl Shell {
    fn new(name: &str) -> Result<Shell> {
        Workshop::new(&format!("redirection/{name}")).map(Shell)
    }

    fn run(&self, script: &str) -> Result<Outcome> {
        self.run_by(Command::new("bash"), script)
    }

    fn run_by(&self, mut bash: Command, script: &str) -> Result<Outcome> {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = iter::once(paths::dist().join("bin")).chain(env::split_paths(&inherited));
        bash.arg("-c").arg(format!("cd \"$HERE\"{PRELUDE}{script}"));
        bash.env("PATH", env::join_paths(path)?).env("PINNED", pinned()?);
        bash.env("HERE", self.0.path("")).env("DIST", paths::dist().canonicalize()?);
        bash.env("MPICH", Peer::Mpich.prefix()).env("PROGRAMS", program(""));
        bash.capture(TIME_LIMIT)
    }

    /// Checks for success, exactly this output, and nothing on standard error.
    fn prints(&self, script: &str, expected: &str) -> Result<()> {
        let outcome = self.run(script)?.success()?;
        let is_right = outcome.stdout == expected && outcome.stderr.is_empty();
        ensure!(is_right, "expected {expected:?} from {outcome}");
        Ok(())
    }

    /// Checks for `status`, and that each of `phrases` is said.
    fn fails(&self, script: &str, status: i32, phrases: &[&str]) -> Result<Outcome> {
        let outcome = self.run(script)?;
        ensure!(outcome.code() == Some(status), "expected {status} from {outcome}");
        mentions(&outcome, &outcome.stderr, phrases).map(|()| outcome)
    }
}
