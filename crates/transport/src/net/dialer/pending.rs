//! Moves the dials and handshakes along, until each peer has one connection.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use boot::Error;
use proto::Peer;
use rustc_hash::{FxHashMap, FxHashSet};
use sys::socket;

use super::Listener;
use super::dial::{Dial, Next};
use super::directory::Directory;
use super::handshake::{Handshake, Stage};
use super::lobby::{FIRST_LISTENER, Lobby};
use crate::net::Counter;

/// Connections accepted in one poll, so that a flood cannot starve the job.
const ACCEPTS: usize = 64;
/// How often the timers are looked at.
const TICK: Duration = Duration::from_millis(10);
/// A call to replace a connection is made afresh this often, since the kernel's own tries slow down.
const REDIAL: Duration = Duration::from_secs(4);

pub struct Pending {
    pub listener: Listener,
    directory: Directory,
    lobby: Lobby,
    /// By peer: whether it has its connection, or has been given up.
    settled: Vec<bool>,
    /// By peer: the connections that it has had.
    epochs: Vec<u32>,
    dials: FxHashMap<Peer, Dial>,
    next_tick: Instant,
    finished: Vec<(Peer, TcpStream)>,
    connections: u64,
}

impl Pending {
    pub fn new(listener: Listener, directory: Directory, lobby: Lobby) -> Pending {
        Pending {
            settled: vec![false; listener.roster.size()],
            epochs: vec![0; listener.roster.size()],
            listener,
            directory,
            lobby,
            dials: FxHashMap::default(),
            next_tick: Instant::now(),
            finished: Vec::new(),
            connections: 0,
        }
    }

    pub fn is_busy(&self) -> bool {
        !self.dials.is_empty()
            || self.lobby.has_peers()
            || !self.lobby.handshakes.is_empty() && Instant::now() >= self.next_tick
    }

    pub fn counters(&self) -> Vec<Counter> {
        let dropped = self.lobby.strangers_dropped;
        vec![("tcp_connections", self.connections), ("tcp_strangers_dropped", dropped)]
    }

    pub fn dial(&mut self, peer: Peer) {
        if self.settled[peer.index()] || self.dials.contains_key(&peer) {
            return;
        }
        let addresses = match self.directory.proven(&self.listener.roster, peer) {
            Some(address) => vec![address],
            None => self.directory.candidates(&self.listener.roster, peer),
        };
        self.dials.insert(peer, Dial::new(addresses, None, Instant::now()));
        self.pursue(peer, true);
    }

    pub fn dial_again(&mut self, peer: Peer, loss: String) {
        self.settled[peer.index()] = false;
        let addresses = self.directory.candidates(&self.listener.roster, peer);
        self.dials.insert(peer, Dial::new(addresses, Some(loss), Instant::now()));
        self.pursue(peer, true);
    }

    pub fn is_dialling(&self, peer: Peer) -> bool {
        self.dials.contains_key(&peer)
    }

    pub fn poll(&mut self) -> Vec<(Peer, TcpStream)> {
        for key in self.lobby.poller.ready() {
            match key {
                FIRST_LISTENER.. => self.accept((key - FIRST_LISTENER) as usize),
                _ => self.advance(key as usize),
            }
        }
        let now = Instant::now();
        if now >= self.next_tick {
            self.next_tick = now + TICK;
            self.expire(now);
            let (me, handshakes) = (self.listener.roster.me(), self.lobby.handshakes.iter());
            let hopeful: FxHashSet<_> = handshakes.map(|(_, it)| it.peer(me)).collect();
            for peer in self.dials.keys().copied().collect::<Vec<_>>() {
                self.pursue(peer, hopeful.contains(&peer));
            }
        }
        std::mem::take(&mut self.finished)
    }

    fn pursue(&mut self, peer: Peer, is_hopeful: bool) {
        let (roster, now) = (&self.listener.roster, Instant::now());
        let Some(dial) = self.dials.get_mut(&peer) else { return };
        match dial.next(now, is_hopeful, self.listener.timeout) {
            Next::Wait => {}
            Next::Try(address) => self.connect(peer, address),
            Next::NewRound => dial.begin_round(self.directory.candidates(roster, peer), now),
            Next::GiveUp => {
                roster.fail_unless_explained(dial.explain(&roster.name(peer)));
                self.settle(peer);
            }
        }
    }

    fn connect(&mut self, peer: Peer, address: SocketAddr) {
        let (me, epoch) = (self.listener.roster.me(), self.epochs[peer.index()]);
        let stream = self.lobby.open(|| socket::connect(address));
        match stream
            .and_then(|it| self.lobby.admit(Handshake::dialled(it, me, peer, address, epoch)))
        {
            Ok(key) => self.advance(key),
            Err(error) => {
                self.check_descriptors(&error);
                self.record_failure(peer, address, &error);
            }
        }
    }

    fn accept(&mut self, index: usize) {
        for _ in 0..ACCEPTS {
            let stream = match self.lobby.open(|| socket::accept(&self.listener.sockets[index])) {
                Ok(stream) => stream,
                Err(error) => return self.check_descriptors(&error),
            };
            let handshake = Handshake::accepted(stream, self.listener.roster.me());
            if let Ok(key) = handshake.and_then(|handshake| self.lobby.admit(handshake)) {
                self.advance(key);
            }
        }
    }

    fn check_descriptors(&self, error: &io::Error) {
        if socket::is_out_of_descriptors(error) {
            let failure = Error::new(format!("cannot open a connection: {error}"));
            let help =
                "raise `ulimit -Hn`: a rank needs a descriptor for each peer that it talks to";
            self.listener.roster.fail(failure.with_help(help));
        }
    }

    fn advance(&mut self, key: usize) {
        let roster = &self.listener.roster;
        // An earlier event of the same poll may have ended it.
        let Some(handshake) = self.lobby.handshakes.get_mut(key) else { return };
        let before = handshake.stage;
        if let Err(error) = handshake.advance(roster) {
            return self.fail(key, &error);
        }
        let (peer, terms, epoch) = (handshake.peer(roster.me()), handshake.terms, handshake.epoch);
        match (before, handshake.stage) {
            (Stage::Connection, Stage::Answer) => {
                let is_late = handshake.opened.elapsed() > self.listener.timeout / 2;
                if let Some(dial) = self.dials.get_mut(&peer).filter(|_| is_late) {
                    dial.excuse(Instant::now());
                }
                self.lobby.record_connected(key).unwrap_or_else(|error| self.fail(key, &error));
            }
            (Stage::Hello, Stage::Confirm) => {
                let is_stale = self.settled[peer.index()] && epoch < self.epochs[peer.index()];
                if !self.lobby.record_hello(key) || is_stale {
                    self.lobby.remove(key);
                }
            }
            (_, Stage::Nothing) => {
                if terms.acceptor == peer {
                    self.directory.record_proven(roster, peer, terms.address.ip());
                }
                self.finished.push((peer, self.lobby.remove(key).stream));
                self.connections += 1;
                self.epochs[peer.index()] = epoch.wrapping_add(1);
                self.settle(peer);
            }
            _ => {}
        }
    }

    /// Ends the connections that have not come about or said hello in time, or whose host is silent.
    fn expire(&mut self, now: Instant) {
        for key in self.lobby.keys(|handshake| self.overdue(handshake, now).is_some()) {
            // It may be this rank that was away.
            self.advance(key);
            if let Some(limit) = self.lobby.handshakes.get(key).and_then(|it| self.overdue(it, now))
            {
                let why = format!("no answer in {} s", limit.as_secs());
                self.fail(key, &io::Error::new(ErrorKind::TimedOut, why));
            }
        }
    }

    /// The limit that it has passed.
    fn overdue(&self, handshake: &Handshake, now: Instant) -> Option<Duration> {
        let (timeout, age) =
            (self.listener.timeout, now.saturating_duration_since(handshake.opened));
        let is_replacing =
            self.dials.get(&handshake.terms.acceptor).is_some_and(Dial::is_replacing);
        let limit = if is_replacing { timeout.min(REDIAL) } else { timeout };
        let is_silent = || match handshake.stage {
            Stage::Connection | Stage::Hello => true,
            _ => socket::silence(&handshake.stream).is_some_and(|silence| silence >= limit),
        };
        (age > limit && is_silent()).then_some(limit)
    }

    fn fail(&mut self, key: usize, why: &io::Error) {
        let Handshake { stage, terms, .. } = self.lobby.remove(key);
        if matches!(stage, Stage::Hello | Stage::Confirm) {
            // A peer that has found a better connection just hangs up.
            let is_stranger = matches!(why.kind(), ErrorKind::InvalidData | ErrorKind::TimedOut);
            self.lobby.strangers_dropped += u64::from(is_stranger);
        } else {
            self.record_failure(terms.acceptor, terms.address, why);
        }
    }

    fn record_failure(&mut self, peer: Peer, address: SocketAddr, why: &io::Error) {
        if let Some(dial) = self.dials.get_mut(&peer) {
            dial.record_failure(address, why, Instant::now());
        }
    }

    fn settle(&mut self, peer: Peer) {
        self.settled[peer.index()] = true;
        self.dials.remove(&peer);
        let me = self.listener.roster.me();
        for key in self.lobby.keys(|handshake| handshake.peer(me) == peer) {
            self.lobby.remove(key);
        }
    }
}
