//! Each way of installing gives all of Verbatim, to a user who is outside the checkout.

mod packages;
mod prefix;

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use libtest_mimic::Trial;
use xtask::paths;

use crate::user::User;

pub fn tests() -> Vec<Trial> {
    [packages::tests(), prefix::tests()].into_iter().flatten().collect()
}

/// `cargo xtask`, without cargo, which would wait for any other build in the checkout.
fn xtask(task: &str) -> Command {
    let mut xtask = Command::new(paths::target().join("debug/xtask"));
    xtask.arg(task).env_remove("DESTDIR");
    xtask
}

/// Every file of `dist` is in `prefix` too, and with its commands in `PATH` the README's example and
/// a program in each language run. `prefix` is relative to the user's home.
fn is_complete(user: User, prefix: &str) -> Result<User> {
    xtask::packages::install(&["g++", "gfortran"])?;
    let user = user.with_commands_of(Path::new(prefix)).with("DIST", paths::dist());
    user.sh(&format!(
        r#"(cd "$DIST" && find . ! -type d) | while read -r file; do ls -L "{prefix}/$file"; done"#
    ))?;
    let example = "mpicc -O2 examples/ring_c.c -o ring && mpiexec -n 4 ./ring";
    user.sees(example, &["ring of 4 and came back as 6\n"])?;
    user.sh(
        "mpicc sum.c -o sum_c -lmpi; mpicxx sum.cpp -o sum_cxx; mpifort sum.f90 -o sum_fortran",
    )?;
    user.runs_all(".", Path::new(prefix))?;
    Ok(user)
}
