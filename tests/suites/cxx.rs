//! The C++ bindings, under programs that each family's own header and libraries built.

use std::env::consts::ARCH;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::bundle::{Bundle, Registry};
use xtask::peers::Peer;
use xtask::{packages, paths};

use crate::abi::stdout;
use crate::compile::{STRICT, Workshop, program};
use crate::job::{Binding, Job};
use crate::open_mpi::{Release, exports};
use crate::test;

pub const DEBIAN_MPICH: Bundle = Bundle {
    name: "debian-mpich",
    registry: Registry::Debian,
    packages: &["libmpich-dev", "libmpich12"],
};

/// One MPI's header, and its C++ and C libraries.
struct Bindings {
    include: PathBuf,
    libraries: [PathBuf; 2],
    binding: Binding,
}

type Find = fn() -> Result<Bindings>;

pub fn tests() -> Vec<Trial> {
    let mut families: Vec<(&str, Find, bool)> = vec![
        ("open_mpi", open_mpi, false),
        ("mpich", mpich, true),
        ("mvapich", || of_peer(Peer::Mvapich, 0), true),
    ];
    if Peer::ALL.contains(&Peer::Intel) {
        families.push(("intel", || of_peer(Peer::Intel, 12), false));
    }
    let trial = |(name, find, is_long): (&'static str, Find, bool)| {
        let body = move || work(&find()?, &Workshop::new(&format!("cxx/{name}"))?);
        test(format!("cxx::{name}"), body).with_ignored_flag(is_long)
    };
    families.into_iter().map(trial).collect()
}

fn open_mpi() -> Result<Bindings> {
    let (include, lib) = Release::Four.install()?;
    let libraries = ["libmpi_cxx.so.40", "libmpi.so.40"].map(|name| lib.join(name));
    Ok(Bindings { include, libraries, binding: Binding::OpenMpi })
}

fn mpich() -> Result<Bindings> {
    DEBIAN_MPICH.install()?;
    let within = |dir| DEBIAN_MPICH.prefix().join(format!("usr/{dir}/{ARCH}-linux-gnu"));
    let libraries = ["libmpichcxx.so.12", "libmpich.so.12"].map(|name| within("lib").join(name));
    Ok(Bindings { include: within("include").join("mpich"), libraries, binding: Binding::Mpich })
}

fn of_peer(peer: Peer, version: u32) -> Result<Bindings> {
    peer.install()?;
    let libraries =
        ["mpicxx", "mpi"].map(|name| peer.prefix().join(format!("lib/lib{name}.so.{version}")));
    Ok(Bindings { include: peer.prefix().join("include"), libraries, binding: Binding::Mpich })
}

fn work(bindings: &Bindings, workshop: &Workshop) -> Result<()> {
    packages::install(&["g++"])?;
    has_every_export(bindings)?;
    // A program's own copies of the tables of methods take the place of the library's. With its
    // symbols hidden, it uses the library's for every object that the library makes.
    let hidden = workshop.write("hidden.map", "{ local: _ZTVN3MPI*; };")?;
    let (object, program) = (workshop.path("bindings.o"), workshop.path("bindings"));
    let mut cxx = Command::new("c++");
    cxx.args(STRICT).args(["-c", "-fPIC", "-isystem"]).arg(&bindings.include);
    stdout(cxx.arg(self::program("bindings.cpp")).arg("-o").arg(&object))?;
    for flags in [vec![], vec![format!("-Wl,--version-script={}", hidden.display())]] {
        let mut link = Command::new("c++");
        link.arg(&object).args(&bindings.libraries).arg("-Wl,--allow-shlib-undefined");
        stdout(link.args(flags).arg("-o").arg(&program))?;
        let file = workshop.path("file").display().to_string();
        let outcome = Job::new(workshop, bindings.binding)?.run(2, &program, &[&file])?;
        ensure!(outcome.stdout.is_empty() && outcome.stderr.is_empty(), "not silent: {outcome}");
    }
    Ok(())
}

/// A program compiles the inline functions itself, which are the library's weak symbols.
fn has_every_export(bindings: &Bindings) -> Result<()> {
    let library = &bindings.libraries[0];
    let name = if let Binding::OpenMpi = bindings.binding {
        "libmpi_cxx.so.40"
    } else {
        "libmpicxx.so.12"
    };
    let ours = exports(&paths::dist().join("lib").join(name))?;
    let listing = stdout(Command::new("nm").args(["-D", "--defined-only"]).arg(library))?;
    let mut theirs = exports(library)?;
    theirs.retain(|name, _| {
        let is_inline = listing.contains(&format!(" W {name}\n"));
        name.contains("3MPI") && !is_inline && !name.contains("version_string")
    });
    ensure!(theirs.contains_key("_ZN3MPI10COMM_WORLDE"), "found only {theirs:?}");
    theirs.retain(|name, size| ours.get(name) != Some(size));
    ensure!(theirs.is_empty(), "these are missing, or have another size: {theirs:?}");
    Ok(())
}
