//! Two leaders at the ends of a socket.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use engine::{Line, Secret};

use crate::comm::{self, introduce};
use crate::constants::Class;
use crate::{Error, Handle, Mpi, Result};

const GREETING: &[u8] = b"Verbatim MPI_Comm_join";

pub(super) struct Socket {
    pub mpi: &'static Mpi,
    pub line: Line,
    /// Of its failures.
    pub class: Class,
}

impl Socket {
    fn swap_within(&mut self, mine: &[u8], limit: usize) -> Result<Vec<u8>> {
        let Socket { mpi, line, class } = self;
        let source = line.say(mine).and_then(|()| copy_of(&*line));
        let heard =
            source.and_then(|source| wait_on(mpi, source, || line.hear(limit).transpose())?);
        heard.map_err(|error| {
            Error::new(*class, format!("the connection to the other group has failed: {error}"))
        })
    }
}

impl comm::Line for Socket {
    fn swap(&mut self, mine: Vec<u8>) -> Result<Vec<u8>> {
        self.swap_within(&mine, usize::MAX)
    }

    fn key(&self) -> Secret {
        self.line.key()
    }
}

/// Each wait watches a descriptor of its own, since several threads may wait on one thing.
pub(super) fn copy_of(source: &impl AsFd) -> io::Result<OwnedFd> {
    source.as_fd().try_clone_to_owned()
}

/// As `Mpi::wait`, for what `source` becomes readable for.
pub(super) fn wait_on<T>(
    mpi: &Mpi,
    source: OwnedFd,
    ready: impl FnMut() -> Option<T>,
) -> io::Result<T> {
    mpi.engine().watching(source.as_fd(), || mpi.wait(ready))
}

pub fn comm_join(mpi: &'static Mpi, fd: i32) -> Result<Handle> {
    let socket = sys::socket::duplicate_stream(fd).map_err(|error| {
        Error::new(Class::Arg, format!("fd is {fd}, which is not a connected stream socket"))
            .detail(error.to_string())
    })?;
    let mut socket = Socket { mpi, line: Line::new(socket), class: Class::Other };
    if socket.swap_within(GREETING, Line::SHORT)? != GREETING {
        return Err(Error::new(Class::Other, "the other end of fd has not called MPI_Comm_join")
            .help("read all that was sent on the socket first"));
    }
    introduce(mpi, &comm::own(mpi), (0, Some(Ok(socket))), Class::Other)
}
