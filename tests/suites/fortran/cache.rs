//! When `mpifort` builds the modules, and where it keeps them. A script stands in for the compiler.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;

use super::{script, succeed, use_compiler};
use crate::compile::{Workshop, ours};

pub fn tests() -> Vec<Trial> {
    crate::tests![
        only_what_changes_the_modules_makes_new_ones,
        a_lost_file_is_made_again,
        the_first_usable_place_is_taken,
    ]
}

const COMPILER: &str = r#"
for last; do :; done
[ "$last" = --version ] && exec echo "Some Fortran $RELEASE"
echo module >"${last%.f90}.mod"
echo code >"${last%.f90}.o""#;

struct Rig {
    workshop: Workshop,
    compiler: PathBuf,
}

impl Rig {
    fn new(name: &str) -> Result<Rig> {
        let workshop = Workshop::new(&format!("fortran/cache/{name}"))?;
        Ok(Rig { compiler: script(&workshop, "compiler", COMPILER)?, workshop })
    }

    /// The directory of the modules, for a call that `change` has had its way with.
    fn modules(&self, change: impl FnOnce(&mut Command) -> &mut Command) -> Result<PathBuf> {
        let mut mpifort = ours("mpifort");
        use_compiler(&mut mpifort, &self.compiler)?;
        mpifort.arg("-showme:incdirs").env("XDG_CACHE_HOME", self.workshop.path("xdg"));
        let answer = succeed(&self.workshop, change(&mut mpifort))?;
        let last = shlex::split(&answer.stdout).and_then(|mut words| words.pop());
        let directory = PathBuf::from(last.context("there is no directory")?);
        ensure!(directory.join("mpi_f08.mod").exists(), "no module after {answer}");
        Ok(directory)
    }
}

fn only_what_changes_the_modules_makes_new_ones() -> Result<()> {
    let rig = Rig::new("key")?;
    let first = rig.modules(|it| it)?;
    fs::write(first.join("mpi.mod"), "marked")?;
    ensure!(rig.modules(|it| it.args(["-O3", "-g", "-fopenmp", "-r8"]))? == first, "usual flags");
    ensure!(fs::read_to_string(first.join("mpi.mod"))? == "marked", "they were built again");
    ensure!(rig.modules(|it| it.env("RELEASE", "2"))? != first, "another version");
    ensure!(rig.modules(|it| it.arg("-standard-semantics"))? != first, "a flag that changes them");
    Ok(())
}

fn a_lost_file_is_made_again() -> Result<()> {
    let rig = Rig::new("damage")?;
    let directory = rig.modules(|it| it)?;
    fs::remove_file(directory.join("mpi_f08.mod"))?;
    ensure!(rig.modules(|it| it)? == directory, "a configured build would not find them");
    Ok(())
}

fn the_first_usable_place_is_taken() -> Result<()> {
    let rig = Rig::new("places")?;
    let [xdg, home, temporary] = ["xdg", "home", "tmp"].map(|name| rig.workshop.path(name));
    fs::create_dir(&home)?;
    let expect = |place: &PathBuf| {
        let found = rig.modules(|it| it.env("HOME", &home).env("TMPDIR", &temporary))?;
        ensure!(found.starts_with(place), "{found:?} is not in {place:?}");
        Ok(())
    };
    expect(&xdg)?;
    // Anybody could have put code there.
    fs::set_permissions(xdg.join("verbatim"), fs::Permissions::from_mode(0o777))?;
    expect(&home.join(".cache"))?;
    fs::remove_dir_all(home.join(".cache"))?;
    fs::write(home.join(".cache"), "not a directory")?;
    expect(&temporary)
}
