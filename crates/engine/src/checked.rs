//! Shared memory under `VERBATIM_RELIABLE`. A network does its own checking.

use std::ops::ControlFlow;
use std::task::Poll;

use data::Buffer;
use proto::{Completion, Endpoint, Envelope, Header, Peer, Sent, Wire};
use transport::checked::{Checked, Checker};
use transport::net::{Carrier, Event};
use transport::shm::Shm;

use crate::links::Links;
use crate::wait::UNPOSTED_SPINS;
use crate::{Engine, lock};

/// Keeps the checking out of the senders that have none.
#[inline(never)]
pub fn send(wire: &Checked<'_, Shm>, seat: Peer, header: Header, payload: Buffer<'_>) -> Sent {
    wire.send(seat, header, payload)
}

impl Links {
    /// The checker, if every peer is behind it.
    #[inline(always)]
    pub fn sole_checker(&self) -> Option<&Checker> {
        self.checker.as_deref().filter(|_| self.remote.is_none() && self.abroad.get().is_none())
    }

    pub fn is_checker_due(&self) -> bool {
        self.checker.as_ref().is_some_and(|checker| checker.is_due())
    }

    /// Gives the endpoint what has come through shared memory.
    #[inline(always)]
    pub fn poll_node(&self, endpoint: &mut Endpoint, peer_at: impl Fn(Peer) -> Peer) {
        let Some(checker) = &self.checker else {
            return self.shm.poll(|seat, header, payload| {
                endpoint.on_frame(self, peer_at(seat), header, payload)
            });
        };
        let mut consume = |event: Event<'_>| match event {
            Event::Frame { from, header, payload } => {
                endpoint.on_frame(self, peer_at(from), &header, payload)
            }
            Event::Departed(transfer) | Event::Landed(transfer) => {
                endpoint.on_carried(transfer);
                ControlFlow::Continue(())
            }
        };
        self.shm.poll(|seat, header, body| checker.on_frame(seat, header, body, &mut consume));
        if checker.is_due() {
            checker.over(&self.shm).flush(|event| _ = consume(event));
        }
    }
}

impl Engine {
    /// Waits until no peer could ask for a frame again. The process may then be away until it exits.
    pub fn serve_peers(&self) {
        self.open_ended(|| self.wait(|| self.are_peers_served().then_some(())));
    }

    pub(crate) fn are_peers_served(&self) -> bool {
        let Links { checker, shm, remote, .. } = &self.links;
        checker.as_ref().is_none_or(|checker| checker.settle(|seat| shm.has_left(seat)))
            & remote.as_ref().is_none_or(|remote| remote.network().settle())
    }

    /// As [`Engine::receive_at_once`].
    #[inline(never)]
    pub(crate) fn receive_checked_at_once(
        &self,
        pattern: Envelope,
        into: Buffer<'_>,
    ) -> Option<Completion> {
        let (checker, mut endpoint) = (self.links.sole_checker()?, self.endpoint());
        if !endpoint.is_at_rest() || checker.is_due() {
            return None;
        }
        for _ in 0..UNPOSTED_SPINS {
            let offered = self.links.shm.offer_sole_frame(
                #[inline(always)]
                |from, header, body| {
                    checker.offer_short(
                        from,
                        header,
                        body,
                        #[inline(always)]
                        |header, payload| endpoint.receive_frame(pattern, into, header, payload),
                    )
                },
            );
            match offered {
                Poll::Ready(completion) => {
                    if checker.is_due() {
                        let wire = checker.over(&self.links.shm);
                        wire.flush(|event| {
                            if let Event::Departed(send) = event {
                                endpoint.on_carried(send);
                            }
                        });
                    }
                    return completion;
                }
                Poll::Pending if self.is_shy.get() || lock::is_wanted() => break,
                Poll::Pending => std::hint::spin_loop(),
            }
        }
        None
    }

    #[cold]
    pub(crate) fn fail_for_damage(&self, seat: Peer) -> ! {
        let name = |peer: Peer| format!("rank {} on {}", peer.0, self.passport.host);
        let sender = self.links.remote.as_ref().map_or(seat, |remote| remote.peer_at(seat));
        let error = Checker::lasting_damage(&name(sender));
        self.job.abort(1, &error.report(&format!("error: {}", name(self.me))))
    }
}
