//! `cargo xtask`: reads the command line and runs one task.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, bail};
use lexopt::prelude::*;
use xtask::release::{Build, Form};
use xtask::{bench, cluster, demo, dist, gpu, lab, release, slurm, standin, test};

const USAGE: &str = "\
usage: cargo xtask TASK

  dist     build, and lay out a relocatable target/dist/{bin,include,lib}
             --debug            unoptimised, for trying a change quickly
  install  build, and install
             --prefix DIR       where; the files go under $DESTDIR if that is set
             --no-build         use target/dist as it is
  tarball  build for glibc 2.17 and later (needs python3), and pack a relocatable tarball
             --out DIR          where to put it (default target/packages)
             --native           build only for this machine's glibc
             --no-build         use target/dist as it is
  wheel    the same, for a wheel that pip installs
  demo     build, then compile and run examples/heat.c on several ranks
  test     build, install what the tests need under target/peers, and run them
             --all              add the long suites (needs micromamba)
             --gpu              instead, the tests of GPU buffers on this machine's GPU (see gpu)
  gpu      build target/gpu, from which `test --gpu` and `bench --gpu` run; so does its own xtask
           After --gpu, those two take:
             --standin          rehearse on the stand-in libcuda.so.1
             --all              every path, not only the default ones
             --only TEXT        the programs whose names contain TEXT
             --seconds N        start no test after so long (default 480)
  cluster  run `-- COMMAND` on node0 of several hosts, which are namespaces joined by ssh
             --hosts N          how many (default 2)
  slurm    the same, with Slurm running on the hosts
  standin  build the stand-in libibverbs.so.1, and print its directory
             --old              without XRC and the newer symbols
             --incomplete       without a symbol that is needed
  bench    time Verbatim beside four other MPIs (needs micromamba)
             --rounds N         how many times to run each, interleaved (default 9)
             --all              every row, not only the core ones
             --only TEXT,...    the rows whose label, such as 8:barrier, contains a TEXT
             --mpis NAME,...    some of verbatim, mpich-abi, openmpi-abi, reliable, intel, openmpi, mpich, mvapich
             --far              with the cores apart, on a virtual machine that moves them
             --lab              instead, over RDMA in the lab, beside perftest
             --suites           instead, IMB and OSU beside their own MPIs
             --gpu              instead, GPU buffers beside staging by hand (see gpu)
             --apps[=NAME,...]  instead, real applications beside their own MPIs
             --no-build         use target/dist as it is
  lab      run `-- COMMAND` on node0 of several emulated nodes with RDMA devices
             --nodes N          how many (default 2)
             --driver NAME      rxe for RoCE (the default), or siw for iWARP
             --devices N        RDMA devices in each node, 1 or 2 (default 1)
             --cpus N           processors in each node (default 1)
             --timeout SECONDS  when to give up on the command (default 600)";

enum Task {
    Help,
    Dist(dist::Profile),
    Release(release::Options),
    Demo,
    Test(test::Scope),
    Cluster(cluster::Plan, Vec<OsString>),
    Slurm(cluster::Plan, Vec<OsString>),
    Standin(standin::Build),
    Bench(bench::Options),
    Lab(lab::Options),
    Gpu(gpu::Options),
}

fn main() -> ExitCode {
    let task = match parse(lexopt::Parser::from_env()) {
        Ok(task) => task,
        Err(error) => {
            eprintln!("error: {error}\n\n{USAGE}");
            return ExitCode::from(2);
        }
    };
    run(task).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(task: Task) -> Result<ExitCode> {
    match task {
        Task::Help => {
            println!("{USAGE}");
            Ok(())
        }
        Task::Dist(profile) => dist::build_as(profile),
        Task::Release(options) => release::run(&options),
        Task::Demo => demo::run(),
        Task::Test(scope) => test::run(scope),
        Task::Cluster(plan, command) => return cluster::run(&plan, &command),
        Task::Slurm(plan, command) => return slurm::run(&plan, &command),
        Task::Standin(build) => build.directory().map(|dir| println!("{}", dir.display())),
        Task::Bench(options) => bench::run(&options),
        Task::Gpu(options) => gpu::run(&options),
        Task::Lab(options) => return lab::run(&options),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn parse(mut args: lexopt::Parser) -> Result<Task> {
    let mut task = match args.next()? {
        Some(Value(name)) => match name.string()?.as_str() {
            "dist" => Task::Dist(dist::Profile::Release),
            "install" => Task::Release(release::Options::new(Form::Prefix)),
            "tarball" => Task::Release(release::Options::new(Form::Tarball)),
            "wheel" => Task::Release(release::Options::new(Form::Wheel)),
            "demo" => Task::Demo,
            "test" => Task::Test(test::Scope::Quick),
            "cluster" => Task::Cluster(cluster::Plan::of(2), Vec::new()),
            "slurm" => Task::Slurm(cluster::Plan::of(2), Vec::new()),
            "standin" => Task::Standin(standin::Build::Full),
            "bench" => Task::Bench(bench::Options::default()),
            "gpu" => Task::Gpu(gpu::Options::new(gpu::Task::Build)),
            "lab" => Task::Lab(lab::Options::default()),
            other => bail!("there is no task called '{other}'"),
        },
        None | Some(Short('h') | Long("help")) => return Ok(Task::Help),
        Some(other) => bail!(other.unexpected()),
    };
    while let Some(arg) = args.next()? {
        match (&mut task, arg) {
            (_, Short('h') | Long("help")) => return Ok(Task::Help),
            (Task::Dist(profile), Long("debug")) => *profile = dist::Profile::Debug,
            (Task::Release(options), Long(flag)) if flag == options.form.destination_flag() => {
                options.destination = Some(args.value()?.into())
            }
            (Task::Release(options), Long("native")) => options.build = Build::Native,
            (Task::Release(options), Long("no-build")) => options.build = Build::None,
            (Task::Test(test::Scope::Quick), Long("gpu")) => {
                task = Task::Gpu(gpu::Options::new(gpu::Task::Test))
            }
            (Task::Bench(_), Long("gpu")) => task = Task::Gpu(gpu::Options::new(gpu::Task::Bench)),
            (Task::Gpu(options), Long("standin")) => options.uses_standin = true,
            (Task::Gpu(options), Long("all")) => options.is_thorough = true,
            (Task::Gpu(options), Long("only")) => options.only = args.value()?.string()?,
            (Task::Gpu(options), Long("seconds")) => options.seconds = args.value()?.parse()?,
            (Task::Test(scope), Long("all")) => *scope = test::Scope::All,
            (Task::Cluster(plan, _) | Task::Slurm(plan, _), Long("hosts")) => {
                plan.hosts = args.value()?.parse()?
            }
            (Task::Cluster(_, command) | Task::Slurm(_, command), Value(program)) => {
                command.push(program);
                command.extend(args.raw_args()?);
            }
            (Task::Standin(build), Long("old")) => *build = standin::Build::Old,
            (Task::Standin(build), Long("incomplete")) => *build = standin::Build::Incomplete,
            (Task::Bench(options), Long("rounds")) => options.rounds = args.value()?.parse()?,
            (Task::Bench(options), Long("all")) => options.all_rows(),
            (Task::Bench(options), Long("only")) => options.only(&args.value()?.string()?)?,
            (Task::Bench(options), Long("mpis")) => options.mpis(&args.value()?.string()?)?,
            (Task::Bench(options), Long("far")) => options.is_far = true,
            (Task::Bench(options), Long("lab")) => options.in_lab = true,
            (Task::Bench(options), Long("suites")) => options.has_suites = true,
            (Task::Bench(options), Long("apps")) => {
                options.applications(args.optional_value().map(|it| it.string()).transpose()?)?
            }
            (Task::Bench(options), Long("no-build")) => options.build_dist = false,
            (Task::Lab(options), Long("nodes")) => options.plan.nodes = args.value()?.parse()?,
            (Task::Lab(options), Long("driver")) => options.plan.driver = args.value()?.parse()?,
            (Task::Lab(options), Long("devices")) => {
                options.plan.devices = args.value()?.parse()?
            }
            (Task::Lab(options), Long("cpus")) => options.plan.cpus = args.value()?.parse()?,
            (Task::Lab(options), Long("timeout")) => options.seconds = args.value()?.parse()?,
            (Task::Lab(options), Value(program)) => {
                options.command.push(program);
                options.command.extend(args.raw_args()?);
            }
            (_, other) => bail!(other.unexpected()),
        }
    }
    Ok(task)
}
