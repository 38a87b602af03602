//! Connecting two ranks.
//!
//! ```text
//! each side   Hello  ->     on the peer's Hello: make ready to receive, and answer  Ready  ->
//!                           on the peer's Ready: send
//! ```
//!
//! Both sides do the same, so it does not matter who dialled, or whether both did.

mod cm;
mod record;
mod xrc;

use std::cell::RefCell;
use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::rc::Rc;

use boot::Error;
use proto::Peer;
use rustc_hash::FxHashMap;
use sys::verbs::{self, Capacity, QueuePair, Receives};

use super::Verbs;
use super::faults::cannot;
use super::link::{Lane, Link, MAX_INLINE, Reception};
use super::plan::Plan;
use super::rail::Address;
use super::repair::Cause;
pub use cm::Cm;
use record::Hello;
pub use record::Record;
pub use xrc::Xrc;

pub enum Method {
    /// Queue-pair numbers go over the side channel.
    Direct,
    Xrc(Xrc),
    Cm(Cm),
}

pub struct Connector {
    method: Method,
    service_level: u8,
    first_packet: u32,
    /// Each peer's introduction, until its link is up.
    hellos: RefCell<FxHashMap<Peer, Hello>>,
    /// Queue pairs that may not send yet, one for each rail.
    waiting: RefCell<FxHashMap<Peer, Vec<QueuePair>>>,
}

impl Connector {
    /// A random `first_packet` keeps an earlier job's stray packets out of ours.
    pub fn new(method: Method, service_level: u8, first_packet: u32) -> Connector {
        let (hellos, waiting) = Default::default();
        Connector { method, service_level, first_packet, hellos, waiting }
    }

    pub fn is_xrc(&self) -> bool {
        matches!(self.method, Method::Xrc(_))
    }

    pub fn describe(&self) -> &'static str {
        match self.method {
            Method::Direct => "connected directly",
            Method::Xrc(_) => "connected by XRC",
            Method::Cm(_) => "connected through rdma_cm",
        }
    }

    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        if let Method::Cm(cm) = &self.method { Some(cm.descriptor()) } else { None }
    }

    /// Whether that queue pair waits for the peer's first frame. A frame on another is a late one.
    pub fn awaits_frame_on(&self, peer: Peer, queue_pair: u32) -> bool {
        let waiting = self.waiting.borrow();
        waiting
            .get(&peer)
            .and_then(|pairs| pairs.first())
            .is_some_and(|it| it.number() == queue_pair)
    }

    /// Drops what there is of a connection that is being made.
    pub fn forget(&self, peer: Peer) {
        self.hellos.borrow_mut().remove(&peer);
        self.waiting.borrow_mut().remove(&peer);
        if let Method::Cm(cm) = &self.method {
            cm.retire(peer);
        }
    }

    pub fn forget_lane(&self, lane: &Lane) {
        if let Method::Xrc(xrc) = &self.method {
            xrc.drop_sender(lane);
        }
    }

    /// The number of the XRC receiver that the peer sends to.
    pub fn receiver_of(&self, peer: Peer) -> Option<u32> {
        if let Method::Xrc(xrc) = &self.method { xrc.receiver_of(peer) } else { None }
    }
}

pub fn capacity(plan: &Plan) -> Capacity {
    Capacity { depth: plan.depth as u32, spans: 1, inline_bytes: MAX_INLINE as u32 }
}

enum Trouble {
    Call(verbs::Error),
    /// The peer has said something that does not fit this stage.
    OutOfTurn,
    /// The XRC sender that was to serve has failed meanwhile.
    SenderGone,
    /// It has taken so long that a repair does not try again.
    Lasting(Error),
    Other(Error),
}

impl From<verbs::Error> for Trouble {
    fn from(error: verbs::Error) -> Trouble {
        Trouble::Call(error)
    }
}

type Step<T = ()> = Result<T, Trouble>;

impl Verbs {
    pub(super) fn introduce(&self, peer: Peer) {
        self.report(peer, self.say_hello(peer));
    }

    pub(super) fn on_record(&self, peer: Peer, record: Record) {
        let step = match (record, &self.connector.method, self.link(peer)) {
            (Record::Goodbye, ..) => Ok(()),
            (Record::Restart(rail), _, Some(link)) if usize::from(rail) < link.ports => {
                return self.on_restart(link, rail.into());
            }
            // It is about the connection that has been given up.
            (_, _, Some(link)) if link.repair.borrow().is_some() => Ok(()),
            (Record::Hello(hello), _, link)
                if link.is_none_or(|it| it.next_home.get().is_some()) =>
            {
                self.on_hello(peer, hello)
            }
            (Record::Ready(_), Method::Direct, Some(link)) => {
                self.on_first_frame(link);
                Ok(())
            }
            (Record::Ready(receiver), Method::Xrc(xrc), Some(link)) => {
                self.join_domain(xrc, link, receiver)
            }
            (Record::Unused, Method::Xrc(xrc), Some(_)) => {
                xrc.drop_receiver(peer);
                Ok(())
            }
            (Record::Ready(_), Method::Cm(cm), Some(link)) => self.call(cm, link),
            (Record::Accepted, Method::Cm(cm), Some(link)) => {
                self.on_accepted(cm, link);
                Ok(())
            }
            (Record::Again, Method::Cm(_), Some(_)) => {
                self.side.say(peer, &Record::Ready(None));
                Ok(())
            }
            _ => Err(Trouble::OutOfTurn),
        };
        self.report(peer, step);
    }

    /// The peer sends, so its queue pairs are connected, and those that wait for that may send too.
    #[cold]
    pub(super) fn on_first_frame(&self, link: &Link) {
        let Some(pairs) = self.connector.waiting.borrow_mut().remove(&link.peer) else { return };
        let lanes = (link.home.get()..).zip(pairs).map(|(rail, pair)| self.add_lane(rail, pair));
        self.bring_up(link, lanes.collect());
    }

    fn bring_up(&self, link: &Link, lanes: Vec<Rc<Lane>>) {
        self.connector.hellos.borrow_mut().remove(&link.peer);
        self.side.unconnected.borrow_mut().remove(&link.peer);
        self.moved.set(true);
        if !link.is_up() {
            link.lanes.replace(lanes);
            self.finish_repair(link);
            if let Method::Cm(_) = self.connector.method {
                self.counters.add(super::counters::Count::RdmacmConnections, 1);
            }
        }
    }

    /// The ports on which to connect: all at first, and one in a repair.
    fn rails_for(&self, peer: Peer) -> Range<usize> {
        let home = self.link(peer).and_then(|link| link.next_home.get());
        home.map_or(0..self.rails.len(), |home| home..home + 1)
    }

    fn say_hello(&self, peer: Peer) -> Step {
        let (mut door, mut xrc_queue, rails) = (None, 0, self.rails_for(peer));
        if rails.start != 0 {
            self.rails[rails.start].make_standby(self.plan, self.links.len())?;
            self.has_failed_over.set(true);
        }
        let pairs = match &self.connector.method {
            Method::Direct => self.make_pairs(peer, rails.clone())?,
            Method::Xrc(xrc) => {
                xrc_queue = xrc.queue;
                vec![self.unconnected_sender(xrc, peer)?]
            }
            Method::Cm(cm) => {
                door = Some(cm.invite(peer)?);
                vec![None]
            }
        };
        let (exposed, window) = (self.pools(rails.start).exposed(), self.plan.window as u32);
        let hello = Hello {
            reception: Reception { exposed, window, seal: self.rings.seal, xrc_queue },
            first_packet: self.connector.first_packet,
            door,
            ports: self.rails[rails].iter().map(|rail| rail.address()).zip(pairs).collect(),
        };
        self.side.say(peer, &Record::Hello(hello));
        Ok(())
    }

    fn make_pairs(&self, peer: Peer, rails: Range<usize>) -> Step<Vec<Option<u32>>> {
        let mut pairs = Vec::new();
        for rail in &self.rails[rails.clone()] {
            let stripe_ends = rail.stripe_ends.as_ref().filter(|_| !pairs.is_empty());
            let queue = stripe_ends.unwrap_or(self.receives(rails.start));
            let receives = Receives::Shared(queue, &rail.completions);
            let capacity = capacity(&self.plan);
            pairs.push(QueuePair::new(&rail.domain, &rail.completions, receives, capacity)?);
        }
        let numbers = pairs.iter().map(|pair| Some(pair.number())).collect();
        self.connector.waiting.borrow_mut().insert(peer, pairs);
        Ok(numbers)
    }

    fn on_hello(&self, peer: Peer, hello: Hello) -> Step {
        let offered = self.rails_for(peer);
        let rails = hello.ports.len().min(offered.len());
        let link = self.links[peer.index()].get_or_init(|| {
            Box::new(Link::new(peer, hello.reception, self.plan.window as u32, rails))
        });
        link.reception.set(hello.reception);
        link.rails.set(rails);
        link.home.set(offered.start);
        link.next_home.set(None);
        let mut receiver = None;
        match &self.connector.method {
            Method::Direct => {
                let mut waiting = self.connector.waiting.borrow_mut();
                let pairs = waiting.get_mut(&peer).ok_or(Trouble::OutOfTurn)?;
                pairs.truncate(rails);
                for ((rail, pair), &(address, remote)) in offered.zip(&*pairs).zip(&hello.ports) {
                    let remote = (address, remote.ok_or(Trouble::OutOfTurn)?);
                    self.connect_pair(pair, rail, &hello, remote)?;
                }
            }
            Method::Xrc(xrc) => receiver = self.make_receiver(xrc, peer, &hello)?,
            Method::Cm(_) => {}
        }
        self.connector.hellos.borrow_mut().insert(peer, hello);
        self.side.say(peer, &Record::Ready(receiver));
        Ok(())
    }

    fn connect_pair(
        &self,
        pair: &QueuePair,
        rail: usize,
        hello: &Hello,
        (address, remote): (Address, u32),
    ) -> Step {
        let packets = [self.connector.first_packet, hello.first_packet];
        let level = self.connector.service_level;
        Ok(pair.connect(&self.rails[rail].path_to(address, remote, packets, level))?)
    }

    fn report(&self, peer: Peer, step: Step) {
        let again = |link: &Link, why: String| {
            let rail = link.next_home.get().unwrap_or(link.home.get());
            self.begin_repair(link, Cause { rail, why, help: self.rails[rail].suspects() });
        };
        let link = self.link(peer);
        let repaired = link.filter(|link| link.attempts.get() > 0);
        match step {
            Ok(()) => {}
            Err(Trouble::SenderGone) => {
                link.into_iter().for_each(|it| again(it, "its sender failed".into()))
            }
            Err(Trouble::Call(error)) if let Some(link) = repaired => {
                again(link, error.to_string())
            }
            Err(Trouble::Other(error)) if let Some(link) = repaired => {
                again(link, error.to_string())
            }
            Err(_) if self.closing.get() => {}
            Err(Trouble::OutOfTurn) => self.roster.garbled(peer, "a request that is out of turn"),
            Err(Trouble::Other(error) | Trouble::Lasting(error)) => {
                self.roster.fail_unless_explained(error)
            }
            Err(Trouble::Call(error)) => {
                let rail = &self.rails[0];
                let attempt = format!("connect {} to {}", rail.port, self.roster.name(peer));
                // On RoCE, entering RTR is when the kernel looks for the peer's address.
                self.roster.fail(match error.call.ends_with("RTR") {
                    true => cannot(attempt, error).with_help(rail.suspects()),
                    false => cannot(attempt, error),
                });
            }
        }
    }
}
