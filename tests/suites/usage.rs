//! The ways that people build and start programs, and the programs that the repository offers.

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::paths;
use xtask::process::Run;

use crate::compile::{STRICT, Workshop, mpicc, mpich_mpicc, ours, program};
use crate::job::{Binding, Job, TIME_LIMIT, mentions};

pub fn tests() -> Vec<Trial> {
    crate::tests![
        the_ring_example_counts_its_ranks,
        the_heat_example_gives_one_answer_on_any_grid,
        a_program_started_alone_is_a_job_of_one,
        mpicxx_builds_a_cxx_program,
        the_library_works_under_rtld_local,
        functions_that_the_standard_removed_still_work,
        the_benchmark_moves_the_right_data,
        ranks_that_disagree_on_a_count_are_told,
    ]
}

fn the_ring_example_counts_its_ranks() -> Result<()> {
    let workshop = Workshop::new("usage/ring")?;
    let ring = workshop.build(&mut mpicc(), &paths::root().join("examples/ring_c.c"))?;
    let job = Job::new(&workshop, Binding::Standard)?;
    for ranks in [2, 5, 32] {
        let outcome = job.run(ranks, &ring, &[])?;
        let sum = ranks * (ranks - 1) / 2;
        mentions(
            &outcome,
            &outcome.stdout,
            &[&format!("ring of {ranks} and came back as {sum}\n")],
        )?;
    }
    Ok(())
}

fn the_heat_example_gives_one_answer_on_any_grid() -> Result<()> {
    let workshop = Workshop::new("usage/heat")?;
    let heat = workshop.build(&mut mpicc(), &paths::root().join("examples/heat.c"))?;
    let job = Job::new(&workshop, Binding::Standard)?;
    let mut verdicts = BTreeSet::new();
    for ranks in [1, 3, 6] {
        let outcome = job.run(ranks, &heat, &[])?;
        mentions(&outcome, &outcome.stdout, &[": correct"])?;
        verdicts.extend(outcome.stdout.lines().last().map(String::from));
    }
    ensure!(verdicts.len() == 1, "the error depends on the grid: {verdicts:?}");
    Ok(())
}

fn a_program_started_alone_is_a_job_of_one() -> Result<()> {
    let workshop = Workshop::new("usage/singleton")?;
    let ring = workshop.build(&mut mpicc(), &paths::root().join("examples/ring_c.c"))?;
    let outcome = Command::new(ring).env_clear().capture(TIME_LIMIT)?.success()?;
    mentions(&outcome, &outcome.stdout, &["ring of 1 and"])
}

fn mpicxx_builds_a_cxx_program() -> Result<()> {
    let workshop = Workshop::new("usage/cxx")?;
    let gather = workshop.build(ours("mpicxx").args(STRICT), &program("gather.cpp"))?;
    let outcome = Job::new(&workshop, Binding::Standard)?.run(3, &gather, &[])?;
    mentions(&outcome, &outcome.stdout, &["squares: 0 1 4\n"])
}

fn the_library_works_under_rtld_local() -> Result<()> {
    let workshop = Workshop::new("usage/dlopen")?;
    let plugin = workshop.build(mpicc().args(["-shared", "-fPIC"]), &program("plugin.c"))?;
    let host = workshop.build(Command::new("cc").args(STRICT), &program("plugin_host.c"))?;
    let job = Job::new(&workshop, Binding::Standard)?;
    let outcome = job.run(3, &host, &[&plugin.to_string_lossy()])?;
    ensure!(outcome.stdout == "3 ranks\n".repeat(3), "{outcome}");
    Ok(())
}

fn functions_that_the_standard_removed_still_work() -> Result<()> {
    let workshop = Workshop::new("usage/removed")?;
    for (mut cc, binding) in [(mpicc(), Binding::Standard), (mpich_mpicc()?, Binding::Mpich)] {
        let removed = workshop.build(&mut cc, &program("removed.c"))?;
        Job::new(&workshop, binding)?.run(1, &removed, &[])?;
    }
    Ok(())
}

fn the_benchmark_moves_the_right_data() -> Result<()> {
    let workshop = Workshop::new("usage/bench")?;
    let sources = paths::sources("bench", "c")?;
    let bench = workshop.build(mpicc().arg("-pthread").args(&sources[1..]), &sources[0])?;
    let job = Job::new(&workshop, Binding::Standard)?;
    for ranks in [2, 4] {
        let outcome = job.run(ranks, &bench, &["--ms", "1"])?;
        mentions(&outcome, &outcome.stdout, &["\nlatency ", "\nalltoall ", "\nwrite-all "])?;
    }
    Ok(())
}

fn ranks_that_disagree_on_a_count_are_told() -> Result<()> {
    let workshop = Workshop::new("usage/disagree")?;
    let disagree = workshop.build(&mut mpicc(), &program("disagree.c"))?;
    let job = Job::new(&workshop, Binding::Standard)?;
    [2, 3, 8].into_iter().try_for_each(|ranks| job.run(ranks, &disagree, &[]).map(drop))
}
