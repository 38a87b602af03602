//! A network with a clock. Time is in seconds, and each rank has a processor and a link.
//!
//! Data queues for the sender's link and then for the receiver's; the switch between them is never
//! the limit. Offers and acceptances pass the data of landings, as an adapter interleaves packets,
//! but never an eager frame, which would change the order of matching.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use data::{Buffer, Detached};
use proto::{Header, Kind, Landing, Peer, Sent, TransferId, Wire};

/// From the first byte leaving to its arrival.
pub const LATENCY: f64 = 1.5e-6;
/// Processor time to send a packet, and again to receive it or to learn that it has arrived.
pub const OVERHEAD: f64 = 0.25e-6;
/// Bytes a second on a link, in each direction.
pub const BANDWIDTH: f64 = 12.5e9;

pub enum Packet {
    Frame { header: Header, len: usize, terms: Option<Box<[u8]>> },
    Bulk { len: usize, send: TransferId, receive: TransferId },
    Acknowledgement(TransferId),
}

/// One direction of a link: when it is done with all its data, and with its eager frames.
#[derive(Default)]
struct Lane {
    free: Cell<f64>,
    free_of_frames: Cell<f64>,
}

impl Lane {
    /// When a packet that is ready at `now` starts to pass, and when it has passed.
    fn pass(&self, now: f64, packet: &Packet) -> (f64, f64) {
        let occupy = |len: usize| {
            let start = now.max(self.free.get());
            self.free.set(start + len as f64 / BANDWIDTH);
            (start, self.free.get())
        };
        match *packet {
            Packet::Bulk { len, .. } => occupy(len),
            Packet::Frame { len, terms: None, .. } => {
                let (start, end) = occupy(len);
                self.free_of_frames.set(end);
                (start, end)
            }
            _ => {
                let start = now.max(self.free_of_frames.get());
                (start, start)
            }
        }
    }
}

#[derive(Default)]
struct Host {
    clock: Cell<f64>,
    outgoing: Lane,
    incoming: Lane,
    peers: RefCell<BTreeSet<Peer>>,
}

pub struct Arrival {
    pub from: Peer,
    pub to: Peer,
    pub packet: Packet,
    /// Whether it has passed the receiver's link too.
    is_whole: bool,
}

pub struct Network {
    hosts: Vec<Host>,
    /// By time, whose bits sort as it does, and then in the order they were added.
    arrivals: RefCell<BTreeMap<(u64, u64), Arrival>>,
    added: Cell<u64>,
}

impl Network {
    pub fn new(size: usize) -> Network {
        let hosts = (0..size).map(|_| Host::default()).collect();
        Network { hosts, arrivals: RefCell::default(), added: Cell::new(0) }
    }

    pub fn size(&self) -> usize {
        self.hosts.len()
    }

    /// The latest time on any rank's clock.
    pub fn elapsed(&self) -> f64 {
        self.hosts.iter().map(|host| host.clock.get()).fold(0.0, f64::max)
    }

    /// The most ranks that any one has sent to or heard from.
    pub fn most_peers(&self) -> usize {
        self.hosts.iter().map(|host| host.peers.borrow().len()).max().unwrap_or(0)
    }

    /// The next packet to arrive whole. Its receiver's clock moves past it.
    pub fn next_arrival(&self) -> Option<Arrival> {
        loop {
            let ((bits, _), arrival) = self.arrivals.borrow_mut().pop_first()?;
            let (now, host) = (f64::from_bits(bits), &self.hosts[arrival.to.index()]);
            if !arrival.is_whole {
                let (_, end) = host.incoming.pass(now, &arrival.packet);
                self.add(end, Arrival { is_whole: true, ..arrival });
                continue;
            }
            match arrival.packet {
                Packet::Frame { .. } => drop(host.peers.borrow_mut().insert(arrival.from)),
                Packet::Bulk { send, .. } => {
                    let (from, to, packet) =
                        (arrival.to, arrival.from, Packet::Acknowledgement(send));
                    self.add(now + LATENCY, Arrival { from, to, packet, is_whole: true });
                }
                Packet::Acknowledgement(_) => {}
            }
            host.clock.update(|clock| clock.max(now) + OVERHEAD);
            return Some(arrival);
        }
    }

    fn add(&self, time: f64, arrival: Arrival) {
        self.added.update(|added| added + 1);
        self.arrivals.borrow_mut().insert((time.to_bits(), self.added.get()), arrival);
    }
}

/// One rank's end of the network. It carries the lengths of messages, not their bytes.
#[derive(Clone, Copy)]
pub struct Adapter<'n> {
    pub network: &'n Network,
    pub me: Peer,
}

impl Adapter<'_> {
    /// Keeps this rank's processor busy.
    pub fn work(&self, seconds: f64) {
        self.network.hosts[self.me.index()].clock.update(|clock| clock + seconds);
    }

    fn transmit(&self, to: Peer, packet: Packet) {
        let host = &self.network.hosts[self.me.index()];
        self.work(OVERHEAD);
        host.peers.borrow_mut().insert(to);
        let (start, _) = host.outgoing.pass(host.clock.get(), &packet);
        self.network.add(start + LATENCY, Arrival { from: self.me, to, packet, is_whole: false });
    }
}

impl Wire for Adapter<'_> {
    fn fragment(&self, _: Peer, len: usize) -> usize {
        len
    }

    fn send(&self, to: Peer, header: Header, payload: Buffer<'_>) -> Sent {
        let terms = (header.kind != Kind::Eager).then(|| {
            let mut terms: Box<[u8]> = vec![0; payload.len()].into();
            Buffer::from_slice(&mut terms).copy_from(payload);
            terms
        });
        self.transmit(to, Packet::Frame { header, len: payload.len(), terms });
        Sent::Done
    }

    fn is_congested(&self, _: Peer) -> bool {
        false
    }

    fn set_congested(&self, congested: bool) {
        assert!(!congested, "rank {} is past its budget for unexpected messages", self.me.0);
    }

    fn landing(&self, _: Peer, receive: TransferId, _: Detached) -> Option<Landing> {
        Some(Landing([receive.0.into(); _]))
    }

    fn depart(&self, to: Peer, send: TransferId, data: Detached, Landing([receive, ..]): Landing) {
        let (len, receive) = (data.view().len(), TransferId(receive as u32));
        self.transmit(to, Packet::Bulk { len, send, receive });
    }
}
