//! Meeting the other ranks: one exchange of cards, and a second if the job needs a network.

use std::cell::{Cell, RefCell};
use std::io;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use boot::settings::{NetworkName, Settings};
use boot::{Error, Job};
use proto::{Endpoint, Limits, Peer};
use sys::topology::{Caches, Confinement, Resource, SYSFS};
use transport::net::{Candidates, Carrier, Choice, Network, Roster, Secret};

use crate::abroad::{JobId, Name, Passport};
use crate::card::{self, Card, Unreadable, VERSION};
use crate::links::Links;
use crate::memory::Opening;
use crate::places::{self, Places};
use crate::remote::Remote;
use crate::vigil::Vigil;
use crate::{Engine, say};

impl Engine {
    pub fn join(job: &'static Job, settings: &Settings) -> Result<Engine, Error> {
        let me = Peer(job.rank());
        let opening = Opening::new()?;
        let cpus = sys::topology::allowed_cpus();
        let (sysfs, cpu) = (Path::new(SYSFS), cpus.first().copied().unwrap_or(0));
        let caches = Caches::of(sysfs, cpu);
        let mine = Card {
            host: sys::host::name(),
            identity: sys::host::identity().map_err(cannot("identify this node from /proc"))?,
            shm: settings.shm,
            reliable: settings.reliable,
            network: settings.network,
            check: settings.check,
            contact: opening.contact(),
            rings: settings.shm_rings,
            // What is read from a board cannot be sent again.
            boards: if settings.reliable { 0 } else { settings.shm_boards },
            cache_order: caches.second_level.ilog2() as u8,
            package: match Resource::Package.confinement(sysfs, &[cpu]) {
                Some(Confinement::Within(lowest_cpu)) => lowest_cpu as u16,
                _ => 0,
            },
            expects_gpu: settings.cuda && sys::cuda::is_likely(),
            quota: sys::topology::cpu_quota(),
            cpus: card::runs(&cpus),
            secret: (me == Peer(0))
                .then(new_secret)
                .transpose()
                .map_err(cannot("make a secret"))?,
        };
        let cards = exchange(job, &mine)?;
        let places = Places::new(me, &cards);
        let shm = opening.share(me, &places, &cards, settings)?;

        let mut remote = None;
        if places.node_count > 1 || settings.network != NetworkName::Auto {
            let homes: Vec<_> = cards.iter().map(|card| (card.identity, &*card.host)).collect();
            let (hosts, homes) = places::hosts(&homes);
            let secret = cards[0].secret.ok_or_else(|| garbled(0))?;
            let roster = Rc::new(Roster::new(me, hosts, homes, secret));
            let network = choose_network(job, settings, &roster, &places)?;
            // A job of one node has only checked that the network it names would work.
            if places.node_count > 1 {
                for descriptor in network.descriptors() {
                    shm.watch(descriptor).map_err(cannot("watch the network"))?;
                }
                remote = Some(Box::new(Remote::new(job, roster, network, &places)));
            }
        }
        if settings.verbose && places.node_count == 1 && me == Peer(0) {
            say(&format!("verbatim: {}; shared memory carries every message\n", extent(&places)));
        }

        let links = Links::new(shm, remote, settings.reliable);
        // A message needs room twice, and beside the program's other data.
        let cached = caches.last_level / 4;
        let limits =
            Limits { eager: settings.eager_limit, unexpected: settings.unexpected_budget, cached };
        let endpoint = RefCell::new(Endpoint::new(&links, cards.len(), limits));
        let patience = Duration::from_micros(settings.spin_us as u64);
        let Card { host, identity, cpus, .. } = mine;
        let name = Name { job: JobId(cards[0].contact.token), rank: me.0 };
        let (job_size, node) = (job.size(), places.nodes[me.index()]);
        let passport = Passport { name, job_size, node, host, identity, cpus };
        let (is_shy, settings) = (Cell::new(places.is_crowded_here), settings.clone());
        let vigil = Vigil::new(me, &cards);
        Ok(Engine { me, links, endpoint, places, patience, is_shy, job, passport, settings, vigil })
    }
}

fn new_secret() -> io::Result<Secret> {
    let halves = [sys::host::random_u128()?, sys::host::random_u128()?].map(u128::to_ne_bytes);
    Ok(Secret(std::array::from_fn(|index| halves.as_flattened()[index])))
}

fn exchange(job: &Job, mine: &Card) -> Result<Vec<Card>, Error> {
    let decode = |(rank, bytes): (usize, &Vec<u8>)| match Card::decode(bytes) {
        Ok(card) => check_agreement(rank, &card, mine).map(|()| card),
        Err(Unreadable::Garbled) => Err(garbled(rank)),
        Err(Unreadable::OtherVersion { version, host }) => Err(Error::new(format!(
            "rank {rank} on {host} has Verbatim {version}, but this rank has {VERSION}"
        ))
        .with_help("install the same version on every host")),
    };
    job.exchange(&mine.encode())?.iter().enumerate().map(decode).collect()
}

/// Every other setting concerns one rank alone, or is taken from a node's first rank.
fn check_agreement(rank: usize, theirs: &Card, mine: &Card) -> Result<(), Error> {
    let (name, show): (_, fn(&Card) -> &'static str) = if theirs.shm != mine.shm {
        ("VERBATIM_SHM", |card| if card.shm { "on" } else { "off" })
    } else if theirs.reliable != mine.reliable {
        ("VERBATIM_RELIABLE", |card| if card.reliable { "on" } else { "off" })
    } else if theirs.network != mine.network {
        ("VERBATIM_NETWORK", |card| NetworkName::ALL[card.network as usize].0)
    } else if theirs.check != mine.check {
        ("VERBATIM_CHECK", |card| if card.check { "on" } else { "off" })
    } else {
        return Ok(());
    };
    let (there, host, here) = (show(theirs), &theirs.host, show(mine));
    Err(Error::new(format!(
        "{name} is {there} for rank {rank} on {host}, but {here} for this rank"
    ))
    .with_help("give every rank the same value, for example with mpiexec -genv"))
}

fn choose_network(
    job: &Job,
    settings: &Settings,
    roster: &Rc<Roster>,
    places: &Places,
) -> Result<Network, Error> {
    let candidates = Candidates::open(settings, roster)?;
    let cards = job.exchange(&candidates.card())?;
    let Choice { network, reason, warnings } = candidates.choose(&cards)?;
    if places.node_count > 1 {
        warnings.iter().for_each(|warning| say(&warning.report("warning")));
        if let Some(reason) = reason.filter(|_| settings.verbose) {
            let (extent, network) = (extent(places), network.describe());
            say(&format!("verbatim: {extent}; between nodes: {network}, because {reason}\n"));
        }
    }
    Ok(network)
}

/// Such as `4 ranks on 1 node`.
fn extent(places: &Places) -> String {
    let counted = |count, what| format!("{count} {what}{}", if count == 1 { "" } else { "s" });
    format!("{} on {}", counted(places.nodes.len(), "rank"), counted(places.node_count, "node"))
}

fn garbled(rank: usize) -> Error {
    Error::new(format!("rank {rank} sent start-up data that cannot be read"))
        .with_help("make sure that every rank loads the same Verbatim")
}

pub(crate) fn cannot(what: &'static str) -> impl Fn(io::Error) -> Error {
    move |error| Error::new(format!("cannot {what}: {error}"))
}
