//! What `mpiexec` and its ranks say to each other.
//!
//! 1. A rank starts with a [`Ticket`] in its environment and an inherited socket, the *door*.
//! 2. To join, it sends [`GREETING`] through the door with one end of a new socket pair, the
//!    *channel*, and closes the door. A wrapper script shares the door but not the channel, so the
//!    channel closes when the MPI program ends, whatever the script does next.
//! 3. It sends [`Request`]s on the channel. Only an exchange and some errands are answered.
//!
//! ```text
//! item     length: u32 little-endian | bytes
//! request  kind: u8 | status: u8 | item
//! answer   one item for each rank, in rank order; to an errand, one item
//! ```

use std::fmt;
use std::io::{self, Read};
use std::str::FromStr;

use sys::process::SocketName;

use crate::Error;

/// Holds the [`Ticket`].
pub const TICKET_VARIABLE: &str = "VERBATIM_TICKET";

/// The launcher admits only its own version, which also keeps a job's ranks on one wire format.
pub const GREETING: &str = concat!("Verbatim ", env!("CARGO_PKG_VERSION"));

/// The longest item. It bounds what a confused rank can make the launcher hold.
pub const MAX_PAYLOAD: usize = 1 << 20;

/// A rank's place in its job, written `job:rank:size:appnum:descriptor:inode:universe:parent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    /// Tells this job from others on the node. It is no secret.
    pub job: u128,
    pub rank: u32,
    pub size: u32,
    pub appnum: u32,
    pub door: SocketName,
    /// The slots of all the hosts.
    pub universe: u32,
    /// In a spawned job, the digest of the identity of the parent's host.
    pub parent: Option<u64>,
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { job, rank, size, appnum, door, universe, parent } = self;
        let SocketName { descriptor, inode } = door;
        write!(f, "{job:x}:{rank}:{size}:{appnum}:{descriptor}:{inode}:{universe}:")?;
        parent.map_or(Ok(()), |host| write!(f, "{host}"))
    }
}

impl FromStr for Ticket {
    type Err = Error;

    /// Ignores further fields, so that a later launcher gets to report the version mismatch.
    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let mut fields = text.split(':');
            let ticket = Self {
                job: u128::from_str_radix(fields.next()?, 16).ok()?,
                rank: fields.next()?.parse().ok()?,
                size: fields.next()?.parse().ok()?,
                appnum: fields.next()?.parse().ok()?,
                door: SocketName {
                    descriptor: fields.next()?.parse().ok()?,
                    inode: fields.next()?.parse().ok()?,
                },
                universe: fields.next().and_then(|field| field.parse().ok()).unwrap_or(0),
                parent: fields.next().and_then(|field| field.parse().ok()),
            };
            (ticket.rank < ticket.size).then_some(ticket)
        };
        parse().ok_or_else(|| {
            Error::new(format!("{TICKET_VARIABLE}={text:?} was not set by {GREETING}'s mpiexec"))
                .with_help("use the mpiexec that came with this library, or unset the variable")
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    /// This rank's part of an allgather.
    Exchange(Vec<u8>),
    /// An encoded [`Errand`](crate::errand::Errand).
    Errand(Vec<u8>),
    /// This rank has finalised.
    Finish,
    /// This rank has no session open, but may open another. It may now exit with success.
    Pause,
    /// Undoes a `Finish` or a `Pause`.
    Resume,
    /// Print `report` and end the job.
    Abort { status: u8, report: String },
}

const ERRAND: u8 = 4;
const EXCHANGE: u8 = 1;
const FINISH: u8 = 2;
const ABORT: u8 = 3;
/// These are the status of a `FINISH`.
const FOR_NOW: u8 = 1;
const NO_LONGER: u8 = 2;

/// Bytes that are no [`Request`].
#[derive(Debug, PartialEq, Eq)]
pub struct Malformed;

impl Request {
    pub fn encode(&self) -> Vec<u8> {
        let (kind, status, payload) = match self {
            Self::Errand(data) => (ERRAND, 0, &data[..]),
            Self::Exchange(data) => (EXCHANGE, 0, &data[..]),
            Self::Finish => (FINISH, 0, &[][..]),
            Self::Pause => (FINISH, FOR_NOW, &[][..]),
            Self::Resume => (FINISH, NO_LONGER, &[][..]),
            Self::Abort { status, report } => {
                (ABORT, *status, &report.as_bytes()[..report.floor_char_boundary(MAX_PAYLOAD)])
            }
        };
        let mut frame = vec![kind, status];
        push_item(&mut frame, payload);
        frame
    }

    /// Removes the first request from `received`, if all of it has arrived.
    pub fn take_from(received: &mut Vec<u8>) -> Result<Option<Self>, Malformed> {
        let Some((&[kind, status, length @ ..], rest)) = received.split_first_chunk::<6>() else {
            return Ok(None);
        };
        let Some(payload) = rest.get(..item_length(length).ok_or(Malformed)?) else {
            return Ok(None);
        };
        let request = match kind {
            ERRAND => Self::Errand(payload.to_vec()),
            EXCHANGE => Self::Exchange(payload.to_vec()),
            FINISH if status == FOR_NOW => Self::Pause,
            FINISH if status == NO_LONGER => Self::Resume,
            FINISH => Self::Finish,
            ABORT => Self::Abort { status, report: String::from_utf8_lossy(payload).into_owned() },
            _ => return Err(Malformed),
        };
        let used = received.len() - rest.len() + payload.len();
        received.drain(..used);
        Ok(Some(request))
    }
}

/// The answer to an exchange, from each rank's part in rank order.
pub fn encode_answer(parts: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let mut answer = Vec::new();
    for part in parts {
        push_item(&mut answer, &part);
    }
    answer
}

pub(crate) fn read_answer(mut channel: impl Read, size: u32) -> io::Result<Vec<Vec<u8>>> {
    let read_item = |_| {
        let mut length = [0; 4];
        channel.read_exact(&mut length)?;
        let mut item = vec![0; item_length(length).ok_or(io::ErrorKind::InvalidData)?];
        channel.read_exact(&mut item)?;
        Ok(item)
    };
    (0..size).map(read_item).collect()
}

fn push_item(frame: &mut Vec<u8>, item: &[u8]) {
    assert!(item.len() <= MAX_PAYLOAD);
    frame.extend((item.len() as u32).to_le_bytes());
    frame.extend(item);
}

fn item_length(field: [u8; 4]) -> Option<usize> {
    Some(u32::from_le_bytes(field) as usize).filter(|&length| length <= MAX_PAYLOAD)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_survive_arriving_a_byte_at_a_time() {
        let sent = [
            Request::Exchange(vec![0, 255, 7]),
            Request::Exchange(Vec::new()),
            Request::Abort { status: 9, report: "größe\n".into() },
            Request::Pause,
            Request::Resume,
            Request::Finish,
        ];
        let (mut buffer, mut received) = (Vec::new(), Vec::new());
        for byte in sent.iter().flat_map(Request::encode) {
            buffer.push(byte);
            received.extend(Request::take_from(&mut buffer).unwrap());
        }
        assert_eq!(received, sent);
        assert!(buffer.is_empty());
    }

    #[test]
    fn unknown_and_oversized_requests_are_malformed() {
        assert_eq!(Request::take_from(&mut vec![9, 0, 0, 0, 0, 0]), Err(Malformed));
        assert_eq!(Request::take_from(&mut vec![EXCHANGE, 0, 0, 0, 0, 1]), Err(Malformed));
    }

    #[test]
    fn a_ticket_reads_back_unless_its_rank_is_outside_the_job() {
        let door = SocketName { descriptor: 20, inode: 77 };
        let ticket = Ticket {
            job: u128::MAX,
            rank: 3,
            size: 4,
            appnum: 1,
            door,
            universe: 8,
            parent: Some(5),
        };
        assert_eq!(ticket.to_string().parse(), Ok(ticket));
        assert!(Ticket { rank: 4, ..ticket }.to_string().parse::<Ticket>().is_err());
    }
}
