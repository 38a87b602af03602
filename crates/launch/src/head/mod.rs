//! The one place that sees the whole job. It takes every host's reports, and gives the orders.

mod census;
mod employer;
mod errands;
mod input;
mod seating;
mod verdict;

use std::collections::{BTreeMap, VecDeque};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use std::{io, mem};

use boot::protocol;
use sys::process::{Poller, Received, Signal};

use crate::failure::{Failure, GENERAL};
use crate::hosts::{HostId, Universe};
use crate::mapping::Spot;
use crate::output::{Notice, Relay, Task};
use crate::plan::Plan;
use crate::supervisor::Superior;
use crate::tree::{Ending, Order, Report, Survey};
use census::Census;
pub(crate) use employer::Employer;
use errands::Offspring;
use input::Input;
pub(crate) use input::forward_when_asked;
use seating::Seating;
use verdict::Verdict;
pub(crate) use verdict::{Cause, Phase};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Running,
    Ending,
    /// The status is known, and the last output is being written.
    Concluding(u8),
    Concluded(u8),
}

pub(crate) struct Head<'a> {
    plan: &'a Plan,
    relay: Relay,
    input: Input<'a>,
    orders: VecDeque<Order>,
    stage: Stage,
    began: Instant,
    verdict: Verdict,
    surveys: BTreeMap<HostId, Survey>,
    /// By rank. Empty until every host is ready.
    spots: Vec<Spot>,
    /// What ranks have given to the exchange in progress.
    parts: BTreeMap<usize, Vec<u8>>,
    /// The first rank to end. From then on, no exchange can complete.
    departed: Option<usize>,
    ended: usize,
    universe: Universe,
    offspring: Offspring,
    /// Only a spawned job has one.
    employer: Option<Employer>,
    census: Census,
    poller: &'a Poller,
    key: u64,
}

impl<'a> Head<'a> {
    /// `input` leads to [`forward_when_asked`].
    pub fn new(
        plan: &'a Plan,
        input: UnixStream,
        employer: Option<Employer>,
        poller: &'a Poller,
        key: u64,
    ) -> io::Result<Self> {
        let relay = Relay::start(plan.tag_output, plan.briefing.window)?;
        poller.add(&relay, key)?;
        employer.iter().try_for_each(|employer| poller.add(&employer.link, key))?;
        let input = Input::new(input, poller, key)?;
        let (orders, verdict, surveys, spots, parts) = Default::default();
        let (stage, departed, ended) = (Stage::Running, None, 0);
        Ok(Self {
            plan,
            relay,
            input,
            orders,
            stage,
            began: Instant::now(),
            verdict,
            surveys,
            spots,
            parts,
            departed,
            ended,
            universe: Universe(Vec::new()),
            offspring: Offspring::default(),
            employer,
            census: Census::default(),
            poller,
            key,
        })
    }

    fn start_when_all_are_ready(&mut self) -> Result<(), Failure> {
        let is_ready = |id| self.surveys.contains_key(&id);
        let hosts = &self.plan.briefing.hosts;
        let all_ready =
            self.surveys.len() == hosts.len() && hosts.iter().all(|host| is_ready(host.id));
        if !all_ready || self.stage != Stage::Running {
            return Ok(());
        }
        let seating = Seating::new(self.plan, &self.surveys)?;
        seating.warnings()?.into_iter().for_each(|it| self.relay.send(Task::Say(it.clone())));
        if self.plan.verbose {
            self.relay.send(Task::Say(seating.describe()));
        }
        self.spots.clone_from(&seating.spots);
        self.census.open(self.plan, self.spots.len(), self.poller, self.key);
        self.universe = match &self.plan.heirloom {
            Some(heirloom) => heirloom.universe.clone(),
            None => self.survey_universe(),
        };
        self.orders.extend(seating.orders(self.universe.size()));
        if self.spots[0].host != HostId::HERE {
            self.input.begin(self.spots[0].host)?;
        }
        Ok(())
    }

    fn take(&mut self, report: Report) -> Result<(), Cause> {
        match report {
            Report::Ready(survey) => {
                self.surveys.insert(survey.host, *survey);
                self.start_when_all_are_ready()?;
            }
            Report::Part { rank, bytes } => {
                if bytes.len() > protocol::MAX_PAYLOAD || self.parts.insert(rank, bytes).is_some() {
                    return Err(Cause::Garbled(rank));
                }
                self.advance_exchange()?;
            }
            Report::Errand { rank, bytes } => self.run_errand(rank, &bytes)?,
            Report::Ended { rank, status, .. } if rank >= self.spots.len() => {
                self.on_launcher_ended(rank, status);
            }
            Report::Ended { rank, phase, status } => {
                self.verdict.judge_exit(rank, phase, ExitStatus::from_raw(status));
                self.departed.get_or_insert(rank);
                self.ended += 1;
                self.advance_exchange()?;
            }
            Report::Standing(standing) => self.census.note(*standing),
            Report::Fault(cause) => return Err(cause),
            Report::Output { host, rank, stream, bytes } => {
                self.relay.send(Task::Write { host, rank, stream, bytes });
            }
            Report::InputTaken => self.input.resume().map_err(Failure::from)?,
            Report::Beat | Report::Done => {}
        }
        Ok(())
    }

    fn advance_exchange(&mut self) -> Result<(), Cause> {
        let Some(&waiter) = self.parts.keys().next() else { return Ok(()) };
        if let Some(rank) = self.departed {
            return Err(Cause::Absent { rank, waiter });
        }
        if self.parts.len() == self.spots.len() {
            let answer = protocol::encode_answer(mem::take(&mut self.parts).into_values());
            self.orders.push_back(Order::Answer(answer));
        }
        Ok(())
    }

    fn end(&mut self, ending: Ending) {
        if self.stage == Stage::Running {
            self.stage = Stage::Ending;
        }
        self.orders.push_back(Order::End(ending));
    }

    /// How messages refer to a rank.
    fn name_of(&self, rank: usize) -> String {
        let Some(spot) = self.spots.get(rank) else { return format!("rank {rank}") };
        let program = self.plan.briefing.recipes[spot.appnum].name.display();
        format!("rank {rank} ({program}) on {}", self.plan.name_of(spot.host))
    }
}

impl Superior for Head<'_> {
    fn report(&mut self, report: Report) {
        if let Err(cause) = self.take(report) {
            self.verdict.fail(cause);
        }
        let all_ended =
            self.ended > 0 && self.ended == self.spots.len() && self.offspring.is_empty();
        if self.stage == Stage::Running && (all_ended || self.verdict.is_fatal()) {
            self.end(Ending::Settle);
        }
    }

    fn next_order(&mut self) -> Option<Order> {
        self.orders.pop_front()
    }

    fn serve(&mut self) {
        if let Some(employer) = self.employer.take_if(|employer| employer.is_gone()) {
            self.poller.remove(&employer.link);
            self.abandoned();
        }
        self.orders.extend(self.input.read());
        self.answer_callers();
        for notice in self.relay.notices() {
            match (notice, self.stage) {
                (Notice::Order(order), _) => self.orders.push_back(order),
                (Notice::Finished { lost }, Stage::Concluding(status)) => {
                    self.stage = Stage::Concluded(if lost { status.max(GENERAL) } else { status });
                }
                (Notice::Finished { .. }, _) => {}
            }
        }
    }

    fn keep_time(&mut self, now: Instant) -> Option<Instant> {
        let limit = self.plan.time_limit.filter(|_| self.stage == Stage::Running);
        let mut time_up = limit.and_then(|limit| self.began.checked_add(limit));
        if time_up.take_if(|time_up| now >= *time_up).is_some() {
            self.time_out();
        }
        // epoll cannot wait for longer than 24 days.
        let time_up = time_up.map(|time_up| time_up.min(now + Duration::from_hours(24)));
        self.advance_census(now).into_iter().chain(time_up).min()
    }

    fn interrupted(&mut self, Received { signal, from_keyboard }: Received) {
        self.verdict.fail(Cause::Interrupted(signal.0));
        self.verdict.close();
        self.end(Ending::Interrupt { signal: signal.0, from_keyboard });
    }

    fn signalled(&mut self, signal: Signal) {
        self.orders.push_back(Order::Signal(signal.0));
    }

    fn abandoned(&mut self) {
        self.verdict.fail(Cause::Abandoned);
        self.verdict.close();
        self.end(Ending::Kill);
    }

    fn finish(&mut self) {
        let is_fatal = self.verdict.is_fatal();
        let (mut status, mut report) = mem::take(&mut self.verdict).summary(|it| self.name_of(it));
        if let Some(employer) = &self.employer {
            let failure = Failure { status, report: mem::take(&mut report) };
            let program = self.plan.briefing.recipes[0].name.to_string_lossy();
            status = employer.report_end(failure, is_fatal, &program);
        }
        self.relay.send(Task::Finish(report));
        self.stage = Stage::Concluding(status);
    }

    fn status(&self) -> Option<u8> {
        if let Stage::Concluded(status) = self.stage { Some(status) } else { None }
    }
}
