//! Messages between the devices of one node: the receiver maps the sender's allocation, and copies.
//!
//! Mapping is slow, so both ends remember. A mapping is known by its allocation's id, which the
//! driver never gives out again, so a new allocation at an old address is never taken for the old.
//!
//! A mapping also keeps its memory from being freed. Whenever a sender exports something new it
//! looks for exports that have died, and if there are any it begins a new epoch. A receiver that
//! learns of that closes all that it has mapped of the sender's.

use std::hash::{BuildHasher, RandomState};
use std::sync::{LazyLock, Mutex};

use sys::cuda::{Allocation, Current, IpcHandle};

use super::copy::copy_now;
use super::dock::pointer;
use super::pipe::piped;
use super::station::Station;
use super::{Count, DeviceScratch, allocation_at, count, gpu, lock, record};
use crate::{Buffer, Detached};

/// A message up to this length goes through the host, where it need not wait for its receive.
const LONGEST_STAGED: usize = 8 << 10;
const MOST_EXPORTS: usize = 1024;
const MOST_IMPORTS: usize = 1024;

/// Unlike a process id, it is not used again, nor in another namespace.
static THIS_PROCESS: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()));
static EXPORTS: Mutex<Exports> = Mutex::new(Exports { all: Vec::new(), epoch: 0 });

/// How another process of the node can reach one run of device memory.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    process: u64,
    epoch: u64,
    id: u64,
    /// In the sender: where the allocation and the run begin.
    base: usize,
    start: usize,
    handle: IpcHandle,
}

struct Exports {
    /// Each allocation's start and id, and its handle unless the driver gave none.
    all: Vec<(usize, u64, Option<IpcHandle>)>,
    epoch: u64,
}

struct Import {
    process: u64,
    epoch: u64,
    id: u64,
    /// `None` if the driver refused, which it would again.
    base: Option<usize>,
}

/// The one that was used last comes last.
#[derive(Default)]
pub(super) struct Imports(Vec<Import>);

impl Detached {
    /// Readies a view on a device for sending. For a receiver that `is_near`, data that is scattered
    /// or cannot be shared is first copied to where it can.
    pub fn departing(self, is_near: bool) -> (Detached, Option<Share>) {
        let view = self.view();
        if !is_near || !gpu().options.shares || view.len() <= LONGEST_STAGED {
            return (piped(view, None), None);
        }
        if let Some(share) = Share::of(view) {
            return (piped(view, None), Some(share));
        }
        let shared_copy = DeviceScratch::beside(view, view.len()).and_then(|scratch| {
            let start = pointer(scratch.address());
            // SAFETY: the result keeps the scratch space.
            let copy = unsafe { Buffer::from_device_bytes(start, view.len()) };
            let share = Share::of(copy)?;
            record(copy_now(copy, view));
            Some((piped(copy, Some(*scratch)), Some(share)))
        });
        shared_copy.unwrap_or_else(|| (piped(view, None), None))
    }
}

impl Share {
    pub const WORDS: usize = 13;

    fn of(view: Buffer<'_>) -> Option<Share> {
        let start = view.run()?;
        let fits = |it: &Allocation| view.len() <= it.range.end.saturating_sub(start);
        let allocation = allocation_at(start).filter(|it| it.is_classic() && fits(it))?;
        let mut exports = lock(&EXPORTS);
        let handle = exports.handle(&allocation)?;
        let (process, epoch, base) = (*THIS_PROCESS, exports.epoch, allocation.range.start);
        Some(Share { process, epoch, id: allocation.id, base, start, handle })
    }

    pub fn to_words(self) -> [u64; Share::WORDS] {
        let Share { process, epoch, id, base, start, handle: IpcHandle([a, b, c, d, e, f, g, h]) } =
            self;
        [process, epoch, id, base as u64, start as u64, a, b, c, d, e, f, g, h]
    }

    pub fn from_words(words: [u64; Share::WORDS]) -> Share {
        let [process, epoch, id, base, start, handle @ ..] = words;
        let (base, start) = (base as usize, start as usize);
        Share { process, epoch, id, base, start, handle: IpcHandle(handle) }
    }

    /// Fills `into` from the start of the run, and says whether it could. The sender must keep the
    /// run until it is told.
    pub fn pull(&self, into: Buffer<'_>) -> bool {
        let Some(allocation) = into.allocation() else { return false };
        let fill = |start| {
            // SAFETY: the sender offered at least this much.
            record(copy_now(into, unsafe {
                Buffer::from_device_bytes(pointer(start), into.len())
            }));
            count(Count::SharedBytes, into.len());
        };
        if self.process == *THIS_PROCESS {
            fill(self.start);
            return true;
        }
        let station = Station::of(&allocation).ok().filter(|_| gpu().options.shares);
        let Some(station) = station else { return false };
        let Ok(current) = station.enter() else { return false };
        let mut imports = lock(&station.imports);
        let Some(base) = imports.open(&current, self) else { return false };
        fill(base + (self.start - self.base));
        if !gpu().options.keeps_imports {
            imports.close(&current, |_| true);
        }
        true
    }
}

impl Exports {
    fn handle(&mut self, allocation: &Allocation) -> Option<IpcHandle> {
        if let Some(&(.., handle)) = self.all.iter().rfind(|(_, id, _)| *id == allocation.id) {
            return handle;
        }
        let before = self.all.len();
        self.all.retain(|&(base, id, _)| allocation_at(base).is_some_and(|now| now.id == id));
        if self.all.len() == MOST_EXPORTS {
            self.all.clear();
        }
        self.epoch += u64::from(self.all.len() < before);
        let export = || Station::of(allocation)?.enter()?.export(allocation);
        self.all.push_mut((allocation.range.start, allocation.id, export().ok())).2
    }
}

impl Imports {
    /// Where the share's allocation begins in this process.
    fn open(&mut self, current: &Current<'_>, share: &Share) -> Option<usize> {
        let &Share { process, epoch, id, .. } = share;
        let known = self.0.iter().rposition(|it| (it.process, it.id) == (process, id));
        let known = known.map(|index| self.0.remove(index).base);
        self.close(current, |it| it.process == process && it.epoch < epoch);
        let base = known.unwrap_or_else(|| {
            if self.0.len() == MOST_IMPORTS {
                let oldest = (self.0[0].process, self.0[0].id);
                self.close(current, |it| (it.process, it.id) == oldest);
            }
            count(Count::Imports, 1);
            current.import(&share.handle).ok()
        });
        self.0.push(Import { process, epoch, id, base });
        base
    }

    fn close(&mut self, current: &Current<'_>, is_unwanted: impl Fn(&Import) -> bool) {
        for base in self.0.extract_if(.., |it| is_unwanted(it)).filter_map(|it| it.base) {
            // SAFETY: every copy from it has finished. If its owner has gone, this may fail.
            let _ = unsafe { current.close_import(base) };
        }
    }
}
