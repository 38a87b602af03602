//! Every rank's host and CPUs, from the plan and what the hosts have said of themselves. What can
//! be wrong on many hosts is found here, and so is reported once and before any rank starts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use boot::Error;
use sys::topology::Cpu;

use crate::failure::{Failure, GENERAL};
use crate::hosts::HostId;
use crate::mapping::{self, Spot, Unmapped};
use crate::placement::{self, Bound, list};
use crate::plan::Plan;
use crate::program::Objection;
use crate::tree::{Order, Seat, Survey};

pub(super) struct Seating<'a> {
    plan: &'a Plan,
    surveys: &'a BTreeMap<HostId, Survey>,
    /// By rank, as are the next three. Never empty.
    pub spots: Vec<Spot>,
    files: Vec<&'a Path>,
    bound: Vec<Bound>,
    /// Its place among the ranks that share its CPUs, and their number.
    local: Vec<(usize, usize)>,
    /// The ranks of each surveyed host.
    ranks: BTreeMap<HostId, Vec<usize>>,
}

impl<'a> Seating<'a> {
    pub fn new(plan: &'a Plan, surveys: &'a BTreeMap<HostId, Survey>) -> Result<Self, Failure> {
        let unsurveyed = || Failure::new(GENERAL, Error::new("a host has not described itself"));
        let machine = |id| surveys.get(&HostId(id)).map(|survey| survey.machine.clone());
        let machines: Vec<_> = (0..plan.hosts.len()).map(machine).collect();
        let spots =
            mapping::map(&plan.pools, &plan.demands, &machines).map_err(|why| match why {
                Unmapped::Impossible(error) => Failure::usage(error),
                Unmapped::Unsurveyed => unsurveyed(),
            })?;

        let mut ranks: BTreeMap<_, _> = surveys.keys().map(|&host| (host, Vec::new())).collect();
        let mut files = Vec::with_capacity(spots.len());
        for (rank, spot) in spots.iter().enumerate() {
            let file = surveys.get(&spot.host).and_then(|survey| survey.files.get(spot.appnum));
            files.push(Path::new(file.ok_or_else(unsurveyed)?.as_ref().map_err(Failure::clone)?));
            ranks.entry(spot.host).or_default().push(rank);
        }

        // A host that goes by two names has two agents, but only one set of CPUs.
        let mut nodes = BTreeMap::<_, (HostId, Vec<usize>)>::new();
        for (host, survey) in surveys {
            let node = nodes.entry((&survey.identity, &survey.machine.cpus));
            node.or_insert((*host, Vec::new())).1.extend(&ranks[host]);
        }
        let (mut bound, mut local) = (vec![None; spots.len()], vec![(0, 0); spots.len()]);
        for ((_, cpus), (host, mut ranks)) in nodes {
            ranks.sort_unstable();
            let layouts: Vec<_> =
                ranks.iter().map(|&rank| plan.layouts[spots[rank].appnum]).collect();
            let sets = placement::arrange(cpus, &layouts).map_err(|error| {
                let message = format!("cannot bind the ranks on {}: {error}", plan.name_of(host));
                Failure::usage(Error::new(message).with_help(error.help().unwrap_or_default()))
            })?;
            for (place, (&rank, set)) in ranks.iter().zip(sets).enumerate() {
                (bound[rank], local[rank]) = (set, (place, ranks.len()));
            }
        }
        Ok(Self { plan, surveys, spots, files, bound, local, ranks })
    }

    /// What the hosts have against the programs that they are to run, each said once.
    pub fn warnings(&self) -> Result<BTreeSet<&'a String>, Failure> {
        let has_company = self.spots.len() > 1 || self.plan.heirloom.is_some();
        let objection =
            |spot: &Spot| self.surveys[&spot.host].objections.get(spot.appnum)?.as_ref();
        let judge = |objection: &'a Objection| match &objection.refusal {
            Some(refusal) if has_company => Err(refusal.clone()),
            _ => Ok(&objection.warning),
        };
        self.spots.iter().filter_map(objection).map(judge).collect()
    }

    pub fn orders(&self, universe: usize) -> impl Iterator<Item = Order> {
        let seat = |&rank: &usize| Seat {
            rank,
            appnum: self.spots[rank].appnum,
            local_rank: self.local[rank].0,
            local_size: self.local[rank].1,
            cpus: self.bound[rank].as_ref().map(|set| set.iter().map(|cpu| cpu.id).collect()),
        };
        // This host comes last, so that the others are told before it gets busy.
        self.ranks.iter().rev().map(move |(&host, ranks)| Order::Start {
            host,
            size: self.spots.len(),
            universe,
            seats: ranks.iter().map(seat).collect(),
        })
    }

    /// For `-v`.
    pub fn describe(&self) -> String {
        let ids = |cpus: &[Cpu]| list(cpus.iter().map(|cpu| cpu.id));
        let mut text = format!("mpiexec: job of size {}\n", self.spots.len());
        for (&host, Survey { parent, machine, .. }) in self.surveys {
            let start = match self.plan.hosts.get(parent.0).filter(|_| host != HostId::HERE) {
                Some(parent) => {
                    let program = self.plan.briefing.method.way.program();
                    format!("started by {program} from {}", parent.login.name)
                }
                None if self.ranks[&host].is_empty() => continue,
                None => "this host".into(),
            };
            let (name, cores) = (self.plan.name_of(host), placement::core_count(&machine.cpus));
            text += &format!(
                "  {name}: {start}; allowed CPUs {} (cores: {cores})\n",
                ids(&machine.cpus)
            );
            for &rank in &self.ranks[&host] {
                let place = match &self.bound[rank] {
                    Some(set) => format!("bound to CPUs {}", ids(set)),
                    None => "not bound".into(),
                };
                text += &format!("    rank {rank}: {place}: {}\n", self.files[rank].display());
            }
        }
        text
    }
}
