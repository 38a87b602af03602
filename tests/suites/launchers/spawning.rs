//! Spawning and publishing in a job of another launcher.

use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Result, anyhow};

use super::site::{Launcher, Site};
use crate::compile::{Workshop, mpicc, program};
use crate::job::mentions;

/// The root is on `node1`, and so are its children. One of them finds a name from `node0`.
pub fn spawns_and_publishes(site: &Site, launcher: Launcher) -> Result<()> {
    static JOBS: LazyLock<Result<PathBuf>> =
        LazyLock::new(|| Workshop::new("launchers/jobs")?.build(&mut mpicc(), &program("jobs.c")));
    let jobs = JOBS.as_ref().map_err(|error| anyhow!("{error:#}"))?.display().to_string();
    // Slurm's PMIx server keeps no names.
    let role = if launcher == Launcher::Srun("pmix") { "pwd" } else { "where" };
    let outcome = site.launch(launcher, &[&jobs, "spawn", "2", role, "wdir", "/"])?.success()?;
    mentions(&outcome, &outcome.stdout, &[if role == "pwd" { "/\n" } else { "1 of 2 on node1" }])
}
