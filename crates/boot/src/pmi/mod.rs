//! A rank's connection to a launcher that speaks PMI-1 or PMI-2: Hydra, Slurm or Flux.
//!
//! The launcher keeps a table of short strings. In an exchange each rank puts its part there, all
//! meet at a fence, and each gets the parts of the others.

#[cfg(test)]
mod fuzz;
mod greeting;
mod names;
mod pieces;
mod wire;

use std::io;
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError};

use greeting::{Introduction, greet};
pub(crate) use wire::Version;
use wire::{Reply, Wire, unexpected};

use crate::Error;
use crate::job::Place;

/// How to talk to a server.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect {
    version: Version,
    /// How many requests leave before their replies are read.
    batch: usize,
}

impl Dialect {
    /// Only Slurm takes batches, and only in PMI-2: in PMI-1 it reads two requests as one, and Hydra
    /// answers out of order. A batch fits in the socket, so neither side waits for the other to read.
    pub(crate) const SLURM: Self = Self { version: Version::Two, batch: 32 };

    pub(crate) fn plain(version: Version) -> Self {
        Self { version, batch: 1 }
    }
}

/// The launcher's table.
#[derive(Debug)]
struct Store {
    name: String,
    value_limit: usize,
}

#[derive(Debug)]
pub(crate) struct Pmi {
    wire: Wire,
    version: Version,
    batch: usize,
    place: Place,
    store: Store,
    /// Each exchange has keys of its own, because a value cannot be replaced.
    exchanges: Mutex<u32>,
}

impl Pmi {
    /// Joins through the socket in `PMI_FD`.
    pub(crate) fn inherit(
        socket: UnixStream,
        dialect: Dialect,
        rank: u32,
        size: u32,
    ) -> Result<Self, Error> {
        Self::join(socket.into(), dialect, Introduction::Inherited { rank, size })
    }

    /// Joins at the `host:port` in `PMI_PORT`.
    pub(crate) fn dial(address: &str, dialect: Dialect, id: u32) -> Result<Self, Error> {
        let connect = || {
            let socket = TcpStream::connect(address)?;
            socket.set_nodelay(true).map(|()| socket)
        };
        let socket = connect().map_err(|error| {
            Error::new(format!("cannot reach the launcher at PMI_PORT={address}: {error}"))
                .with_help("if that job is over, unset PMI_PORT")
        })?;
        Self::join(socket.into(), dialect, Introduction::Dialled { id })
    }

    fn join(socket: OwnedFd, dialect: Dialect, introduction: Introduction) -> Result<Self, Error> {
        let Dialect { version, batch } = dialect;
        let wire = Wire::new(socket).map_err(failed)?;
        let (place, store) = greet(&wire, version, introduction).map_err(|error| {
            let help = if is_hang_up(&error) {
                "this launcher lets each task run one MPI program; launch each program by itself"
            } else {
                "VERBATIM_PMI chooses another protocol: pmi1, pmi2 or pmix"
            };
            failed(error).with_help(help)
        })?;
        Ok(Self { wire, version, batch, place, store, exchanges: Mutex::new(0) })
    }

    pub(crate) fn place(&self) -> Place {
        self.place
    }

    pub(crate) fn version(&self) -> Version {
        self.version
    }

    /// Tells this job from the others on the host.
    pub(crate) fn job_name(&self) -> &str {
        &self.store.name
    }

    pub(crate) fn exchange(&self, mine: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
        let mut round = self.exchanges.lock().unwrap_or_else(PoisonError::into_inner);
        *round += 1;
        self.publish(*round, mine).and_then(|()| self.collect(*round, mine)).map_err(failed)
    }

    fn publish(&self, round: u32, mine: &[u8]) -> io::Result<()> {
        let Store { name, value_limit } = &self.store;
        let (put, put_reply, fence, fence_reply) = match self.version {
            Version::One => {
                (format!("put kvsname={name}"), "put_result", "barrier_in", "barrier_out")
            }
            Version::Two => {
                ("kvs-put".into(), "kvs-put-response", "kvs-fence", "kvs-fence-response")
            }
        };
        let pieces = pieces::cut(mine, *value_limit).into_iter().enumerate();
        let puts = pieces.map(|(index, piece)| {
            format!("{put} key={} value={piece}", key(round, self.place.rank, index))
        });
        self.ask_all(&puts.collect::<Vec<_>>(), put_reply)?;
        self.wire.ask(self.version, fence, fence_reply).map(drop)
    }

    fn collect(&self, round: u32, mine: &[u8]) -> io::Result<Vec<Vec<u8>>> {
        let Place { rank: me, size, .. } = self.place;
        let unreadable = |value: &str| unexpected(value, "a Verbatim rank's start-up data");
        let mut parts = vec![Vec::new(); size as usize];
        parts[me as usize] = mine.to_vec();

        let firsts: Vec<_> = (0..size).filter(|&rank| rank != me).map(|rank| (rank, 0)).collect();
        let mut rest = Vec::new();
        for (&(rank, _), value) in firsts.iter().zip(self.get(round, &firsts)?) {
            let (count, bytes) = pieces::read_first(&value).ok_or_else(|| unreadable(&value))?;
            parts[rank as usize] = bytes;
            rest.extend((1..count).map(|index| (rank, index)));
        }
        for (&(rank, _), value) in rest.iter().zip(self.get(round, &rest)?) {
            parts[rank as usize].extend(pieces::read(&value).ok_or_else(|| unreadable(&value))?);
        }
        Ok(parts)
    }

    /// The pieces with these ranks and indices.
    fn get(&self, round: u32, wanted: &[(u32, usize)]) -> io::Result<Vec<String>> {
        let name = &self.store.name;
        let (get, reply) = match self.version {
            Version::One => (format!("get kvsname={name}"), "get_result"),
            Version::Two => (format!("kvs-get jobid={name} srcid=-1"), "kvs-get-response"),
        };
        let request = |&(rank, index): &_| format!("{get} key={}", key(round, rank, index));
        let replies = self.ask_all(&wanted.iter().map(request).collect::<Vec<_>>(), reply)?;
        replies.iter().map(|reply| reply.field("value")).collect()
    }

    fn ask_all(&self, requests: &[String], reply: &str) -> io::Result<Vec<Reply>> {
        let mut replies = Vec::with_capacity(requests.len());
        for batch in requests.chunks(self.batch) {
            let messages = batch.iter().map(|request| self.version.encode(request));
            self.wire.send(&messages.collect::<String>())?;
            for _ in batch {
                replies.push(self.wire.expect(self.version, reply)?);
            }
        }
        Ok(replies)
    }

    pub(crate) fn finish(&self) {
        let reply = match self.version {
            Version::One => "finalize_ack",
            Version::Two => "finalize-response",
        };
        // If the launcher is gone, nobody is left to tell.
        let _ = self.wire.ask(self.version, "finalize", reply);
    }

    /// Asks the launcher to end the job, and says whether it could be asked.
    pub(crate) fn abort(&self, status: u8) -> bool {
        let request = match self.version {
            Version::One => format!("abort exitcode={status}"),
            Version::Two => format!("abort isworld=TRUE exitcode={status} msg=aborted"),
        };
        self.wire.send(&self.version.encode(&request)).is_ok()
    }
}

/// The rank comes last, where it does most to spread the keys over Slurm's hash table.
fn key(round: u32, rank: u32, index: usize) -> String {
    format!("verbatim-{round}-{index}-{rank}")
}

fn is_hang_up(error: &io::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    matches!(error.kind(), BrokenPipe | ConnectionReset | UnexpectedEof)
}

fn failed(error: io::Error) -> Error {
    if is_hang_up(&error) {
        return Error::new("the launcher has closed this rank's PMI connection");
    }
    Error::new(format!("cannot talk PMI to the launcher: {error}"))
}
