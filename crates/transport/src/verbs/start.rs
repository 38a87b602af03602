//! The second step of start-up, once the job has chosen verbs.

use std::cell::{Cell, OnceCell, RefCell};
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use boot::Error;
use proto::Peer;
use rustc_hash::FxHashMap;
use sys::handover::{self, Giver};
use sys::verbs::XrcDomain;

use super::Verbs;
use super::card::Cards;
use super::connect::{Connector, Method, Xrc};
use super::faults::cannot;
use super::frame::OVERHEAD;
use super::ledger::Stock;
use super::open::{Base, Newcomer, handover_name};
use super::receive::Rings;
use super::side::Side;
use crate::net::{Dialer, Refusal, Roster};

impl Newcomer {
    /// Also gives the warnings that this rank is to print.
    pub fn start(self, cards: &[&[u8]], dialer: Dialer) -> Result<(Verbs, Vec<Error>), Error> {
        let Newcomer { site, mut base, xrc, warnings } = self;
        let (roster, me) = (site.roster.clone(), site.roster.me());
        let cards = Cards::read(cards, &roster)?;

        let ports = cards.rails(me);
        if ports[0] != 0 {
            drop(base);
            base = site.base(ports[0]).map_err(|refusal| refusal.reason)?;
        }
        let Base { cm, mut receives, pools, rail, plan, seal } = base;
        let method = match (cm, xrc.filter(|_| cards.all.iter().all(|card| card.xrc.is_some()))) {
            (Some(cm), _) => Method::Cm(cm),
            (None, None) => Method::Direct,
            (None, Some((_, giver))) => {
                let leaders = domain_leaders(&cards, &roster);
                let file = share_file(&giver, &cards, &leaders, me)
                    .map_err(failed_to("share an XRC domain with this host's other ranks"))?;
                let failed = |error| cannot(format_args!("set up XRC on {}", rail.port), error);
                let domain =
                    XrcDomain::open(rail.domain.context(), Some(file.as_fd())).map_err(failed)?;
                drop(receives);
                let number;
                (receives, number) = domain
                    .shared_queue(&rail.domain, &rail.completions, plan.receives as u32)
                    .map_err(failed)?;
                Method::Xrc(Xrc::new(domain, number, leaders))
            }
        };
        let stripes = if matches!(method, Method::Direct) { site.most_ports } else { 1 };
        let mut warnings = own_to_give(&cards, me, warnings);
        let mut rails = vec![rail];
        for &port in ports.iter().take(stripes).skip(1) {
            match site.stripe_rail(port) {
                Ok(rail) => rails.push(rail),
                // Ports pair up by their order, so none after it will do.
                Err(Refusal { reason, .. }) => {
                    let warning = format!("{} goes on with fewer ports: {reason}", roster.name(me));
                    warnings.push(
                        reason.help().into_iter().fold(Error::new(warning), Error::with_help),
                    );
                    break;
                }
            }
        }

        let first_packet = sys::host::random_u128().map_err(failed_to("get random bytes"))? as u32;
        let connector =
            Connector::new(method, site.settings.verbs_service_level as u8, first_packet);
        let side = Side::new(dialer, &rails, connector.descriptor())
            .map_err(failed_to("watch the RDMA device's descriptors"))?;
        let verbs = Verbs {
            plan,
            fragment: cards.all.iter().fold(plan.buffer, |least, it| least.min(it.buffer))
                - OVERHEAD,
            links: (0..roster.size()).map(|_| OnceCell::new()).collect(),
            due: RefCell::default(),
            lanes: RefCell::default(),
            chores: RefCell::default(),
            stock: RefCell::new(Stock::new(plan.sends, plan.requests)),
            rings: Rings::new(plan.rings, roster.size(), seal),
            bulk: Default::default(),
            landings: Default::default(),
            side,
            connector,
            receives,
            pools,
            rails,
            has_failed_over: Cell::new(false),
            congested: Cell::new(false),
            moved: Cell::new(false),
            armed: Cell::new(false),
            closing: Cell::new(false),
            counters: Default::default(),
            roster,
        };
        // SAFETY: each buffer is posted once, and the fields' order drops the queue before the pools.
        let post = |buffer| unsafe { verbs.pools.post_receive(&verbs.receives, buffer) };
        let posted = (0..plan.receives as u64).try_for_each(post);
        posted.map_err(|error| cannot(format_args!("set up {}", verbs.rails[0].port), error))?;
        Ok((verbs, warnings))
    }
}

/// Of the ranks that have one kind of warning, only the lowest gives it.
fn own_to_give(cards: &Cards, me: Peer, warnings: [Option<Error>; 2]) -> Vec<Error> {
    let is_first =
        |kind: usize| cards.all.iter().position(|it| it.warnings[kind]) == Some(me.index());
    (0..).zip(warnings).filter_map(|(kind, warning)| warning.filter(|_| is_first(kind))).collect()
}

/// For each rank, the lowest that has its frames on the same device of the same host.
fn domain_leaders(cards: &Cards, roster: &Roster) -> Vec<Peer> {
    let mut leaders = FxHashMap::default();
    let leader = |rank: Peer| {
        let device = &cards.all[rank.index()].ports[cards.rails(rank)[0]].device;
        *leaders.entry((roster.host(rank).first, device)).or_insert(rank)
    };
    (0..roster.size() as u32).map(Peer).map(leader).collect()
}

/// A domain is named by a file. One with no path lets no other job into ours.
fn share_file(giver: &Giver, cards: &Cards, leaders: &[Peer], me: Peer) -> io::Result<OwnedFd> {
    let leader = leaders[me.index()];
    if leader != me {
        return handover::take(&handover_name(cards.all[leader.index()].xrc.unwrap_or_default()));
    }
    let file = sys::memory::create(0)?;
    leaders.iter().filter(|&&it| it == me).skip(1).try_for_each(|_| giver.give(file.as_fd()))?;
    Ok(file)
}

fn failed_to(attempt: &'static str) -> impl Fn(io::Error) -> Error {
    move |error| Error::new(format!("cannot {attempt}: {error}"))
}
