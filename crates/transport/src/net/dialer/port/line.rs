//! Messages over one stream socket, each after its length. Nothing blocks, and nothing is read past
//! a message's end, so the socket may be the program's own.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use sys::socket;

use crate::net::Secret;

const LENGTH_BYTES: usize = size_of::<u32>();

pub struct Line {
    socket: OwnedFd,
    unsent: Vec<u8>,
    heard: Vec<u8>,
    key: Secret,
}

impl Line {
    /// The most that is taken from an end that is not yet known to be Verbatim.
    pub const SHORT: usize = 64;

    pub fn new(socket: OwnedFd) -> Line {
        Line { socket, unsent: Vec::new(), heard: Vec::new(), key: Secret([0; _]) }
    }

    pub(super) fn with_key(self, key: Secret) -> Line {
        Line { key, ..self }
    }

    /// What only the two ends know, if they met at a port. Otherwise zeros.
    pub fn key(&self) -> Secret {
        self.key
    }

    /// What does not leave at once leaves during [`Line::hear`].
    pub fn say(&mut self, message: &[u8]) -> io::Result<()> {
        self.unsent.extend(u32::try_from(message.len()).map_err(io::Error::other)?.to_le_bytes());
        self.unsent.extend(message);
        self.flush()
    }

    /// The next message, once it is whole and all that was said has left.
    pub fn hear(&mut self, limit: usize) -> io::Result<Option<Vec<u8>>> {
        self.flush()?;
        loop {
            let len = self.heard.first_chunk().map_or(0, |len| u32::from_le_bytes(*len) as usize);
            if len > limit {
                return Err(io::Error::other("something other than Verbatim is at the other end"));
            }
            let mut piece = [0; 4096];
            let missing = (LENGTH_BYTES + len - self.heard.len()).min(piece.len());
            if missing == 0 {
                let is_done = self.unsent.is_empty();
                return Ok(is_done.then(|| std::mem::take(&mut self.heard).split_off(LENGTH_BYTES)));
            }
            match socket::try_receive(&self.socket, &mut piece[..missing])? {
                None => return Ok(None),
                Some(0) => return Err(io::Error::other("the other end hung up")),
                Some(count) => self.heard.extend(&piece[..count]),
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        while !self.unsent.is_empty()
            && let Some(count) = socket::try_send(&self.socket, &self.unsent)?
        {
            self.unsent.drain(..count);
        }
        Ok(())
    }
}

impl AsFd for Line {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
