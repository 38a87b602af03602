//! Why a job failed. The first cause is kept; what follows it is taken for its echo.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use boot::Error;
use boot::protocol::GREETING;
use serde::{Deserialize, Serialize};
use sys::process::Signal;

use crate::failure::{Failure, GENERAL, NOT_FOUND, TIMED_OUT, status_of};

/// A wrapper script that runs one MPI program after another goes from `Finalised` to `Joined`.
/// A rank whose sessions are all closed is `Started` again: the others may yet need it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Phase {
    Started,
    Joined,
    Finalised,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Cause {
    Killed {
        rank: usize,
        signal: i32,
    },
    Exited {
        rank: usize,
        status: u8,
        phase: Phase,
    },
    /// The loader has ended it for want of something that Verbatim lacks. Its exit status follows.
    Unserved {
        rank: usize,
        why: Failure,
    },
    /// Its MPI program is gone. The exit status follows, unless a wrapper script carries on.
    Lost(usize),
    /// It ended well, but `waiter` needs it for an exchange.
    Absent {
        rank: usize,
        waiter: usize,
    },
    WrongVersion {
        rank: usize,
        version: String,
    },
    Garbled(usize),
    Interrupted(i32),
    /// With what the ranks were doing.
    TimedOut(Duration, Vec<status::Standing>),
    /// The guard was killed.
    Abandoned,
    Explained(Failure),
}

impl From<Failure> for Cause {
    fn from(failure: Failure) -> Self {
        Self::Explained(failure)
    }
}

#[derive(Default)]
pub(super) struct Verdict {
    /// The first failure of a rank that had finalised. Nobody needs that rank, so the job goes on.
    late: Option<Cause>,
    /// What ends the job.
    fatal: Option<Cause>,
    /// Ranks have been signalled, so how they end says nothing about them.
    closed: bool,
}

impl Verdict {
    pub fn is_fatal(&self) -> bool {
        self.fatal.is_some()
    }

    pub fn close(&mut self) {
        self.closed = true;
    }

    pub fn fail(&mut self, cause: Cause) {
        if !self.closed && self.fatal.as_ref().is_none_or(|first| cause.explains(first)) {
            self.fatal = Some(cause);
        }
    }

    pub fn judge_exit(&mut self, rank: usize, phase: Phase, status: ExitStatus) {
        let cause = match (status.signal(), status.code()) {
            (Some(signal), _) => Cause::Killed { rank, signal },
            (_, Some(0)) if phase != Phase::Joined => return,
            (_, code) => Cause::Exited { rank, status: code.map_or(GENERAL, |c| c as u8), phase },
        };
        if phase != Phase::Finalised {
            self.fail(cause);
        } else {
            self.note(cause);
        }
    }

    /// For a failure that the job can outlive.
    pub fn note(&mut self, cause: Cause) {
        if !self.closed && !self.is_fatal() {
            self.late.get_or_insert(cause);
        }
    }

    /// The job's exit status, and the text that explains it.
    pub fn summary(self, name_of: impl Fn(usize) -> String) -> (u8, String) {
        let causes = [self.late, self.fatal].into_iter().flatten();
        let failures: Vec<_> = causes.map(|cause| cause.into_failure(&name_of)).collect();
        let status = failures.first().map_or(0, |first| first.status);
        (status, failures.into_iter().map(|failure| failure.report).collect())
    }
}

impl Cause {
    /// Whether this is the reason for something that was noticed earlier.
    fn explains(&self, earlier: &Self) -> bool {
        match (self, earlier) {
            (
                Self::Killed { rank, .. } | Self::Exited { rank, .. } | Self::Unserved { rank, .. },
                Self::Lost(lost),
            ) => rank == lost,
            // A signal to the whole process group can reach a rank before the guard passes it on.
            (Self::Interrupted(_), Self::Lost(_)) => true,
            (Self::Interrupted(ours), Self::Killed { signal, .. }) => ours == signal,
            (Self::Interrupted(ours), Self::Exited { status, .. }) => {
                status_of(Signal(*ours)) == *status
            }
            _ => false,
        }
    }

    fn into_failure(self, name_of: impl Fn(usize) -> String) -> Failure {
        let about = |rank, what: &str| Error::new(format!("{} {what}", name_of(rank)));
        let finalise = "end MPI_Init with MPI_Finalize, and each session with MPI_Session_finalize";
        let (status, error) = match self {
            Self::Explained(failure) | Self::Unserved { why: failure, .. } => return failure,
            Self::Abandoned => return Failure { status: GENERAL, report: String::new() },
            Self::Killed { rank, signal } => {
                let signal = Signal(signal);
                let error = about(rank, &format!("was killed by {signal}"));
                let error = match signal {
                    // As in any pipeline, a reader that has seen enough is not worth a message.
                    Signal::PIPE if crate::output::reader_has_left() => {
                        return Failure { status: status_of(signal), report: String::new() };
                    }
                    Signal::KILL => error.with_help("if nobody sent it, memory may have run out"),
                    _ => error,
                };
                (status_of(signal), error)
            }
            Self::Exited { rank, status: 0, .. } => {
                (GENERAL, about(rank, "exited without calling MPI_Finalize").with_help(finalise))
            }
            Self::Exited { rank, status, phase } => {
                let when = match phase {
                    Phase::Started => "",
                    Phase::Joined => " without calling MPI_Finalize",
                    Phase::Finalised => " after MPI_Finalize",
                };
                let error = about(rank, &format!("exited with status {status}{when}"));
                let help =
                    "if a symbol or a library was not found, `verbatim doctor FILE` says why";
                (status, if status == NOT_FOUND { error.with_help(help) } else { error })
            }
            Self::Lost(rank) => (
                GENERAL,
                about(rank, "left the job without calling MPI_Finalize")
                    .with_help("if a script runs the program, `exec` it to see how it ended"),
            ),
            Self::Absent { rank, waiter } => (
                GENERAL,
                about(rank, &format!("exited without joining rank {waiter}, which waits for it"))
                    .with_help(
                        "every rank must call MPI_Init, and load Verbatim; -v shows which do",
                    ),
            ),
            Self::WrongVersion { rank, version } => (
                GENERAL,
                about(rank, &format!("uses {version}, but mpiexec is {GREETING}"))
                    .with_help("use the mpiexec that came with the program's library"),
            ),
            Self::Garbled(rank) => (
                GENERAL,
                about(rank, "sent mpiexec something that it does not understand")
                    .with_help("look for a write to a descriptor that the program did not open"),
            ),
            Self::TimedOut(limit, standings) => {
                let (seconds, table) = (limit.as_secs(), status::table(&standings, true));
                let message = format!("the job has used up its {seconds} s\n{table}");
                let help = "the limit comes from --timeout or MPIEXEC_TIMEOUT";
                (TIMED_OUT, Error::new(message.trim_end()).with_help(help))
            }
            Self::Interrupted(signal) => {
                let signal = Signal(signal);
                (status_of(signal), Error::new(format!("the job was interrupted by {signal}")))
            }
        };
        Failure::new(status, error)
    }
}
