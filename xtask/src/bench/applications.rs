//! Times real applications, from launch to exit, under Verbatim and under their own MPIs.

use std::process::Command;
use std::time::Instant;

use anyhow::Result;

use super::Options;
use super::machine::{CORES, Machine};
use super::statistics::quantile;
use crate::applications::{Application, Results};
use crate::paths;

/// A core for each rank, and then two ranks on each core.
const RANKS: [usize; 2] = [CORES, 2 * CORES];

pub fn run(options: &Options) -> Result<()> {
    let applications = &options.applications;
    applications.iter().try_for_each(|application| application.install())?;
    let machine = Machine::claim()?;
    println!("Seconds on {CORES} cores of {}: the median and range of", machine.model);
    println!("{} rounds. The results agreed in every round.\n", options.rounds);
    println!("| application | ranks | Verbatim | its own MPI | ratio | by its own clock |");
    println!("|---|---|---|---|---|---|");
    for (application, ranks) in applications.iter().flat_map(|it| RANKS.map(|ranks| (it, ranks))) {
        let (mut times, mut loops) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
        for round in 0..options.rounds.get() {
            let mut results = [Results::new(), Results::new()];
            for turn in [round % 2, 1 - round % 2] {
                let mpiexec = match turn {
                    0 => unbound_mpiexec(),
                    _ => application.own_mpiexec(ranks > CORES),
                };
                let (seconds, in_loop, computed) = time(application, mpiexec, ranks)?;
                times[turn].push(seconds);
                loops[turn].extend(in_loop);
                results[turn] = computed;
            }
            application.check_agreement(&results[0], &results[1])?;
        }
        let [(ours, our_cell), (own, own_cell)] = times.map(summary);
        let in_loop = match loops.map(|it| (!it.is_empty()).then(|| quantile(&it, 0.5))) {
            [Some(ours), Some(own)] => format!("{:.2}", ours / own),
            _ => String::new(),
        };
        println!(
            "| {} | {ranks} | {our_cell} | {own_cell} | {:.2} | {in_loop} |",
            application.name,
            ours / own
        );
    }
    Ok(())
}

/// The applications' own MPIs bind no rank either.
fn unbound_mpiexec() -> Command {
    let mut mpiexec = Command::new(paths::dist().join("bin/mpiexec"));
    mpiexec.args(["--bind-to", "none"]);
    mpiexec
}

/// The seconds of the launch and of its main loop, and what it computed.
fn time(
    application: &Application,
    mpiexec: Command,
    ranks: usize,
) -> Result<(f64, Option<f64>, Results)> {
    let dir = tempfile::tempdir_in(paths::target().join("bench"))?;
    application.prepare(dir.path(), ranks)?;
    let start = Instant::now();
    let outcome = application.run(mpiexec, dir.path(), ranks)?;
    let (seconds, results) =
        (start.elapsed().as_secs_f64(), application.results(dir.path(), &outcome)?);
    Ok((seconds, application.own_seconds(dir.path())?, results))
}

/// The median, as a number and with the range.
fn summary(times: Vec<f64>) -> (f64, String) {
    let [least, median, most] = [0.0, 0.5, 1.0].map(|fraction| quantile(&times, fraction));
    (median, format!("{median:.2} ({least:.2} to {most:.2})"))
}
