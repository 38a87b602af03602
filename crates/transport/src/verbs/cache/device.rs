//! Registrations of a GPU's memory, for GPUDirect RDMA.
//!
//! The kernel reports nothing when such memory is freed. So a registration is kept under its
//! allocation's identity, which no later allocation at the same address has.

use std::ops::Range;
use std::rc::Rc;

use data::device::DeviceRun;
use sys::unmaps::page_size;
use sys::verbs::{Access, Region};

use super::{Cache, Lease, Registration};

/// A GPU has a small window through which adapters reach it, as little as 256 MiB.
const MOST_KEPT: usize = 64;

pub(super) struct Kept<R> {
    identity: u64,
    /// Of the run that it was made for.
    start: usize,
    pages: Range<usize>,
    /// `None` if the adapter refused, which is slow to find out.
    registration: Option<Rc<Registration<R>>>,
}

impl Cache {
    /// As [`Cache::acquire`], for a source or a target.
    pub fn acquire_on_device(&mut self, run: &DeviceRun) -> Option<Lease> {
        let (page, Range { start, end }) = (page_size(), run.bytes.clone());
        let pages = start - start % page..end.next_multiple_of(page);
        let covers = |kept: &Kept<Region>| {
            Some(kept.identity) == run.identity()
                && kept.pages.start <= pages.start
                && pages.end <= kept.pages.end
        };
        if let Some(index) = self.on_devices.iter().rposition(covers) {
            self.counters.hits += 1;
            self.on_devices[index..].rotate_left(1);
            return self.on_devices.last()?.registration.clone().map(Lease);
        }
        self.counters.misses += 1;
        self.on_devices.retain(|kept| DeviceRun::is_still_at(kept.identity, kept.start));
        if self.on_devices.len() == MOST_KEPT {
            self.on_devices.remove(0);
        }
        let region = self.register_on_device(run, &pages).or_else(|| {
            let has_made_room = self.on_devices.extract_if(.., |it| it.registration.is_some());
            (has_made_room.count() > 0).then(|| self.register_on_device(run, &pages))?
        });
        self.counters.refusals += u64::from(region.is_none());
        let made = region.map(|region| self.account(region, 0));
        let keep = |identity| Kept { identity, start, pages, registration: made.clone() };
        self.on_devices.extend(run.identity().map(keep));
        made.map(Lease)
    }

    /// As a dma-buf, or else by its address, which needs a peer-memory module.
    fn register_on_device(&self, run: &DeviceRun, pages: &Range<usize>) -> Option<Region> {
        let (start, len, access) = (pages.start, pages.len(), Access::REMOTE_WRITE);
        let file = run.dma_buf(pages.clone());
        let region = file.and_then(|file| self.domain.register_dma_buf(&file, start, len, access));
        region.or_else(|| self.domain.register(start, len, access).ok())
    }
}
