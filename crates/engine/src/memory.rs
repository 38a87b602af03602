//! A node's shared memory. Its first rank makes it, and hands it to the rest.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use boot::Error;
use boot::settings::{LargePath, Settings};
use proto::Peer;
use sys::handover::{self, Giver};
use transport::shm::{Contact, Geometry, Newcomer, Pulling, Shm};

use crate::card::Card;
use crate::join::cannot;
use crate::places::Places;

/// A rank before it knows its node. Any may turn out to be the first, so each is ready to give.
pub struct Opening {
    identity: Newcomer,
    giver: Giver,
}

impl Opening {
    pub fn new() -> Result<Opening, Error> {
        let identity = Newcomer::new().map_err(cannot("open a doorbell socket"))?;
        let giver = Giver::open(&handover_name(identity.contact()))
            .map_err(cannot("open a socket for the other ranks"))?;
        Ok(Opening { identity, giver })
    }

    pub fn contact(&self) -> Contact {
        self.identity.contact()
    }

    pub fn share(
        self,
        me: Peer,
        places: &Places,
        cards: &[Card],
        settings: &Settings,
    ) -> Result<Shm, Error> {
        let card = |peer: &Peer| &cards[peer.index()];
        let contacts: Vec<Contact> = places.neighbours.iter().map(|it| card(it).contact).collect();
        let &Card { rings, boards, cache_order, .. } = card(&places.neighbours[0]);
        let (ranks, crowded) = (contacts.len(), places.is_crowded_here);
        let geometry = Geometry { ranks, crowded, rings, boards, cache: 1 << cache_order };
        let pulling = match settings.shm_large {
            LargePath::Auto => Pulling::Auto,
            LargePath::Pipeline => Pulling::Never,
            LargePath::Cma => Pulling::Always,
        };
        let seat = Peer(places.neighbours.partition_point(|&peer| peer < me) as u32);
        let file = match seat {
            Peer(0) => give(&self.giver, geometry),
            _ => handover::take(&handover_name(contacts[0])),
        };
        file.and_then(|file| {
            Shm::new(self.identity, seat, &contacts, file.as_fd(), geometry, pulling)
        })
        .map_err(|error| no_shared_memory(&error, geometry))
    }
}

fn handover_name(first: Contact) -> String {
    format!("verbatim-memory-{:032x}", first.token)
}

fn give(giver: &Giver, geometry: Geometry) -> io::Result<OwnedFd> {
    let file = sys::memory::create(geometry.node_bytes())?;
    for _ in 1..geometry.ranks {
        giver.give(file.as_fd())?;
    }
    Ok(file)
}

fn no_shared_memory(error: &io::Error, geometry: Geometry) -> Error {
    let size = geometry.node_bytes() >> 20;
    let failure = Error::new(format!("cannot set up {size} MiB of sparse shared memory: {error}"));
    let smaller = "or lower VERBATIM_SHM_RINGS and VERBATIM_SHM_BOARDS";
    match error.kind() {
        io::ErrorKind::FileTooLarge => failure.with_help(format!("raise `ulimit -f`, {smaller}")),
        io::ErrorKind::OutOfMemory => failure.with_help(format!("raise `ulimit -v`, {smaller}")),
        _ => failure,
    }
}
