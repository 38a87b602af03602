//! Protection domains, and the memory that is registered in them.

use std::ops::BitOr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::rc::Rc;

use rustix::mm::{self, Advice, MapFlags, ProtFlags};
use rustix::process::{Resource, getrlimit, setrlimit};
use rustix::thread::CapabilitySet;

use super::constants::*;
use super::{Context, Error, Owned, Remote, Result, Span, made, raw};

/// What may be done to registered memory, besides this process's device reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access(pub(super) u32);

impl Access {
    /// Enough for the source of a send or a write, which may then be read-only memory.
    pub const READ_ONLY: Access = Access(0);
    pub const LOCAL_WRITE: Access = Access(IBV_ACCESS_LOCAL_WRITE);
    pub const REMOTE_WRITE: Access = Access(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
    pub const REMOTE_READ: Access = Access(IBV_ACCESS_REMOTE_READ);
    /// Pins nothing: the device follows the process's page tables.
    pub const ON_DEMAND: Access = Access(IBV_ACCESS_ON_DEMAND);
}

impl BitOr for Access {
    type Output = Access;

    fn bitor(self, other: Access) -> Access {
        Access(self.0 | other.0)
    }
}

#[derive(Clone)]
pub struct Domain {
    raw: Rc<Owned<raw::Pd>>,
    context: Context,
}

impl Domain {
    pub fn new(context: &Context) -> Result<Domain> {
        let functions = context.functions();
        // SAFETY: the context is open, and stays so until the domain is freed.
        let raw = unsafe {
            let domain = made("ibv_alloc_pd", (functions.ibv_alloc_pd)(context.as_ptr()))?;
            Owned::new(domain, functions.ibv_dealloc_pd, context.clone())
        };
        Ok(Domain { raw: Rc::new(raw), context: context.clone() })
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    pub(crate) fn as_ptr(&self) -> *mut raw::Pd {
        self.raw.as_ptr()
    }

    /// Registers `len` bytes at `address`. This alone touches nothing: the memory is read or
    /// written only by work that is posted with the region's keys, here or by a peer.
    pub fn register(&self, address: usize, len: usize, access: Access) -> Result<Region> {
        let functions = self.context.functions();
        // SAFETY: the domain outlives the region, and the kernel checks the range.
        unsafe {
            let region = (functions.ibv_reg_mr)(self.as_ptr(), address as _, len, access.0);
            made("ibv_reg_mr", region).map(|region| self.adopt(region))
        }
    }

    /// Registers the first `len` bytes of a dma-buf, which work then names by `address`.
    pub fn register_dma_buf(
        &self,
        file: &OwnedFd,
        address: usize,
        len: usize,
        access: Access,
    ) -> Option<Region> {
        let register = self.context.functions().ibv_reg_dmabuf_mr.as_ref().ok()?;
        // SAFETY: as for `register`. The kernel keeps the buffer, so the file may be closed.
        unsafe {
            let region =
                register(self.as_ptr(), 0, len, address as u64, file.as_raw_fd(), access.0);
            NonNull::new(region).map(|region| self.adopt(region))
        }
    }

    /// # Safety
    /// The region is new, and in this domain.
    unsafe fn adopt(&self, region: NonNull<raw::Mr>) -> Region {
        // SAFETY: the caller's contract.
        unsafe {
            let raw::Mr { lkey, rkey, .. } = region.read();
            let _raw = Owned::new(region, self.context.functions().ibv_dereg_mr, self.raw.clone());
            Region { local_key: lkey, remote_key: rkey, _raw }
        }
    }
}

/// A registration, which ends when this is dropped.
pub struct Region {
    local_key: u32,
    remote_key: u32,
    _raw: Owned<raw::Mr>,
}

impl Region {
    #[inline]
    pub fn local_key(&self) -> u32 {
        self.local_key
    }

    #[inline]
    pub fn remote_key(&self) -> u32 {
        self.remote_key
    }
}

/// Zeroed, registered pages of its own, which a forked child does not inherit.
pub struct RegisteredBuffer {
    region: Region,
    pages: Owned<u8>,
    len: usize,
}

impl RegisteredBuffer {
    pub fn new(domain: &Domain, len: usize, access: Access) -> Result<RegisteredBuffer> {
        let failed = |errno: rustix::io::Errno| Error { call: "mmap", errno: errno.raw_os_error() };
        let protection = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel picks the address, so no other memory is affected.
        let start =
            unsafe { mm::mmap_anonymous(ptr::null_mut(), len, protection, MapFlags::PRIVATE) }
                .map_err(failed)?;
        let pages = Owned::with(made("mmap", start.cast::<u8>())?, move |start| {
            // SAFETY: these are the pages that were mapped above, and their owner is going away.
            let _ = unsafe { mm::munmap(start.cast(), len) };
        });
        // SAFETY: this advice changes no contents.
        unsafe { mm::madvise(start, len, Advice::LinuxDontFork) }.map_err(failed)?;
        Ok(RegisteredBuffer { region: domain.register(start as usize, len, access)?, pages, len })
    }

    /// The device and peers write here too, so there is no safe slice of the whole.
    #[inline]
    pub fn bytes(&self) -> NonNull<[u8]> {
        // SAFETY: an `Owned` is never null.
        NonNull::slice_from_raw_parts(unsafe { NonNull::new_unchecked(self.as_ptr()) }, self.len)
    }

    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        self.pages.as_ptr()
    }

    pub fn region(&self) -> &Region {
        &self.region
    }

    #[inline]
    pub fn span(&self, offset: usize, len: usize) -> Span {
        debug_assert!(offset + len <= self.len);
        Span::new(self.as_ptr() as usize + offset, len as u32, self.region.local_key)
    }

    /// What a peer needs to write at `offset`.
    pub fn remote(&self, offset: usize) -> Remote {
        Remote { address: (self.as_ptr() as usize + offset) as u64, key: self.region.remote_key }
    }
}

/// How many bytes this process may pin, or None if there is no limit. It first raises the soft
/// limit to the hard one, which is what the administrator allows.
pub fn lockable_memory() -> Option<u64> {
    let mut limit = getrlimit(Resource::Memlock);
    if limit.current != limit.maximum {
        limit.current = limit.maximum;
        let _ = setrlimit(Resource::Memlock, limit);
    }
    getrlimit(Resource::Memlock).current.filter(|_| !may_lock_any_amount())
}

/// `CAP_IPC_LOCK` lifts the limit, but not for the root of a user namespace.
fn may_lock_any_amount() -> bool {
    const WHOLE_MAP: [&str; 3] = ["0", "0", "4294967295"];
    rustix::thread::capabilities(None)
        .is_ok_and(|sets| sets.effective.contains(CapabilitySet::IPC_LOCK))
        && std::fs::read_to_string("/proc/self/uid_map")
            .map_or(true, |map| map.split_whitespace().eq(WHOLE_MAP))
}
