//! RDMA reads and writes of a peer's window, in which the peer takes no part.
//!
//! They go over the port that carries the frames. A read is answered only when the writes before it
//! are in place, so a read also serves to confirm those.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use data::{Buffer, Detached};
use proto::{Peer, Sent};
use sys::verbs::{Operation, Remote, Span};

use super::Verbs;
use super::bulk::LONGEST_WRITE;
use super::cache::{Lease, Role};
use super::counters::Count;
use super::ledger::{Need, Request, Waiter};
use super::link::{Lane, Link};
use super::rail::READS;
use super::survey::Fabric;

/// Memory that peers can read and write for as long as this lasts.
pub struct Exposure(Lease);

impl Exposure {
    pub fn key(&self) -> u32 {
        self.0.remote_key()
    }
}

/// A link's reads and writes that have yet to complete, which they do in order.
#[derive(Default)]
pub struct Accesses {
    under_way: RefCell<VecDeque<Access>>,
    ended: Cell<u64>,
    /// A write from a send buffer has been posted since the last read.
    has_bare_writes: Cell<bool>,
}

impl Accesses {
    pub fn are_unfinished(&self) -> bool {
        self.has_bare_writes.get() || !self.under_way.borrow().is_empty()
    }
}

enum Access {
    /// The device uses the program's memory.
    InPlace { _lease: Lease },
    /// A read through a send buffer, whose first bytes are to go here.
    Bounced(Detached),
}

impl Verbs {
    /// iWARP's writes complete before they arrive, and its reads need buffers that peers can write.
    pub fn has_direct_access(&self) -> bool {
        let rail = &self.rails[0];
        rail.port.fabric != Fabric::Iwarp && rail.reads() == READS
    }

    /// `None` if there is no room to register it.
    pub fn expose(&self, address: usize, len: usize) -> Option<Exposure> {
        self.rails[0].cache.borrow_mut().acquire(address, len, Role::Window).map(Exposure)
    }

    /// Begins to write the start of `data`, and says how much. `None` if nothing can be posted now.
    pub fn write(&self, to: Peer, place: Remote, data: &Detached) -> Option<usize> {
        let ((link, ref lane), data) = (self.way(to)?, data.view());
        let len = match self.lease_piece(data, Role::Source) {
            Some(piece) => self.post_in_place(link, lane, Operation::Write(place), data, piece)?,
            None => {
                let piece = data.range(0, data.len().min(self.plan.buffer));
                let pack = |words: &mut [u64]| {
                    Buffer::from_slice(words).range(0, piece.len()).copy_from(piece)
                };
                let (write, need) = (Operation::Write(place), Need::default());
                let sent = self.post_copy(link, lane, write, piece.len(), need, pack);
                link.accesses.has_bare_writes.set(true);
                (sent == Sent::Done).then_some(piece.len())?
            }
        };
        self.counters.add(Count::WindowWrittenBytes, len);
        Some(len)
    }

    /// As for [`Verbs::write`]. With an empty buffer, it reads one byte and drops it.
    pub fn read(&self, from: Peer, place: Remote, into: &Detached) -> Option<usize> {
        let (link, ref lane) = self.way(from)?;
        let len = match self.lease_piece(into.view(), Role::Target) {
            Some(piece) => {
                self.post_in_place(link, lane, Operation::Read(place), into.view(), piece)?
            }
            None => {
                let len = into.view().len().min(self.plan.buffer);
                let request = self.admit(lane, Need { buffer: true, ..access() })?;
                // SAFETY: the stock has just given the buffer to us, and the ledger holds it.
                unsafe {
                    let span = self.pools.stage(request.buffer?, len.max(1), |_| {});
                    self.post(link, lane, Operation::Read(place), span, false, request);
                }
                link.accesses.under_way.borrow_mut().push_back(Access::Bounced(into.prefix(len)));
                len
            }
        };
        link.accesses.has_bare_writes.set(false);
        self.counters.add(Count::WindowReadBytes, len);
        Some(len)
    }

    /// Of the accesses to `peer` that use the program's memory: how many have ended, and how many not.
    pub fn accesses(&self, peer: Peer) -> (u64, usize) {
        let accesses = self.link(peer).map(|link| &link.accesses);
        accesses.map_or((0, 0), |it| (it.ended.get(), it.under_way.borrow().len()))
    }

    /// `request` has just completed, so its buffer has not been used again.
    pub(super) fn access_ended(&self, peer: Peer, request: Request) {
        let Some(Link { accesses, .. }) = self.link(peer) else { return };
        let access = accesses.under_way.borrow_mut().pop_front();
        if let (Some(Access::Bounced(into)), Some(buffer)) = (access, request.buffer) {
            let into = into.view();
            let unpack =
                |words: &mut [u64]| into.copy_from(Buffer::from_slice(words).range(0, into.len()));
            // SAFETY: the device has finished with it, and nothing has taken it from the stock.
            unsafe { self.pools.stage(buffer, into.len(), unpack) };
        }
        accesses.ended.update(|count| count + 1);
    }

    fn way(&self, peer: Peer) -> Option<(&Link, Rc<Lane>)> {
        let Some(link) = self.link(peer) else {
            self.side.dial(peer);
            return None;
        };
        if link.home.get() != 0 {
            self.refuse_access(peer);
            return None;
        }
        // A put must not overtake the frames that were sent before it.
        Some((link, link.lane(0).filter(|_| link.repeats.get() == 0)?))
    }

    /// A registration for the start of `data`, and how much that is, unless copying is the better way.
    fn lease_piece(&self, data: Buffer<'_>, role: Role) -> Option<(Lease, usize)> {
        let longest = LONGEST_WRITE.min(self.rails[0].port.attributes.max_message_bytes as usize);
        let len = Some(data.len().min(longest)).filter(|&len| len > self.plan.buffer)?;
        Some((self.lease(data.range(0, len), 1, role).pop()?, len))
    }

    fn post_in_place(
        &self,
        link: &Link,
        lane: &Lane,
        operation: Operation,
        data: Buffer<'_>,
        (lease, len): (Lease, usize),
    ) -> Option<usize> {
        let request = self.admit(lane, access())?;
        let span = Span::new(data.first_byte().addr(), len as u32, lease.local_key());
        // SAFETY: a detached buffer outlasts its operation, and the lease is kept until then.
        unsafe { self.post(link, lane, operation, span, false, request) };
        link.accesses.under_way.borrow_mut().push_back(Access::InPlace { _lease: lease });
        Some(len)
    }
}

fn access() -> Need {
    Need { waiter: Some(Waiter::Access), ..Need::default() }
}
