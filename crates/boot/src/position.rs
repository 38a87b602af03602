//! The variables that tell a rank's script where in the job it is. The library joins by none of them.

use std::env;

/// One number, under Verbatim's name and under those that other launchers give it.
pub struct Variable {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
}

pub const RANK: Variable = Variable {
    name: "VERBATIM_RANK",
    aliases: &["OMPI_COMM_WORLD_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK"],
};
pub const SIZE: Variable = Variable {
    name: "VERBATIM_SIZE",
    aliases: &["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE"],
};
pub const LOCAL_RANK: Variable = Variable {
    name: "VERBATIM_LOCAL_RANK",
    aliases: &[
        "OMPI_COMM_WORLD_LOCAL_RANK",
        "OMPI_COMM_WORLD_NODE_RANK",
        "MPI_LOCALRANKID",
        "MV2_COMM_WORLD_LOCAL_RANK",
    ],
};
pub const LOCAL_SIZE: Variable = Variable {
    name: "VERBATIM_LOCAL_SIZE",
    aliases: &["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE"],
};

pub const ALL: [Variable; 4] = [RANK, SIZE, LOCAL_RANK, LOCAL_SIZE];

/// Whether `name` only repeats what Verbatim's mpiexec has said, and so is no sign of another launcher.
pub(crate) fn is_echo(name: &str) -> bool {
    let repeats = |own: &Variable| env::var_os(own.name) == env::var_os(name);
    ALL.iter().any(|own| own.aliases.contains(&name) && repeats(own))
}
