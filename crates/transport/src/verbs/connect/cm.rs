//! Connecting through rdma_cm.
//!
//! The lower rank calls, so calls never cross. Anyone can reach the listener, so each side shows a
//! random ticket that the other gave it over the side channel, where both proved the job's secret.
//! On iWARP the caller must send first, and the other side waits for that frame. Soft-iWARP overlooks
//! a frame that arrives while it is still accepting, so the caller also waits to be told that it has.

use std::cell::RefCell;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use boot::Error;
use proto::Peer;
use rustc_hash::FxHashMap;
use sys::rdmacm::{Channel, Event, Id, News, RdmaCm, Terms};
use sys::verbs::{self, Receives};

use super::{Method, Record, Step, Trouble, capacity};
use crate::verbs::Verbs;
use crate::verbs::frame::Control;
use crate::verbs::link::Link;

/// The token of the listener. Every other id has its peer's rank.
const LISTENER: usize = usize::MAX;
/// That of an id which has been replaced, and lives on in its queue pair.
const RETIRED: usize = LISTENER - 1;
const BACKLOG: u16 = 1024;
const RESOLVE_LIMIT: Duration = Duration::from_secs(5);
/// A call times out when either rank stays out of MPI for long. So a failure counts only if the
/// peer then answers this promptly on the side channel.
const PROMPT: Duration = Duration::from_secs(1);
const MOST_FAILURES: u32 = 3;

#[derive(Default)]
struct Call {
    /// What the peer must show.
    ticket: u128,
    id: Option<Id>,
    /// The caller has seen the connection come up, and has been told that it was accepted.
    is_established: bool,
    is_accepted: bool,
    last_failure: Option<(Instant, String)>,
    failures: u32,
    first_tried: Option<Instant>,
    last_tried: Option<Instant>,
}

pub struct Cm {
    calls: RefCell<FxHashMap<Peer, Call>>,
    _listener: Id,
    address: SocketAddr,
    channel: Channel,
}

impl Cm {
    pub fn listen(library: &'static RdmaCm, ip: IpAddr) -> verbs::Result<Cm> {
        let address = SocketAddr::new(ip, 0);
        let channel = Channel::new(library)?;
        let listener = Id::new(&channel, LISTENER)?;
        listener.bind(address)?;
        listener.listen(BACKLOG)?;
        let address = listener.local_address().unwrap_or(address);
        Ok(Cm { calls: RefCell::default(), _listener: listener, address, channel })
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.channel.as_fd()
    }

    pub(super) fn invite(&self, peer: Peer) -> Step<(SocketAddr, u128)> {
        let ticket = sys::host::random_u128().map_err(|error| {
            Trouble::Other(Error::new(format!("cannot get random bytes: {error}")))
        })?;
        self.calls.borrow_mut().insert(peer, Call { ticket, ..Call::default() });
        Ok((self.address, ticket))
    }

    pub(super) fn retire(&self, peer: Peer) {
        if let Some(id) = self.calls.borrow_mut().remove(&peer).and_then(|call| call.id) {
            id.set_token(RETIRED);
            // It may never have been connected.
            let _ = id.disconnect();
        }
    }

    /// Whose valid pass this is.
    fn bearer(&self, private_data: &[u8]) -> Option<Peer> {
        let (rank, rest) = private_data.split_first_chunk()?;
        let (peer, shown) =
            (Peer(u32::from_le_bytes(*rank)), u128::from_le_bytes(*rest.first_chunk()?));
        self.calls.borrow().get(&peer).is_some_and(|call| call.ticket == shown).then_some(peer)
    }
}

impl Verbs {
    /// The peer is ready, for the first time or again.
    pub(super) fn call(&self, cm: &Cm, link: &Link) -> Step {
        if self.roster.me() > link.peer {
            return Ok(());
        }
        let (to, _) = self.door_of(link.peer)?;
        let mut calls = cm.calls.borrow_mut();
        let call =
            calls.get_mut(&link.peer).filter(|it| it.id.is_none()).ok_or(Trouble::OutOfTurn)?;
        let first_tried = *call.first_tried.get_or_insert_with(Instant::now);
        if let Some((when, why)) = call.last_failure.take() {
            call.failures += u32::from(when.elapsed() < PROMPT);
            if call.failures == MOST_FAILURES {
                let error = self.unreachable(link.peer, to.ip(), &why);
                let is_late = first_tried.elapsed() >= self.side.timeout();
                return Err(if is_late { Trouble::Lasting(error) } else { Trouble::Other(error) });
            }
        }
        (call.is_established, call.is_accepted) = (false, false);
        call.last_tried = Some(Instant::now());
        let from = SocketAddr::new(cm.address.ip(), 0);
        let id = call.id.insert(Id::new(&cm.channel, link.peer.index())?);
        Ok(id.resolve_address(Some(from), to, RESOLVE_LIMIT)?)
    }

    /// Fails a call that has taken too long. The kernel says nothing of one that it could not send.
    pub(in crate::verbs) fn tend_call(&self, link: &Link) {
        let Method::Cm(cm) = &self.connector.method else { return };
        let timeout = self.side.timeout();
        let is_late = |call: &Call| {
            call.id.is_some()
                && !call.is_established
                && call.last_tried.is_some_and(|it| it.elapsed() >= timeout)
        };
        if !link.is_up() && cm.calls.borrow().get(&link.peer).is_some_and(is_late) {
            let why = format!("there was no answer in {} s", timeout.as_secs());
            self.report(link.peer, self.on_news(cm, link, News::Failed(why)));
        }
    }

    pub(in crate::verbs) fn poll_connector(&self) {
        let Method::Cm(cm) = &self.connector.method else { return };
        loop {
            let (peer, step) = match cm.channel.next_event() {
                Ok(None) => return,
                Err(error) => return self.device_failed(&self.rails[0], error),
                Ok(Some(Event { news: News::Request { id, private_data }, .. })) => {
                    match cm.bearer(&private_data).filter(|&peer| self.is_awaited(peer)) {
                        Some(peer) => (peer, self.answer(cm, peer, id)),
                        None => {
                            let _ = id.reject(&[]);
                            continue;
                        }
                    }
                }
                Ok(Some(Event { token: LISTENER, news: News::Failed(why) })) => {
                    return self.device_failed(&self.rails[0], why);
                }
                Ok(Some(Event { token, news })) => match self.link(Peer(token as u32)) {
                    Some(link) => (link.peer, self.on_news(cm, link, news)),
                    None => continue,
                },
            };
            self.moved.set(true);
            self.report(peer, step);
        }
    }

    fn is_awaited(&self, peer: Peer) -> bool {
        peer < self.roster.me() && self.link(peer).is_some_and(|link| !link.is_up())
    }

    fn answer(&self, cm: &Cm, peer: Peer, id: Id) -> Step {
        self.hang_up(cm, peer);
        id.set_token(peer.index());
        match self.propose(peer, &id, Id::accept)? {
            Ok(()) => {
                cm.calls.borrow_mut().entry(peer).or_default().id = Some(id);
                self.side.say(peer, &Record::Accepted);
            }
            // The caller has given up by now, and will call again.
            Err(_) => self.hang_up(cm, peer),
        }
        Ok(())
    }

    /// Gives the id its queue pair, and connects or accepts, which is the inner result.
    fn propose(
        &self,
        peer: Peer,
        id: &Id,
        act: fn(&Id, Terms<'_>) -> verbs::Result<()>,
    ) -> Step<verbs::Result<()>> {
        let rail = &self.rails[0];
        let receives = Receives::Shared(&self.receives, &rail.completions);
        let pair =
            id.queue_pair(&rail.domain, &rail.completions, receives, capacity(&self.plan))?;
        self.connector.waiting.borrow_mut().insert(peer, vec![pair]);
        let (_, ticket) = self.door_of(peer)?;
        let pass = [&self.roster.me().0.to_le_bytes()[..], &ticket.to_le_bytes()].concat();
        // Some iWARP adapters open a connection with an empty read.
        Ok(act(id, Terms { private_data: &pass, reads: 1, ..Terms::default() }))
    }

    fn on_news(&self, cm: &Cm, link: &Link, news: News) -> Step {
        let (peer, is_caller) = (link.peer, self.roster.me() < link.peer);
        let calls = cm.calls.borrow();
        let Some(id) = calls.get(&peer).and_then(|call| call.id.as_ref()) else { return Ok(()) };
        let why = match news {
            News::AddressResolved => {
                match self.rails[0].traffic_class(self.connector.service_level) {
                    0 => {}
                    class => id.set_type_of_service(class)?,
                }
                return Ok(id.resolve_route(RESOLVE_LIMIT)?);
            }
            News::RouteResolved => match self.propose(peer, id, Id::connect)? {
                Ok(()) => return Ok(()),
                Err(error) => error.to_string(),
            },
            News::Established { private_data } if is_caller => {
                if cm.bearer(&private_data) == Some(peer) {
                    drop(calls);
                    self.advance_call(cm, link, |call| call.is_established = true);
                    return Ok(());
                }
                "whoever answered does not know the job's secret".into()
            }
            News::Established { .. } | News::Request { .. } | News::Other => return Ok(()),
            News::Rejected { .. } => "the call was rejected".into(),
            News::Disconnected => "it was disconnected".into(),
            News::Failed(why) => why,
        };
        drop(calls);
        if link.is_up() {
            let help = "see whether that rank has died, and `dmesg`";
            link.lane(0).inspect(|lane| self.lane_failed(lane, why, help.into()));
            return Ok(());
        }
        self.hang_up(cm, peer);
        if is_caller {
            cm.calls.borrow_mut().entry(peer).or_default().last_failure =
                Some((Instant::now(), why));
            self.side.say(peer, &Record::Again);
        }
        Ok(())
    }

    pub(super) fn on_accepted(&self, cm: &Cm, link: &Link) {
        self.advance_call(cm, link, |call| call.is_accepted = true);
    }

    /// Sends the first frame, if `change` was all that it waited for.
    fn advance_call(&self, cm: &Cm, link: &Link, change: impl FnOnce(&mut Call)) {
        let mut calls = cm.calls.borrow_mut();
        let Some(call) = calls.get_mut(&link.peer).filter(|call| call.id.is_some()) else { return };
        change(call);
        if call.is_established && call.is_accepted && !link.is_up() {
            self.on_first_frame(link);
            self.owe(link, Control::Wake, None);
            self.settle(link);
        }
    }

    fn hang_up(&self, cm: &Cm, peer: Peer) {
        self.connector.waiting.borrow_mut().remove(&peer);
        cm.calls.borrow_mut().entry(peer).or_default().id = None;
    }

    fn door_of(&self, peer: Peer) -> Step<(SocketAddr, u128)> {
        self.connector.hellos.borrow().get(&peer).and_then(|it| it.door).ok_or(Trouble::OutOfTurn)
    }

    fn unreachable(&self, peer: Peer, address: IpAddr, why: &str) -> Error {
        let (peer, port) = (self.roster.name(peer), &self.rails[0].port);
        Error::new(format!("rdma_cm cannot connect {port} to {peer} at {address}: {why}"))
            .with_help(
                "try `rping` between the two hosts; VERBATIM_VERBS_PORTS picks other ports, and \
             VERBATIM_NETWORK=tcp does without RDMA",
            )
    }
}
