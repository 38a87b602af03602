//! The programs in `programs/hangs`. `cases.h` there says how they state what is expected of them.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use regex_lite::{Captures, Regex};
use xtask::process::{Outcome, Run};

use crate::compile::{Workshop, mpicc, ours, program};
use crate::job::{LONG_TIME_LIMIT, mentions};

#[derive(Default)]
pub struct Case {
    pub name: String,
    pub flags: Vec<String>,
    pub phrases: Vec<String>,
}

pub struct Cases {
    pub workshop: Workshop,
    pub program: PathBuf,
    pub all: Vec<Case>,
}

impl Cases {
    /// `test` names the directory.
    pub fn build(source: &str, test: &str) -> Result<Cases> {
        Cases::build_with(mpicc(), source, test)
    }

    pub fn build_with(mut compiler: Command, source: &str, test: &str) -> Result<Cases> {
        let (workshop, source) =
            (Workshop::new(&format!("hangs/{test}"))?, program(&format!("hangs/{source}")));
        let program = workshop.build(compiler.arg("-rdynamic"), &source)?;
        let (mut all, mut case) = (Vec::new(), Case::default());
        for line in fs::read_to_string(source)?.lines() {
            if let Some(flags) = line.strip_prefix("//$ ") {
                case.flags = flags.split(' ').map(String::from).collect();
            } else if let Some(phrase) = line.strip_prefix("//> ") {
                case.phrases.push(phrase.into());
            } else if let Some((name, _)) =
                line.strip_prefix("void ").and_then(|it| it.split_once('('))
            {
                all.push(Case { name: name.into(), ..std::mem::take(&mut case) });
            }
        }
        Ok(Cases { workshop, program, all })
    }

    pub fn only(mut self, names: &[&str]) -> Result<Cases> {
        self.all.retain(|case| names.contains(&&*case.name));
        ensure!(self.all.len() == names.len(), "not all of {names:?} are cases");
        Ok(self)
    }

    /// Later flags overrule the case's own.
    pub fn command(&self, case: &Case, flags: &[&str]) -> Command {
        let mut mpiexec = ours("mpiexec");
        mpiexec.current_dir(self.workshop.path("")).args(&case.flags).args(flags);
        mpiexec.arg(&self.program).arg(&case.name);
        mpiexec
    }

    /// The jobs mostly sleep, so all run at once. `judge` is told how long each took.
    pub fn run(
        &self,
        flags: &[&str],
        judge: impl Fn(&Case, &Outcome, Duration) -> Result<()> + Sync,
    ) -> Result<()> {
        let run = |case: &Case| {
            let start = Instant::now();
            let outcome = self.command(case, flags).capture(LONG_TIME_LIMIT / 4)?;
            judge(case, &outcome, start.elapsed())
        };
        let failures = thread::scope(|threads| {
            let jobs = Vec::from_iter(self.all.iter().map(|case| threads.spawn(|| run(case))));
            let failures = jobs.into_iter().filter_map(|job| job.join().expect("no panic").err());
            Vec::from_iter(failures.map(|failure| format!("{failure:#}")))
        });
        ensure!(failures.is_empty(), "{}", failures.join("\n\n"));
        Ok(())
    }
}

/// Checks that `text`, which is part of `outcome`, has all of `phrases`. In those, `N` stands for
/// the number of a source line, and the call that is said to be there must be.
pub fn says(outcome: &Outcome, text: &str, phrases: &[impl AsRef<str>]) -> Result<()> {
    let place = Regex::new(r"(MPI_\w+) at (\w+\.[ch]):(\d+)")?;
    for found in place.captures_iter(text) {
        let source = fs::read_to_string(program(&format!("hangs/{}", &found[2])))?;
        let line = source.lines().nth(found[3].parse::<usize>()? - 1).context("no such line")?;
        ensure!(line.contains(&format!("{}(", &found[1])), "{} is wrong in {outcome}", &found[0]);
    }
    let text = place.replace_all(text, |it: &Captures| format!("{} at {}:N", &it[1], &it[2]));
    mentions(outcome, &text, &Vec::from_iter(phrases.iter().map(AsRef::as_ref)))
}

/// The job has failed with one report, which has all of `phrases`.
pub fn is_reported(outcome: &Outcome, phrases: &[impl AsRef<str>]) -> Result<()> {
    ensure!(!phrases.is_empty(), "nothing is expected of {outcome}");
    ensure!(outcome.code() == Some(1), "expected status 1: {outcome}");
    ensure!(outcome.stderr.matches("error: ").count() == 1, "expected one report: {outcome}");
    says(outcome, &outcome.stderr, phrases)
}

/// The job has succeeded, and has printed nothing unless one warning is expected.
pub fn is_left_alone(case: &Case, outcome: &Outcome) -> Result<()> {
    ensure!(outcome.code() == Some(0), "{outcome}");
    let warnings = outcome.stderr.matches("warning: ").count();
    let is_due = if case.phrases.is_empty() { outcome.stderr.is_empty() } else { warnings == 1 };
    ensure!(is_due, "not what was expected: {outcome}");
    says(outcome, &outcome.stderr, &case.phrases)
}
