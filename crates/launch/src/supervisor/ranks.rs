//! The launcher's side of [`boot::protocol`]: which of this host's ranks has joined, finalised or
//! ended. What concerns the whole job goes on as a report.

use std::collections::{HashMap, HashSet};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::rc::Rc;

use boot::protocol::{self, GREETING, Malformed, Request};
use sys::process::{self, Pid, Poller};

use super::Source;
use super::channel::{Channel, Incoming};
use crate::failure::{Failure, NOT_FOUND};
use crate::head::{Cause, Phase};
use crate::start;
use crate::tree::Report;

struct Rank {
    /// In the whole job.
    number: usize,
    phase: Phase,
    door: Option<OwnedFd>,
    channel: Option<Channel>,
    /// It is no rank, but the launcher of a spawned job.
    is_launcher: bool,
}

pub(super) struct Ranks<'a> {
    poller: &'a Poller,
    ranks: Vec<Rank>,
    /// Places in `ranks`.
    running: HashMap<Pid, usize>,
    /// Those that launchers have left.
    vacant: Vec<usize>,
    /// They have been signalled, so what they do now says nothing about them.
    muted: bool,
}

impl<'a> Ranks<'a> {
    pub fn new(poller: &'a Poller) -> Self {
        Self {
            poller,
            ranks: Vec::new(),
            running: HashMap::new(),
            vacant: Vec::new(),
            muted: false,
        }
    }

    pub fn add(&mut self, number: usize, pid: Pid, door: OwnedFd) -> io::Result<()> {
        let index = self.ranks.len();
        self.running.insert(pid, index);
        self.poller.add(&door, Source::Rank(index).key())?;
        let (phase, door) = (Phase::Started, Some(door));
        self.ranks.push(Rank { number, phase, door, channel: None, is_launcher: false });
        Ok(())
    }

    pub fn add_launcher(&mut self, number: usize, pid: Pid, socket: OwnedFd) -> io::Result<()> {
        let (index, channel) =
            (self.vacant.pop().unwrap_or(self.ranks.len()), Channel::new(socket)?);
        self.running.insert(pid, index);
        self.poller.add(&channel, Source::Rank(index).key())?;
        let (phase, channel) = (Phase::Finalised, Some(channel));
        let launcher = Rank { number, phase, door: None, channel, is_launcher: true };
        match self.ranks.get_mut(index) {
            Some(place) => *place = launcher,
            None => self.ranks.push(launcher),
        }
        Ok(())
    }

    pub fn launchers(&self) -> impl Iterator<Item = Pid> {
        self.running.iter().filter(|(_, index)| self.ranks[**index].is_launcher).map(|it| *it.0)
    }

    pub fn running(&self) -> impl Iterator<Item = Pid> {
        self.running.keys().copied()
    }

    /// Each rank, its phase, and whether it still runs.
    pub fn phases(&self) -> Vec<(usize, Phase, bool)> {
        let running: HashSet<_> = self.running.values().collect();
        let ranks = self.ranks.iter().enumerate().filter(|(_, rank)| !rank.is_launcher);
        ranks.map(|(index, rank)| (rank.number, rank.phase, running.contains(&index))).collect()
    }

    pub fn all_ended(&self) -> bool {
        self.running.is_empty()
    }

    pub fn mute(&mut self) {
        self.muted = true;
    }

    /// Call once the processes have been collected.
    pub fn disconnect(&mut self) {
        self.running.clear();
        for index in 0..self.ranks.len() {
            self.close_door(index);
            self.close_channel(index);
        }
    }

    /// Notes the end of a child, which may be an adopted orphan and no rank. `lack` is asked why the
    /// loader may have ended a rank.
    pub fn ended(
        &mut self,
        pid: Pid,
        status: ExitStatus,
        lack: impl FnOnce(usize) -> Option<Failure>,
        reports: &mut Vec<Report>,
    ) {
        let Some(index) = self.running.remove(&pid) else { return };
        // Its last words decide what its end means.
        self.serve(index, reports);
        let Rank { number: rank, phase, is_launcher, .. } = self.ranks[index];
        if is_launcher {
            self.close_channel(index);
            self.vacant.push(index);
        } else if status.code() == Some(NOT_FOUND.into()) && !self.muted {
            reports.extend(lack(rank).map(|why| Report::Fault(Cause::Unserved { rank, why })));
        }
        self.report(Report::Ended { rank, phase, status: status.into_raw() }, reports);
    }

    /// Sends every rank the answer to the exchange.
    pub fn answer(&mut self, answer: &Rc<[u8]>, reports: &mut Vec<Report>) {
        for index in 0..self.ranks.len() {
            if let Rank { channel: Some(channel), is_launcher: false, .. } = &mut self.ranks[index]
            {
                channel.set_answer(Rc::clone(answer));
            }
            self.flush(index, reports);
        }
    }

    pub fn reply(&mut self, rank: usize, item: Vec<u8>, reports: &mut Vec<Report>) {
        let is_asker = |it: &Rank| it.number == rank && it.channel.is_some();
        let Some(index) = self.ranks.iter().position(is_asker) else { return };
        if let Some(channel) = &mut self.ranks[index].channel {
            channel.set_answer(protocol::encode_answer([item]).into());
        }
        self.flush(index, reports);
    }

    /// Handles all that a rank has sent, and sends it what is due.
    pub fn serve(&mut self, index: usize, reports: &mut Vec<Report>) {
        self.serve_channel(index, reports);
        while let Some(door) = &self.ranks[index].door {
            let mut greeting = [0; 64];
            match process::receive_socket(door, &mut greeting) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Ok((0, _)) | Err(_) => self.close_door(index),
                Ok((length, socket)) => {
                    // An earlier program of this rank has ended, and may have left words unread.
                    self.serve_channel(index, reports);
                    if let Err(cause) = self.admit(index, &greeting[..length], socket) {
                        self.report(Report::Fault(cause), reports);
                    }
                    self.serve_channel(index, reports);
                }
            }
        }
    }

    fn admit(
        &mut self,
        index: usize,
        greeting: &[u8],
        socket: Option<OwnedFd>,
    ) -> Result<(), Cause> {
        let rank = self.ranks[index].number;
        if !greeting.starts_with(b"Verbatim ") {
            return Err(Cause::Garbled(rank));
        }
        if greeting != GREETING.as_bytes() {
            let version = String::from_utf8_lossy(greeting).into_owned();
            return Err(Cause::WrongVersion { rank, version });
        }
        if self.ranks[index].phase == Phase::Joined {
            return Err(Cause::Lost(rank));
        }
        self.close_channel(index);
        let socket = socket.ok_or_else(|| start::out_of_descriptors(self.ranks.len()))?;
        let channel = Channel::new(socket).map_err(Failure::from)?;
        self.poller.add(&channel, Source::Rank(index).key()).map_err(Failure::from)?;
        self.ranks[index].channel = Some(channel);
        self.ranks[index].phase = Phase::Joined;
        Ok(())
    }

    fn serve_channel(&mut self, index: usize, reports: &mut Vec<Report>) {
        self.flush(index, reports);
        let rank = self.ranks[index].number;
        while let Some(channel) = &mut self.ranks[index].channel {
            let report = match channel.receive() {
                Ok(Incoming::Nothing) => break,
                Ok(Incoming::Request(Request::Finish)) => {
                    self.ranks[index].phase = Phase::Finalised;
                    continue;
                }
                Ok(Incoming::Request(Request::Pause)) => {
                    self.ranks[index].phase = Phase::Started;
                    continue;
                }
                Ok(Incoming::Request(Request::Resume)) => {
                    self.ranks[index].phase = Phase::Joined;
                    continue;
                }
                Ok(Incoming::Request(Request::Exchange(bytes))) => Report::Part { rank, bytes },
                Ok(Incoming::Request(Request::Errand(bytes))) => Report::Errand { rank, bytes },
                Ok(Incoming::Request(Request::Abort { status, report })) => {
                    Failure { status, report }.into()
                }
                Ok(Incoming::Closed) => {
                    self.close_channel(index);
                    if self.ranks[index].phase != Phase::Joined {
                        break;
                    }
                    Report::Fault(Cause::Lost(rank))
                }
                Err(Malformed) => {
                    self.close_channel(index);
                    Report::Fault(Cause::Garbled(rank))
                }
            };
            self.report(report, reports);
        }
    }

    fn flush(&mut self, index: usize, reports: &mut Vec<Report>) {
        if let Some(channel) = &mut self.ranks[index].channel
            && let Some(interest) = channel.flush()
            && let Err(error) = self.poller.change(channel, Source::Rank(index).key(), interest)
        {
            self.report(Failure::from(error).into(), reports);
        }
    }

    fn report(&self, report: Report, reports: &mut Vec<Report>) {
        if !self.muted {
            reports.push(report);
        }
    }

    fn close_door(&mut self, index: usize) {
        if let Some(door) = self.ranks[index].door.take() {
            self.poller.remove(door);
        }
    }

    fn close_channel(&mut self, index: usize) {
        if let Some(channel) = self.ranks[index].channel.take() {
            self.poller.remove(channel);
        }
    }
}
