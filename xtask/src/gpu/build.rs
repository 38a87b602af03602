//! Builds the stand-in `libcuda.so.1` of `tests/cuda`, and programs that use a GPU.

use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::Program;
use crate::bundle::{Bundle, Registry};
use crate::paths;
use crate::process::Run;

pub const SOURCES: &str = "tests/cuda";

fn cc() -> Command {
    let mut cc = Command::new("cc");
    cc.args(["-Wall", "-Wextra", "-Werror", "-g", "-O1", "-pthread", "-I"]);
    cc.arg(paths::root().join(SOURCES).join("include"));
    cc
}

/// Builds it unless that is done, and returns the directory for `LD_LIBRARY_PATH`. Threads and
/// processes may call this at once.
pub fn standin() -> Result<PathBuf> {
    let mut cc = cc();
    cc.args(["-O2", "-D_GNU_SOURCE", "-fPIC", "-fvisibility=hidden", "-ffp-contract=off"]);
    cc.args(["-shared", "-Wl,-z,defs,-soname,libcuda.so.1"]);
    let library = build_once("standin", "libcuda.so.1", &mut cc, &[])?;
    Ok(library.with_file_name(""))
}

/// Compiles the C files of `part` into `name`, if they or one of `headers` have changed.
fn build_once(part: &str, name: &str, cc: &mut Command, headers: &[PathBuf]) -> Result<PathBuf> {
    let dir = paths::target().join("cuda").join(part);
    fs::create_dir_all(&dir)?;
    let lock = File::create(dir.join("lock"))?;
    lock.lock()?;

    let sources = paths::sources(&format!("{SOURCES}/{part}"), "c")?;
    let own_headers = paths::sources(&format!("{SOURCES}/{part}"), "h")?;
    let driver = paths::root().join(SOURCES).join("include/cuda.h");
    let mut hasher = DefaultHasher::new();
    for file in sources.iter().chain(&own_headers).chain(headers).chain([&driver]) {
        fs::read(file)?.hash(&mut hasher);
    }
    let (marker, digest) = (dir.join("built-from"), format!("{:x}\n", hasher.finish()));
    if !fs::read_to_string(&marker).is_ok_and(|found| found == digest) {
        cc.args(sources).arg("-o").arg(dir.join("new")).run()?;
        fs::rename(dir.join("new"), dir.join(name))?;
        fs::write(marker, digest)?;
    }
    Ok(dir.join(name))
}

/// The program finds Verbatim at `run_path`, and whichever driver the dynamic linker does.
pub fn compile(program: Program, run_path: &Path, output: &Path) -> Result<()> {
    let (dist, root) = (paths::dist(), paths::root());
    let with_mpi = || {
        let mut cc = cc();
        cc.arg("-I").arg(dist.join("include"));
        cc
    };
    let mut cc = with_mpi();
    cc.arg(program.source()).arg("-o").arg(output);
    if let Program::Mirrored(_) = program {
        let headers = [
            dist.join("include/mpi.h"),
            root.join("tests/c/check.h"),
            root.join(SOURCES).join("gpu.h"),
        ];
        cc.arg(build_once("mirror", "mirror.o", with_mpi().arg("-r"), &headers)?);
    }
    let mut flag = OsString::from("-rpath=");
    flag.push(run_path);
    cc.arg(dist.join("lib/libmpi_abi.so")).arg("-Xlinker").arg(flag);
    cc.arg("-Wl,--as-needed").arg(standin()?.join("libcuda.so.1")).args(["-lm", "-ldl"]).run()
}

/// Installs NVIDIA's header and assembler, which only tests use, and gives their directory.
pub fn toolkit() -> Result<PathBuf> {
    let packages = &["nvidia-cuda-runtime-cu12==12.9.*", "nvidia-cuda-nvcc-cu12==12.9.*"];
    let bundle = Bundle { name: "cuda", registry: Registry::PyPi, packages };
    bundle.install()?;
    let python = fs::read_dir(bundle.prefix().join("lib"))?.next().context("pip left no files")?;
    Ok(python?.path().join("site-packages/nvidia"))
}
