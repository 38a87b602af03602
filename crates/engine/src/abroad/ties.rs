//! Holding foreigners, and letting the bridges to them go.

use std::collections::BTreeSet;
use std::rc::Rc;

use proto::Peer;
use rustc_hash::FxHashSet;

use super::bridge::{Bridge, BridgeId, Stage};
use super::{Abroad, Foreigner, Name};
use crate::{Engine, NodeId};

impl Engine {
    /// Whether the peer is of another job. Such a one is never on this node.
    #[inline(always)]
    pub fn is_foreign(&self, peer: Peer) -> bool {
        peer.index() >= self.places.nodes.len()
    }

    /// Unlike a [`Peer`], it is the same everywhere, and so gives an order that all agree on.
    pub fn name_of(&self, peer: Peer) -> Name {
        match self.links.abroad.get() {
            Some(abroad) => abroad.directory.borrow().name_of(peer),
            None => Name { rank: peer.0, ..self.passport.name },
        }
    }

    /// False for a foreigner from which this process has parted.
    pub fn reaches(&self, peer: Peer) -> bool {
        let has_route = |abroad: &Abroad| {
            abroad.foreigners.borrow().get(&peer).is_some_and(|it| it.route().is_some())
        };
        !self.is_foreign(peer) || self.abroad().is_some_and(has_route)
    }

    /// Keeps the routes to the foreigners among `peers`, and says whether there are any.
    pub fn hold(&self, peers: &[Peer]) -> bool {
        let Some(abroad) = self.abroad() else { return false };
        let mut foreigners = abroad.foreigners.borrow_mut();
        for &peer in peers.iter().filter(|&&peer| self.is_foreign(peer)) {
            let unknown = || Foreigner { node: NodeId(peer.0), holds: 0, bridges: Vec::new() };
            foreigners.entry(peer).or_insert_with(unknown).holds += 1;
        }
        peers.iter().any(|&peer| self.is_foreign(peer))
    }

    /// Undoes [`Engine::hold`], and says whether [`Engine::tidy`] may now find work.
    pub fn let_go(&self, peers: &[Peer]) -> bool {
        let Some(abroad) = self.abroad() else { return false };
        let (mut foreigners, mut any_is_free) = (abroad.foreigners.borrow_mut(), false);
        for peer in peers {
            let Some(foreigner) = foreigners.get_mut(peer) else { continue };
            foreigner.holds -= 1;
            any_is_free |= foreigner.holds == 0;
            if foreigner.holds == 0 && foreigner.bridges.is_empty() {
                foreigners.remove(peer);
            }
        }
        any_is_free
    }

    /// Releases the bridges that lead to nobody who is held or `remembered`, and forgets their jobs.
    pub fn tidy(&self, remembered: &FxHashSet<Peer>) {
        let Some(abroad) = self.abroad() else { return };
        for bridge in abroad.all() {
            if !abroad.carries(&bridge, |peer, holds| holds > 0 || remembered.contains(&peer)) {
                abroad.release(&bridge);
            }
        }
        let foreigners = abroad.foreigners.borrow();
        abroad.directory.borrow_mut().keep(foreigners.keys().chain(remembered).copied());
    }

    /// The first half of disconnecting from `peers`. One hold on each is about to end if `lets_go`.
    /// Gives the bridges among them that this process goes on using, and promises to release the rest.
    pub fn plan_parting(&self, peers: &FxHashSet<Peer>, lets_go: bool) -> Parting {
        let mut parting = Parting { kept: Vec::new(), promised: Vec::new() };
        let Some(abroad) = self.abroad() else { return parting };
        let is_here = |peer: &Peer| peers.contains(peer);
        let is_held = |peer, holds| holds > usize::from(lets_go && is_here(&peer));
        for bridge in abroad.all() {
            let is_concerned = bridge.members.iter().any(|it| self.is_foreign(*it) && is_here(it));
            if !is_concerned {
                continue;
            }
            if bridge.stage.get() == Stage::Forming || abroad.carries(&bridge, is_held) {
                parting.kept.push(bridge.id);
            } else {
                bridge.is_promised.set(true);
                let all_take_part = bridge.members.iter().all(is_here);
                parting.promised.push((bridge, all_take_part));
            }
        }
        parting
    }

    /// The second half, given what every process has kept. It waits for the bridges that must now
    /// close, so that neither job needs the other again.
    pub fn part(&self, parting: Parting, kept: &FxHashSet<BridgeId>) {
        let Some(abroad) = self.abroad() else { return };
        let mut closing = Vec::new();
        for (bridge, all_take_part) in parting.promised {
            abroad.release(&bridge);
            bridge.is_promised.set(false);
            bridge.is_excused.set(true);
            closing.extend((all_take_part && !kept.contains(&bridge.id)).then_some(bridge));
        }
        self.wait(|| closing.iter().all(|it| it.stage.get() == Stage::Gone).then_some(()));
    }

    /// Waits until every process that is still connected has let go too.
    pub fn part_from_all(&self) {
        let Some(abroad) = self.abroad() else { return };
        abroad.all().iter().for_each(|bridge| abroad.release(bridge));
        self.wait(|| abroad.bridges.borrow().is_empty().then_some(()));
    }

    /// Whether this job's ranks and the connected ones outnumber the cores of this kernel.
    pub(crate) fn is_crowded_with(&self, abroad: &Abroad) -> bool {
        let bridges = abroad.bridges.borrow();
        let guests = bridges.values().map(|bridge| bridge.guests).sum::<usize>();
        let mut cpus: BTreeSet<_> = self.places.cpus_here.iter().collect();
        cpus.extend(bridges.values().flat_map(|bridge| &bridge.guests_cpus));
        self.places.is_crowded_here || self.places.ranks_here + guests > cpus.len()
    }

    pub(crate) fn abroad(&self) -> Option<&Abroad> {
        self.links.abroad.get().map(Box::as_ref)
    }
}

/// A disconnection that is under way.
pub struct Parting {
    pub kept: Vec<BridgeId>,
    /// Each with whether all of its members take part.
    promised: Vec<(Rc<Bridge>, bool)>,
}

impl Abroad {
    fn all(&self) -> Vec<Rc<Bridge>> {
        self.bridges.borrow().values().cloned().collect()
    }

    /// Whether it is the route to a peer that is wanted, given how often it is held.
    pub(super) fn carries(&self, bridge: &Bridge, is_wanted: impl Fn(Peer, usize) -> bool) -> bool {
        let foreigners = self.foreigners.borrow();
        bridge.members.iter().any(|&peer| {
            foreigners.get(&peer).is_some_and(|it| {
                is_wanted(peer, it.holds) && it.route().is_some_and(|route| route.id == bridge.id)
            })
        })
    }

    pub(super) fn release(&self, bridge: &Rc<Bridge>) {
        if bridge.stage.get() == Stage::InUse {
            bridge.stage.set(Stage::Released);
            self.wake(bridge);
        }
    }
}
