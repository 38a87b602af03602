//! Whoever has started the launcher of a spawned job: the parent's mpiexec, or the parent itself.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use boot::errand::{Errand, Reply};
use boot::protocol::Request;
use boot::{Error, Launcher};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::failure::{Failure, GENERAL};

pub(crate) struct Employer {
    pub link: Launcher,
    /// By command.
    pub counts: Vec<usize>,
    stage: Stage,
}

/// The ranks report each stage, in any order among them. It only ever goes downward.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Starting,
    Started,
    /// The parent is connected, and so shares the job's fate.
    Attached,
    Detached,
}

impl Employer {
    /// Takes the socket from standard input, which the ranks must not inherit.
    pub fn take_from_input() -> io::Result<Employer> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        let link = Launcher::over(socket);
        Ok(Employer { link, counts: Vec::new(), stage: Stage::Starting })
    }

    /// It says nothing unasked, so anything to read is the end.
    pub fn is_gone(&self) -> bool {
        let mut link = [PollFd::new(&self.link, PollFlags::IN)];
        poll(&mut link, Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
    }

    /// An employer answers at once.
    pub fn ask(&self, errand: &Errand) -> Reply {
        self.link.ask(errand).unwrap_or_else(|error| Err(error.to_string()))
    }

    pub(super) fn reach(&mut self, stage: Stage) {
        self.stage = self.stage.max(stage);
    }

    pub fn report_ready(&mut self, port: &[u8]) {
        if self.stage == Stage::Starting {
            self.stage = Stage::Started;
            let counts = self.counts.iter().map(|count| count.to_string().into_bytes());
            self.tell(&Errand::Started([port.into()].into_iter().chain(counts).collect()));
        }
    }

    /// Hands over the job's last words, and gives the status to exit with.
    pub fn report_end(&self, failure: Failure, is_fatal: bool, program: &str) -> u8 {
        let has_started = self.stage != Stage::Starting;
        let Failure { status, report } = match failure {
            Failure { status: 0, .. } if !has_started => {
                let error = Error::new(format!("{program} has ended without calling MPI_Init"))
                    .with_help("only an MPI program that is linked with Verbatim can be spawned");
                Failure::new(GENERAL, error)
            }
            Failure { status: 0, .. } if !is_fatal => return 0,
            Failure { status, report } if has_started && !report.is_empty() => {
                Failure { status, report: format!("{report}  in the job spawned as {program}\n") }
            }
            failure => failure,
        };
        let is_attached = self.stage == Stage::Attached && is_fatal;
        self.tell(&Errand::Failed { status, report, is_attached });
        status
    }

    fn tell(&self, errand: &Errand) {
        // If it is gone, nobody is left to tell.
        let _ = self.link.send(&Request::Errand(errand.encode()));
    }
}
