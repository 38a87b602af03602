//! Keeps users' buffers registered from one transfer to the next, in one protection domain.
//!
//! A registration names pages, not addresses. It is kept only while the kernel reports what
//! becomes of those addresses, or if it is paged on demand and so follows them. Any other ends with
//! its transfer.

mod device;
mod index;
mod mechanism;

use std::cell::Cell;
use std::ops::{Deref, Range};
use std::rc::Rc;

use boot::settings::CacheMode;
use sys::unmaps::page_size;
use sys::verbs::{self, Access, Domain, Region};

use index::Index;
pub use mechanism::Mechanism;

/// Each registration takes a slot in the adapter, however small it is.
const MOST_KEPT: usize = 4096;

/// What makes registrations, each of which ends when it is dropped.
pub trait Registrar {
    type Region;

    fn register(&self, pages: Range<usize>, access: Access) -> verbs::Result<Self::Region>;
    fn has_on_demand_paging(&self) -> bool;
}

impl Registrar for Domain {
    type Region = Region;

    fn register(&self, pages: Range<usize>, access: Access) -> verbs::Result<Region> {
        Domain::register(self, pages.start, pages.len(), access)
    }

    fn has_on_demand_paging(&self) -> bool {
        self.context().has_on_demand_paging()
    }
}

/// What a transfer does with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// The local device reads it, so it may be read-only memory.
    Source,
    /// A peer writes it.
    Target,
    /// Peers read it too.
    Window,
}

impl Role {
    /// Each can play those before it.
    const ALL: [Role; 3] = [Role::Source, Role::Target, Role::Window];
}

struct Registration<R> {
    region: R,
    pinned: usize,
    all_pinned: Rc<Cell<usize>>,
}

impl<R> Drop for Registration<R> {
    fn drop(&mut self) {
        self.all_pinned.set(self.all_pinned.get() - self.pinned);
    }
}

/// A registration, which lasts at least until this is dropped.
pub struct Lease<R = Region>(Rc<Registration<R>>);

impl<R> Deref for Lease<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.0.region
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub hits: u64,
    pub misses: u64,
    /// Registrations that were dropped because their memory changed, or may have.
    pub invalidations: u64,
    /// Requests that were answered with None.
    pub refusals: u64,
}

pub struct Cache<D: Registrar = Domain> {
    kept: Index<Registration<D::Region>>,
    /// The one that was used last comes last.
    on_devices: Vec<device::Kept<D::Region>>,
    domain: D,
    mechanism: Mechanism,
    budget: usize,
    /// Bytes that are pinned by registrations, whether kept or only leased.
    pinned: Rc<Cell<usize>>,
    counters: Counters,
}

impl<D: Registrar> Cache<D> {
    /// Pins at most `budget` bytes. Fails if `mode` names a mechanism that cannot work here.
    pub fn new(domain: D, mode: CacheMode, budget: usize) -> Result<Self, boot::Error> {
        let mechanism = Mechanism::choose(mode, domain.has_on_demand_paging())?;
        let (kept, on_devices, pinned, counters) = Default::default();
        Ok(Cache { kept, on_devices, domain, mechanism, budget, pinned, counters })
    }

    pub fn mechanism(&self) -> &Mechanism {
        &self.mechanism
    }

    pub fn counters(&self) -> Counters {
        self.counters
    }

    pub fn pinned(&self) -> usize {
        self.pinned.get()
    }

    /// A registration that covers `len` bytes at `address`, which stay mapped until the lease is
    /// dropped. None if there is no room for one or the device refuses the memory: then copy.
    pub fn acquire(&mut self, address: usize, len: usize, role: Role) -> Option<Lease<D::Region>> {
        let page = page_size();
        let end = address.checked_add(len.max(1))?.checked_next_multiple_of(page)?;
        let pages = address - address % page..end;
        self.forget_changed();
        if let Some(kept) = self.kept.find(&pages, role) {
            self.counters.hits += 1;
            return Some(Lease(kept));
        }
        self.counters.misses += 1;
        let made = self.register(pages, role);
        self.counters.refusals += u64::from(made.is_none());
        made.map(Lease)
    }

    /// Unpins memory that the program has given back. Costs one load if there is none.
    #[inline]
    pub fn tidy(&mut self) {
        if self.mechanism.watcher.as_ref().is_some_and(|watcher| watcher.has_news()) {
            self.forget_changed();
        }
    }

    /// Ends every registration that no transfer is using, to make room for something else.
    pub fn release_idle(&mut self) {
        while self.kept.evict() {}
    }

    fn forget_changed(&mut self) {
        if let Some(watcher) = &mut self.mechanism.watcher {
            watcher
                .changes(|range| self.counters.invalidations += self.kept.remove_touching(range));
        }
    }

    fn register(&mut self, pages: Range<usize>, role: Role) -> Option<Rc<Registration<D::Region>>> {
        let access = match role {
            Role::Source => Access::READ_ONLY,
            Role::Target => Access::REMOTE_WRITE,
            Role::Window => Access::REMOTE_WRITE | Access::REMOTE_READ,
        };
        // Pinned pages never fault, so they come first where they can be kept.
        let is_watched = pages.len() <= self.budget
            && self.mechanism.watcher.as_ref().is_some_and(|watcher| watcher.watch(pages.clone()));
        if is_watched && let Some(made) = self.pin(&pages, access) {
            return Some(self.keep(pages, role, made));
        }
        if self.mechanism.pages_on_demand
            && let Ok(region) = self.domain.register(pages.clone(), access | Access::ON_DEMAND)
        {
            let made = self.account(region, 0);
            return Some(self.keep(pages, role, made));
        }
        if is_watched { None } else { self.pin(&pages, access) }
    }

    fn keep(
        &mut self,
        pages: Range<usize>,
        role: Role,
        made: Rc<Registration<D::Region>>,
    ) -> Rc<Registration<D::Region>> {
        self.kept.insert(pages, role, made.clone());
        while self.kept.len() > MOST_KEPT && self.kept.evict() {}
        made
    }

    fn pin(&mut self, pages: &Range<usize>, access: Access) -> Option<Rc<Registration<D::Region>>> {
        if !self.shrink_to(self.budget.checked_sub(pages.len())?) {
            return None;
        }
        loop {
            let before = self.pinned();
            match self.domain.register(pages.clone(), access) {
                Ok(region) => return Some(self.account(region, pages.len())),
                // Something else in the process pins memory too.
                Err(error) if error.is_out_of_memory() => {
                    self.shrink_to(before.saturating_sub(pages.len()));
                    if self.pinned() == before {
                        return None;
                    }
                }
                Err(_) => return None,
            }
        }
    }

    /// Evicts until at most `bytes` are pinned. False if transfers are using more.
    fn shrink_to(&mut self, bytes: usize) -> bool {
        while self.pinned() > bytes && self.kept.evict() {}
        self.pinned() <= bytes
    }

    fn account(&self, region: D::Region, pinned: usize) -> Rc<Registration<D::Region>> {
        self.pinned.set(self.pinned() + pinned);
        Rc::new(Registration { region, pinned, all_pinned: self.pinned.clone() })
    }
}
