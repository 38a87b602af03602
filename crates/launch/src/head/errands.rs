//! The head's part in dynamic processes: the jobs that its ranks spawn, and the names that they
//! publish. A spawned job's launcher is known by a number past the ranks'.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use boot::Error;
use boot::errand::{self, Bytes, Errand, Reply, Spawn};
use boot::protocol;

use super::employer::Stage as Tie;
use super::{Cause, Head, Stage};
use crate::commission::{self, Assignment};
use crate::failure::{Failure, GENERAL};
use crate::hosts::{self, Allotment, HostId, Place, Slots, Universe};
use crate::tree::Order;

#[derive(Default)]
pub(super) struct Offspring {
    jobs: BTreeMap<usize, Spawned>,
    /// By service, the port and who published it. Only the head of the first job has any.
    names: HashMap<Bytes, (Bytes, usize)>,
}

struct Spawned {
    /// The rank that waits for it to start.
    parent: Option<usize>,
    allotment: Allotment,
    has_failed: bool,
}

impl Offspring {
    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }
}

impl Head<'_> {
    /// The hosts that were named, with this job's ranks on them. Call it once they are seated.
    pub(super) fn survey_universe(&self) -> Universe {
        let place = |host: &hosts::Host| Place {
            login: host.login.clone(),
            slots: 0,
            max_slots: None,
            load: 0,
        };
        let mut places: Vec<_> = self.plan.hosts.iter().map(place).collect();
        for demand in &self.plan.demands {
            for turn in hosts::merged(self.plan.pools[demand.pool].clone()) {
                let survey = self.surveys.get(&turn.host).unwrap_or(&self.surveys[&HostId::HERE]);
                let slots = match (demand.per_host, turn.slots) {
                    (_, Slots::Count(0)) => 0,
                    _ if demand.policy.avoids_here && turn.host == HostId::HERE => 0,
                    (Some(count), _) | (_, Slots::Count(count)) => count,
                    (_, Slots::Cpus) => commission::slots(&survey.machine),
                };
                let place = &mut places[turn.host.0];
                place.slots = place.slots.max(slots.min(turn.max_slots.unwrap_or(slots)));
                place.max_slots = turn.max_slots;
            }
        }
        for place in places.iter_mut().filter(|_| self.plan.is_strict) {
            place.max_slots = Some(place.slots);
        }
        self.spots.iter().for_each(|spot| places[spot.host.0].load += 1);
        Universe(places)
    }

    pub(super) fn run_errand(&mut self, rank: usize, bytes: &[u8]) -> Result<(), Cause> {
        match Errand::decode(bytes).ok_or(Cause::Garbled(rank))? {
            Errand::Spawn(spawn) => {
                if let Err(error) = self.spawn(rank, spawn) {
                    self.reply(rank, &Err(error.report("error")));
                }
            }
            Errand::Started(reply) => {
                let parent = self.offspring.jobs.get_mut(&rank).and_then(|job| job.parent.take());
                self.reply(parent.ok_or(Cause::Garbled(rank))?, &Ok(reply));
            }
            Errand::Failed { status, report, is_attached } => {
                self.on_spawned_failure(rank, Failure { status, report }, is_attached);
            }
            Errand::Ready { port } => {
                self.employer.iter_mut().for_each(|it| it.report_ready(&port))
            }
            Errand::Attached => self.employer.iter_mut().for_each(|it| it.reach(Tie::Attached)),
            Errand::Detached => self.employer.iter_mut().for_each(|it| it.reach(Tie::Detached)),
            about_names => {
                let reply = match &self.employer {
                    Some(employer) => employer.ask(&about_names),
                    None => Ok(Vec::from_iter(self.keep_name(rank, about_names))),
                };
                self.reply(rank, &reply);
            }
        }
        Ok(())
    }

    fn keep_name(&mut self, rank: usize, errand: Errand) -> Option<Bytes> {
        let names = &mut self.offspring.names;
        match errand {
            Errand::Publish { service, port } if !names.contains_key(&service) => {
                names.insert(service, (port, rank)).and(None)
            }
            Errand::Publish { service, .. } | Errand::Lookup { service } => {
                names.get(&service).map(|(port, _)| port.clone())
            }
            Errand::Unpublish { service } => names.remove(&service).and(None),
            _ => None,
        }
    }

    fn spawn(&mut self, rank: usize, spawn: Spawn) -> Result<(), Error> {
        if self.stage != Stage::Running {
            return Err(Error::new("the job is ending"));
        }
        let home = &self.plan.hosts[self.host_of(rank).0].login;
        let root = self.universe.0.iter().position(|place| place.login == *home).unwrap_or(0);
        let allotment = self.universe.allot(&spawn, root)?;
        let assignment = Assignment {
            universe: self.universe.clone(),
            allotment,
            method: Some(self.plan.briefing.method.clone()),
            tag_output: self.plan.tag_output,
        };
        let (commission, allotment) =
            (commission::encode(spawn, &assignment), assignment.allotment);
        if commission.len() > protocol::MAX_PAYLOAD {
            self.universe.free(&allotment);
            return Err(Error::new("there are too many hosts and processes to describe"));
        }
        let jobs = &mut self.offspring.jobs;
        let number = (self.spots.len()..).find(|it| !jobs.contains_key(it)).expect("it is endless");
        jobs.insert(number, Spawned { parent: Some(rank), allotment, has_failed: false });
        self.orders.push_back(Order::Spawn { number, commission });
        Ok(())
    }

    /// Before it has started, that is for the parent to handle.
    fn on_spawned_failure(&mut self, number: usize, failure: Failure, is_attached: bool) {
        let Some(job) = self.offspring.jobs.get_mut(&number) else { return };
        job.has_failed = true;
        match job.parent.take() {
            Some(parent) => self.reply(parent, &Err(failure.report)),
            None if is_attached => self.verdict.fail(failure.into()),
            None => self.verdict.note(failure.into()),
        }
    }

    pub(super) fn on_launcher_ended(&mut self, number: usize, status: i32) {
        let is_silent = |job: &Spawned| !job.has_failed && (status != 0 || job.parent.is_some());
        if self.offspring.jobs.get(&number).is_some_and(is_silent) {
            let how = ExitStatus::from_raw(status);
            let error = Error::new(format!("the launcher of a spawned job has ended ({how})"));
            self.on_spawned_failure(number, Failure::new(GENERAL, error), false);
        }
        self.offspring.names.retain(|_, (_, publisher)| *publisher != number);
        self.offspring.jobs.remove(&number).inspect(|job| self.universe.free(&job.allotment));
    }

    fn reply(&mut self, rank: usize, reply: &Reply) {
        let mut bytes = errand::encode_reply(reply);
        bytes.truncate(protocol::MAX_PAYLOAD);
        self.orders.push_back(Order::Reply { host: self.host_of(rank), rank, bytes });
    }

    fn host_of(&self, rank: usize) -> HostId {
        self.spots.get(rank).map_or(HostId::HERE, |spot| spot.host)
    }
}
