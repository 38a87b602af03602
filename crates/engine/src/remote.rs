//! What a job of several nodes adds to the engine: its network, when to poll that, and its faults.

use std::cell::{Cell, Ref, RefCell};
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::{Duration, Instant};

use boot::Job;
use data::Buffer;
use proto::{Endpoint, Header, Peer, Sent, Wire};
use transport::net::{Carrier, Counter, Event, Fault, Network, Roster};

use crate::aside::Aside;
use crate::links::{Links, Route};
use crate::places::Places;

/// While shared memory is the busy one, a network whose polls are system calls gets one this often.
const SELDOM: Duration = Duration::from_micros(10);

/// Which moved last, and so is likely to move next.
#[derive(Clone, Copy)]
enum Busier {
    Network,
    /// With when the network is next polled.
    SharedMemory(Instant),
}

pub struct Remote {
    job: &'static Job,
    roster: Rc<Roster>,
    /// Gone once it is closed.
    network: RefCell<Option<Network>>,
    /// By peer, its number within this node; and the reverse.
    seats: Box<[Option<Peer>]>,
    neighbours: Box<[Peer]>,
    /// Whether polls of the network can slow shared memory down.
    is_rationed: bool,
    busier: Cell<Busier>,
    is_closing: Cell<bool>,
    pub aside: Aside,
}

impl Remote {
    pub fn new(job: &'static Job, roster: Rc<Roster>, network: Network, places: &Places) -> Remote {
        let neighbours = places.neighbours.clone();
        let seat = |peer| neighbours.binary_search(&peer).ok().map(|seat| Peer(seat as u32));
        Remote {
            job,
            seats: (0..roster.size() as u32).map(Peer).map(seat).collect(),
            is_rationed: network.polls_the_kernel() && neighbours.len() > 1,
            neighbours,
            roster,
            network: RefCell::new(Some(network)),
            busier: Cell::new(Busier::Network),
            is_closing: Cell::new(false),
            aside: Aside::default(),
        }
    }

    /// `None` for a peer of another job.
    #[inline(always)]
    pub fn route(&self, peer: Peer) -> Option<Route<'_>> {
        Some(self.seats.get(peer.index())?.map_or(Route::Far(self), Route::Near))
    }

    #[inline(always)]
    pub fn network(&self) -> Ref<'_, Network> {
        Ref::map(self.network.borrow(), |it| it.as_ref().expect("MPI is not finalised"))
    }

    #[inline(never)]
    pub fn send(&self, to: Peer, header: Header, payload: Buffer<'_>) -> Sent {
        self.busier.set(Busier::Network);
        self.aside.count_sent(self.network().send(to, header, payload))
    }

    #[inline(never)]
    pub fn take_moved(&self) -> bool {
        let moved = self.network().take_moved();
        if moved {
            self.busier.set(Busier::Network);
        }
        moved && !self.aside.is_hushed()
    }

    pub fn arm(&self) {
        self.busier.set(Busier::Network);
        self.network().arm();
    }

    #[inline(never)]
    pub fn progress(&self, links: &Links, endpoint: &mut Endpoint) {
        links.poll_node(endpoint, |seat| self.peer_at(seat));
        if !self.is_rationed || self.is_networks_turn(links.shm.has_moved()) {
            self.network().poll(|event| self.on_event(links, endpoint, event));
        }
        if endpoint.has_backlog() {
            endpoint.flush(links);
        }
        if let Some(fault) = self.roster.fault() {
            self.on_fault(fault);
        }
    }

    fn is_networks_turn(&self, memory_has_moved: bool) -> bool {
        let is_due = match self.busier.get() {
            Busier::Network if !memory_has_moved => return true,
            Busier::Network => true,
            Busier::SharedMemory(due) => Instant::now() >= due,
        };
        if is_due {
            self.busier.set(Busier::SharedMemory(Instant::now() + SELDOM));
        }
        is_due
    }

    #[inline]
    fn on_event(&self, links: &Links, endpoint: &mut Endpoint, event: Event) -> ControlFlow<()> {
        links.share_news();
        match event {
            Event::Frame { from, header, payload } if self.aside.takes(from, &header, payload) => {}
            Event::Frame { from, header, payload } if endpoint.admits(from, &header, payload) => {
                return endpoint.on_frame(links, from, &header, payload);
            }
            Event::Frame { from, header, .. } => {
                self.roster.garbled(from, format!("a frame ({:?}) that fits nothing", header.kind));
            }
            Event::Departed(transfer) | Event::Landed(transfer) => endpoint.on_carried(transfer),
        }
        ControlFlow::Continue(())
    }

    #[cold]
    fn on_fault(&self, fault: &Fault) {
        if fault.is_due() && !(fault.is_lost_peer() && self.is_closing.get()) {
            let who = self.roster.name(self.roster.me());
            self.job.abort(1, &fault.error.report(&format!("error: {who}")));
        }
    }

    /// Whether the network is open, and has reported no fault.
    pub fn is_sound(&self) -> bool {
        !self.is_closing.get() && self.roster.fault().is_none()
    }

    pub fn peer_at(&self, seat: Peer) -> Peer {
        self.neighbours[seat.index()]
    }

    /// Says whether the peers have been taken leave of.
    pub fn close(&self) -> bool {
        self.is_closing.set(true);
        self.network().close()
    }

    pub fn counters(&self) -> Vec<Counter> {
        self.network.borrow().as_ref().map_or(Vec::new(), |network| network.counters())
    }

    /// Gives back what the closed network holds.
    pub fn finish(&self) {
        self.network.take();
    }
}
