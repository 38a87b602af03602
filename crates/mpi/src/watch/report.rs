//! The words for a deadlock.

use std::io::{self, Write};

use status::{Reprieve, Standing};

use crate::Mpi;

/// The exit status of a job that a report ends.
pub(crate) const STATUS: i32 = 1;

pub(super) fn deadlock(_mpi: &Mpi, standings: &[Standing]) -> String {
    let reprieved = |why| {
        let has_it = |it: &&Standing| it.stall().is_some_and(|stall| stall.reprieve == Some(why));
        Vec::from_iter(standings.iter().filter(has_it).map(|it| it.rank))
    };
    let (threaded, is_lenient) =
        (reprieved(Reprieve::OtherThreads), !reprieved(Reprieve::Setting).is_empty());
    let (label, help) = match (threaded.is_empty(), is_lenient) {
        (false, _) => (
            "warning: possible deadlock",
            format!(
                "the job goes on, since another thread of {} may yet call MPI",
                status::ranks(&threaded)
            ),
        ),
        (true, true) => (
            "warning: deadlock",
            "the job is left as it is, since VERBATIM_DEADLOCK is warn".into(),
        ),
        (true, false) => {
            ("error: deadlock", "to keep the job for a debugger, set VERBATIM_DEADLOCK=warn".into())
        }
    };
    let mut report = format!("{label}: every rank waits in MPI, and no message is on its way\n");
    report += &status::table(standings, false);
    for clue in status::clues(standings) {
        report += &format!("  note: {clue}\n");
    }
    report + &format!("  help: {help}\n")
}

/// Unlike `eprint!`, writes once, and does not panic when standard error is closed.
pub(crate) fn say(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
