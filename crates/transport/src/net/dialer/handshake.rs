//! One connection, from its opening until both ends know who the other is and agree to use it.
//!
//! ```text
//! hello    ->   | "verbatim" | dialer's rank | nonce | proof |
//! answer   <-   | nonce | proof |
//! confirm  ->   | proof |
//! choice   <-   | proof |      only if the acceptor has the lower rank
//! ```
//!
//! A pair may have several under way: to different addresses, and in both directions. The lower rank
//! has the last word on each, and drops the rest once it has given it, so both keep the same one.
//! The low bits of the dialer's nonce count the connections that it has had with the peer. That tells a
//! call to replace the latest from one that was merely too late.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Instant;

use proto::Peer;

use super::proof::{PROOF_BYTES, Step, Terms};
use crate::net::Roster;

const MAGIC: &[u8] = b"verbatim";
const NONCE_BYTES: usize = size_of::<u128>();
const HELLO_BYTES: usize = MAGIC.len() + size_of::<Peer>() + NONCE_BYTES + PROOF_BYTES;

/// What a connection waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Connection,
    Hello,
    Answer,
    Confirm,
    Choice,
    Nothing,
}

pub struct Handshake {
    pub stream: TcpStream,
    pub stage: Stage,
    pub opened: Instant,
    /// Until a hello is proved, its dialer is this rank itself.
    pub terms: Terms,
    /// The connections that the dialer has had with the peer before.
    pub epoch: u32,
    /// The part of the awaited message that has come.
    heard: Vec<u8>,
}

impl Handshake {
    pub fn dialled(
        stream: TcpStream,
        me: Peer,
        peer: Peer,
        address: SocketAddr,
        epoch: u32,
    ) -> Handshake {
        Handshake { epoch, ..Handshake::new(stream, Stage::Connection, me, peer, address) }
    }

    pub fn accepted(stream: TcpStream, me: Peer) -> io::Result<Handshake> {
        let address = stream.local_addr()?;
        Ok(Handshake::new(stream, Stage::Hello, me, me, address))
    }

    fn new(stream: TcpStream, stage: Stage, dialer: Peer, acceptor: Peer, to: SocketAddr) -> Self {
        let terms = Terms { dialer, acceptor, address: to, dialers_nonce: 0, acceptors_nonce: 0 };
        Handshake { stream, stage, opened: Instant::now(), terms, epoch: 0, heard: Vec::new() }
    }

    /// The rank at the other end, or `me` for a stranger.
    pub fn peer(&self, me: Peer) -> Peer {
        if self.terms.dialer == me { self.terms.acceptor } else { self.terms.dialer }
    }

    /// Goes on by at most one stage. `InvalidData` means that the other end is no rank of this job.
    pub fn advance(&mut self, roster: &Roster) -> io::Result<()> {
        let len = match self.stage {
            Stage::Connection => return self.greet(roster),
            Stage::Hello => HELLO_BYTES,
            Stage::Answer => NONCE_BYTES + PROOF_BYTES,
            Stage::Confirm | Stage::Choice => PROOF_BYTES,
            Stage::Nothing => return Ok(()),
        };
        let Some(message) = self.hear(len)? else { return Ok(()) };
        let (fields, proof) = message.split_at(len - PROOF_BYTES);
        let dialer_decides = self.terms.dialer < self.terms.acceptor;
        self.stage = match self.stage {
            Stage::Hello => self.answer(roster, fields, proof)?,
            Stage::Answer => {
                self.terms.acceptors_nonce = nonce(fields);
                self.check(roster, Step::Answer, proof)?;
                self.say(roster, Step::Confirm, &[])?;
                if dialer_decides { Stage::Nothing } else { Stage::Choice }
            }
            Stage::Confirm => {
                self.check(roster, Step::Confirm, proof)?;
                if !dialer_decides {
                    self.say(roster, Step::Choice, &[])?;
                }
                Stage::Nothing
            }
            _ => self.check(roster, Step::Choice, proof).map(|()| Stage::Nothing)?,
        };
        Ok(())
    }

    fn greet(&mut self, roster: &Roster) -> io::Result<()> {
        if let Some(error) = self.stream.take_error()? {
            return Err(error);
        }
        if self.stream.peer_addr().is_ok() {
            self.terms.dialers_nonce =
                sys::host::random_u128()? << u32::BITS | u128::from(self.epoch);
            let (rank, nonce) = (roster.me().0.to_le_bytes(), self.terms.dialers_nonce);
            self.say(roster, Step::Hello, &[MAGIC, &rank, &nonce.to_le_bytes()].concat())?;
            self.stage = Stage::Answer;
        }
        Ok(())
    }

    fn answer(&mut self, roster: &Roster, fields: &[u8], proof: &[u8]) -> io::Result<Stage> {
        let (rank, rest) = fields[MAGIC.len()..].split_first_chunk().ok_or_else(stranger)?;
        let dialer = Peer(u32::from_le_bytes(*rank));
        let claimed = Terms { dialer, dialers_nonce: nonce(rest), ..self.terms };
        let is_peer = dialer.index() < roster.size() && dialer != roster.me();
        if !is_peer || !claimed.is_proved(roster.secret(), Step::Hello, proof) {
            return Err(stranger());
        }
        self.epoch = claimed.dialers_nonce as u32;
        self.terms = Terms { acceptors_nonce: sys::host::random_u128()?, ..claimed };
        self.say(roster, Step::Answer, &self.terms.acceptors_nonce.to_le_bytes())?;
        Ok(Stage::Confirm)
    }

    /// The awaited message, once it is whole. What follows it stays in the socket.
    fn hear(&mut self, len: usize) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = [0; HELLO_BYTES];
        match self.stream.read(&mut bytes[..len - self.heard.len()]) {
            Ok(0) => return Err(io::Error::new(ErrorKind::UnexpectedEof, "it hung up")),
            Ok(count) => self.heard.extend(&bytes[..count]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        if self.stage == Stage::Hello && self.heard.iter().zip(MAGIC).any(|(a, b)| a != b) {
            return Err(stranger());
        }
        Ok((self.heard.len() == len).then(|| std::mem::take(&mut self.heard)))
    }

    /// A new socket has room for these few bytes.
    fn say(&mut self, roster: &Roster, step: Step, fields: &[u8]) -> io::Result<()> {
        self.stream.write_all(&[fields, &self.terms.prove(roster.secret(), step)].concat())
    }

    fn check(&self, roster: &Roster, step: Step, proof: &[u8]) -> io::Result<()> {
        if self.terms.is_proved(roster.secret(), step, proof) { Ok(()) } else { Err(stranger()) }
    }
}

fn nonce(bytes: &[u8]) -> u128 {
    bytes.first_chunk().copied().map_or(0, u128::from_le_bytes)
}

fn stranger() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "something else listens there")
}
