//! The C tests and Intel's benchmarks, on two nodes of two ranks.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use xtask::paths;
use xtask::peers::Peer;

use super::Fabric;
use super::paths::force_rings;
use super::testbed::{Testbed, connected_by, mpirun, mpirun_on};
use crate::benchmarks::imb::check_tables;
use crate::counters::{counted, silent};
use crate::job::mentions;

const IMB_LIMIT: Duration = Duration::from_secs(1800);

/// Messages go up to this power of two, which is well into zero-copy.
const IMB_LOG_BYTES: u32 = 18;

/// Runs them all, whichever fail.
pub fn c_programs(fabric: Fabric) -> Result<()> {
    let sources =
        [paths::sources("tests/c/standard", "c")?, paths::sources("tests/c/verbatim", "c")?]
            .concat();
    let mut bed = Testbed::boot(&format!("c_programs/{}", fabric.name), fabric.plan(), &sources)?;
    let results = sources.iter().map(|source| c_program(&mut bed, fabric, source));
    let failures: Vec<_> =
        results.filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(failures.is_empty(), "{} failed:\n\n{}", failures.len(), failures.join("\n\n"));
    ensure!(bed.packets(0)? > 0, "the device saw nothing of the jobs");
    Ok(())
}

fn c_program(bed: &mut Testbed, fabric: Fabric, source: &Path) -> Result<()> {
    let name = source.file_stem().expect("a source has a name").to_string_lossy();
    let mut mpirun = mpirun(fabric, 2);
    // No node sees what another writes, so ranks that share a file meet at one node's device.
    if name.starts_with("file_") || name == "no_growth" {
        mpirun = mpirun_on(fabric, "node0:2", 2);
        mpirun.env("VERBATIM_SHM", "off");
    }
    if fabric.connect == "direct" {
        force_rings(&mut mpirun);
    }
    silent(&bed.run(mpirun.arg(bed.program(&name)))?)
}

pub fn imb(fabric: Fabric) -> Result<()> {
    Peer::Intel.install()?;
    let mut bed = Testbed::boot(&format!("imb/{}", fabric.name), fabric.plan(), &[])?;
    let mut mpirun = mpirun(fabric, 2);
    mpirun.arg("-x").arg(format!("LD_LIBRARY_PATH={}", paths::dist().join("lib").display()));
    mpirun.arg(Peer::Intel.prefix().join("bin/IMB-MPI1"));
    mpirun.args(["-iter", "3", "-msglog", &format!("0:{IMB_LOG_BYTES}"), "-npmin", "4"]);
    let outcome = bed.lab.capture(0, &mpirun, IMB_LIMIT)?.success()?;

    mentions(&outcome, &outcome.stdout, &["All processes entering MPI_Finalize"])?;
    check_tables(&outcome, 4, 1 << IMB_LOG_BYTES)?;
    connected_by(fabric, &outcome)?;
    counted(&outcome, &["verbs_srq_frames", "verbs_zero_copy_bytes"])?;
    ensure!(bed.packets(0)? > 0, "the device saw nothing of the job");
    Ok(())
}
