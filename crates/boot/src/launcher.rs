//! A rank's connection to Verbatim's own launcher. [`crate::protocol`] describes the conversation.

use std::io::{self, BufReader};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, OnceLock, PoisonError};

use rustix::io::retry_on_intr;
use rustix::net::{SendFlags, send};
use sys::process::{Beacon, Inherited};

use crate::Error;
use crate::errand::{self, Errand, Reply};
use crate::protocol::{self, GREETING, Request, TICKET_VARIABLE, Ticket};

/// Shows the programs that this rank starts, which inherit its ticket, that the ticket is used.
static JOINED: OnceLock<Beacon> = OnceLock::new();

#[derive(Debug)]
pub struct Launcher {
    channel: UnixStream,
    /// Keeps frames whole. It is not held while an answer is awaited, so any thread can abort.
    sending: Mutex<()>,
    /// Gives each reply to the thread that asked.
    asking: Mutex<()>,
}

impl Launcher {
    /// Joins as the ticket's rank. Answers `None` in a program that the rank itself has started.
    pub(crate) fn connect(ticket: &Ticket) -> Result<Option<Self>, Error> {
        let rank = ticket.rank;
        if JOINED.get().is_some() {
            return Err(Error::new(format!("this process has joined already, as rank {rank}")));
        }
        let beacon = format!("verbatim-joined-{:x}-{rank}", ticket.job);
        let Some(door) = Inherited::claim(ticket.door) else {
            return if Beacon::is_raised(&beacon) { Ok(None) } else { Err(door_closed(ticket)) };
        };
        let beacon = Beacon::raise(&beacon).map_err(|error| match error.kind() {
            io::ErrorKind::AddrInUse => {
                Error::new(format!("another running process has joined as rank {rank}"))
                    .with_help("a rank's script may run only one MPI program at a time")
            }
            _ => unreachable_launcher(error),
        })?;
        let (channel, launchers_end) = UnixStream::pair().map_err(unreachable_launcher)?;
        door.send_socket(GREETING.as_bytes(), launchers_end.as_fd())
            .map_err(unreachable_launcher)?;
        JOINED.get_or_init(|| beacon);
        Ok(Some(Self::over(channel)))
    }

    pub fn over(channel: UnixStream) -> Self {
        Self { channel, sending: Mutex::new(()), asking: Mutex::new(()) }
    }

    pub fn ask(&self, errand: &Errand) -> Result<Reply, Error> {
        let _turn = self.asking.lock().unwrap_or_else(PoisonError::into_inner);
        let reply = self.send(&Request::Errand(errand.encode())).and_then(|()| self.hear());
        let decode =
            |reply: Vec<u8>| errand::decode_reply(&reply).ok_or(io::ErrorKind::InvalidData.into());
        reply.and_then(decode).map_err(unreachable_launcher)
    }

    /// Waits for one item.
    pub fn hear(&self) -> io::Result<Vec<u8>> {
        Ok(protocol::read_answer(&self.channel, 1)?.remove(0))
    }

    pub(crate) fn exchange(&self, mine: &[u8], size: u32) -> Result<Vec<Vec<u8>>, Error> {
        self.send(&Request::Exchange(mine.to_vec()))
            .and_then(|()| protocol::read_answer(BufReader::new(&self.channel), size))
            .map_err(unreachable_launcher)
    }

    pub fn send(&self, request: &Request) -> io::Result<()> {
        let _whole = self.sending.lock().unwrap_or_else(PoisonError::into_inner);
        send_all(&self.channel, &request.encode())
    }
}

impl AsFd for Launcher {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.channel.as_fd()
    }
}

pub(crate) fn send_all(socket: &UnixStream, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        bytes = &bytes[retry_on_intr(|| send(socket, bytes, SendFlags::NOSIGNAL))?..];
    }
    Ok(())
}

fn door_closed(ticket: &Ticket) -> Error {
    let Ticket { rank, door, .. } = ticket;
    Error::new(format!(
        "rank {rank} cannot reach mpiexec: descriptor {} was closed before the program started",
        door.descriptor
    ))
    .with_help(format!(
        "make the wrapper that starts the program keep its descriptors open (in Python, \
         close_fds=False), or unset {TICKET_VARIABLE} to run it as a job of one rank"
    ))
}

fn unreachable_launcher(error: io::Error) -> Error {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    match error.kind() {
        BrokenPipe | ConnectionReset | UnexpectedEof => Error::new("mpiexec has ended the job"),
        _ => Error::new(format!("cannot talk to mpiexec: {error}")),
    }
}
