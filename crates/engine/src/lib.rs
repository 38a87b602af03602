//! Peers, progress and waiting: the protocol joined to its transports.

pub mod lock;

mod abroad;
mod aside;
mod card;
mod checked;
mod join;
mod links;
mod memory;
mod node;
mod places;
mod remote;
mod rma;
mod sleepers;
mod vigil;
mod wait;

use std::cell::{Cell, RefCell, RefMut};
use std::io::{self, Write};
use std::time::{Duration, Instant};

use abroad::Passport;
pub use abroad::{BridgeId, Exchange, Guests, JobId, Name, Parting, Terms};
use boot::Job;
use boot::settings::Settings;
use data::{Buffer, Detached};
use links::Links;
pub use node::Node;
pub use places::NodeId;
use places::Places;
use proto::Endpoint;
pub use proto::{
    Completion, Context, Envelope, Message, Mode, Pairing, Peer, Rank, Sent, Tag, Traffic,
    TransferId, Unmatched,
};
pub use transport::net::{Call, Line, Port, Secret};
pub use transport::shm::{Board, BoardId, Guards, Sharing, Ticket};
pub use transport::verbs::Exposure;
use vigil::Vigil;
pub use vigil::{Activity, Moment, Watcher};

/// Re-entrant: no borrow of the endpoint outlives a method, and none is held while waiting.
pub struct Engine {
    me: Peer,
    links: Links,
    endpoint: RefCell<Endpoint>,
    places: Places,
    /// How long a waiting rank stays awake.
    patience: Duration,
    /// Whether it yields without spinning first, because others need its core.
    is_shy: Cell<bool>,
    job: &'static Job,
    passport: Passport,
    settings: Settings,
    vigil: Vigil,
}

impl Engine {
    #[inline(always)]
    pub fn me(&self) -> Peer {
        self.me
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn node_of(&self, peer: Peer) -> NodeId {
        let abroad = || self.abroad().expect("it has been met").node_of(peer);
        self.places.nodes.get(peer.index()).copied().unwrap_or_else(abroad)
    }

    /// The processor package of a peer on this node.
    pub fn package_of(&self, peer: Peer) -> u16 {
        self.places.packages[self.places.neighbours.partition_point(|&it| it < peer)]
    }

    /// The threads of this rank that sleep in a wait.
    pub fn napping_threads(&self) -> usize {
        self.links.sleepers.count()
    }

    /// Whether the peer is on this node, which a process of another job never is.
    pub fn shares_node(&self, peer: Peer) -> bool {
        self.node_of(peer) == self.node_of(self.me)
    }

    /// Whether ranks outnumber cores anywhere in the job. The answer is the same on its ranks.
    #[inline(always)]
    pub fn is_crowded(&self) -> bool {
        self.places.is_crowded_anywhere
    }

    /// Whether any rank was likely to use CUDA when the job began. The answer is the same on all.
    #[inline(always)]
    pub fn expects_gpus(&self) -> bool {
        self.places.expects_gpus
    }

    /// For the boards of collectives.
    #[inline(always)]
    pub fn node(&self) -> Node<'_> {
        Node(&self.links)
    }

    /// Sends a short message in standard mode, or answers that it needs [`Engine::send`].
    #[inline(always)]
    pub fn send_at_once(&self, to: Peer, envelope: Envelope, data: Buffer<'_>) -> Sent {
        if self.links.is_plain.get()
            && self.endpoint().send_short(&self.links.shm, to, envelope, data) == Sent::Done
        {
            return Sent::Done;
        }
        self.send_one_frame(to, envelope, data)
    }

    #[inline(never)]
    fn send_one_frame(&self, to: Peer, envelope: Envelope, data: Buffer<'_>) -> Sent {
        if self.links.is_plain.get() {
            return self.endpoint().send_at_once(&self.links.shm, to, envelope, data);
        }
        if let Some(checker) = self.links.sole_checker() {
            return self.endpoint().send_at_once(
                &checker.over(&self.links.shm),
                to,
                envelope,
                data,
            );
        }
        self.endpoint().send_at_once(&self.links, to, envelope, data)
    }

    #[inline(never)]
    pub fn send(&self, to: Peer, envelope: Envelope, data: Detached, mode: Mode) -> TransferId {
        self.endpoint().send(&self.links, to, envelope, data, mode)
    }

    /// A synchronous send, whose receiver finds `stamp` among its [`Engine::take_pairings`].
    pub fn send_stamped(
        &self,
        to: Peer,
        envelope: Envelope,
        data: Detached,
        stamp: u64,
    ) -> TransferId {
        self.endpoint().send_stamped(&self.links, to, envelope, data, stamp)
    }

    pub fn take_pairings(&self) -> Vec<Pairing> {
        self.endpoint().take_pairings()
    }

    #[inline(always)]
    pub fn receive(&self, pattern: Envelope, into: Detached) -> TransferId {
        self.endpoint().receive(&self.links, pattern, into)
    }

    /// The envelope and length of the message that a receive with `pattern` would get.
    pub fn probe(&self, pattern: Envelope) -> Option<(Envelope, usize)> {
        self.endpoint().probe(pattern).map(|message| (message.envelope, message.len))
    }

    pub fn claim(&self, pattern: Envelope) -> Option<Message> {
        self.endpoint().claim(&self.links, pattern)
    }

    pub fn receive_claimed(&self, message: Message, into: Detached) -> TransferId {
        self.endpoint().receive_claimed(&self.links, message, into)
    }

    pub fn cancel(&self, transfer: TransferId) {
        self.endpoint().cancel(&self.links, transfer);
        self.nudge();
    }

    #[inline(always)]
    pub fn completion(&self, transfer: TransferId) -> Option<Completion> {
        self.endpoint().completion(transfer)
    }

    /// Forgets a transfer. One that is not complete goes on.
    #[inline(always)]
    pub fn release(&self, transfer: TransferId) {
        self.endpoint().release(transfer);
    }

    /// If the transfer is complete, releases it and says how it ended.
    #[inline(always)]
    pub fn reap(&self, transfer: TransferId) -> Option<Completion> {
        let mut endpoint = self.endpoint();
        endpoint.completion(transfer).inspect(|_| endpoint.release(transfer))
    }

    /// Has [`Engine::next_woken`] give `watcher` once a transfer that is under way has ended.
    pub fn watch_transfer(&self, transfer: TransferId, watcher: u32) {
        self.endpoint().watch(transfer, watcher);
    }

    pub fn next_woken(&self) -> Option<u32> {
        self.endpoint().next_woken()
    }

    /// Takes the frames that have arrived, and sends those that were waiting for room.
    #[inline(never)]
    pub fn progress(&self) {
        let (mut endpoint, shm) = (self.endpoint(), &self.links.shm);
        if !self.links.is_plain.get() {
            return self.progress_anywhere(&mut endpoint);
        }
        shm.poll(|from, header, payload| endpoint.on_frame(shm, from, header, payload));
        if endpoint.has_backlog() {
            endpoint.flush(shm);
        }
    }

    #[inline(never)]
    fn progress_anywhere(&self, endpoint: &mut Endpoint) {
        let links = &self.links;
        if let Some(abroad) = self.abroad()
            && abroad.poll(links, endpoint)
        {
            self.is_shy.set(self.is_crowded_with(abroad));
        }
        if let Some(seat) = links.checker.as_ref().and_then(|checker| checker.hopeless()) {
            self.fail_for_damage(seat);
        }
        if let Some(remote) = &links.remote {
            return remote.progress(links, endpoint);
        }
        links.poll_node(endpoint, |seat| seat);
        if endpoint.has_backlog() {
            endpoint.flush(links);
        }
    }

    /// Starts the peaks of the queues afresh.
    pub fn take_traffic(&self) -> Traffic {
        self.endpoint().take_traffic()
    }

    /// Of this job's network and the bridges to other jobs together.
    pub fn network_counters(&self) -> Vec<(&'static str, u64)> {
        let mut counters = self.own_counters();
        abroad::add_counters(&mut counters, self.abroad().map_or(Vec::new(), |it| it.counters()));
        counters
    }

    /// Whether peers need nothing more of this process, but for the transfers that it still holds.
    pub fn is_settled(&self) -> bool {
        self.endpoint().is_settled()
    }

    pub fn has_transfers(&self) -> bool {
        self.endpoint().has_transfers()
    }

    /// Whether a receive in `context` has been released and is not complete.
    pub fn has_orphan_receives(&self, context: Context) -> bool {
        self.endpoint().has_orphan_receives(context)
    }

    /// Takes leave of the job's peers, and waits for their answers up to `limit`. Nothing may be
    /// called afterwards.
    pub fn leave(&self, limit: Option<Duration>) {
        let began = Instant::now();
        let is_late = || limit.is_some_and(|limit| began.elapsed() > limit);
        self.open_ended(|| self.wait(|| (self.are_peers_served() || is_late()).then_some(())));
        self.links.shm.leave();
        if let Some(remote) = &self.links.remote {
            self.wait(|| (remote.close() || is_late()).then_some(()));
        }
        if self.settings.counters {
            let job = if self.job.parent_is_near().is_some() { " of a spawned job" } else { "" };
            let show = |whose: &str, counters: Vec<(&str, u64)>| {
                let counters = counters.iter().map(|(name, value)| format!(" {name}={value}"));
                let (rank, counters) = (self.me.0, String::from_iter(counters));
                say(&format!("verbatim counters: rank {rank}{job}{whose}:{counters}\n"));
            };
            show("", self.own_counters());
            self.abroad().inspect(|abroad| show(", between jobs", abroad.counters()));
            data::device::counters().into_iter().for_each(|counters| show(", on GPUs", counters));
        }
        self.links.remote.iter().for_each(|remote| remote.finish());
    }

    fn own_counters(&self) -> Vec<(&'static str, u64)> {
        let mut counters = self.links.remote.as_ref().map_or(Vec::new(), |it| it.counters());
        let of_node = self.links.checker.as_ref().map_or(Vec::new(), |it| it.counters());
        abroad::add_counters(&mut counters, of_node);
        counters
    }

    #[inline(always)]
    fn endpoint(&self) -> RefMut<'_, Endpoint> {
        self.endpoint.borrow_mut()
    }
}

/// Unlike `eprint!`, writes once, and does not panic when standard error is closed.
fn say(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
