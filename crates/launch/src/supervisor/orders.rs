//! What the supervisor does on an order.

use std::io;
use std::time::Instant;

use boot::errand::Errand;
use sys::process::Signal;

use super::Supervisor;
use super::family::{INTERRUPT_GRACE, SETTLE, Stage};
use crate::failure::Failure;
use crate::head::Phase;
use crate::hosts::HostId;
use crate::tree::{Ending, Order, Report, Stream};

impl Supervisor<'_> {
    pub(super) fn obey(&mut self, order: Order) -> io::Result<()> {
        self.branches.iter_mut().for_each(|branch| branch.send(&order));
        if order.addressee().is_some_and(|host| host != self.host) {
            return Ok(());
        }
        match order {
            Order::Start { size, universe, seats, .. } if self.stage == Stage::Running => {
                let has_rank_0 = seats.first().is_some_and(|seat| seat.rank == 0);
                let is_fed = has_rank_0 && self.host != HostId::HERE;
                let input = is_fed.then(|| self.streams.open_input()).transpose()?;
                if let Err(failure) = self.starter.assign((size, universe), seats, input) {
                    self.reports.push(failure.into());
                }
                self.leave_group_once_started();
            }
            Order::Answer(answer) => self.ranks.answer(&answer.into(), &mut self.reports),
            Order::Reply { rank, bytes, .. } => self.ranks.reply(rank, bytes, &mut self.reports),
            Order::Spawn { number, commission } if self.stage == Stage::Running => {
                self.start_launcher(number, commission)?;
            }
            Order::Input { bytes, .. } => self.streams.feed(&bytes),
            Order::Credit { cost, .. } => self.streams.credit(cost),
            Order::Close(stream) => self.streams.close(stream, &mut self.reports),
            Order::Signal(number) => match Signal(number) {
                // Away from a terminal, the kernel ignores SIGTSTP.
                Signal::TSTP => self.family().signal(Signal::STOP),
                Signal::CONT => self.family().signal(Signal::CONT),
                signal => self.ranks.running().for_each(|pid| _ = signal.send(pid)),
            },
            Order::Inquire { size } => self.inquire(size),
            Order::End(ending) => self.end(ending),
            Order::Start { .. } | Order::Spawn { .. } | Order::Beat => {}
        }
        Ok(())
    }

    /// Starts one rank, if any is waiting. The others are served in between.
    pub(super) fn start_next(&mut self) -> io::Result<()> {
        match self.starter.start_next() {
            None => return Ok(()),
            Some(Ok(started)) => {
                self.ranks.add(started.rank, started.pid, started.door)?;
                self.streams.add(started.rank, started.output)?;
            }
            Some(Err(failure)) => {
                self.starter.cancel();
                self.reports.push(failure.into());
            }
        }
        self.leave_group_once_started();
        Ok(())
    }

    fn start_launcher(&mut self, rank: usize, commission: Vec<u8>) -> io::Result<()> {
        match self.starter.start_launcher(rank) {
            Ok(started) => {
                self.ranks.add_launcher(rank, started.pid, started.door)?;
                self.streams.add(rank, started.output)?;
                self.ranks.reply(rank, commission, &mut self.reports);
            }
            Err(error) => {
                let Failure { status, report } = error.into();
                let bytes = Errand::Failed { status, report, is_attached: false }.encode();
                self.reports.push(Report::Errand { rank, bytes });
                self.reports.push(Report::Ended { rank, phase: Phase::Finalised, status: 0 });
            }
        }
        Ok(())
    }

    fn leave_group_once_started(&self) {
        if !self.starter.has_waiting() {
            self.link.leave_process_group();
        }
    }

    fn end(&mut self, ending: Ending) {
        self.starter.cancel();
        self.leave_group_once_started();
        let now = Instant::now();
        match ending {
            Ending::Settle if self.stage == Stage::Running => {
                self.stage = Stage::Settling { until: now + SETTLE };
            }
            Ending::Settle => {}
            Ending::Interrupt { signal, from_keyboard } => {
                if !self.stage.is_signalled() {
                    if !from_keyboard || self.host != HostId::HERE {
                        self.family().signal(Signal(signal));
                    } else {
                        self.ranks.launchers().for_each(|pid| _ = Signal(signal).send(pid));
                    }
                    self.enter(Stage::Signalled { until: now + INTERRUPT_GRACE });
                }
                self.give_up.get_or_insert(now + 2 * INTERRUPT_GRACE);
            }
            Ending::Kill => {
                self.family().kill();
                self.enter(Stage::Over);
                self.drop_output();
                self.give_up.get_or_insert(now + INTERRUPT_GRACE);
            }
        }
        self.notice_if_alone();
    }

    pub(super) fn drop_output(&mut self) {
        for stream in [Stream::Output, Stream::Errors] {
            self.streams.close(stream, &mut self.reports);
        }
    }

    /// Skips the waiting once there is nobody left to wait for.
    pub(super) fn notice_if_alone(&mut self) {
        if self.stage.deadline().is_some() && self.ranks.all_ended() && self.family().is_empty() {
            self.enter(Stage::Over);
        }
    }

    pub(super) fn enter(&mut self, stage: Stage) {
        self.ranks.mute();
        if stage == Stage::Over && self.stage != Stage::Over {
            self.ranks.disconnect();
            self.streams.wind_down(&mut self.reports);
        }
        self.stage = stage;
    }
}
