//! RDMA reads and writes of a peer's window, in which the peer takes no part.
//!
//! They go over the port that carries the frames. A read is answered only when the writes before it
//! are in place, so a read also serves to confirm those.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use data::{Buffer, Detached, Scratch};
use proto::{Peer, Sent};
use sys::verbs::{Operation, Remote, Span};

use super::Verbs;
use super::bulk::LONGEST_WRITE;
use super::cache::{Lease, Role};
use super::counters::Count;
use super::ledger::{Need, Request, Waiter};
use super::link::Link;
use super::rail::READS;
use super::survey::Fabric;

/// Memory that peers can read and write for as long as this lasts.
pub struct Exposure(Lease);

impl Exposure {
    pub fn key(&self) -> u32 {
        self.0.remote_key()
    }
}

/// A link's reads and writes that may not have completed, which they do in order. After a repair
/// they are all posted again, which does no harm: no synchronisation has passed any of them.
#[derive(Default)]
pub struct Accesses {
    kept: RefCell<VecDeque<Access>>,
    /// How many at the end are yet to be posted again.
    repeats: Cell<usize>,
    /// Of those that use the program's memory.
    begun: Cell<u64>,
    ended: Cell<u64>,
}

impl Accesses {
    pub fn repeat_all(&self) {
        self.repeats.set(self.kept.borrow().len());
    }

    #[inline(always)]
    pub fn has_repeats(&self) -> bool {
        self.repeats.get() != 0
    }
}

enum Access {
    /// The device uses the program's memory.
    InPlace { operation: Operation, span: Span, _lease: Lease },
    /// A read through a send buffer.
    Bounced { from: Remote, into: Detached },
    /// A write from a send buffer, for whose completion nobody waits.
    Copied { to: Remote, bytes: Scratch },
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
        let (link, data) = (self.way(to)?, data.view());
        let (access, len) =
            self.in_place(Operation::Write(place), data, Role::Source).unwrap_or_else(|| {
                let bytes = Scratch::new(data.len().min(self.plan.buffer));
                let len = bytes.view().len();
                bytes.view().copy_from(data.range(0, len));
                (Access::Copied { to: place, bytes }, len)
            });
        self.begin_access(link, access)?;
        self.counters.add(Count::WindowWrittenBytes, len);
        Some(len)
    }

    /// As for [`Verbs::write`]. With an empty buffer, it reads one byte and drops it.
    pub fn read(&self, from: Peer, place: Remote, into: &Detached) -> Option<usize> {
        let link = self.way(from)?;
        let (access, len) =
            self.in_place(Operation::Read(place), into.view(), Role::Target).unwrap_or_else(|| {
                let len = into.view().len().min(self.plan.buffer);
                (Access::Bounced { from: place, into: into.prefix(len) }, len)
            });
        self.begin_access(link, access)?;
        self.counters.add(Count::WindowReadBytes, len);
        Some(len)
    }

    /// Of the accesses to `peer` that use the program's memory: how many have ended, and how many not.
    pub fn accesses(&self, peer: Peer) -> (u64, usize) {
        let accesses = self.link(peer).map(|link| &link.accesses);
        accesses.map_or((0, 0), |it| (it.ended.get(), (it.begun.get() - it.ended.get()) as usize))
    }

    /// `request` has just completed, so its buffer has not been used again.
    pub(super) fn access_ended(&self, peer: Peer, request: Request) {
        let Some(Link { accesses, .. }) = self.link(peer) else { return };
        let mut kept = accesses.kept.borrow_mut();
        let access = std::iter::from_fn(|| kept.pop_front()).find(Access::is_awaited);
        if let (Some(Access::Bounced { into, .. }), Some(buffer)) = (access, request.buffer) {
            let into = into.view();
            let unpack =
                |words: &mut [u64]| into.copy_from(Buffer::from_slice(words).range(0, into.len()));
            // SAFETY: the device has finished with it, and nothing has taken it from the stock.
            unsafe { self.pools.stage(buffer, into.len(), unpack) };
        }
        accesses.ended.update(|count| count + 1);
    }

    /// Says whether that was all of them.
    #[cold]
    pub(super) fn repeat_accesses(&self, link: &Link) -> bool {
        let (kept, repeats) = (link.accesses.kept.borrow(), &link.accesses.repeats);
        while let Some(access) = kept.get(kept.len() - repeats.get())
            && self.post_access(link, access).is_some()
        {
            repeats.update(|count| count - 1);
        }
        repeats.get() == 0
    }

    fn way(&self, peer: Peer) -> Option<&Link> {
        let link = self.link(peer);
        if link.is_none() {
            self.side.dial(peer);
        }
        link.filter(|link| link.lane(0).is_some() && !link.accesses.has_repeats())
    }

    /// For the start of `data`, and how much that is, unless copying is the better way.
    fn in_place(
        &self,
        operation: Operation,
        data: Buffer<'_>,
        role: Role,
    ) -> Option<(Access, usize)> {
        let longest = LONGEST_WRITE.min(self.rails[0].port.attributes.max_message_bytes as usize);
        let len = Some(data.len().min(longest)).filter(|&len| len > self.plan.buffer)?;
        let lease = self.lease(data.range(0, len), 1, role).pop()?;
        let span = Span::new(data.first_byte().addr(), len as u32, lease.local_key());
        Some((Access::InPlace { operation, span, _lease: lease }, len))
    }

    fn begin_access(&self, link: &Link, access: Access) -> Option<()> {
        self.post_access(link, &access)?;
        link.accesses.begun.update(|count| count + u64::from(access.is_awaited()));
        let mut kept = link.accesses.kept.borrow_mut();
        // The queue holds no more, so that one has completed. It was not awaited, or it would be gone.
        if kept.len() == self.plan.depth {
            kept.pop_front();
        }
        kept.push_back(access);
        Some(())
    }

    fn post_access(&self, link: &Link, access: &Access) -> Option<()> {
        let (lane, awaited) =
            (&link.lane(0)?, Need { waiter: Some(Waiter::Access), ..Need::default() });
        if lane.rail != 0 {
            self.refuse_access(link.peer);
            return None;
        }
        match access {
            &Access::InPlace { operation, span, .. } => {
                let request = self.admit(lane, awaited)?;
                // SAFETY: a detached buffer outlasts its operation, and the lease is kept until then.
                unsafe { self.post(link, lane, operation, span, false, request) };
            }
            Access::Bounced { from, into } => {
                let request = self.admit(lane, Need { buffer: true, ..awaited })?;
                // SAFETY: the stock has just given the buffer to us, and the ledger holds it.
                unsafe {
                    let span = self.pools.stage(request.buffer?, into.view().len().max(1), |_| {});
                    self.post(link, lane, Operation::Read(*from), span, false, request);
                }
            }
            Access::Copied { to, bytes } => {
                let (bytes, write) = (bytes.view(), Operation::Write(*to));
                let pack = |words: &mut [u64]| {
                    Buffer::from_slice(words).range(0, bytes.len()).copy_from(bytes)
                };
                let sent = self.post_copy(link, lane, write, bytes.len(), Need::default(), pack);
                return (sent == Sent::Done).then_some(());
            }
        }
        Some(())
    }
}

impl Access {
    fn is_awaited(&self) -> bool {
        !matches!(self, Access::Copied { .. })
    }
}
