//! Tests that use `target/dist` as a user does: they compile C programs and launch them.
//!
//! `cargo xtask test` builds it and runs them. After `cargo xtask dist`, some can be picked by name:
//! `cargo test -p verbatim-tests c::standard::probe`. The long ones are marked as ignored.
//! A failure shows the command to paste, and the programs stay in `target/tmp`.

mod abi;
mod applications;
mod benchmarks;
mod building;
mod c_programs;
mod compile;
mod counters;
mod cuda;
mod cxx;
mod devices;
mod dynamic;
mod every_function;
mod failures;
mod faults;
mod foreign_fortran;
mod fortran;
mod hangs;
mod hosts;
mod installation;
mod instructions;
mod job;
mod lab;
mod launchers;
mod mpi4py;
mod open_mpi;
mod redirection;
mod releases;
mod sessions;
mod standin;
mod tcp;
mod usage;
mod user;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use libtest_mimic::{Arguments, Trial};

fn main() -> Result<ExitCode> {
    launchers::act_as_rank_if_asked()?;
    let dist = xtask::paths::dist();
    ensure!(dist.is_dir(), "there is no {}: run `cargo xtask test`", dist.display());
    let suites = [
        // The slowest goes first, so that it does not run alone at the end.
        lab::tests(),
        mpi4py::tests(),
        abi::tests(),
        open_mpi::tests(),
        cxx::tests(),
        every_function::tests(),
        installation::tests(),
        instructions::tests(),
        usage::tests(),
        redirection::tests(),
        building::tests(),
        releases::tests(),
        failures::tests(),
        hangs::tests(),
        faults::tests(),
        sessions::tests(),
        devices::tests(),
        dynamic::tests(),
        hosts::tests(),
        launchers::tests(),
        tcp::tests(),
        standin::tests(),
        cuda::tests(),
        fortran::tests(),
        foreign_fortran::tests(),
        c_programs::tests(),
        benchmarks::tests(),
        applications::tests(),
    ];
    let tests = suites.into_iter().flatten().collect();
    Ok(libtest_mimic::run(&Arguments::from_args(), tests).exit_code())
}

fn test(name: impl Into<String>, body: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || body().map_err(|error| format!("{error:#}").into()))
}

fn long(tests: Vec<Trial>) -> impl Iterator<Item = Trial> {
    tests.into_iter().map(|test| test.with_ignored_flag(true))
}

/// Makes a test of each function, named after it and its module.
macro_rules! tests {
    ($($function:ident),* $(,)?) => {{
        let (_, module) = module_path!().split_once("::").expect("a suite is a module");
        vec![$($crate::test(format!("{module}::{}", stringify!($function)), $function)),*]
    }};
}
use tests;
