//! The side channels, and all else that takes a system call to poll.
//!
//! A pair's TCP stream arranges its connection, tells of a peer's death, and carries its goodbye.
//! Its records are numbered, and the latest are said again on a stream that replaces a broken one.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fmt::Display;
use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use boot::Error;
use proto::Peer;
use rustc_hash::{FxHashMap, FxHashSet};
use sys::process::Poller;

use super::Verbs;
use super::connect::Record;
use super::rail::Rail;
use crate::net::{Counter, Dialer};

/// Polls between two looks at the descriptors, while a connection is being made and while none is.
/// A tick of the coarse clock brings a look too, for a rank that polls seldom.
const BUSY_POLLS: u32 = 8;
const QUIET_POLLS: u32 = 4096;
const LONGEST_LINE: usize = 1024;
/// Each side waits for an answer after a few.
const RECENT_RECORDS: usize = 16;

/// Keys in the poller. Those below are peers.
const DIALER: u64 = 1 << 32;
const CONNECTOR: u64 = DIALER + 1;
const FIRST_CHANNEL: u64 = 2 << 32;
const FIRST_DEVICE: u64 = 3 << 32;

#[derive(Default)]
struct Line {
    /// `None` from a break until the dialer has made another.
    stream: Option<TcpStream>,
    unread: Vec<u8>,
    /// The latest records, as they were written; and how many there have been in each direction.
    recent: VecDeque<String>,
    said: u64,
    heard: u64,
    said_goodbye: bool,
    heard_goodbye: bool,
}

pub struct Side {
    dialer: Dialer,
    poller: Poller,
    lines: RefCell<FxHashMap<Peer, Line>>,
    /// The lines whose link is being connected.
    pub unconnected: RefCell<FxHashSet<Peer>>,
    polls_left: Cell<u32>,
    looked: Cell<Duration>,
}

impl Side {
    pub fn new(dialer: Dialer, rails: &[Rail], cm: Option<BorrowedFd<'_>>) -> io::Result<Side> {
        let poller = Poller::new()?;
        poller.add(dialer.as_fd(), DIALER)?;
        if let Some(cm) = cm {
            poller.add(cm, CONNECTOR)?;
        }
        for (index, rail) in rails.iter().enumerate() {
            poller.add(rail.channel.as_fd(), FIRST_CHANNEL + index as u64)?;
            if !rails[..index].iter().any(|other| other.shares_device(rail)) {
                poller.add(rail.domain.context().event_fd(), FIRST_DEVICE + index as u64)?;
            }
        }
        let (lines, unconnected, polls_left, looked) = Default::default();
        Ok(Side { dialer, poller, lines, unconnected, polls_left, looked })
    }

    #[cold]
    pub fn dial(&self, peer: Peer) {
        self.dialer.dial(peer);
        self.polls_left.update(|polls| polls.min(BUSY_POLLS));
    }

    #[inline(always)]
    pub fn is_due(&self) -> bool {
        self.polls_left.update(|polls| polls.saturating_sub(1));
        self.polls_left.get() == 0 || sys::clock::coarse() != self.looked.get()
    }

    pub fn peers(&self) -> Vec<Peer> {
        self.lines.borrow().keys().copied().collect()
    }

    pub fn counters(&self) -> Vec<Counter> {
        self.dialer.counters()
    }

    pub fn timeout(&self) -> Duration {
        self.dialer.timeout()
    }

    pub fn is_lost(&self, peer: Peer) -> bool {
        self.lines.borrow().get(&peer).is_some_and(|line| self.has_ended(peer, line))
    }

    pub fn has_left(&self, peer: Peer) -> bool {
        self.is_lost(peer) || self.lines.borrow().get(&peer).is_some_and(|line| line.heard_goodbye)
    }

    fn has_ended(&self, peer: Peer, line: &Line) -> bool {
        line.stream.is_none() && !self.dialer.is_dialling(peer)
    }

    fn break_line(&self, peer: Peer, line: &mut Line, why: impl Display) {
        line.stream.take().inspect(|stream| self.poller.remove(stream));
        if !line.heard_goodbye {
            self.dialer.dial_again(peer, why);
        }
    }

    /// What a pair says before an answer fits a socket's buffer, and reading shows a stream that has broken.
    pub fn say(&self, peer: Peer, record: &Record) {
        if let Some(line) = self.lines.borrow_mut().get_mut(&peer) {
            line.say(record);
        }
    }
}

impl AsFd for Side {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.poller.as_fd()
    }
}

impl Line {
    fn say(&mut self, record: &Record) {
        let text = format!("{} {record}\n", self.said);
        self.said += 1;
        self.write(&text);
        self.recent.push_back(text);
        self.recent.drain(..self.recent.len().saturating_sub(RECENT_RECORDS));
    }

    fn write(&self, text: &str) {
        if let Some(mut stream) = self.stream.as_ref() {
            let _ = stream.write_all(text.as_bytes());
        }
    }

    fn read(&mut self) -> io::Result<()> {
        let (Some(stream), mut bytes) = (&mut self.stream, [0; LONGEST_LINE]) else {
            return Ok(());
        };
        match stream.read(&mut bytes) {
            Ok(0) => return Err(io::Error::other("it was closed before MPI_Finalize")),
            Ok(len) => self.unread.extend(&bytes[..len]),
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// The next whole line that is new, which is `None` if it makes no sense.
    fn take(&mut self) -> Option<Option<Record>> {
        while let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
            let line = Vec::from_iter(self.unread.drain(..=end));
            let parts = str::from_utf8(&line).ok().and_then(|line| line.split_once(' '));
            match parts.and_then(|(number, rest)| Some((number.parse::<u64>().ok()?, rest))) {
                Some((number, _)) if number < self.heard => {}
                Some((number, rest)) if number == self.heard => {
                    self.heard += 1;
                    return Some(Record::parse(rest.as_bytes()));
                }
                _ => return Some(None),
            }
        }
        (self.unread.len() > LONGEST_LINE).then(|| self.unread.clear()).map(|()| None)
    }
}

impl Verbs {
    #[inline(never)]
    pub(super) fn poll_side(&self) {
        let side = &self.side;
        let mut dials = side.dialer.is_busy();
        for key in side.poller.ready() {
            let index = key as u32 as usize;
            match key {
                ..DIALER => self.listen_to(Peer(key as u32)),
                DIALER => dials = true,
                CONNECTOR => self.poll_connector(),
                FIRST_DEVICE.. => self.take_device_events(&self.rails[index]),
                _ => self.on_wake(&self.rails[index]),
            }
        }
        if dials {
            side.dialer.poll().into_iter().for_each(|(peer, stream)| self.add_line(peer, stream));
        }
        self.rails.iter().for_each(|rail| rail.cache.borrow_mut().tidy());
        let (now, is_connecting) = (sys::clock::coarse(), !side.unconnected.borrow().is_empty());
        if side.looked.replace(now) != now && is_connecting {
            self.tend_unconnected();
        }
        let is_busy = side.dialer.is_busy() || is_connecting || self.closing.get();
        side.polls_left.set(if is_busy { BUSY_POLLS } else { QUIET_POLLS });
    }

    /// The wake-up may be left from an earlier nap, and then this one must not go without.
    fn on_wake(&self, rail: &Rail) {
        rail.channel.drain();
        rail.armed.set(false);
        if self.armed.get() {
            self.arm_rail(rail);
        }
    }

    /// Goes on with the repairs, and looks for silent hosts among those that are waited for.
    fn tend_unconnected(&self) {
        let (side, timeout) = (&self.side, self.side.timeout());
        for peer in Vec::from_iter(side.unconnected.borrow().iter().copied()) {
            if let Some(line) = side.lines.borrow_mut().get_mut(&peer)
                && line
                    .stream
                    .as_ref()
                    .and_then(sys::socket::silence)
                    .is_some_and(|it| it >= timeout)
            {
                let why = format!("its host has not answered for {} s", timeout.as_secs());
                side.break_line(peer, line, why);
            }
            self.link(peer)
                .inspect(|link| self.tend_call(link))
                .inspect(|link| self.pursue_repair(link));
        }
    }

    fn add_line(&self, peer: Peer, stream: TcpStream) {
        if let Err(error) = self.side.poller.add(stream.as_fd(), peer.0.into()) {
            let name = self.roster.name(peer);
            return self
                .roster
                .fail(Error::new(format!("cannot watch the socket to {name}: {error}")));
        }
        self.moved.set(true);
        let mut lines = self.side.lines.borrow_mut();
        if let Some(line) = lines.get_mut(&peer) {
            line.stream.replace(stream).inspect(|old| self.side.poller.remove(old));
            line.unread.clear();
            return line.write(&String::from_iter(line.recent.iter().cloned()));
        }
        lines.insert(peer, Line { stream: Some(stream), ..Line::default() });
        drop(lines);
        self.side.unconnected.borrow_mut().insert(peer);
        self.introduce(peer);
    }

    fn listen_to(&self, peer: Peer) {
        let mut lines = self.side.lines.borrow_mut();
        let Some(line) = lines.get_mut(&peer) else { return };
        self.moved.set(true);
        if let Err(error) = line.read() {
            self.side.break_line(peer, line, error);
        }
        let records: Vec<_> = std::iter::from_fn(|| line.take()).collect();
        line.heard_goodbye |= records.contains(&Some(Record::Goodbye));
        drop(lines);
        for record in records {
            match record {
                Some(record) => self.on_record(peer, record),
                None => self.roster.garbled(peer, "a malformed request for a connection"),
            }
        }
    }

    /// A rank leaves only once each of its peers has said goodbye, which a peer does when its own
    /// work has completed. So no work is ever aimed at a queue pair that is gone.
    pub(super) fn take_leave(&self) -> bool {
        let mut all_left = true;
        for (&peer, line) in self.side.lines.borrow_mut().iter_mut() {
            if self.side.has_ended(peer, line) {
                continue;
            }
            if !line.said_goodbye && self.drain(peer) {
                line.say(&Record::Goodbye);
                line.said_goodbye = true;
            }
            all_left &= line.said_goodbye && line.heard_goodbye;
        }
        all_left
    }

    /// Whether all frames to the peer have arrived. If not, a completion will come.
    fn drain(&self, peer: Peer) -> bool {
        let Some(link) = self.link(peer) else { return true };
        let Some(lane) = link.lane(0).filter(|_| link.repeats.get() == 0) else {
            let is_mending = link.is_interrupted.get() || link.repeats.get() != 0;
            return link.is_lost.get() || !is_mending && self.chores.borrow().is_empty();
        };
        if !lane.posted.borrow().will_drain() {
            let _ = self.write_mailbox(link, true);
        }
        lane.posted.borrow().is_empty()
    }
}
