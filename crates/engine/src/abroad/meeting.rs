//! Two groups meet, and every pair of jobs among them that lacks a route gets a bridge.
//!
//! After the passports, there are up to three exchanges: whom each process cannot reach; the cards
//! of the new networks; and whether each has come up. A process that fails goes on taking part, so
//! that all fail together.

use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::AsFd;
use std::rc::Rc;

use boot::Error;
use boot::settings::Settings;
use proto::Peer;
use transport::net::{Candidates, Carrier, Choice, Roster, Secret};

use super::bridge::{Bridge, BridgeId, Stage};
use super::passport::{Passport, garbled};
use super::{Abroad, JobId};
use crate::card::{Reader, Writer};
use crate::join::cannot;
use crate::{Engine, NodeId, places, say};

/// Gives this process's bytes to all of both groups, and returns what each gave, always in one order.
pub type Exchange<'a> = &'a mut dyn FnMut(&[u8]) -> Result<Vec<Vec<u8>>, Error>;

/// What both groups have agreed on. It is new for each meeting.
#[derive(Clone, Copy)]
pub struct Terms {
    pub secret: Secret,
    pub number: u64,
}

/// Who takes part, in the order of the exchanges.
pub struct Guests {
    pub peers: Rc<[Peer]>,
    passports: Vec<Passport>,
}

/// A bridge that this process is to be on.
struct Site {
    other: JobId,
    /// By seat, a place among the guests.
    seated: Vec<usize>,
    roster: Rc<Roster>,
}

impl Engine {
    pub fn passport(&self) -> Vec<u8> {
        self.passport.encode()
    }

    /// Numbers the processes that gave `passports`, and holds them until [`Engine::let_go`].
    pub fn admit(&self, passports: &[&[u8]]) -> Result<Guests, Error> {
        let passports = passports.iter().map(|bytes| Passport::decode(bytes));
        let passports = passports.collect::<Result<Vec<_>, _>>()?;
        if passports.iter().all(|it| it.name.job == self.passport.name.job) {
            let peers = passports.iter().map(|it| Peer(it.name.rank)).collect();
            return Ok(Guests { peers, passports });
        }
        // The others could not be told of this failure.
        let abroad = self.go_abroad().unwrap_or_else(|it| self.job.abort(1, &it.report("error")));
        // Every process of such a disconnection is in it, so it ends unaided.
        self.wait(|| {
            abroad.bridges.borrow().values().all(|it| !it.is_promised.get()).then_some(())
        });
        let enter = |it: &Passport| abroad.directory.borrow_mut().enter(it.name.job, it.job_size);
        let firsts: Vec<Peer> = (passports.iter().map(enter).collect::<Option<_>>())
            .ok_or_else(|| Error::new("this process has met over four billion others"))?;
        let places = || firsts.iter().zip(&passports);
        let peers: Rc<[Peer]> = places().map(|(first, it)| Peer(first.0 + it.name.rank)).collect();
        self.hold(&peers);
        for (peer, (first, passport)) in peers.iter().zip(places()) {
            if let Some(foreigner) = abroad.foreigners.borrow_mut().get_mut(peer) {
                foreigner.node = NodeId(first.0 + passport.node.0);
            }
        }
        Ok(Guests { peers, passports })
    }

    /// Makes sure that all `guests` reach each other. Each of them calls it, and all succeed or none.
    pub fn meet(&self, guests: &Guests, terms: Terms, exchange: Exchange<'_>) -> Result<(), Error> {
        let is_mixed = guests.peers.iter().any(|&peer| self.is_foreign(peer));
        let Some(abroad) = self.abroad().filter(|_| is_mixed) else { return Ok(()) };
        let Some(sites) = self.survey(guests, terms.secret, exchange)? else { return Ok(()) };

        // An XRC domain is handed round a host, which another user's job could not take part in.
        let settings = Settings { verbs_xrc: false, ..self.settings.clone() };
        let candidates = sites.iter().map(|site| Candidates::open(&settings, &site.roster));
        let candidates = candidates.collect::<Result<Vec<_>, _>>();
        let cards = self.agree(exchange, candidates.as_ref().map(|all| cards(&sites, all)))?;

        let mut bridges = Vec::new();
        let started = sites.into_iter().zip(candidates?).try_for_each(|(site, candidates)| {
            let bridge = self.build(site, candidates, guests, &cards, terms.number)?;
            bridges.push(bridge.clone());
            abroad.add(&bridge).map_err(cannot("watch the network to another job"))
        });
        let outcome = started.and_then(|()| self.wait(|| linked(&bridges)));
        if let Err(error) = self.agree(exchange, outcome.as_ref().map(|()| Vec::new())) {
            bridges.iter().for_each(|bridge| abroad.remove(bridge, &mut self.endpoint()));
            return Err(error);
        }
        bridges.iter().for_each(|bridge| abroad.open(bridge));
        Ok(())
    }

    fn go_abroad(&self) -> Result<&Abroad, Error> {
        if let Some(abroad) = self.abroad() {
            return Ok(abroad);
        }
        let congested = self.endpoint().is_congested();
        let abroad = Abroad::new(self.job, self.passport.name.job, congested)
            .and_then(|abroad| self.links.shm.watch(abroad.poller.as_fd()).map(|()| abroad))
            .map_err(cannot("watch the networks to other jobs"))?;
        self.links.is_plain.set(false);
        Ok(self.links.abroad.get_or_init(|| Box::new(abroad)))
    }

    /// The bridges that this process is to be on. `None` if nobody needs any.
    fn survey(
        &self,
        guests: &Guests,
        secret: Secret,
        exchange: Exchange<'_>,
    ) -> Result<Option<Vec<Site>>, Error> {
        let Guests { peers, passports } = guests;
        let unreached = peers.iter().zip(passports).filter(|(peer, _)| !self.reaches(**peer));
        let wanted: BTreeSet<_> = unreached.map(|(_, it)| it.name.job).collect();
        let wishes = exchange(&Vec::from_iter(wanted.iter().flat_map(|it| it.0.to_le_bytes())))?;
        if wishes.iter().all(Vec::is_empty) {
            return Ok(None);
        }
        let (own, mut others) = (self.passport.name.job, BTreeSet::new());
        let mut by_job = BTreeMap::<_, Vec<_>>::new();
        for (place, (passport, wish)) in passports.iter().zip(&wishes).enumerate() {
            let (job, jobs) = (passport.name.job, wish.as_chunks().0.iter());
            for wanted in jobs.map(|bytes| JobId(u128::from_le_bytes(*bytes))) {
                others.extend((job == own).then_some(wanted).or((wanted == own).then_some(job)));
            }
            by_job.entry(job).or_default().push(place);
        }
        let site = |other: JobId| {
            let mut seated = [&by_job[&own][..], by_job.get(&other)?].concat();
            seated.sort_by_key(|&place| passports[place].name);
            let members = || seated.iter().map(|&place| &passports[place]);
            let me = members().position(|it| it.name == self.passport.name)?;
            let (hosts, homes) =
                places::hosts(&Vec::from_iter(members().map(|it| (it.identity, &*it.host))));
            let ranks = members().map(|it| (it.name.rank, it.name.job != own)).collect();
            let roster = Roster::new(Peer(me as u32), hosts, homes, secret).of_two_jobs(ranks);
            Some(Site { other, seated, roster: Rc::new(roster) })
        };
        others.into_iter().map(site).collect::<Option<_>>().map(Some).ok_or_else(garbled)
    }

    fn build(
        &self,
        Site { other, seated, roster }: Site,
        candidates: Candidates,
        guests: &Guests,
        cards: &[Vec<u8>],
        number: u64,
    ) -> Result<Rc<Bridge>, Error> {
        let own = self.passport.name.job;
        let card = |&place: &usize| {
            let is_ours = guests.passports[place].name.job == own;
            card_for(&cards[place], if is_ours { other } else { own })
        };
        let cards: Vec<_> = seated.iter().map(card).collect::<Option<_>>().ok_or_else(garbled)?;
        let Choice { network, reason, warnings } = candidates.choose(&cards)?;
        if !warnings.is_empty() && self.abroad().is_some_and(|it| !it.has_warned.replace(true)) {
            warnings.iter().for_each(|warning| say(&warning.report("warning")));
        }
        if let Some(reason) = reason.filter(|_| self.settings.verbose) {
            say(&format!("verbatim: between two jobs: {}, because {reason}\n", network.describe()));
        }
        let members = seated.iter().map(|&place| &guests.passports[place]);
        let boot = self.passport.identity.boot;
        let near = members.filter(|it| it.name.job == other && it.identity.boot == boot);
        let cpus = near.clone().flat_map(|it| &it.cpus).flat_map(|&(first, n)| first..first + n);
        let neighbours = (near.count(), cpus.collect());
        let id = BridgeId(number ^ (own.0 ^ other.0) as u64);
        let members = seated.iter().map(|&place| guests.peers[place]).collect();
        Ok(Rc::new(Bridge::new(id, roster, network, members, neighbours)))
    }

    /// An exchange that fails everywhere if any process has an error to give.
    fn agree(
        &self,
        exchange: Exchange<'_>,
        mine: Result<Vec<u8>, &Error>,
    ) -> Result<Vec<Vec<u8>>, Error> {
        let mut writer = Writer(Vec::new());
        match mine {
            Ok(bytes) => writer.0.extend([0].into_iter().chain(bytes)),
            Err(error) => {
                writer.bytes(format!("a process on {}: {error}", self.passport.host).as_bytes());
                writer.0.extend(error.help().unwrap_or_default().as_bytes());
            }
        }
        let read = |bytes: Vec<u8>| {
            let mut reader = Reader(&bytes);
            match (reader.text().ok_or_else(garbled)?, reader.0) {
                (complaint, rest) if complaint.is_empty() => Ok(rest.to_vec()),
                (complaint, []) => Err(Error::new(complaint)),
                (complaint, help) => {
                    Err(Error::new(complaint).with_help(String::from_utf8_lossy(help)))
                }
            }
        };
        exchange(&writer.0)?.into_iter().map(read).collect()
    }
}

impl Abroad {
    /// Lets a new bridge be a route.
    fn open(&self, bridge: &Rc<Bridge>) {
        bridge.stage.set(Stage::InUse);
        self.list_last(bridge);
        if !self.carries(bridge, |_, _| true) {
            self.release(bridge);
        }
    }
}

/// Each card follows the job that it is for.
fn cards(sites: &[Site], candidates: &[Candidates]) -> Vec<u8> {
    let mut writer = Writer(Vec::new());
    for (site, candidates) in sites.iter().zip(candidates) {
        writer.number(site.other.0);
        writer.bytes(&candidates.card());
    }
    writer.0
}

fn card_for(cards: &[u8], job: JobId) -> Option<Vec<u8>> {
    let mut reader = Reader(cards);
    let mut cards = std::iter::from_fn(|| Some((JobId(reader.number()?), reader.bytes()?)));
    cards.find(|card| card.0 == job).map(|card| card.1.to_vec())
}

/// Whether this process has its place in each bridge's tree, once that is known.
fn linked(bridges: &[Rc<Bridge>]) -> Option<Result<(), Error>> {
    match bridges.iter().find_map(|bridge| bridge.roster.fault()) {
        Some(fault) => Some(Err(fault.error.clone())),
        None => bridges.iter().all(|bridge| bridge.is_silent()).then_some(Ok(())),
    }
}
