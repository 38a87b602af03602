//! The tarball and the wheel. The quick tests pack `dist`, and the long ones build as a release does.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use xtask::bundle::{Bundle, Registry};
use xtask::process::Run;
use xtask::{VERSION, paths, symbols};

use super::{is_complete, xtask};
use crate::user::User;

/// It is there to end a hang.
const BUILD_LIMIT: Duration = Duration::from_secs(3 * 3600);

/// CentOS 7's C library, and a libgcc_s that runs on it.
const OLD_SYSTEM: Bundle = Bundle {
    name: "glibc-2.17",
    registry: Registry::CondaForge,
    packages: &["sysroot_linux-64=2.17", "libgcc=14"],
};

/// Links programs against the C library in `$OLD`, and runs them in a root that has no other.
const ON_OLD_SYSTEM: &str = r#"
sysroot=$OLD/x86_64-conda-linux-gnu/sysroot
mkdir -p root/proc root/dev root/tmp root/lib64
cp -L "$sysroot"/lib64/*.so.* "$OLD/lib/libgcc_s.so.1" root/lib64
cp -RP verbatim root
export VERBATIM_CC="cc --sysroot=$sysroot -B$sysroot/usr/lib64 -Lroot/lib64 -L$sysroot/usr/lib64"
mpicc sum.c -o root/shared
mpicc -static-mpi sum.c -o root/static
unshare --map-root-user --mount sh -ec '
    mount --rbind /proc root/proc
    mount --rbind /dev root/dev
    old() { LD_BIND_NOW=1 unshare --root=root "$@"; }
    old /lib64/libc.so.6
    old /verbatim/bin/mpiexec -n 3 /shared
    old /verbatim/bin/mpiexec -n 4 /static
    for library in verbatim/lib/*.so.*; do
        old /verbatim/bin/mpiexec -n 1 -x LD_PRELOAD="/$library" /verbatim/bin/verbatim --version
    done'
"#;

pub fn tests() -> Vec<Trial> {
    let quick = crate::tests![the_tarball_works_anywhere, pip_installs_the_wheel];
    let long = crate::tests![
        the_released_tarball_runs_on_glibc_2_17,
        the_released_wheel_is_true_to_its_tag,
        pip_installs_from_a_git_url,
    ];
    quick.into_iter().chain(crate::long(long)).collect()
}

/// Returns the file that the task made.
fn pack(user: &User, task: &str, flags: &[&str]) -> Result<PathBuf> {
    let outcome = xtask(task).args(flags).arg("--out").arg(user.path("")).capture(BUILD_LIMIT)?;
    Ok(outcome.success()?.stdout.lines().last().context("it named no file")?.into())
}

fn unpacks(user: User, tarball: &Path) -> Result<User> {
    let user = user.with("TARBALL", tarball);
    user.sh(&format!(r#"tar xf "$TARBALL" && mv verbatim-{VERSION} verbatim"#))?;
    is_complete(user, "verbatim")
}

/// pip keeps the environment, which says where its packages and Rust are.
fn pip(user: &User) -> Command {
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "--disable-pip-version-check", "--python"]).arg(user.path("env"));
    pip.current_dir(user.path("")).env_remove("CARGO_TARGET_DIR");
    pip
}

fn pip_installs(user: User, source: impl AsRef<OsStr>) -> Result<User> {
    Command::new("python3").args(["-m", "venv", "--without-pip"]).arg(user.path("env")).run()?;
    let mut install = pip(&user);
    install.args(["install", "--no-compile", "mpi4py==4.1.2"]).arg(source);
    install.capture(BUILD_LIMIT)?.success()?;

    let user = is_complete(user, "env")?;
    let sum = r#"python -c 'from mpi4py import MPI; world = MPI.COMM_WORLD
print(f"{world.allreduce(world.rank)} from {MPI.Get_library_version()}")'"#;
    user.sees(&format!("{sum}; mpiexec -n 3 {sum}"), &["0 from Verbatim", "3 from Verbatim"])?;
    user.sees("env 'odd%name=kept' mpiexec -n 1 printenv odd%name", &["kept"])?;
    let large = user.sh("find env/bin -type f -size +100k")?;
    ensure!(large.stdout == "env/bin/verbatim\n", "{large}");
    Ok(user)
}

/// No executable or library under `dir` asks for a symbol of a later glibc.
fn needs_only_glibc_2_17(user: &User, dir: &str) -> Result<()> {
    let mut versions = Vec::new();
    for file in user.sh(&format!("find {dir} -type f"))?.stdout.lines().map(|it| user.path(it)) {
        if symbols::is_elf(&file)? {
            versions.extend(symbols::needed_versions(&file)?);
        }
    }
    let minor = |version: &str| version.strip_prefix("GLIBC_2.")?.split('.').next()?.parse().ok();
    let newest: Option<u32> = versions.iter().filter_map(|version| minor(version)).max();
    ensure!(newest.is_some_and(|minor| minor <= 17), "{dir} needs {versions:?}");
    Ok(())
}

fn the_tarball_works_anywhere() -> Result<()> {
    let user = User::new()?;
    let tarball = pack(&user, "tarball", &["--no-build"])?;
    unpacks(user, &tarball).map(drop)
}

fn pip_installs_the_wheel() -> Result<()> {
    let user = User::new()?;
    let wheel = pack(&user, "wheel", &["--no-build"])?;
    ensure!(wheel.to_string_lossy().contains("-py3-none-linux_"), "{wheel:?} promises too much");
    let user = pip_installs(user, wheel)?;

    pip(&user).args(["uninstall", "--yes", "verbatim-mpi"]).capture(BUILD_LIMIT)?.success()?;
    let left = user.sh("find env ! -type d ! -path '*mpi4py*' -path 'env*mpi*'")?;
    ensure!(left.stdout.is_empty(), "{left}");
    Ok(())
}

fn the_released_tarball_runs_on_glibc_2_17() -> Result<()> {
    OLD_SYSTEM.install()?;
    let user = User::new()?.with("OLD", OLD_SYSTEM.prefix());
    let tarball = pack(&user, "tarball", &[])?;
    ensure!(tarball.to_string_lossy().ends_with("-glibc2.17.tar.gz"), "it made {tarball:?}");
    let user = unpacks(user, &tarball)?;
    needs_only_glibc_2_17(&user, "verbatim")?;
    user.sees(ON_OLD_SYSTEM, &["version 2.17", "3 from Verbatim", "6 from Verbatim"])
}

fn the_released_wheel_is_true_to_its_tag() -> Result<()> {
    let user = User::new()?;
    let wheel = pack(&user, "wheel", &[])?;
    ensure!(wheel.to_string_lossy().contains("-manylinux_2_17_"), "it made {wheel:?}");
    needs_only_glibc_2_17(&pip_installs(user, wheel)?, "env/bin env/lib/lib*")
}

/// It installs what is committed.
fn pip_installs_from_a_git_url() -> Result<()> {
    pip_installs(User::new()?, format!("git+file://{}", paths::root().display())).map(drop)
}
