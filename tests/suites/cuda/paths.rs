//! Which way the data takes, as the counters show it, and what happens when the driver fails.

use std::env;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::cluster::{Cluster, Plan};
use xtask::gpu::{self, Program};
use xtask::process::Run;
use xtask::standin::Build;

use super::Rig;
use crate::compile::{Workshop, ours};
use crate::counters::{counter, silent};
use crate::job::{LONG_TIME_LIMIT, OVER_TCP};

const TRAFFIC: Program = Program::Own("tests/cuda/programs/traffic");
const MIB: u64 = 1 << 20;
/// What the rounds of `traffic.c` send between two ranks.
const ALL: u64 = 16 * MIB;

type Variables<'a> = &'a [(&'a str, &'a str)];

pub fn tests() -> Vec<Trial> {
    let mut tests = crate::tests![
        the_stand_in_is_strict,
        each_message_takes_its_best_way,
        a_full_device_falls_back_to_the_host,
        gpudirect_is_used_where_it_is_asked_for_and_works,
        an_error_of_the_driver_is_an_mpi_error,
        support_can_be_switched_off,
        a_fortran_section_is_sent_or_refused,
    ];
    tests.extend(crate::long(crate::tests![collectives_work_across_nodes]));
    tests
}

/// Runs on two ranks, and checks the sums of their counters.
fn expect(rig: &Rig, settings: Variables, what: &[&str], counts: &[(&str, u64)]) -> Result<()> {
    let outcome = rig.run(2, &[settings, &[("VERBATIM_COUNTERS", "on")]].concat(), what)?;
    for &(name, count) in counts {
        ensure!(counter(&outcome, name)? == count, "{name} is not {count}: {outcome}");
    }
    Ok(())
}

const IPC: &str = "cuda_ipc_bytes";
const OPENS: &str = "cuda_ipc_opens";
const PIPELINED: &str = "cuda_pipelined_bytes";
const STAGED: &str = "cuda_staged_bytes";
const PACKS: &str = "cuda_pack_kernels";
const REDUCTIONS: &str = "cuda_reduction_kernels";

fn the_stand_in_is_strict() -> Result<()> {
    Rig::new("strictness", Program::Own("tests/cuda/programs/strictness"))?
        .run(1, &[], &[])
        .map(drop)
}

fn each_message_takes_its_best_way() -> Result<()> {
    let rig = Rig::new("ways", TRAFFIC)?;
    expect(&rig, &[], &["long"], &[(IPC, ALL), (OPENS, 2), (PIPELINED, 0), (STAGED, 0)])?;
    expect(&rig, &[], &["short"], &[(IPC, 0), (STAGED, 2 * 16 * 100)])?;
    expect(&rig, &[], &["pool"], &[(IPC, ALL), (OPENS, 2), (STAGED, 0)])?;
    expect(&rig, &[], &["strided"], &[(IPC, MIB / 4), (PACKS, 2), (STAGED, 0)])?;
    expect(&rig, &[], &["allreduce"], &[(IPC, 4 * MIB), (REDUCTIONS, 4), (STAGED, 0)])?;
    expect(&rig, &[], &["halos"], &[(IPC, 4 * MIB), (OPENS, 2)])?;
    expect(&rig, &[], &["bottom"], &[(IPC, 0)])?;
    // With room for one mapping, each stale one must have been closed.
    expect(&rig, &[("CUDA_STANDIN_IMPORTS", "1")], &["fresh"], &[(IPC, ALL), (OPENS, 16)])?;
    expect(&rig, &[("VERBATIM_CUDA_IPC", "uncached")], &["long"], &[(IPC, ALL), (OPENS, 16)])?;
    let through_the_host = [(IPC, 0), (PIPELINED, 2 * ALL), (STAGED, 0)];
    expect(&rig, &[("VERBATIM_CUDA_IPC", "off")], &["long"], &through_the_host)?;
    expect(&rig, &[("CUDA_STANDIN_IMPORTS", "0")], &["long"], &through_the_host)?;
    expect(&rig, OVER_TCP, &["long"], &through_the_host)
}

fn a_full_device_falls_back_to_the_host() -> Result<()> {
    let rig = Rig::new("full", TRAFFIC)?;
    expect(&rig, &[], &["pool", "full"], &[(IPC, 0), (PIPELINED, 2 * ALL)])?;
    expect(&rig, &[], &["strided", "full"], &[(IPC, 0), (PACKS, 0)])?;
    expect(&rig, &[], &["allreduce", "full"], &[(REDUCTIONS, 0)])
}

fn gpudirect_is_used_where_it_is_asked_for_and_works() -> Result<()> {
    let (rig, fabric) = (Rig::new("gpudirect", TRAFFIC)?, tempfile::tempdir()?);
    let libraries = env::join_paths([gpu::standin()?, Build::Full.directory()?])?;
    let over_verbs = [
        ("LD_LIBRARY_PATH", &*libraries.to_string_lossy()),
        ("STANDIN_FABRIC", &*fabric.path().to_string_lossy()),
        ("STANDIN_MEMLOCK", "unlimited"),
        ("VERBATIM_SHM", "off"),
        ("VERBATIM_NETWORK", "verbs"),
    ]
    .map(|(name, value)| (name, value.to_owned()));
    let check = |more: Variables, what, pipelined| {
        let all = over_verbs.iter().map(|(name, value)| (*name, value.as_str()));
        let settings = Vec::from_iter(all.chain(more.iter().copied()));
        expect(&rig, &settings, &[what], &[(PIPELINED, pipelined), (STAGED, 0)])
    };
    let (on, no_dma_buf) = (("VERBATIM_CUDA_GPUDIRECT", "on"), ("CUDA_STANDIN_DMA_BUF", "0"));
    check(&[], "long", 2 * ALL)?;
    check(&[on], "long", 0)?;
    check(&[on], "fresh", 0)?;
    check(&[on], "pool", 2 * ALL)?;
    check(&[on, no_dma_buf], "long", 2 * ALL)?;
    check(&[on, no_dma_buf, ("STANDIN_PEER_MEMORY", "1")], "fresh", 0)
}

fn an_error_of_the_driver_is_an_mpi_error() -> Result<()> {
    let rig = Rig::new("faults", Program::Own("tests/cuda/programs/faults"))?;
    rig.run(2, &[], &[])?;
    rig.run(2, OVER_TCP, &[])?;
    rig.run(2, &[("CUDA_STANDIN_VERSION", "10020")], &["old"]).map(drop)
}

fn support_can_be_switched_off() -> Result<()> {
    let rig = Rig::new("off", Program::Own("tests/cuda/programs/queries"))?;
    rig.run(1, &[("VERBATIM_CUDA", "off")], &["no"]).map(drop)
}

fn a_fortran_section_is_sent_or_refused() -> Result<()> {
    xtask::packages::install(&["gfortran"])?;
    let workshop = Workshop::new("cuda/section")?;
    let (program, mut mpifort) = (workshop.path("section"), ours("mpifort"));
    mpifort
        .current_dir(workshop.path(""))
        .arg(xtask::paths::root().join("tests/cuda/programs/section.f90"));
    mpifort.arg(gpu::standin()?.join("libcuda.so.1")).arg("-o").arg(&program);
    mpifort.capture(LONG_TIME_LIMIT)?.success()?;
    Rig { workshop, program }.run(1, &[], &[]).map(drop)
}

/// Two ranks on each of two hosts, where a collective has leaders unless the ranks vote against.
fn collectives_work_across_nodes() -> Result<()> {
    let cluster = Cluster::start(&Plan::of(2))?;
    for name in [
        "standard/coll_all",
        "standard/coll_reduce",
        "standard/coll_rooted",
        "standard/coll_overlap",
    ] {
        let rig = Rig::new(&format!("nodes/{name}"), Program::Mirrored(name))?;
        let mut mpiexec = cluster.host(0).command(xtask::paths::dist().join("bin/mpiexec"));
        mpiexec.env("LD_LIBRARY_PATH", gpu::standin()?).env("MIRROR", "mixed");
        mpiexec.args(["-x", "LD_LIBRARY_PATH", "-x", "MIRROR", "-ppn", "2", "-n", "4"]);
        mpiexec.args(["-host", &cluster.host_list()]).arg(&rig.program);
        silent(&mpiexec.capture(LONG_TIME_LIMIT)?.success()?)?;
    }
    Ok(())
}
