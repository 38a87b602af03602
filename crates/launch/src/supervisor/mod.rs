//! An agent's event loop. It sees its host's ranks from the first start to the last process's end,
//! and carries orders and reports between its superior and its branches.
//!
//! It never blocks on a rank, a host or the reader of the output, so it can always end the job.

mod channel;
mod family;
mod inquiry;
mod orders;
mod ranks;
mod source;
mod streams;

use std::path::Path;
use std::time::Instant;
use std::{io, mem};

use sys::process::{self, Poller, Reaped, Received, Signal, Spawner};

use crate::failure::{Failure, GENERAL};
use crate::guard::{self, GuardLink};
use crate::hosts::{Host, HostId};
use crate::mapping::Machine;
use crate::program;
use crate::start::Starter;
use crate::tree::{BEAT, Branch, Briefing, Order, Report, Survey};
pub(crate) use family::SETTLE;
use family::{Family, Stage};
use ranks::Ranks;
pub(crate) use source::Source;
use streams::Streams;

/// Whom a supervisor answers to: the head on mpiexec's host, and elsewhere the link to a parent.
pub(crate) trait Superior {
    fn report(&mut self, report: Report);
    fn next_order(&mut self) -> Option<Order>;
    /// One of its descriptors is ready.
    fn serve(&mut self);
    /// Called before each wait.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
    /// Called once in each [`BEAT`], in a job that spans hosts.
    fn beat(&mut self) {}
    /// Ends the job if its time is up, or says when it will be.
    fn keep_time(&mut self, _now: Instant) -> Option<Instant> {
        None
    }
    fn interrupted(&mut self, received: Received);
    /// A signal has come that does not end the job.
    fn signalled(&mut self, signal: Signal);
    /// The guard has been killed.
    fn abandoned(&mut self);
    /// Nothing is left running here or below, and all has been reported.
    fn finish(&mut self);
    /// After `finish`, the status to exit with, once all has been written.
    fn status(&self) -> Option<u8>;
}

/// An agent's place in the job.
pub(crate) struct Post<'a> {
    pub briefing: &'a Briefing,
    pub own: &'a Host,
    pub parent: HostId,
    pub machine: Machine,
    pub library_dir: &'a Path,
}

struct Supervisor<'a> {
    job: u128,
    host: HostId,
    poller: &'a Poller,
    link: GuardLink,
    superior: &'a mut dyn Superior,
    branches: Vec<Branch<'a>>,
    starter: Starter<'a>,
    ranks: Ranks<'a>,
    streams: Streams<'a>,
    /// On their way to the superior.
    reports: Vec<Report>,
    stage: Stage,
    inquiry: Option<status::Inquiry>,
    next_beat: Option<Instant>,
    /// Someone wants mpiexec gone, so from this time no host and no reader may keep it.
    give_up: Option<Instant>,
}

/// Does this host's part of the job, and returns the status to exit with.
pub(crate) fn run(
    post: Post<'_>,
    link: GuardLink,
    superior: &mut dyn Superior,
    poller: &Poller,
) -> Result<u8, Failure> {
    let Post { briefing, own, parent, machine, library_dir } = post;
    poller.add(&link.signals, Source::Signals.key())?;
    poller.add(&link, Source::Guard.key())?;
    let spawner = Spawner::new()?;
    let programs = program::find_all(briefing, own, library_dir);
    let file = |program: &program::Program| program.file.clone().into();
    let files = programs.iter().map(|found| found.as_ref().map(file).map_err(Failure::clone));
    let identity =
        sys::host::identity().map(|identity| (identity.boot, identity.network_namespace))?;
    let objections = programs.iter().zip(&briefing.recipes);
    let objections = objections.map(|(found, recipe)| found.as_ref().ok()?.objection(recipe));
    let (files, objections) = (files.collect(), objections.collect());
    let survey = Survey { host: own.id, parent, identity, machine, files, objections };
    let mut reports = vec![Report::Ready(Box::new(survey))];

    let way = &briefing.method.way;
    let started = if own.id == HostId::HERE { 1 } else { way.members(&briefing.hosts).len() };
    let mut branches = Vec::new();
    for hosts in way.branches(&briefing.hosts[started..]) {
        let key = Source::Branch(branches.len()).key();
        match Branch::open(briefing, own, hosts, &spawner, (poller, key)) {
            Ok(branch) => branches.push(branch),
            Err(failure) => reports.push(failure.into()),
        }
    }
    let is_linked = own.id != HostId::HERE || !branches.is_empty();
    let mut supervisor = Supervisor {
        job: briefing.job,
        host: own.id,
        poller,
        link,
        superior,
        branches,
        starter: Starter::new(briefing, own, programs, spawner),
        ranks: Ranks::new(poller),
        streams: Streams::new(own.id, briefing.window, poller)?,
        reports,
        stage: Stage::Running,
        inquiry: None,
        next_beat: is_linked.then(|| Instant::now() + BEAT),
        give_up: None,
    };
    supervisor.work()?;
    Ok(supervisor.conclude()?)
}

impl Supervisor<'_> {
    fn work(&mut self) -> io::Result<()> {
        loop {
            self.start_next()?;
            let deadline = self.advance()?;
            let branches_gone = self.branches.iter().all(|branch| branch.pid().is_none());
            if self.stage == Stage::Over && self.streams.all_closed() && branches_gone {
                return Ok(());
            }
            if self.give_up.is_some_and(|time| Instant::now() >= time) {
                self.give_up = Some(Instant::now() + SETTLE);
                return Ok(());
            }
            self.wait(if self.starter.has_waiting() { Some(Instant::now()) } else { deadline })?;
        }
    }

    /// Waits until the last output and the last words are written.
    fn conclude(&mut self) -> io::Result<u8> {
        // A branch's command may have left a proxy behind, or be what we gave up on.
        process::kill_descendants(&[]);
        self.branches.clear();
        self.drop_output();
        self.superior.finish();
        loop {
            let deadline = self.advance()?;
            if let Some(status) = self.superior.status() {
                return Ok(status);
            }
            if self.give_up.is_some_and(|time| Instant::now() >= time) {
                return Ok(GENERAL);
            }
            self.wait(deadline)?;
        }
    }

    /// Does all that needs no waiting, and says when more will be due.
    fn advance(&mut self) -> io::Result<Option<Instant>> {
        let now = Instant::now();
        if self.stage.deadline().is_some_and(|deadline| now >= deadline) {
            self.enter(self.stage.next(&self.family()));
        }
        if self.next_beat.is_some_and(|beat| now >= beat) {
            self.next_beat = Some(now + BEAT);
            self.superior.beat();
            self.branches.iter_mut().for_each(|branch| branch.beat(&mut self.reports));
        }
        loop {
            mem::take(&mut self.reports)
                .into_iter()
                .for_each(|report| self.superior.report(report));
            let time_up = self.superior.keep_time(now);
            while let Some(order) = self.superior.next_order() {
                self.obey(order)?;
            }
            let mut deadlines = vec![self.stage.deadline(), self.next_beat, self.give_up, time_up];
            deadlines.push(self.advance_inquiry(now));
            for branch in &mut self.branches {
                deadlines.push(branch.advance(&mut self.reports)?);
            }
            self.streams.advance(&mut self.reports)?;
            if self.reports.is_empty() {
                self.superior.flush()?;
                return Ok(deadlines.into_iter().flatten().min());
            }
        }
    }

    fn wait(&mut self, deadline: Option<Instant>) -> io::Result<()> {
        let mut ready = self.poller.wait(deadline)?;
        // The guard's death comes before the loss of the superior, which it may cause.
        ready.sort_by_key(|&key| key != Source::Guard.key());
        for source in ready.into_iter().map(Source::from_key) {
            match source {
                Source::Signals => {
                    while let Some(received) = self.link.signals.take() {
                        self.on_signal(received);
                    }
                }
                Source::Guard => match self.link.receive() {
                    Some(received) => self.on_signal(received),
                    None => {
                        self.poller.remove(&self.link);
                        self.superior.abandoned();
                    }
                },
                Source::Superior => self.superior.serve(),
                Source::Streams => self.streams.serve(&mut self.reports)?,
                Source::Branch(index) => {
                    if let Some(branch) = self.branches.get_mut(index) {
                        branch.serve(&mut self.reports);
                    }
                }
                Source::Rank(index) => self.ranks.serve(index, &mut self.reports),
            }
        }
        Ok(())
    }

    fn on_signal(&mut self, received: Received) {
        match received.signal {
            Signal::CHLD => self.reap(),
            Signal::TTOU => {}
            signal if guard::is_interrupt(signal) => self.superior.interrupted(received),
            signal => self.superior.signalled(signal),
        }
    }

    fn reap(&mut self) {
        while let Reaped::Ended(pid, status) = process::reap() {
            match self.branches.iter_mut().find(|branch| branch.pid() == Some(pid)) {
                Some(branch) => branch.ended(status, &mut self.reports),
                None => {
                    let lack = |rank| self.starter.lack(rank);
                    self.ranks.ended(pid, status, lack, &mut self.reports);
                }
            }
        }
        self.notice_if_alone();
    }

    fn family(&self) -> Family {
        let links = self.branches.iter().filter_map(Branch::pid).collect();
        Family { ranks: self.ranks.running().collect(), links }
    }
}
