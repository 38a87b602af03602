//! Failed work and a device's events, put into sentences. What a new connection could cure goes to
//! [`repair`](super::repair), and the rest ends the job.

use std::fmt::Display;
use std::rc::Rc;

use boot::Error;
use proto::Peer;
use sys::verbs::{self, Event, Failure};

use super::Verbs;
use super::link::Lane;
use super::rail::Rail;

pub const RAISE_LIMIT: &str = "raise the limit on lockable memory: `ulimit -l unlimited`, which \
    needs `* - memlock unlimited` in /etc/security/limits.conf, or LimitMEMLOCK=infinity for the \
    service that starts the ranks";
const LOOK_AT_DEVICE: &str =
    "see `dmesg` and `verbatim info` on this host, or set VERBATIM_NETWORK=tcp";

/// A call failed while doing what `attempt` says.
pub fn cannot(attempt: impl Display, error: verbs::Error) -> Error {
    let is_limited = error.is_out_of_memory() && verbs::lockable_memory().is_some();
    Error::new(format!("cannot {attempt}: {error}")).with_help(if is_limited {
        RAISE_LIMIT
    } else {
        LOOK_AT_DEVICE
    })
}

impl Verbs {
    #[cold]
    pub(super) fn device_failed(&self, rail: &Rail, why: impl Display) {
        if !self.closing.get() {
            let error = Error::new(format!("the RDMA port {} has failed: {why}", rail.port));
            self.roster.fail(error.with_help(LOOK_AT_DEVICE));
        }
    }

    #[cold]
    pub(super) fn post_failed(&self, lane: &Lane, error: verbs::Error) {
        self.lane_failed(lane, error.to_string(), LOOK_AT_DEVICE.into());
    }

    #[cold]
    pub(super) fn send_failed(&self, peer: Peer, lane: &Lane, failure: Failure) {
        let (rail, host) = (&self.rails[lane.rail], &self.roster.host(peer).name);
        let help = if failure.is_unanswered() {
            format!("see whether that rank has died or {host} is down; if not, {}", rail.suspects())
        } else if failure.is_receiver_not_ready() {
            format!("that rank's device had no receive buffer; see `dmesg` on {host}")
        } else if failure.is_flush() {
            format!("see whether that rank has died; if not, see `dmesg` here and on {host}")
        } else {
            lane.broken.set(true);
            let help = format!(
                "see whether either rank freed or unmapped a buffer that MPI was still using; if \
                 not, try VERBATIM_VERBS_CACHE=off, and see `dmesg` here and on {host}"
            );
            return self.lose(peer, rail, failure, help);
        };
        self.lane_failed(lane, failure.to_string(), help);
    }

    /// A receive that was only flushed belongs to a connection whose end is reported another way.
    #[cold]
    pub(super) fn receive_failed(&self, index: usize, queue_pair: u32, failure: Failure) {
        let rail = &self.rails[index];
        match self.peer_of(index, queue_pair) {
            _ if failure.is_flush() => {}
            Some(peer) => self.lose(peer, rail, failure, LOOK_AT_DEVICE),
            None => self.device_failed(rail, format!("a receive ended in {failure}")),
        }
    }

    /// With no sender there may be nobody to blame. If it was a peer's, its next shows the gap.
    #[cold]
    pub(super) fn received_nonsense(&self, index: usize, queue_pair: u32) {
        let what = "a frame whose head is damaged beyond repair";
        match self.peer_of(index, queue_pair) {
            _ if !self.roster.is_checked() => {}
            Some(peer) => self.roster.garbled(peer, what),
            None => self.device_failed(&self.rails[index], format!("it delivered {what}")),
        }
    }

    /// A device has one queue of events for all its ports.
    pub(super) fn take_device_events(&self, first: &Rail) {
        while let Some(event) = first.domain.context().next_event() {
            let ports = (0..self.rails.len()).filter(|&it| self.rails[it].shares_device(first));
            ports.for_each(|index| self.on_device_event(index, event));
        }
    }

    fn on_device_event(&self, index: usize, event: Event) {
        let rail = &self.rails[index];
        match event {
            Event::DeviceFailed => self.device_failed(rail, "the device reports a fatal error"),
            Event::CompletionQueueFailed => self.device_failed(rail, "its completion queue broke"),
            Event::SharedQueueFailed => self.device_failed(rail, "its shared receive queue broke"),
            // An XRC receiver's failure is its sender's to find.
            Event::QueuePairFailed { number, cause } => {
                let lanes = self.lanes.borrow();
                for lane in lanes.iter().filter(|it| (it.rail, it.pair.number()) == (index, number))
                {
                    self.lane_failed(
                        lane,
                        format!("the device reports {cause}"),
                        LOOK_AT_DEVICE.into(),
                    );
                }
            }
            // The device retries for seconds, so a link that comes back in time has lost nothing.
            Event::PortDown(port) if port == rail.port.number => rail.is_down.set(true),
            Event::PortUp(port) if port == rail.port.number => rail.is_down.set(false),
            _ => {}
        }
    }

    fn peer_of(&self, rail: usize, queue_pair: u32) -> Option<Peer> {
        let has_it = |&peer: &Peer| {
            let is_it = |lane: &Rc<Lane>| (lane.rail, lane.pair.number()) == (rail, queue_pair);
            self.link(peer).is_some_and(|link| link.lanes.borrow().iter().any(is_it))
                || self.connector.receiver_of(peer) == Some(queue_pair)
        };
        self.side.peers().into_iter().find(has_it)
    }

    pub(super) fn lose(&self, peer: Peer, rail: &Rail, why: impl Display, help: impl Into<String>) {
        if !self.closing.get() {
            let (peer, port) = (self.roster.name(peer), &rail.port);
            let error = Error::new(format!("lost the RDMA connection to {peer} on {port}: {why}"));
            self.roster.fail_unless_explained(error.with_help(help));
        }
    }
}
