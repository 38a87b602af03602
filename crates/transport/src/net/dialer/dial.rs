//! The effort to reach one peer: which address to try when, and when to give up.
//!
//! A round tries the addresses a little apart, and waits for all that are open. A refusal or a
//! hang-up may not last, so there are a few rounds. In place of a connection that broke they go on
//! for the whole timeout, unless the peer's host refuses: then its rank is gone.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use boot::Error;

/// The head start of each address over the next.
const STAGGER: Duration = Duration::from_millis(100);
const PAUSE_BETWEEN_ROUNDS: Duration = Duration::from_millis(200);
const ROUNDS: u32 = 3;

pub enum Next {
    Try(SocketAddr),
    Wait,
    NewRound,
    GiveUp,
}

pub struct Dial {
    untried: VecDeque<SocketAddr>,
    not_before: Instant,
    /// Those of this round.
    failures: Vec<String>,
    rounds: u32,
    began: Instant,
    /// Why the connection before it broke.
    loss: Option<String>,
    /// Rounds in a row in which every address refused, and whether all have in this one.
    refused_rounds: u32,
    is_refused: bool,
}

impl Dial {
    pub fn new(addresses: Vec<SocketAddr>, loss: Option<String>, now: Instant) -> Dial {
        let untried = addresses.into();
        let (failures, refused_rounds, is_refused) = (Vec::new(), 0, true);
        Dial {
            untried,
            not_before: now,
            failures,
            rounds: 1,
            began: now,
            loss,
            refused_rounds,
            is_refused,
        }
    }

    pub fn is_replacing(&self) -> bool {
        self.loss.is_some()
    }

    /// `is_hopeful` says whether any handshake with the peer is under way, whoever began it.
    pub fn next(&mut self, now: Instant, is_hopeful: bool, timeout: Duration) -> Next {
        match self.untried.front() {
            Some(_) if now < self.not_before => Next::Wait,
            Some(&address) => {
                self.untried.pop_front();
                self.not_before = now + STAGGER;
                Next::Try(address)
            }
            None if is_hopeful => Next::Wait,
            None if self.rounds == 0 => Next::NewRound,
            None if self.is_refused && self.refused_rounds + 1 >= ROUNDS => Next::GiveUp,
            // One round may have been spent outside MPI.
            None if self.is_replacing() && (self.rounds == 1 || now - self.began < timeout) => {
                Next::NewRound
            }
            None if self.rounds < ROUNDS && now - self.began < timeout => Next::NewRound,
            None => Next::GiveUp,
        }
    }

    pub fn begin_round(&mut self, addresses: Vec<SocketAddr>, now: Instant) {
        (self.untried, self.not_before) = (addresses.into(), now + PAUSE_BETWEEN_ROUNDS);
        self.failures.clear();
        self.rounds += 1;
        self.refused_rounds = if self.is_refused { self.refused_rounds + 1 } else { 0 };
        self.is_refused = true;
    }

    pub fn record_failure(&mut self, address: SocketAddr, why: &io::Error, now: Instant) {
        self.failures.push(format!("{address}: {why}"));
        self.is_refused &=
            matches!(why.kind(), ErrorKind::ConnectionRefused | ErrorKind::InvalidData);
        self.not_before = now;
    }

    /// This rank was outside MPI for so long that the peer may have taken it for a silent stranger.
    pub fn excuse(&mut self, now: Instant) {
        (self.rounds, self.began) = (0, now);
    }

    pub fn explain(&self, name: &str) -> Error {
        let why = match self.failures.is_empty() {
            true => "this host has every one of its addresses too".into(),
            false => self.failures.join("; "),
        };
        let what = match &self.loss {
            None => format!("cannot connect to {name}: {why}"),
            Some(loss) => {
                format!("lost the connection to {name}: {loss}; and cannot connect again: {why}")
            }
        };
        Error::new(what).with_help(
            "see whether that rank has died or a firewall is in the way; \
             VERBATIM_TCP_INTERFACES chooses the addresses",
        )
    }
}
