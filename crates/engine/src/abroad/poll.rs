//! Which bridges a poll looks at. A process may have hundreds, so one that falls idle is armed as if
//! for a nap, and costs nothing until its descriptors have news.

use std::io;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::{Duration, Instant};

use proto::{Endpoint, Wire};
use transport::net::{Carrier, Event};

use super::bridge::{Bridge, BridgeId, Stage};
use super::{Abroad, add_counters};
use crate::links::Links;

/// How long a bridge stays awake unused.
const LINGER: Duration = Duration::from_millis(1);
/// How often the descriptors of the others are looked at.
const SWEEP: Duration = Duration::from_micros(10);
/// How often all are polled, for the sake of their timers.
const ROUND: Duration = Duration::from_millis(100);

impl Abroad {
    pub(super) fn add(&self, bridge: &Rc<Bridge>) -> io::Result<()> {
        bridge.network.set_congested(self.congested.get());
        self.bridges.borrow_mut().insert(bridge.id, bridge.clone());
        self.changed.set(true);
        self.list_last(bridge);
        self.wake(bridge);
        bridge.network.descriptors().into_iter().try_for_each(|it| self.poller.add(it, bridge.id.0))
    }

    pub(super) fn list_last(&self, bridge: &Rc<Bridge>) {
        for peer in &bridge.members {
            if let Some(foreigner) = self.foreigners.borrow_mut().get_mut(peer) {
                foreigner.bridges.retain(|it| it.id != bridge.id);
                foreigner.bridges.push(bridge.clone());
            }
        }
    }

    pub(super) fn remove(&self, bridge: &Bridge, endpoint: &mut Endpoint) {
        bridge.stage.set(Stage::Gone);
        bridge.network.descriptors().into_iter().for_each(|it| self.poller.remove(it));
        self.bridges.borrow_mut().remove(&bridge.id);
        self.awake.borrow_mut().retain(|it| it.id != bridge.id);
        add_counters(&mut self.counters.borrow_mut(), bridge.counters());
        let mut foreigners = self.foreigners.borrow_mut();
        for peer in &bridge.members {
            let Some(foreigner) = foreigners.get_mut(peer) else { continue };
            foreigner.bridges.retain(|it| it.id != bridge.id);
            if foreigner.bridges.is_empty() {
                endpoint.forget(*peer);
                if foreigner.holds == 0 {
                    foreigners.remove(peer);
                }
            }
        }
        self.changed.set(true);
        self.moved.set(true);
    }

    pub(super) fn wake(&self, bridge: &Rc<Bridge>) {
        if bridge.used.replace(Some(Instant::now())).is_none() {
            bridge.network.disarm();
            self.awake.borrow_mut().push(bridge.clone());
        }
    }

    #[inline(never)]
    pub fn take_moved(&self) -> bool {
        self.moved.replace(false)
    }

    /// The poll that comes before the nap is to see every bridge that has news.
    pub fn arm(&self) {
        self.awake.borrow().iter().for_each(|bridge| bridge.network.arm());
        self.next_sweep.set(Instant::now());
    }

    pub fn disarm(&self) {
        self.awake.borrow().iter().for_each(|bridge| bridge.network.disarm());
    }

    /// Says whether a bridge has come or gone since the last call.
    #[inline(never)]
    pub fn poll(&self, links: &Links, endpoint: &mut Endpoint) -> bool {
        let now = Instant::now();
        // Polling may change the list. A bridge that is passed over for that has the next turn.
        for bridge in (0..).map_while(|index| self.awake.borrow().get(index).cloned()) {
            self.serve(&bridge, links, endpoint);
            let is_idle = bridge.used.get().is_some_and(|then| now > then + LINGER);
            if is_idle && bridge.stage.get() != Stage::Gone {
                bridge.used.set(None);
                self.awake.borrow_mut().retain(|it| it.id != bridge.id);
                self.visit(&bridge, links, endpoint);
            }
        }
        if now >= self.next_sweep.get() && self.awake.borrow().len() < self.bridges.borrow().len() {
            self.next_sweep.set(now + SWEEP);
            for id in self.due(now) {
                let bridge = self.bridges.borrow().get(&id).cloned();
                if let Some(bridge) = bridge.filter(|bridge| bridge.used.get().is_none()) {
                    self.visit(&bridge, links, endpoint);
                }
            }
        }
        self.changed.take()
    }

    fn due(&self, now: Instant) -> Vec<BridgeId> {
        if now < self.next_round.get() {
            return self.poller.ready().map(BridgeId).collect();
        }
        self.next_round.set(now + ROUND);
        self.bridges.borrow().keys().copied().collect()
    }

    /// Polls a bridge that is not awake.
    fn visit(&self, bridge: &Rc<Bridge>, links: &Links, endpoint: &mut Endpoint) {
        bridge.network.arm();
        self.serve(bridge, links, endpoint);
    }

    fn serve(&self, bridge: &Rc<Bridge>, links: &Links, endpoint: &mut Endpoint) {
        self.speaking.replace(Some(bridge.clone()));
        bridge.network.poll(|event| on_event(bridge, links, endpoint, event));
        self.speaking.take();
        if bridge.advance() || self.has_failed(bridge) {
            return self.remove(bridge, endpoint);
        }
        let has_moved = bridge.network.take_moved();
        self.moved.update(|moved| moved | has_moved);
        if has_moved || !bridge.is_silent() {
            self.wake(bridge);
        }
    }

    /// Ends the job on a fault, unless this process has done with the bridge.
    fn has_failed(&self, bridge: &Bridge) -> bool {
        let Some(fault) = bridge.roster.fault() else { return false };
        match bridge.stage.get() {
            Stage::Forming => false,
            // Others may still need this process's goodbye.
            Stage::Closing if fault.is_lost_peer() => fault.is_due(),
            _ if bridge.is_excused.get() && fault.is_lost_peer() => true,
            _ if fault.is_due() => {
                let who = bridge.roster.name(bridge.roster.me());
                self.job.abort(1, &fault.error.report(&format!("error: {who}")))
            }
            _ => false,
        }
    }
}

fn on_event(
    bridge: &Bridge,
    links: &Links,
    endpoint: &mut Endpoint,
    event: Event,
) -> ControlFlow<()> {
    links.share_news();
    match event {
        Event::Frame { header, .. } if bridge.takes(&header) => {}
        Event::Frame { from, header, payload } => {
            let peer = bridge.members[from.index()];
            if endpoint.admits(peer, &header, payload) {
                return endpoint.on_frame(links, peer, &header, payload);
            }
            bridge.roster.garbled(from, format!("a frame ({:?}) that fits nothing", header.kind));
        }
        Event::Departed(transfer) | Event::Landed(transfer) => endpoint.on_carried(transfer),
    }
    ControlFlow::Continue(())
}
