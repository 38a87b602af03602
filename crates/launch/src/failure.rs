//! What `mpiexec` says, and the status that it exits with, when a job does not succeed.

use std::io;

use boot::Error;
use serde::{Deserialize, Serialize};
use sys::process::Signal;

pub(crate) const GENERAL: u8 = 1;
pub(crate) const USAGE: u8 = 2;
/// As from `timeout`.
pub(crate) const TIMED_OUT: u8 = 124;
/// As in a shell.
pub(crate) const NOT_EXECUTABLE: u8 = 126;
/// As in a shell.
pub(crate) const NOT_FOUND: u8 = 127;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub status: u8,
    /// The complete text for standard error.
    pub report: String,
}

impl Failure {
    pub fn new(status: u8, error: Error) -> Self {
        Self { status, report: error.report("error") }
    }

    pub fn usage(error: Error) -> Self {
        Self::new(USAGE, error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new(
            GENERAL,
            Error::new(format!("mpiexec cannot continue on {}: {error}", sys::host::name())),
        )
    }
}

/// The status that a shell gives a command which `signal` killed.
pub(crate) fn status_of(signal: Signal) -> u8 {
    128 | signal.0 as u8
}
