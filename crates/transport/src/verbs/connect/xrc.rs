//! XRC: one sending queue pair reaches every rank on a remote host's device.
//!
//! Those ranks share a domain. Until our sender for a domain is connected, each of them that we
//! greet makes a receiver for it, and the first to answer is used: waiting for one chosen rank would
//! hold up the others for as long as it stays out of MPI.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use proto::Peer;
use rustc_hash::FxHashMap;
use sys::verbs::{QueuePair, XrcDomain};

use super::{Hello, Record, Step, Trouble, capacity};
use crate::verbs::Verbs;
use crate::verbs::link::{Lane, Link};

pub struct Xrc {
    /// Both by the lowest rank of the remote domain.
    unconnected: RefCell<FxHashMap<Peer, QueuePair>>,
    senders: RefCell<FxHashMap<Peer, Rc<Lane>>>,
    /// By the peer that sends to it.
    receivers: RefCell<FxHashMap<Peer, QueuePair>>,
    /// By peer, the sender that our last hello named.
    offered: RefCell<FxHashMap<Peer, u32>>,
    domain: XrcDomain,
    /// The number of our shared receive queue.
    pub queue: u32,
    /// For each rank, the lowest rank of its domain.
    leaders: Vec<Peer>,
}

impl Xrc {
    pub fn new(domain: XrcDomain, queue: u32, leaders: Vec<Peer>) -> Xrc {
        let (unconnected, senders, receivers, offered) = Default::default();
        Xrc { unconnected, senders, receivers, offered, domain, queue, leaders }
    }

    pub fn receiver_of(&self, peer: Peer) -> Option<u32> {
        self.receivers.borrow().get(&peer).map(QueuePair::number)
    }

    pub fn drop_sender(&self, lane: &Lane) {
        self.senders.borrow_mut().retain(|_, sender| sender.number != lane.number);
    }

    pub fn drop_receiver(&self, peer: Peer) {
        self.receivers.borrow_mut().remove(&peer);
    }
}

impl Verbs {
    /// The number of our sender for the peer's domain, unless that is connected already.
    pub(super) fn unconnected_sender(&self, xrc: &Xrc, peer: Peer) -> Step<Option<u32>> {
        let (leader, rail) = (xrc.leaders[peer.index()], &self.rails[0]);
        xrc.offered.borrow_mut().remove(&peer);
        if xrc.senders.borrow().contains_key(&leader) {
            return Ok(None);
        }
        let number = match xrc.unconnected.borrow_mut().entry(leader) {
            Entry::Occupied(sender) => sender.get().number(),
            Entry::Vacant(place) => {
                let capacity = capacity(&self.plan);
                place
                    .insert(QueuePair::xrc_sender(&rail.domain, &rail.completions, capacity)?)
                    .number()
            }
        };
        xrc.offered.borrow_mut().insert(peer, number);
        Ok(Some(number))
    }

    pub(super) fn make_receiver(&self, xrc: &Xrc, peer: Peer, hello: &Hello) -> Step<Option<u32>> {
        let Some(sender) = hello.ports[0].1 else { return Ok(None) };
        let receiver = QueuePair::xrc_receiver(&xrc.domain)?;
        self.connect_pair(&receiver, 0, hello, (hello.ports[0].0, sender))?;
        xrc.receivers.borrow_mut().insert(peer, receiver);
        Ok(xrc.receiver_of(peer))
    }

    pub(super) fn join_domain(&self, xrc: &Xrc, link: &Link, receiver: Option<u32>) -> Step {
        let leader = xrc.leaders[link.peer.index()];
        // A receiver that was made for an earlier sender is of no use to this one.
        let offered = xrc.offered.borrow_mut().remove(&link.peer);
        let mut unconnected = xrc.unconnected.borrow_mut();
        let is_current = unconnected.get(&leader).is_some_and(|it| Some(it.number()) == offered);
        match (is_current.then(|| unconnected.remove(&leader)).flatten(), receiver) {
            (Some(sender), Some(receiver)) => {
                let hellos = self.connector.hellos.borrow();
                let hello = hellos.get(&link.peer).ok_or(Trouble::OutOfTurn)?;
                self.connect_pair(&sender, 0, hello, (hello.ports[0].0, receiver))?;
                xrc.senders.borrow_mut().insert(leader, self.add_lane(0, sender));
            }
            (None, Some(_)) => self.side.say(link.peer, &Record::Unused),
            (_, None) => {}
        }
        drop(unconnected);
        let lane = xrc.senders.borrow().get(&leader).filter(|it| !it.broken.get()).cloned();
        self.bring_up(link, vec![lane.ok_or(Trouble::SenderGone)?]);
        Ok(())
    }
}
