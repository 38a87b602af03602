//! Each build system finds Verbatim unaided, on a machine that has Open MPI's commands in `/usr/bin`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::Result;
use libtest_mimic::Trial;
use xtask::bundle::{Bundle, Registry};
use xtask::process::Run;
use xtask::{packages, paths};

use crate::user::User;

/// It asks the wrappers before pkg-config. Debian's does the opposite.
const NEW_MESON: Bundle =
    Bundle { name: "meson", registry: Registry::PyPi, packages: &["meson==1.13.1"] };

const CMAKE: &str = "cmake -B build && cmake --build build && ctest --test-dir build";
const MESON: &str = "setup build && ninja -C build";

/// A copy of `dist`, relative to a user's home.
const MOVED: &str = "my mpi";

pub fn tests() -> Vec<Trial> {
    let quick = crate::tests![
        cmake_finds_it_by_path,
        pkg_config_follows_a_moved_installation,
        pkg_config_knows_the_usual_names,
        plain_compilers_link_it_by_other_mpis_names,
    ];
    let long = crate::tests![
        cmake_finds_it_by_either_prefix_variable,
        cmake_takes_the_wrappers_as_compilers,
        cmake_gets_modules_for_its_own_compiler,
        meson_finds_it_by_path,
        old_meson_passes_over_another_mpis_packages,
        new_meson_passes_over_another_mpis_packages,
        ax_mpi_finds_it_by_path,
        configure_takes_the_wrappers_as_compilers,
        configure_finds_the_library_by_name,
        the_mpi_crate_finds_it_by_path,
    ];
    quick.into_iter().chain(crate::long(long)).collect()
}

/// Installs `more` beside what every project needs.
fn equip(more: &[&str]) -> Result<()> {
    packages::install(&[&["g++", "gfortran", "make", "openmpi-bin"], more].concat())
}

fn with_moved_dist() -> Result<User> {
    let user = User::new()?;
    user.command("cp").arg("-RP").arg(paths::dist()).arg(MOVED).run()?;
    Ok(user)
}

/// The system's packages are another MPI's, with which nothing builds.
fn with_other_packages(user: User) -> Result<User> {
    let dir = user.path("system");
    fs::create_dir(&dir)?;
    for name in ["mpich", "mpi-fort", "ompi-c", "ompi-cxx", "ompi-fort"] {
        let text = "Name: other\nDescription: other\nVersion: 4.1.4\nLibs: -lanother_mpi\n";
        fs::write(dir.join(format!("{name}.pc")), text)?;
    }
    Ok(user.with("PKG_CONFIG_LIBDIR", dir))
}

fn builds(user: &User, script: &str, dir: &str) -> Result<()> {
    user.sh(script)?;
    user.runs_all(dir, &paths::dist())
}

fn cmake_finds_it_by_path() -> Result<()> {
    equip(&["cmake"])?;
    builds(&User::of_dist()?, CMAKE, "build")
}

fn cmake_finds_it_by_either_prefix_variable() -> Result<()> {
    equip(&["cmake"])?;
    ["CMAKE_PREFIX_PATH", "MPI_HOME"].into_iter().try_for_each(|variable| {
        let user = with_moved_dist()?;
        user.sh(&format!("export {variable}=\"$HOME/{MOVED}\" && {CMAKE}"))?;
        user.runs_all("build", Path::new(MOVED))
    })
}

fn cmake_takes_the_wrappers_as_compilers() -> Result<()> {
    equip(&["cmake"])?;
    let user = User::of_dist()?.with("CC", "mpicc").with("CXX", "mpicxx").with("FC", "mpifort");
    builds(&user, CMAKE, "build")
}

fn cmake_gets_modules_for_its_own_compiler() -> Result<()> {
    equip(&["cmake", "flang-19"])?;
    builds(&User::of_dist()?.with("FC", "flang-new-19"), CMAKE, "build")
}

fn meson_finds_it_by_path() -> Result<()> {
    equip(&["meson"])?;
    let user = User::of_dist()?.with("PKG_CONFIG_LIBDIR", "/nowhere");
    builds(&user, &format!("meson {MESON}"), "build")
}

fn old_meson_passes_over_another_mpis_packages() -> Result<()> {
    equip(&["meson", "pkgconf"])?;
    let user = User::of_dist()?.with("PKG_CONFIG_PATH", paths::dist().join("lib/pkgconfig"));
    builds(&with_other_packages(user)?, &format!("meson {MESON}"), "build")
}

fn new_meson_passes_over_another_mpis_packages() -> Result<()> {
    equip(&["ninja-build", "pkgconf"])?;
    NEW_MESON.install()?;
    let user = User::of_dist()?.with("NEW", NEW_MESON.prefix().join("bin/meson"));
    builds(&with_other_packages(user)?, &format!("\"$NEW\" {MESON}"), "build")
}

fn pkg_config_follows_a_moved_installation() -> Result<()> {
    equip(&["pkgconf"])?;
    let user = with_other_packages(with_moved_dist()?)?;
    user.sh(&format!("PKG_CONFIG_PATH=\"$HOME/{MOVED}/lib/pkgconfig\" make -f pkg-config.mk"))?;
    user.runs_all(".", Path::new(MOVED))
}

fn pkg_config_knows_the_usual_names() -> Result<()> {
    equip(&["pkgconf"])?;
    let user = User::new()?.with("PKG_CONFIG_LIBDIR", paths::dist().join("lib/pkgconfig"));
    for name in
        ["mpi", "mpi-c", "mpi-cxx", "mpich", "mvapich2", "impi", "ompi", "ompi-c", "verbatim"]
    {
        user.sees(&format!("pkg-config --libs {name}"), &["-lmpi_abi"])?;
    }
    user.sees("pkg-config --modversion mpi verbatim", &["5.0.0\n", xtask::VERSION])
}

fn plain_compilers_link_it_by_other_mpis_names() -> Result<()> {
    equip(&[])?;
    let lib = paths::dist().join("lib");
    let user = User::new()?.with("LIBRARY_PATH", &lib).with("LD_RUN_PATH", &lib);
    let script = r#"include=-I$LIBRARY_PATH/../include
        cc "$include" sum.c -o sum_c -lmpi
        c++ "$include" sum.cpp -o sum_cxx -lmpich
        gfortran "$include" sum.f -o sum_fortran -lmpi_mpifh -lmpifort -lmpi"#;
    builds(&user, script, ".")
}

fn ax_mpi_finds_it_by_path() -> Result<()> {
    equip(&["autoconf", "autoconf-archive"])?;
    builds(&User::of_dist()?, "autoconf -o configure ax_mpi.ac && ./configure && make", ".")
}

fn configure(user: &User, arguments: &str) -> Result<()> {
    equip(&["autoconf"])?;
    let script = format!("autoconf -o configure libraries.ac && ./configure {arguments} && make");
    builds(user, &script, ".")
}

fn configure_takes_the_wrappers_as_compilers() -> Result<()> {
    configure(&User::of_dist()?, "CC=mpicc CXX=mpicxx FC=mpif90")
}

fn configure_finds_the_library_by_name() -> Result<()> {
    let flags = "CPPFLAGS=-I$P/include FCFLAGS=-I$P/include \"LDFLAGS=-L$P/lib -Wl,-rpath,$P/lib\"";
    configure(&User::new()?.with("P", paths::dist()), flags)
}

fn the_mpi_crate_finds_it_by_path() -> Result<()> {
    equip(&["clang-19"])?;
    // The crate gives a program no run path, with any MPI.
    let user = User::new()?.with("LD_LIBRARY_PATH", paths::dist().join("lib"));
    // Cargo needs its own settings, so it keeps the environment.
    let path = format!("{}/bin:{}", paths::dist().display(), env::var("PATH")?);
    let mut cargo = Command::new("cargo");
    cargo.arg("build").current_dir(user.path("rust")).env("PATH", path);
    cargo.env_remove("CARGO_TARGET_DIR").capture(Duration::from_secs(3600))?.success()?;
    user.runs("rust/target/debug/sum", &paths::dist())
}
