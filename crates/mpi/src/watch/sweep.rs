//! Finding out that every rank has stalled, at one and the same time.
//!
//! A host's lowest rank speaks for it, and asks the others at their hatches. Rank 0 asks the other
//! spokesmen over the network. A question stays open until its rank has stalled, so a sweep ends
//! only when each has, and costs next to nothing while one computes.
//!
//! Let two sweeps in a row give equal answers. Each rank then did nothing between its two, so at
//! the moment between the sweeps all had stalled. Each has polled since, so nothing was left in
//! shared memory. If as many frames have been received as sent, nothing was in the network either.

use std::io;
use std::task::Poll;
use std::time::{Duration, Instant};

use engine::Peer;
use status::{Absence, Doing, Question, Stall, Standing};
use sys::socket::Reservation;

use super::{address, report};
use crate::{Mpi, environment};

/// Between two sweeps, and between two questions to a rank that has not stalled.
const PAUSE: Duration = Duration::from_millis(250);
/// After a sweep that has found what is already reported.
const LONG_PAUSE: Duration = Duration::from_secs(10);
/// A warning may be about a job that is only slow. So it waits this long, and each next one twice
/// as long as the last.
const SECONDS_BEFORE_WARNING: u64 = 3;

type Stalls = Vec<Option<Stall>>;

#[derive(Default)]
pub(super) struct Sweeps {
    here: Option<HostSweep>,
    /// Rank 0 wants this host's answers.
    is_asked: bool,
    /// The answers so far, and how many other hosts have yet to give theirs.
    gathering: Option<(Vec<Standing>, usize)>,
    not_before: Option<Instant>,
    previous: Stalls,
    warned_of: Stalls,
    warnings: u32,
    is_retired: bool,
}

impl Sweeps {
    /// The program goes on, and gets its descriptors back.
    pub fn interrupt(&mut self) {
        (self.here, self.not_before) = (None, None);
    }

    pub fn retire(&mut self) {
        *self = Sweeps { is_retired: true, ..Sweeps::default() };
    }

    /// This rank's engine has stood still for long enough.
    pub fn advance(&mut self, mpi: &Mpi, own: impl Fn() -> Standing) {
        let engine = mpi.engine();
        let mut lower = engine.housemates().iter().take_while(|it| it.0 != engine.me());
        // Only `MPI_Finalize` keeps a rank of another host from leaving while it is being called.
        let is_safe = engine.spokesmen().len() == 1 || environment::has_world();
        if self.is_retired || !is_safe || !lower.all(|&(_, pid)| has_left(mpi, pid)) {
            return;
        }
        if engine.spokesmen()[1..].contains(&engine.me()) {
            self.is_asked |= !engine.take_remarks().is_empty();
            if self.is_asked
                && let Some(standings) = self.sweep_host(mpi, own)
            {
                self.is_asked = false;
                engine.remark(Peer(0), status::encode(&standings));
            }
        } else {
            self.lead(mpi, own);
        }
        engine.flush_remarks();
    }

    fn sweep_host(&mut self, mpi: &Mpi, own: impl Fn() -> Standing) -> Option<Vec<Standing>> {
        if !self.here.get_or_insert_with(|| HostSweep::new(mpi)).advance(mpi) {
            return None;
        }
        let own = Some(own()).filter(|own| own.stall().is_some())?;
        let mut standings = self.here.take()?.answers;
        standings.push(own);
        Some(standings)
    }

    fn lead(&mut self, mpi: &Mpi, own: impl Fn() -> Standing) {
        let engine = mpi.engine();
        if self.gathering.is_none()
            && self.not_before.is_none_or(|time| Instant::now() >= time)
            && let Some(standings) = self.sweep_host(mpi, own)
        {
            let others = &engine.spokesmen()[1..];
            others.iter().for_each(|&spokesman| engine.remark(spokesman, vec![0]));
            self.gathering = Some((standings, others.len()));
        }
        if let Some((standings, awaited)) = &mut self.gathering {
            for (_, answer) in engine.take_remarks() {
                standings.extend(status::decode::<Vec<Standing>>(&answer).unwrap_or_default());
                *awaited = awaited.saturating_sub(1);
            }
        }
        if let Some((mut standings, _)) = self.gathering.take_if(|it| it.1 == 0) {
            standings.sort_by_key(|standing| standing.rank);
            let pause = self.judge(mpi, &standings);
            self.not_before = Some(Instant::now() + pause);
        }
    }

    /// Gives the time until the next sweep.
    fn judge(&mut self, mpi: &Mpi, standings: &[Standing]) -> Duration {
        let earlier =
            std::mem::replace(&mut self.previous, standings.iter().map(Standing::stall).collect());
        let job = mpi.job.get().expect("it has been joined");
        if !is_deadlock(&earlier, &self.previous, job.size()) {
            return PAUSE;
        }
        let mut stalls = self.previous.iter().flatten();
        if stalls.all(|stall| stall.reprieve.is_none()) {
            job.abort(report::STATUS, &report::deadlock(mpi, standings));
        }
        if self.warned_of == self.previous {
            return LONG_PAUSE;
        }
        let seconds = standings.iter().filter_map(|it| Some(it.call()?.seconds)).min();
        if seconds >= Some(SECONDS_BEFORE_WARNING << self.warnings) {
            self.warnings += 1;
            self.warned_of.clone_from(&self.previous);
            report::say(&report::deadlock(mpi, standings));
        }
        PAUSE
    }
}

/// A stall of `None` is that of a rank that has exited.
fn is_deadlock(first: &[Option<Stall>], second: &[Option<Stall>], ranks: u32) -> bool {
    let total = |count: fn(&Stall) -> u64| second.iter().flatten().map(count).sum::<u64>();
    first == second
        && second.len() == ranks as usize
        && total(|it| it.sent) == total(|it| it.received)
}

/// Only sessions let a rank exit before the others have finalised. With a network, its counts of
/// frames would be gone with it.
fn has_left(mpi: &Mpi, pid: u32) -> bool {
    mpi.membership.has_had_sessions() && mpi.engine().is_one_node() && sys::process::is_gone(pid)
}

struct Housemate {
    peer: Peer,
    pid: u32,
    question: Option<Question>,
    not_before: Instant,
}

/// The other ranks of this host.
struct HostSweep {
    open: Vec<Housemate>,
    answers: Vec<Standing>,
    _descriptors: Reservation,
}

impl HostSweep {
    fn new(mpi: &Mpi) -> HostSweep {
        let (engine, not_before) = (mpi.engine(), Instant::now());
        let others = engine.housemates().iter().filter(|it| it.0 != engine.me());
        let open = others.map(|&(peer, pid)| Housemate { peer, pid, question: None, not_before });
        let open = Vec::from_iter(open);
        let _descriptors = sys::socket::reserve_descriptors(open.len());
        HostSweep { open, answers: Vec::new(), _descriptors }
    }

    /// Says whether all have stalled.
    fn advance(&mut self, mpi: &Mpi) -> bool {
        self.open.retain_mut(|housemate| {
            let answer = housemate.advance(mpi);
            answer.map(|answer| self.answers.push(answer)).is_none()
        });
        self.open.is_empty()
    }
}

impl Housemate {
    fn advance(&mut self, mpi: &Mpi) -> Option<Standing> {
        if let Some(question) = &mut self.question {
            let Poll::Ready(answer) = question.poll() else { return None };
            self.question = None;
            return answer.filter(|it| it.rank == self.peer.0 && it.stall().is_some());
        }
        if Instant::now() < self.not_before {
            return None;
        }
        self.not_before = Instant::now() + PAUSE;
        match Question::ask(address(mpi, self.peer, self.pid)) {
            Ok(question) => {
                self.question = Some(question);
                // Both then take short naps for a while.
                mpi.engine().wake(self.peer);
                mpi.engine().nudge();
                None
            }
            Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
                let (host, doing) = (sys::host::name(), Doing::Elsewhere(Absence::Exited));
                has_left(mpi, self.pid).then_some(Standing { rank: self.peer.0, host, doing })
            }
            Err(_) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stalls<const N: usize>(each: [(u64, u64, u64); N]) -> [Option<Stall>; N] {
        each.map(|(stint, sent, received)| Some(Stall { stint, sent, received, reprieve: None }))
    }

    #[test]
    fn it_takes_two_equal_sweeps_of_every_rank_and_an_empty_network() {
        let still = stalls([(5, 3, 1), (8, 1, 3)]);
        assert!(is_deadlock(&still, &still, 2));
        assert!(!is_deadlock(&[], &still, 2));
        assert!(!is_deadlock(&still, &still, 3));
        assert!(!is_deadlock(&stalls([(5, 3, 1), (7, 1, 3)]), &still, 2));
        let in_flight = stalls([(5, 3, 1), (8, 1, 2)]);
        assert!(!is_deadlock(&in_flight, &in_flight, 2));
    }
}
