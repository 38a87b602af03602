//! Real applications, unmodified, compute on Verbatim what they do on their own MPIs.

use anyhow::Result;
use libtest_mimic::Trial;
use xtask::applications::{ALL, Application, Family, TIME_LIMIT};

use crate::compile::Workshop;
use crate::job::{Binding, Job};
use crate::test;

const RANKS: usize = 4;

pub fn tests() -> Vec<Trial> {
    let test = |it: Application| test(format!("applications::{}", it.name), move || agrees(&it));
    crate::long(ALL.map(test).into()).collect()
}

fn agrees(application: &Application) -> Result<()> {
    application.install()?;
    let workshop = Workshop::new(&format!("applications/{}", application.name))?;
    let (ours, own) = (workshop.path("verbatim"), workshop.path("own"));
    [&ours, &own].into_iter().try_for_each(|dir| application.prepare(dir, RANKS))?;

    let binding = match application.family {
        Family::Mpich => Binding::Mpich,
        Family::OpenMpi => Binding::OpenMpi,
    };
    let (program, arguments) = application.command();
    let job = Job::new(&workshop, binding)?.limit(TIME_LIMIT).directory(&ours);
    let outcome = job.variables(application.variables()?).run(RANKS, &program, &arguments)?;
    let results = application.results(&ours, &outcome)?;

    let outcome = application.run(application.own_mpiexec(true), &own, RANKS)?;
    application.check_agreement(&results, &application.results(&own, &outcome)?)
}
