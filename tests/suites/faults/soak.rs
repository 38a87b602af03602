//! The random mix of operations, with checked data and a heap that stays flat.

use std::time::Duration;

use anyhow::Result;
use libtest_mimic::Trial;
use xtask::process::Run;

use super::{RELIABLE, Subject};
use crate::job::{OVER_TCP, TIME_LIMIT};

pub fn tests() -> Vec<Trial> {
    crate::tests![briefly].into_iter().chain(crate::long(crate::tests![for_half_an_hour])).collect()
}

fn briefly() -> Result<()> {
    mix("brief-mix", "320", TIME_LIMIT)
}

fn for_half_an_hour() -> Result<()> {
    mix("long-mix", "1800s", Duration::from_secs(1800) + TIME_LIMIT)
}

/// The jobs run side by side.
fn mix(test: &str, length: &str, limit: Duration) -> Result<()> {
    let subject = Subject::build(test, "mix.c")?;
    let start = |(seed, settings): (u32, &[(&str, &str)])| {
        let mut mpiexec = subject.mpiexec(3);
        mpiexec.envs(settings.iter().copied()).arg(&subject.program);
        mpiexec.args([&seed.to_string(), length, "flat"]).start()
    };
    let jobs: Result<Vec<_>> = (10..).zip([&[], OVER_TCP, &[RELIABLE]]).map(start).collect();
    jobs?.into_iter().try_for_each(|job| job.finish(limit)?.success().map(drop))
}
