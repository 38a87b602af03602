//! `verbatim status`: this user's jobs on this host, and what each of their ranks is doing.

use std::ffi::OsString;
use std::io::Read;
use std::thread;
use std::time::Duration;

use ::status::{Address, Inquiry, Standing};
use boot::Error;
use sys::hatch::Hatch;
use sys::process::Task;

use crate::{Failure, print};

const HELP: &str = "\
Usage: verbatim status

Lists your MPI jobs on this host, and shows what each rank is doing. On the host of its mpiexec, a
job is shown whole. Anywhere else, and under another launcher, only this host's ranks are.
";

/// Longer than mpiexec waits for its hosts.
const PATIENCE: Duration = Duration::from_secs(4);

pub fn run(mut arguments: impl Iterator<Item = OsString>) -> Result<(), Failure> {
    match arguments.next() {
        None => {}
        Some(flag) if flag == "-h" || flag == "--help" => return print(HELP),
        Some(other) => return Err(Failure::unknown("flag", &other, &["--help"])),
    }
    let hatches = Address::all().map_err(|error| {
        Failure(1, Error::new(format!("cannot list the jobs from /proc/net/unix: {error}")))
    })?;
    let jobs: Vec<_> = thread::scope(|scope| {
        let jobs = hatches.chunk_by(|one, other| one.job == other.job);
        let askings = Vec::from_iter(jobs.map(|job| scope.spawn(|| describe(job))));
        askings.into_iter().filter_map(|asking| asking.join().ok()?).collect()
    });
    match jobs.is_empty() {
        true => print(format!("you have no MPI job on {}\n", sys::host::name())),
        false => print(jobs.join("\n")),
    }
}

/// `None` for a job that has ended meanwhile, or is not this user's after all.
fn describe(hatches: &[Address]) -> Option<String> {
    let (program, standings) = ask_mpiexec(hatches[0]).or_else(|| ask_ranks(hatches))?;
    let Address { rank, size, pid, .. } = hatches[0];
    let process = rank.map_or("its launcher".into(), |rank| format!("rank {rank}"));
    let part = match standings.len() {
        here if here < size as usize => format!(", {here} of them on {}", sys::host::name()),
        _ => String::new(),
    };
    let (ranks, table) = (status::counted(size as usize, "rank"), status::table(&standings, true));
    Some(format!("{program}: {ranks}{part}; {process} is process {pid}\n{table}"))
}

fn ask_mpiexec(hatch: Address) -> Option<(String, Vec<Standing>)> {
    let mut stream = Hatch::call(&hatch.rank.is_none().then(|| hatch.to_string())?).ok()?;
    stream.set_nonblocking(false).and_then(|()| stream.set_read_timeout(Some(PATIENCE))).ok()?;
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).ok()?;
    status::decode(&answer)
}

fn ask_ranks(hatches: &[Address]) -> Option<(String, Vec<Standing>)> {
    let ranks = || hatches.iter().copied().filter(|hatch| hatch.rank.is_some());
    let mut inquiry = Inquiry::start(ranks());
    let mut standings = loop {
        match inquiry.poll() {
            Some(standings) => break standings,
            None => thread::sleep(Inquiry::PAUSE),
        }
    };
    standings.sort_by_key(|standing| standing.rank);
    let program = ranks().find_map(|hatch| Task::of_process(hatch.pid)).map(|task| task.name);
    (!standings.is_empty()).then(|| (program.unwrap_or("a program".into()), standings))
}
