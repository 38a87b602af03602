//! Asking the ranks of this host, without ever waiting for one.
//!
//! A call at a rank's hatch is the question. The rank answers from within a wait, and hangs up.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::task::Poll;
use std::time::{Duration, Instant};

use sys::hatch::Hatch;
use sys::process::{State, Task};
use sys::socket::Reservation;

use crate::{Absence, Address, Doing, Standing, decode};

pub struct Question {
    stream: UnixStream,
    answer: Vec<u8>,
}

impl Question {
    pub fn ask(address: Address) -> io::Result<Question> {
        Ok(Question { stream: Hatch::call(&address.to_string())?, answer: Vec::new() })
    }

    /// `None` if the rank has hung up without an answer.
    pub fn poll(&mut self) -> Poll<Option<Standing>> {
        match self.stream.read_to_end(&mut self.answer) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Poll::Pending,
            _ => Poll::Ready(decode(&self.answer)),
        }
    }
}

/// One question to each of several ranks. The kernel is asked about those that do not answer.
pub struct Inquiry {
    open: Vec<(Address, Option<Question>)>,
    answers: Vec<Standing>,
    deadline: Instant,
    _descriptors: Reservation,
}

impl Inquiry {
    /// How often to poll.
    pub const PAUSE: Duration = Duration::from_millis(20);
    /// A sleeping rank looks at its hatch several times in this long.
    const PATIENCE: Duration = Duration::from_millis(700);

    pub fn start(ranks: impl IntoIterator<Item = Address>) -> Inquiry {
        let open = Vec::from_iter(ranks.into_iter().map(|address| (address, None)));
        let _descriptors = sys::socket::reserve_descriptors(open.len());
        let deadline = Instant::now() + Inquiry::PATIENCE;
        Inquiry { open, answers: Vec::new(), deadline, _descriptors }
    }

    pub fn poll(&mut self) -> Option<Vec<Standing>> {
        self.open.retain_mut(|(address, question)| match question.as_mut().map(Question::poll) {
            Some(Poll::Ready(Some(standing))) => {
                self.answers.push(standing);
                false
            }
            Some(Poll::Pending) => true,
            Some(Poll::Ready(None)) | None => {
                *question = Question::ask(*address).ok();
                true
            }
        });
        if !self.open.is_empty() && Instant::now() < self.deadline {
            return None;
        }
        self.answers.extend(self.open.drain(..).filter_map(|(address, _)| silent(address)));
        Some(std::mem::take(&mut self.answers))
    }
}

fn silent(Address { rank, pid, .. }: Address) -> Option<Standing> {
    let absence = match Task::of_process(pid)?.state {
        State::Running => Absence::Running,
        State::Asleep => Absence::Asleep,
        State::InKernel => Absence::InKernel,
        State::Stopped => Absence::Stopped,
        State::Ended => Absence::Exited,
    };
    Some(Standing { rank: rank?, host: sys::host::name(), doing: Doing::Elsewhere(absence) })
}
