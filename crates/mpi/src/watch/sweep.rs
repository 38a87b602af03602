//! Finding out that every rank has stalled, at one and the same time.
//!
//! A host's lowest rank speaks for it, and asks the others at their hatches. The spokesmen form a tree
//! under rank 0, and ask each other over the network. A question stays open until its rank has
//! stalled, so a sweep ends only when each has, and costs next to nothing while one computes.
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

const FANOUT: usize = 8;
/// No encoded answer is as short as these.
const QUESTION: &[u8] = b"?";
const FAREWELL: &[u8] = b".";

type Stalls = Vec<Option<Stall>>;

#[derive(Default)]
pub(super) struct Sweeps {
    here: Option<HostSweep>,
    /// The parent wants the answers of this host and of those below it.
    is_asked: bool,
    /// The answers so far, and how many children have yet to give theirs.
    gathering: Option<(Vec<Standing>, usize)>,
    not_before: Option<Instant>,
    previous: Stalls,
    warned_of: Stalls,
    warnings: u32,
    is_retired: bool,
    farewells: usize,
}

impl Sweeps {
    /// The program goes on, and gets its descriptors back.
    pub fn interrupt(&mut self) {
        (self.here, self.not_before) = (None, None);
    }

    /// Says the last word to this rank's parent and children.
    pub fn retire(&mut self, mpi: &Mpi) {
        self.is_retired = true;
        Branch::of_this(mpi).neighbours().for_each(|it| mpi.engine().remark(it, FAREWELL.into()));
    }

    /// Whether the last words have been said and heard.
    pub fn has_parted(&mut self, mpi: &Mpi) -> bool {
        let branch = Branch::of_this(mpi);
        self.listen(mpi, branch.parent);
        mpi.engine().flush_remarks() && self.farewells == branch.neighbours().count()
    }

    fn listen(&mut self, mpi: &Mpi, parent: Option<Peer>) {
        for (from, remark) in mpi.engine().take_remarks() {
            if remark == FAREWELL {
                self.farewells += 1;
            } else if Some(from) == parent {
                self.is_asked |= remark == QUESTION;
            } else if let Some((standings, awaited)) = &mut self.gathering {
                standings.extend(status::decode::<Vec<Standing>>(&remark).unwrap_or_default());
                *awaited = awaited.saturating_sub(1);
            }
        }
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
        let branch = Branch::of_this(mpi);
        self.listen(mpi, branch.parent);
        let is_due = match branch.parent {
            Some(_) => self.is_asked,
            None => self.not_before.is_none_or(|time| Instant::now() >= time),
        };
        if self.gathering.is_none()
            && is_due
            && let Some(standings) = self.sweep_host(mpi, own)
        {
            branch.children.iter().for_each(|&child| engine.remark(child, QUESTION.into()));
            (self.is_asked, self.gathering) = (false, Some((standings, branch.children.len())));
        }
        match (self.gathering.take_if(|it| it.1 == 0), branch.parent) {
            (None, _) => {}
            (Some((standings, _)), Some(parent)) => {
                engine.remark(parent, status::encode(&standings))
            }
            (Some((mut standings, _)), None) => {
                standings.sort_by_key(|standing| standing.rank);
                let pause = self.judge(mpi, &standings);
                self.not_before = Some(Instant::now() + pause);
            }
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

/// Begins to connect to the hosts that this rank may have to ask. Were that left until it stalls, it
/// would often be tried while the network is down, and a first connection that fails ends the job.
pub(super) fn call_children(mpi: &Mpi) {
    let engine = mpi.engine();
    let Branch { children, .. } = Branch::of_this(mpi);
    children.iter().for_each(|&child| engine.remark(child, Vec::new()));
    engine.flush_remarks();
}

#[derive(Debug, Default, PartialEq)]
struct Branch<'a> {
    parent: Option<Peer>,
    children: &'a [Peer],
}

impl Branch<'_> {
    fn of_this(mpi: &Mpi) -> Branch<'_> {
        Branch::of(mpi.engine().spokesmen(), mpi.engine().me())
    }

    fn neighbours(&self) -> impl Iterator<Item = Peer> {
        self.parent.into_iter().chain(self.children.iter().copied())
    }

    fn of(spokesmen: &[Peer], me: Peer) -> Branch<'_> {
        let Ok(place) = spokesmen.binary_search(&me) else { return Branch::default() };
        let later = spokesmen.get(place * FANOUT + 1..).unwrap_or_default();
        let parent = place.checked_sub(1).map(|place| spokesmen[place / FANOUT]);
        Branch { parent, children: &later[..later.len().min(FANOUT)] }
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
    fn each_spokesman_but_the_first_is_its_parents_child_alone() {
        let spokesmen = Vec::from_iter((0..100).map(|host| Peer(host * 3)));
        let branches = || spokesmen.iter().map(|&it| (it, Branch::of(&spokesmen, it)));
        for (me, Branch { parent, .. }) in branches() {
            let askers = branches().filter(|(_, it)| it.children.contains(&me)).map(|it| it.0);
            assert_eq!(Vec::from_iter(askers), Vec::from_iter(parent));
            assert_eq!(parent.is_none(), me == Peer(0));
        }
        assert_eq!(Branch::of(&spokesmen, Peer(1)), Branch::default());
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
