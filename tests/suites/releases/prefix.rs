//! `cargo xtask install`, and the environment module.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::process::Run;
use xtask::{VERSION, packages};

use super::{is_complete, xtask};
use crate::job::{TIME_LIMIT, mentions};
use crate::user::User;

pub fn tests() -> Vec<Trial> {
    let quick = crate::tests![
        destdir_stages_what_works_anywhere,
        a_job_outlasts_a_new_installation,
        only_verbatims_own_files_are_replaced,
        mistakes_are_explained,
    ];
    quick.into_iter().chain(crate::long(crate::tests![the_module_loads_and_unloads])).collect()
}

fn installer(prefix: &Path) -> Command {
    let mut xtask = xtask("install");
    xtask.args(["--no-build", "--prefix"]).arg(prefix);
    xtask
}

fn install(user: &User, prefix: &str) -> Result<()> {
    installer(&user.path(prefix)).capture(TIME_LIMIT)?.success().map(drop)
}

fn destdir_stages_what_works_anywhere() -> Result<()> {
    let user = User::new()?;
    let installer = installer(&user.path("final"));
    let mut private = Command::new("sh");
    private.args(["-c", r#"umask 077 && exec "$0" "$@""#]).arg(installer.get_program());
    private.args(installer.get_args()).env("DESTDIR", user.path("stage"));
    private.capture(TIME_LIMIT)?.success()?;

    let hidden = user.sh("test ! -e final; find stage ! -perm -044 -o -type d ! -perm -011")?;
    ensure!(hidden.stdout.is_empty(), "not for everyone: {hidden}");
    user.sh(r#"mv "stage$HOME/final" 'my mpi, moved'"#)?;
    is_complete(user, "my mpi, moved").map(drop)
}

fn a_job_outlasts_a_new_installation() -> Result<()> {
    let user = User::new()?.with_commands_of(Path::new("opt"));
    install(&user, "opt")?;
    user.sh("mpicc outlast.c -o outlast")?;
    let mut job = user.command("mpiexec").args(["-n", "2", "./outlast"]).start()?;
    while !user.path("started").exists() && !job.ends_within(Duration::ZERO)? {
        thread::sleep(Duration::from_millis(20));
    }
    install(&user, "opt")?;
    fs::write(user.path("go"), "")?;
    let outcome = job.finish(TIME_LIMIT)?.success()?;
    mentions(&outcome, &outcome.stdout, &["spawned\n"])
}

fn only_verbatims_own_files_are_replaced() -> Result<()> {
    let user = User::new()?;
    user.sh("mkdir -p opt/bin; echo other >opt/bin/mpicc; echo other >opt/bin/tool")?;
    let refusal = installer(&user.path("opt")).capture(TIME_LIMIT)?;
    ensure!(refusal.code() == Some(1), "{refusal}");
    mentions(&refusal, &refusal.stderr, &["opt/bin/mpicc is not Verbatim's", "another prefix"])?;
    user.sees("test ! -e opt/lib; cat opt/bin/mpicc; rm opt/bin/mpicc", &["other"])?;

    // Now as if an older version had had one more library.
    install(&user, "opt")?;
    user.sh("touch opt/lib/libold.so; echo lib/libold.so >>opt/share/verbatim/installed-files")?;
    install(&user, "opt")?;
    user.sees("test ! -e opt/lib/libold.so; cat opt/bin/tool", &["other"])?;

    let uninstall = "cd opt && xargs -d '\\n' rm <share/verbatim/installed-files";
    let left = user.sh(&format!("{uninstall}; find . ! -type d"))?;
    ensure!(left.stdout == "./bin/tool\n", "{left}");
    Ok(())
}

fn mistakes_are_explained() -> Result<()> {
    let user = User::new()?;
    for (mut command, part) in [
        (xtask("install"), "--prefix DIR"),
        (installer(&user.path("sum.c/opt")), "cannot create"),
        (installer(&xtask::paths::dist()), "choose another place"),
    ] {
        let outcome = command.capture(TIME_LIMIT)?;
        ensure!(outcome.code() == Some(1), "{outcome}");
        mentions(&outcome, &outcome.stderr, &[part])?;
    }
    Ok(())
}

fn the_module_loads_and_unloads() -> Result<()> {
    packages::install(&["environment-modules", "pkgconf"])?;
    let user = User::new()?;
    install(&user, "my mpi")?;
    let file = format!("$HOME/my mpi/share/modulefiles/verbatim/{VERSION}");
    user.sh(&format!(
        r#"mkdir -p linked/mpi copied/mpi; ln -s "{file}" linked/mpi/verbatim
        cp "{file}" copied/mpi/verbatim"#
    ))?;
    let using = |tree: &str| format!(r#". /usr/share/modules/init/sh; module use "$HOME/{tree}""#);

    for (tree, name) in [("my mpi/share/modulefiles", "verbatim"), ("linked", "mpi/verbatim")] {
        let script = format!(
            r#"{}; module load {name}
            cc sum.c -lmpi && mpiexec -n 3 ./a.out && ./a.out && pkg-config --modversion verbatim
            module unload {name}; echo "left: $PATH$LD_LIBRARY_PATH$MPI_HOME.""#,
            using(tree)
        );
        let parts = ["3 from Verbatim", "0 from Verbatim", VERSION, "left: /usr/bin:/bin."];
        user.sees(&script, &parts)?;
    }
    let copied = format!("{}; ! module load mpi/verbatim 2>&1", using("copied"));
    user.sees(&copied, &["link to its module file"])
}
