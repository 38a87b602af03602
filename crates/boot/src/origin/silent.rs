//! Recognises a launcher that offers no protocol, under which each task would run alone as rank 0.

use std::env;

use super::heritage::Heritage;
use super::number;
use crate::{Error, position};

struct Sign {
    variable: &'static str,
    holds: Holds,
    launcher: &'static str,
    remedy: &'static str,
}

enum Holds {
    TaskCount,
    /// Task 0 cannot tell whether there are others, so it has to stop too.
    TaskNumber,
}

/// Slurm sets it in a step, and not in a batch script.
pub(super) const STEP_TASKS: &str = "SLURM_STEP_NUM_TASKS";

const USE_OURS: &str = "start the program with Verbatim's mpiexec";

/// The launchers that run inside others come first.
const SIGNS: [Sign; 8] = [
    Sign {
        variable: "OMPI_COMM_WORLD_SIZE",
        holds: Holds::TaskCount,
        launcher: "Open MPI's mpirun",
        remedy: "start the program with Verbatim's mpiexec, or with Open MPI 4 or later",
    },
    Sign {
        variable: "MV2_COMM_WORLD_SIZE",
        holds: Holds::TaskCount,
        launcher: "MVAPICH's mpirun_rsh",
        remedy: "start the program with Verbatim's mpiexec, or with MVAPICH's mpiexec.hydra",
    },
    Sign {
        variable: "FLUX_JOB_SIZE",
        holds: Holds::TaskCount,
        launcher: "Flux",
        remedy: "add -o pmi=simple to flux run",
    },
    Sign { variable: STEP_TASKS, holds: Holds::TaskCount, launcher: "srun", remedy: ADD_TO_SRUN },
    Sign {
        variable: "JSM_NAMESPACE_SIZE",
        holds: Holds::TaskCount,
        launcher: "jsrun",
        remedy: "let jsrun's PMIX_ variables reach the program",
    },
    Sign {
        variable: "PALS_RANKID",
        holds: Holds::TaskNumber,
        launcher: "PALS",
        remedy: "add --pmi=pmix to its mpiexec or aprun",
    },
    Sign { variable: "ALPS_APP_PE", holds: Holds::TaskNumber, launcher: "aprun", remedy: USE_OURS },
    Sign {
        variable: "PMI_SIZE",
        holds: Holds::TaskCount,
        launcher: "a launcher",
        remedy: "let its PMI_FD reach the program, or use Verbatim's mpiexec",
    },
];

const ADD_TO_SRUN: &str = "add --mpi=pmi2 or --mpi=pmix to srun";

/// Fails if this process is, or may be, one of several that a launcher has started.
pub(super) fn refuse(heritage: &Heritage) -> Result<(), Error> {
    let is_current = |sign: &&Sign| {
        env::var_os(sign.variable).is_some()
            && !position::is_echo(sign.variable)
            && (!heritage.came_through_slurm(&[sign.variable])
                || sign.variable == STEP_TASKS && !heritage.is_in_batch_script())
    };
    for Sign { variable, holds, launcher, remedy } in SIGNS.iter().filter(is_current) {
        let Some(value) = number(variable) else { continue };
        let tasks = match holds {
            Holds::TaskCount if value <= 1 => continue,
            Holds::TaskCount => format!("{value} tasks"),
            Holds::TaskNumber => "its tasks".into(),
        };
        return Err(Error::new(format!(
            "{launcher} has given {tasks} no way to find each other ({variable}={value})"
        ))
        .with_help(format!("{remedy}; to run each as a job of one rank, set VERBATIM_PMI=none")));
    }
    Ok(())
}
