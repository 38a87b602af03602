//! `target/gpu`: all that is needed to test and measure on a machine with a GPU, built beforehand.
//!
//! It can be moved, holds no link, and has its own copy of xtask, so that machine needs no network,
//! no compiler and no cargo.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Result, ensure};
use api::library::{REDIRECTOR, STANDARD};

use super::{Launch, Program, cases, compile, standin};
use crate::process::{Outcome, Run};
use crate::{dist, paths};

const BENCHMARK: Program = Program::Own("bench/gpu/gpu");
const LAUNCH_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub enum Task {
    Build,
    Test,
    Bench,
}

pub struct Options {
    pub task: Task,
    /// With the further launches of each case.
    pub is_thorough: bool,
    /// In place of the machine's driver, as a rehearsal.
    pub uses_standin: bool,
    /// The programs whose names contain it.
    pub only: String,
    /// No launch begins after so many.
    pub seconds: u64,
}

impl Options {
    pub fn new(task: Task) -> Options {
        Options { task, is_thorough: false, uses_standin: false, only: String::new(), seconds: 480 }
    }
}

pub fn run(options: &Options) -> Result<()> {
    let is_kit = |dir: &PathBuf| dir.join("programs").join(BENCHMARK.name()).exists();
    let own = env::current_exe()?.with_file_name("");
    let kit = Some(own).filter(is_kit).unwrap_or_else(|| paths::target().join("gpu"));
    if matches!(options.task, Task::Build) || !is_kit(&kit) {
        build(&kit)?;
    }
    println!("the programs are those in {}", kit.display());
    match options.task {
        Task::Build => Ok(()),
        Task::Test => test(&kit, options),
        Task::Bench => bench(&kit, options),
    }
}

fn build(kit: &Path) -> Result<()> {
    dist::build()?;
    let new = tempfile::tempdir_in(paths::target())?;
    for dir in ["bin", "lib", "programs", "standin"] {
        fs::create_dir(new.path().join(dir))?;
    }
    let strip = |from: &Path, to: &str| {
        Command::new("strip")
            .arg("--strip-debug")
            .arg(from)
            .arg("-o")
            .arg(new.path().join(to))
            .run()
    };
    strip(&env::current_exe()?, "xtask")?;
    for name in ["bin/mpiexec", "bin/verbatim"] {
        strip(&paths::dist().join(name), name)?;
    }
    for name in [STANDARD.soname, REDIRECTOR, dist::MARK].map(|name| format!("lib/{name}")) {
        strip(&paths::dist().join(&name), &name)?;
    }
    strip(&standin()?.join("libcuda.so.1"), "standin/libcuda.so.1")?;
    for program in cases().iter().map(|case| case.program).chain([BENCHMARK]) {
        let output = new.path().join("programs").join(program.name());
        compile(program, Path::new("$ORIGIN/../lib"), &output)?;
    }
    if kit.exists() {
        fs::remove_dir_all(kit)?;
    }
    Ok(fs::rename(new.keep(), kit)?)
}

fn command(kit: &Path, name: &str, options: &Options) -> Command {
    let mut command = Command::new(kit.join("bin").join(name));
    if options.uses_standin {
        command.env("LD_LIBRARY_PATH", kit.join("standin"));
    }
    command
}

/// Shows what `verbatim info` says of CUDA, and fails unless there is a GPU.
fn describe_gpu(kit: &Path, options: &Options) -> Result<()> {
    let info = command(kit, "verbatim", options).args(["info", "--json"]).capture(LAUNCH_LIMIT)?;
    let info: serde_json::Value = serde_json::from_str(&info.success()?.stdout)?;
    let cuda = &info["cuda"];
    ensure!(cuda["available"] == true, "there is no GPU to use: {}", cuda["reason"]);
    println!("CUDA {} from {}: {}", cuda["version"], cuda["library"], cuda["devices"]);
    Ok(())
}

fn launch(
    kit: &Path,
    options: &Options,
    program: Program,
    (ranks, settings): Launch,
) -> Result<Outcome> {
    let directory = tempfile::tempdir()?;
    let mut mpiexec = command(kit, "mpiexec", options);
    mpiexec.current_dir(directory.path()).envs(settings.iter().copied());
    mpiexec.args(["-n", &ranks.to_string()]).arg(kit.join("programs").join(program.name()));
    mpiexec.capture(LAUNCH_LIMIT)
}

fn test(kit: &Path, options: &Options) -> Result<()> {
    describe_gpu(kit, options)?;
    let mut cases = cases();
    cases.retain(|case| case.program.name().contains(&options.only));
    ensure!(!cases.is_empty(), "no program's name contains {:?}", options.only);
    let usual = cases.iter().map(|case| (case.program, case.launches));
    let further = cases.iter().map(|case| (case.program, case.further_launches));
    let all = usual.chain(further.filter(|_| options.is_thorough));
    let (began, mut passed, mut failed, mut left) = (Instant::now(), 0, 0, 0);
    for (program, &how) in all.flat_map(|(program, all)| all.iter().map(move |it| (program, it))) {
        if began.elapsed().as_secs() >= options.seconds {
            left += 1;
            continue;
        }
        let (start, outcome) = (Instant::now(), launch(kit, options, program, how)?);
        if outcome.code() == Some(0) && outcome.stdout.is_empty() && outcome.stderr.is_empty() {
            println!("ok {:5.1} s  {} {how:?}", start.elapsed().as_secs_f32(), program.name());
            passed += 1;
        } else {
            println!("FAILED {outcome}");
            failed += 1;
        }
    }
    println!("{passed} launches passed, {failed} failed, and there was no time for {left}");
    ensure!(failed + left == 0, "not all passed");
    Ok(())
}

fn bench(kit: &Path, options: &Options) -> Result<()> {
    describe_gpu(kit, options)?;
    // The stand-in's times mean nothing, so a rehearsal stops early.
    let longest: usize = if options.uses_standin { 128 << 10 } else { 64 << 20 };
    let mut mpiexec = command(kit, "mpiexec", options);
    mpiexec.args(["-n", "2"]).arg(kit.join("programs").join(BENCHMARK.name()));
    mpiexec.arg(longest.to_string()).run()
}
