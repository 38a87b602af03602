//! Tells a rank's script where in the job it is, by the names that it may have been written for.

use std::ffi::OsStr;
use std::process::Command;

use boot::position::{LOCAL_RANK, LOCAL_SIZE, RANK, SIZE};

use super::Program;
use crate::tree::Seat;

impl Program {
    /// `command` has the program's environment already.
    pub fn tell_position(&self, command: &mut Command, seat: &Seat, size: usize) {
        let is_redirected = self.libraries.is_some();
        let inherited = |name: &str| self.environment.get(OsStr::new(name));
        for (variable, value) in [
            (RANK, seat.rank),
            (SIZE, size),
            (LOCAL_RANK, seat.local_rank),
            (LOCAL_SIZE, seat.local_size),
        ] {
            command.env(variable.name, value.to_string());
            for alias in variable.aliases {
                if is_redirected {
                    command.env(alias, value.to_string());
                } else if inherited(alias) == inherited(variable.name) {
                    // It is an outer mpiexec's.
                    command.env_remove(alias);
                }
            }
        }
        if is_redirected {
            // With these ranks' numbers beside it, an outer launcher's offer would pass for theirs.
            command.env_remove("PMI_FD");
        }
    }
}
