//! Copies that a waiting rank makes for a peer, in a fraction of cross-memory attach's time.
//!
//! The asker waits at the rank's desk. If no answer comes soon, it takes its request back, so it never
//! depends on the other's being in the library.

use data::Buffer;
use proto::Peer;
use sys::cross_memory::Direction;

use super::Shm;
use crate::sync::UnsafeCell;
use crate::sync::atomic::AtomicU32;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Of one request.
const DESK_BYTES: usize = if cfg!(loom) { 8 } else { 32 << 10 };
/// Past this, the system call is a small part of cross-memory attach's time.
const MOST_BYTES: usize = 128 << 10;
/// About as long as the copy for a full desk.
const WORKING_SPINS: u32 = if cfg!(loom) { 0 } else { 256 };
/// About as long as the system call.
const PATIENCE_SPINS: u32 = if cfg!(loom) { 1 } else { 64 };
/// After a request has been taken back, this many are not made.
const SULK: u8 = 32;

const FREE: u32 = 0;
/// The asker has the request to itself.
const HELD: u32 = 1;
const ASKED: u32 = 2;
const WORKING: u32 = 3;

#[repr(C)]
struct Request {
    is_write: bool,
    len: u16,
    address: usize,
    bytes: [u8; DESK_BYTES],
}

/// Zeroed memory is a free desk.
#[repr(C)]
pub(super) struct Desk {
    state: AtomicU32,
    request: UnsafeCell<Request>,
}

impl Desk {
    /// Says whether the owner has made the copy.
    fn ask(&self, direction: Direction, address: usize, local: Buffer<'_>) -> bool {
        // Pairs with the last asker's release.
        if self.state.compare_exchange(FREE, HELD, Acquire, Relaxed).is_err() {
            return false;
        }
        let is_write = matches!(direction, Direction::Write);
        self.with_request(|request| {
            (request.is_write, request.len) = (is_write, local.len() as u16);
            request.address = address;
            if is_write {
                request.data().copy_inline_from(local);
            }
        });
        self.state.store(ASKED, Release);
        let is_done = self.await_answer();
        if is_done && !is_write {
            self.with_request(|request| local.copy_inline_from(request.data()));
        }
        self.state.store(FREE, Release);
        is_done
    }

    fn await_answer(&self) -> bool {
        for _ in 0..PATIENCE_SPINS {
            // Pairs with the release in `serve`.
            if self.state.load(Acquire) == HELD {
                return true;
            }
            std::hint::spin_loop();
        }
        if self.state.compare_exchange(ASKED, HELD, Relaxed, Relaxed).is_ok() {
            return false;
        }
        let mut spins = 0..WORKING_SPINS;
        while self.state.load(Acquire) != HELD {
            spins.next().map_or_else(crate::sync::yield_now, |_| std::hint::spin_loop());
        }
        true
    }

    /// Says whether there was a request.
    ///
    /// # Safety
    /// Requests name memory of this process that may be accessed so.
    #[inline(never)]
    unsafe fn serve(&self) -> bool {
        // Pairs with the asker's release.
        if self.state.compare_exchange(ASKED, WORKING, Acquire, Relaxed).is_err() {
            return false;
        }
        self.with_request(|request| {
            let start = std::ptr::with_exposed_provenance_mut(request.address);
            // SAFETY: the caller's contract.
            let memory = unsafe { Buffer::from_raw_bytes(start, request.len.into()) };
            match request.is_write {
                true => memory.copy_inline_from(request.data()),
                false => request.data().copy_inline_from(memory),
            }
        });
        self.state.store(HELD, Release);
        true
    }

    #[inline(always)]
    fn with_request(&self, visit: impl FnOnce(&mut Request)) {
        // SAFETY: the state gives the request to one side at a time.
        self.request.with_mut(|request| visit(unsafe { &mut *request }));
    }
}

impl Request {
    #[inline(always)]
    fn data(&mut self) -> Buffer<'_> {
        Buffer::from_slice(&mut self.bytes[..self.len.into()])
    }
}

impl Shm {
    /// Has the peer copy between `local` and its own memory, if it is ready to, and says whether
    /// it has. If not, it may have copied a part.
    ///
    /// # Safety
    /// The peer has exposed that many bytes at `address` to this rank.
    #[inline]
    pub unsafe fn ask_favour(
        &self,
        peer: Peer,
        direction: Direction,
        address: usize,
        local: Buffer<'_>,
    ) -> bool {
        let link = &self.links[peer.index()];
        let sulk = &link.sulk;
        if local.len() > MOST_BYTES || self.crowded || link.front.notices.0.sleep.load(Relaxed) != 0
        {
            return false;
        }
        if sulk.replace(sulk.get().saturating_sub(1)) > 0 {
            return false;
        }
        let is_done = (0..local.len()).step_by(DESK_BYTES).all(|start| {
            let piece = local.range(start, DESK_BYTES.min(local.len() - start));
            link.front.desk.0.ask(direction, address + start, piece)
        });
        sulk.set(if is_done { 0 } else { SULK });
        is_done
    }

    /// For a rank that has nothing else to do. A favour counts as something that has moved.
    #[inline(always)]
    pub fn do_favour(&self) {
        let desk = &self.own_front().desk.0;
        // SAFETY: the contract of `ask_favour`.
        if desk.state.load(Relaxed) == ASKED && unsafe { desk.serve() } {
            self.moved.set(true);
        }
    }
}

#[cfg(all(test, loom))]
mod models {
    use loom::sync::Arc;
    use loom::thread;

    use super::*;

    struct Shared(Desk);

    // SAFETY: that the desk may be shared is what the model checks.
    unsafe impl Sync for Shared {}

    #[test]
    fn a_copy_is_made_exactly_when_its_asker_hears_so() {
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(3);
        model.check(|| {
            let request = Request { is_write: false, len: 0, address: 0, bytes: [0; _] };
            let desk = Desk { state: AtomicU32::new(FREE), request: UnsafeCell::new(request) };
            let (desk, mut memory) = (Arc::new(Shared(desk)), [0_u8; 2]);
            let start = memory.as_mut_ptr().expose_provenance();
            let askers = [0, 1].map(|index| {
                let desk = desk.clone();
                thread::spawn(move || {
                    desk.0.ask(Direction::Write, start + index, Buffer::from_slice(&mut [7_u8]))
                })
            });
            // SAFETY: the askers name `memory`.
            let served = [(); 2].map(|()| unsafe { desk.0.serve() });
            let heard = askers.map(|asker| asker.join().unwrap());
            assert_eq!(memory, heard.map(|is_done| if is_done { 7 } else { 0 }));
            let count = |flags: [bool; 2]| flags.into_iter().filter(|flag| *flag).count();
            assert_eq!(count(served), count(heard));
        });
    }
}
