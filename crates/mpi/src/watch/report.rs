//! The words for a deadlock.

use std::io::{self, Write};

use status::{Awaited, Reprieve, Standing, What};

use crate::{Mpi, check};

/// The exit status of a job that a report ends.
pub(crate) const STATUS: i32 = 1;

pub(super) fn deadlock(mpi: &Mpi, standings: &[Standing]) -> String {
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
    for clue in status::clues(standings).into_iter().chain(buffering(mpi, standings)) {
        report += &format!("  note: {clue}\n");
    }
    report + &format!("  help: {help}\n")
}

/// Points to a wait that only the checks have made.
fn buffering(mpi: &Mpi, standings: &[Standing]) -> Option<String> {
    let calls = || {
        let checked = standings.iter().filter(|_| check::is_on());
        checked
            .filter_map(|it| Some((it.rank, it.call()?.function.as_deref()?, &it.call()?.awaited)))
    };
    let limit = mpi.engine().settings().eager_limit;
    let is_short = |it: &Awaited| matches!(it.what, What::Receipt { bytes, .. } if bytes <= limit);
    let mut sends =
        calls().filter(|it| !it.1.starts_with("MPI_Ssend") && it.2.iter().any(is_short));
    let uneven = ["MPI_Bcast", "MPI_Gather", "MPI_Scatter", "MPI_Scan", "MPI_Exscan"];
    let is_uneven =
        |name: &str| name == "MPI_Reduce" || uneven.iter().any(|it| name.starts_with(it));
    let send = sends.next().map(|(rank, ..)| format!("rank {rank}'s send waits for its receive"));
    let wait = send.or_else(|| {
        let (rank, function, _) = calls().find(|it| is_uneven(it.1))?;
        Some(format!("rank {rank}'s {function} waits for all the ranks"))
    })?;
    Some(format!(
        "under --check {wait}; a program that ends otherwise works only thanks to buffering"
    ))
}

/// Unlike `eprint!`, writes once, and does not panic when standard error is closed.
pub(crate) fn say(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
