//! Ports: where the leaders of two groups that have nothing in common find each other.
//!
//! ```text
//! hello    ->   | nonce | proof |
//! answer   <-   | nonce | proof |      when it is this caller's turn
//! confirm  ->   | proof |              the caller has not given up, and now will not
//! ```
//!
//! The proofs are of the token in the port's name. Callers queue in the kernel until they are accepted.

mod call;
mod line;
mod name;

use std::collections::VecDeque;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use boot::Error;
use boot::settings::Settings;
use proto::Peer;
use sys::process::Poller;
use sys::socket;

use super::listener;
use super::proof::{Step, Terms};
use crate::net::Secret;
pub use call::Call;
pub use line::Line;
use name::Address;

/// Callers that have not said hello. One more displaces the oldest.
const MOST_STRANGERS: usize = 64;
/// How long a caller that has been answered may hold up the others.
const TURN: Duration = Duration::from_secs(10);

/// One connection, until its handshake is over.
struct Visit {
    line: Line,
    terms: Terms,
}

impl Visit {
    fn new(line: Line, address: SocketAddr) -> Visit {
        let (dialer, acceptor) = (Peer(0), Peer(1));
        Visit {
            line,
            terms: Terms { dialer, acceptor, address, dialers_nonce: 0, acceptors_nonce: 0 },
        }
    }

    fn nonce(&mut self, step: Step) -> Option<&mut u128> {
        match step {
            Step::Hello => Some(&mut self.terms.dialers_nonce),
            Step::Answer => Some(&mut self.terms.acceptors_nonce),
            Step::Confirm | Step::Choice => None,
        }
    }

    fn say(&mut self, token: &Secret, step: Step) -> io::Result<()> {
        let mut message = Vec::new();
        if let Some(nonce) = self.nonce(step) {
            *nonce = sys::host::random_u128()?;
            message.extend(nonce.to_le_bytes());
        }
        message.extend(self.terms.prove(token, step));
        self.line.say(&message)
    }

    /// Whether the step has come, and is proved.
    fn hear(&mut self, token: &Secret, step: Step) -> io::Result<bool> {
        let Some(message) = self.line.hear(Line::SHORT)? else { return Ok(false) };
        let mut proof = &message[..];
        if let Some((nonce, (theirs, rest))) = self.nonce(step).zip(message.split_first_chunk()) {
            (*nonce, proof) = (u128::from_le_bytes(*theirs), rest);
        }
        match self.terms.is_proved(token, step, proof) {
            true => Ok(true),
            false => Err(io::Error::other("something else listens there")),
        }
    }

    /// The one proof that is never sent is the line's key.
    fn conclude(self, token: &Secret) -> Line {
        self.line.with_key(Secret(self.terms.prove(token, Step::Choice)))
    }
}

pub struct Port {
    name: String,
    token: Secret,
    listener: TcpListener,
    poller: Poller,
    timeout: Duration,
    strangers: VecDeque<Visit>,
    answered: Option<(Visit, Instant)>,
}

impl Port {
    /// One that `is_local` can be reached from this host alone.
    pub fn open(settings: &Settings, is_local: bool) -> Result<Port, Error> {
        let own = listener::own_addresses()?;
        let abroad = listener::offer(&own, settings, false).ok().filter(|_| !is_local);
        let is_local = abroad.is_none();
        let offered = abroad.map_or_else(|| listener::offer(&own, settings, true), Ok)?;
        let open = || -> io::Result<Port> {
            let listener = listener::listen(is_local.then_some(offered[0].ip), 1)?.remove(0);
            let (poller, port) = (Poller::new()?, listener.local_addr()?.port());
            poller.add(&listener, 0)?;
            let address = Address::new(port, offered.iter().map(|it| it.ip))?;
            let timeout = Duration::from_secs(settings.tcp_timeout_s as u64);
            let (name, token, strangers) = (address.to_string(), address.token(), VecDeque::new());
            Ok(Port { name, token, listener, poller, timeout, strangers, answered: None })
        };
        open().map_err(|error| Error::new(format!("cannot listen for TCP connections: {error}")))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether a caller has been answered, and so counts on being accepted.
    pub fn is_committed(&self) -> bool {
        self.answered.is_some()
    }

    /// The next caller that has proved the token. It does not block.
    pub fn poll(&mut self) -> io::Result<Option<Line>> {
        if let Some((mut visit, since)) = self.answered.take() {
            match visit.hear(&self.token, Step::Confirm) {
                Ok(false) if since.elapsed() < TURN => self.answered = Some((visit, since)),
                outcome => {
                    self.poller.remove(&visit.line);
                    return Ok(outcome
                        .is_ok_and(|is_in| is_in)
                        .then(|| visit.conclude(&self.token)));
                }
            }
        } else if self.poller.ready().next().is_some() {
            self.let_one_in()?;
            self.answer_first();
        }
        Ok(None)
    }

    fn let_one_in(&mut self) -> io::Result<()> {
        let stream = match socket::accept(&self.listener) {
            Ok(stream) => stream,
            Err(error) if socket::is_out_of_descriptors(&error) => return Err(error),
            Err(_) => return Ok(()),
        };
        if self.strangers.len() == MOST_STRANGERS {
            self.strangers.pop_front().inspect(|oldest| self.poller.remove(&oldest.line));
        }
        socket::configure(&stream, self.timeout)?;
        self.poller.add(&stream, 0)?;
        let address = stream.local_addr()?;
        self.strangers.push_back(Visit::new(Line::new(stream.into()), address));
        Ok(())
    }

    fn answer_first(&mut self) {
        for mut visit in std::mem::take(&mut self.strangers) {
            let is_due = self.answered.is_none();
            match if is_due { visit.hear(&self.token, Step::Hello) } else { Ok(false) } {
                Ok(false) => self.strangers.push_back(visit),
                Ok(true) if visit.say(&self.token, Step::Answer).is_ok() => {
                    self.answered = Some((visit, Instant::now()));
                }
                _ => self.poller.remove(&visit.line),
            }
        }
    }
}

impl AsFd for Port {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.poller.as_fd()
    }
}
