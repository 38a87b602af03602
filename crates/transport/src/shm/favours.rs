//! Copies that a waiting rank makes for a peer, in a fraction of cross-memory attach's time.
//!
//! The asker waits at the rank's desk. If no answer comes soon, it takes its request back, so it never
//! depends on the other's being in the library.

use data::Buffer;
use proto::Peer;
use sys::cross_memory::Direction;

use super::Shm;
use super::belt::{Belt, spin_until};
use crate::sync::UnsafeCell;
use crate::sync::atomic::AtomicU32;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Longer data goes by the belt.
const DESK_BYTES: usize = if cfg!(loom) { 1 } else { 2 << 10 };
/// Of one request, during which the other rank attends to nothing else.
const MOST_BYTES: usize = 1 << 20;
/// About as long as the system call.
const PATIENCE_SPINS: usize = if cfg!(loom) { 1 } else { 64 };
/// A spin more for so many bytes, which is a small part of cross-memory attach's time for them.
const BYTES_PER_SPIN: usize = 2 << 10;
/// After a short request has been taken back, this many are not made.
const SULK: u8 = 32;
/// So long a request costs little if it fails. Without it, the peer would fall asleep.
const LONG_BYTES: usize = 128 << 10;

const FREE: u32 = 0;
/// The asker has the request to itself.
const HELD: u32 = 1;
const ASKED: u32 = 2;
const WORKING: u32 = 3;

#[repr(C)]
struct Request {
    is_write: bool,
    len: u32,
    address: usize,
    bytes: [u8; DESK_BYTES],
}

/// Zeroed memory is a free desk.
#[repr(C)]
pub(super) struct Desk {
    state: AtomicU32,
    request: UnsafeCell<Request>,
    belt: Belt,
}

impl Desk {
    /// Says whether the owner has made the copy.
    fn ask(&self, direction: Direction, address: usize, local: Buffer<'_>) -> bool {
        // Pairs with the last asker's release.
        if self.state.compare_exchange(FREE, HELD, Acquire, Relaxed).is_err() {
            return false;
        }
        let (is_write, is_short) =
            (matches!(direction, Direction::Write), local.len() <= DESK_BYTES);
        self.with_request(|request| {
            (request.is_write, request.len) = (is_write, local.len() as u32);
            request.address = address;
            if is_write && is_short {
                request.data().copy_inline_from(local);
            }
        });
        self.state.store(ASKED, Release);
        let is_taken = self.await_taking(PATIENCE_SPINS + local.len() / BYTES_PER_SPIN);
        if is_taken {
            match (is_short, is_write) {
                (true, _) => {}
                (false, true) => self.belt.load(local),
                (false, false) => self.belt.unload(local),
            }
            // Pairs with the release in `serve`.
            spin_until(|| self.state.load(Acquire) == HELD);
            if is_short && !is_write {
                self.with_request(|request| local.copy_inline_from(request.data()));
            }
        }
        self.state.store(FREE, Release);
        is_taken
    }

    /// Says whether the owner has taken the request. If not, it has been withdrawn.
    fn await_taking(&self, spins: usize) -> bool {
        for _ in 0..spins {
            if self.state.load(Relaxed) != ASKED {
                return true;
            }
            std::hint::spin_loop();
        }
        self.state.compare_exchange(ASKED, HELD, Relaxed, Relaxed).is_err()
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
            let memory = unsafe { Buffer::from_raw_bytes(start, request.len as usize) };
            match (memory.len() <= DESK_BYTES, request.is_write) {
                (true, true) => memory.copy_inline_from(request.data()),
                (true, false) => request.data().copy_inline_from(memory),
                (false, true) => self.belt.unload(memory),
                (false, false) => self.belt.load(memory),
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
        Buffer::from_slice(&mut self.bytes[..self.len as usize])
    }
}

impl Shm {
    /// Has the peer copy between `local` and its own memory, for as long as it is ready to, and says
    /// how many bytes it has.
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
    ) -> usize {
        let link = &self.links[peer.index()];
        let (sulk, is_long) = (&link.sulk, local.len() >= LONG_BYTES);
        if self.crowded || link.notices.sleep.load(Relaxed) != 0 {
            return 0;
        }
        if sulk.replace(sulk.get().saturating_sub(1)) > 0 {
            return 0;
        }
        let refused = (0..local.len()).step_by(MOST_BYTES).find(|&start| {
            let piece = local.range(start, MOST_BYTES.min(local.len() - start));
            !link.front.desk.0.ask(direction, address + start, piece)
        });
        sulk.set(if refused == Some(0) && !is_long { SULK } else { 0 });
        refused.unwrap_or(local.len())
    }

    /// For a rank that has nothing else to do. A favour counts as something that has moved.
    #[inline(always)]
    pub fn do_favour(&self) {
        let desk = &self.own_link().front.desk.0;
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

    fn desk() -> Arc<Shared> {
        let request =
            UnsafeCell::new(Request { is_write: false, len: 0, address: 0, bytes: [0; _] });
        Arc::new(Shared(Desk { state: AtomicU32::new(FREE), request, belt: Belt::new() }))
    }

    #[test]
    fn long_data_goes_round_the_belt_both_ways() {
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(2);
        for direction in [Direction::Read, Direction::Write] {
            model.check(move || {
                let (desk, mut memory) = (desk(), [1_u8, 2, 3]);
                let (asked, start) = (desk.clone(), memory.as_mut_ptr().expose_provenance());
                let asker = thread::spawn(move || {
                    let mut local = [4_u8, 5, 6];
                    (asked.0.ask(direction, start, Buffer::from_slice(&mut local)), local)
                });
                // SAFETY: the asker names `memory`.
                let served = unsafe { desk.0.serve() };
                let (heard, local) = asker.join().unwrap();
                let expected = match (served, direction) {
                    (false, _) => [[1, 2, 3], [4, 5, 6]],
                    (true, Direction::Read) => [[1, 2, 3]; 2],
                    (true, Direction::Write) => [[4, 5, 6]; 2],
                };
                assert_eq!((heard, [memory, local]), (served, expected));
            });
        }
    }

    #[test]
    fn a_copy_is_made_exactly_when_its_asker_hears_so() {
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(3);
        model.check(|| {
            let (desk, mut memory) = (desk(), [0_u8; 2]);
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
