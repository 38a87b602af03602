//! Asking every host what its ranks are doing, for `verbatim status` and for `--timeout`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::{Duration, Instant};

use status::{Absence, Address, Doing, JobKey, Standing};
use sys::hatch::Hatch;
use sys::process::{Poller, Signal};

use super::{Cause, Head, Stage};
use crate::plan::Plan;
use crate::tree::{Ending, Order};

/// For the hosts' answers, and for a caller to read them.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Census {
    hatch: Option<Hatch>,
    /// While one is under way: until when, and the answers so far.
    taking: Option<(Instant, BTreeMap<u32, Standing>)>,
    callers: Vec<UnixStream>,
    /// The job's time is up, and it ends with this census.
    is_last: bool,
}

impl Census {
    /// A job that cannot be asked still runs.
    pub fn open(&mut self, plan: &Plan, size: usize, poller: &Poller, key: u64) {
        let (job, pid) = (JobKey::new(plan.briefing.job), std::process::id());
        let address = Address { job, rank: None, size: size as u32, pid };
        self.hatch =
            Hatch::open(&address.to_string()).ok().filter(|it| poller.add(it, key).is_ok());
    }

    pub fn note(&mut self, standing: Standing) {
        self.taking.as_mut().map(|(_, answers)| answers.insert(standing.rank, standing));
    }
}

impl Head<'_> {
    pub(super) fn answer_callers(&mut self) {
        let callers = self.census.hatch.as_ref().map_or(Vec::new(), Hatch::callers);
        if !callers.is_empty() {
            self.census.callers.extend(callers);
            self.begin_census();
        }
    }

    pub(super) fn time_out(&mut self) {
        if !std::mem::replace(&mut self.census.is_last, true) {
            self.begin_census();
        }
    }

    fn begin_census(&mut self) {
        if self.census.taking.is_none() {
            self.census.taking = Some((Instant::now() + PATIENCE, BTreeMap::new()));
            self.orders.push_back(Order::Inquire { size: self.spots.len() });
        }
    }

    /// Ends a census that is complete or overdue, or says when it will be overdue.
    pub(super) fn advance_census(&mut self, now: Instant) -> Option<Instant> {
        let (deadline, answers) = self.census.taking.as_mut()?;
        if now < *deadline && answers.len() < self.spots.len() {
            return Some(*deadline);
        }
        let standing = |(rank, spot): (u32, &crate::mapping::Spot)| {
            let doing = answers.remove(&rank).map(|answer| answer.doing);
            let doing = doing.unwrap_or(Doing::Elsewhere(Absence::Unknown));
            Standing { rank, host: self.plan.name_of(spot.host).into(), doing }
        };
        let standings = Vec::from_iter((0..).zip(&self.spots).map(standing));
        self.census.taking = None;
        let programs = self.plan.briefing.recipes.iter().map(|it| it.name.to_string_lossy());
        let answer = status::encode(&(Vec::from_iter(programs).join(" : "), &standings));
        for caller in self.census.callers.drain(..) {
            let _ = reply(caller, answer.clone());
        }
        let limit = self.plan.time_limit.filter(|_| self.census.is_last);
        if let (Some(limit), Stage::Running) = (limit, self.stage) {
            self.verdict.fail(Cause::TimedOut(limit, standings));
            self.verdict.close();
            self.end(Ending::Interrupt { signal: Signal::TERM.0, from_keyboard: false });
        }
        None
    }
}

/// The answer may be more than a socket holds, and the head never waits.
fn reply(mut caller: UnixStream, answer: Vec<u8>) -> io::Result<()> {
    caller.set_write_timeout(Some(PATIENCE))?;
    let builder = thread::Builder::new().name("verbatim-status".into());
    builder.spawn(move || caller.write_all(&answer)).map(drop)
}
