//! Buffers in a GPU's memory.
//!
//! A view that may touch such memory is marked, and is never [contiguous](Buffer::contiguous). So
//! it misses every path that works on an address, and each copy of it comes here. The driver is
//! asked about the address every time: nothing is remembered that a `cudaFree` could make wrong.
//!
//! A copy is complete when it returns, and cannot fail. An error is kept for [`take_fault`].

#![allow(unsafe_code)]

mod combine;
mod copy;
mod dock;
mod ipc;
mod pipe;
pub mod ptx;
mod rdma;
mod scratch;
mod station;

use std::convert::Infallible;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub(crate) use combine::combine;
pub(crate) use copy::copy;
pub use ipc::Share;
pub(crate) use pipe::Conduit;
pub use rdma::DeviceRun;
pub use scratch::DeviceScratch;
use sys::cuda::{Allocation, Driver, Error, Kind, Result};

use crate::{Buffer, Layout};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub shares: bool,
    /// Whether another process's memory stays mapped between messages.
    pub keeps_imports: bool,
    pub uses_kernels: bool,
    pub uses_gpudirect: bool,
    /// The most device memory for temporary data, in each context.
    pub scratch_bytes: usize,
}

struct Gpu {
    driver: Driver,
    options: Options,
}

static GPU: OnceLock<Gpu> = OnceLock::new();
static FAULT: Mutex<Option<Error>> = Mutex::new(None);
static HAS_FAULT: AtomicBool = AtomicBool::new(false);

/// From now on, addresses are looked up with this driver.
pub fn adopt(driver: Driver, options: Options) {
    GPU.get_or_init(|| Gpu { driver, options });
}

#[inline]
pub fn driver() -> Option<&'static Driver> {
    GPU.get().map(|gpu| &gpu.driver)
}

fn gpu() -> &'static Gpu {
    GPU.get().expect("a view is marked only once there is a driver")
}

/// The first error of the driver since the last call.
#[inline]
pub fn take_fault() -> Option<Error> {
    HAS_FAULT.load(Relaxed).then(|| {
        let mut fault = lock(&FAULT);
        HAS_FAULT.store(false, Relaxed);
        fault.take()
    })?
}

fn record(outcome: Result<()>) {
    if let Err(error) = outcome {
        let mut fault = lock(&FAULT);
        fault.get_or_insert(error);
        HAS_FAULT.store(true, Relaxed);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The allocation, if the processor must leave it alone. Managed memory is among those: a touch
/// would move its pages to the host, or on some GPUs would fault while any kernel runs.
fn allocation_at(address: usize) -> Option<Allocation> {
    driver()?.allocation_at(address).filter(|allocation| allocation.kind != Kind::Pinned)
}

/// Whether `address` is in a GPU's memory.
#[inline]
pub fn holds(address: usize) -> bool {
    driver().is_some() && allocation_at(address).inspect(station::settle).is_some()
}

/// Whether the processor would fault at `address`, which it does not in managed memory.
pub fn is_out_of_reach(address: usize) -> bool {
    allocation_at(address).is_some_and(|allocation| allocation.kind == Kind::Device)
}

/// Whether any of the `count` elements at `address`, whose length fits `isize`, is in a GPU's memory.
pub fn holds_any(address: usize, count: usize, layout: &Layout) -> bool {
    // SAFETY: the view is only measured.
    let view = unsafe { Buffer::new(dock::pointer(address), count, layout) };
    let found = if view.is_empty() {
        None
    } else if view.contiguous().is_some() {
        allocation_at(view.first_byte().addr())
    } else if address == 0 {
        // Every allocation must be settled, so the search does not end at the first.
        let mut is_found = false;
        let Ok(()) = view.try_for_runs::<Infallible>(&mut |runs| {
            let ends = [0, runs.count - 1].map(|index| runs.offset_of(index).cast_unsigned());
            is_found |= holds(ends[0]) | (runs.count > 1 && holds(ends[1]));
            Ok(())
        });
        return is_found;
    } else {
        // Without `MPI_BOTTOM`, the standard keeps a buffer within one object.
        let ends = layout.span(count).map_or([0, 0], |span| [span.start, span.end - 1]);
        ends.into_iter().find_map(|end| allocation_at(address.wrapping_add_signed(end)))
    };
    found.inspect(station::settle).is_some()
}

impl Buffer<'_> {
    /// The first allocation on a GPU in which some of the view lies.
    fn first_allocation(self) -> Option<Allocation> {
        let visit = &mut |runs: crate::Runs| {
            let last = (runs.count > 1).then(|| runs.offset_of(runs.count - 1));
            let mut starts = [runs.offset].into_iter().chain(last);
            starts.find_map(|start| allocation_at(start.cast_unsigned())).map_or(Ok(()), Err)
        };
        self.try_for_runs(visit).err()
    }

    /// The same, without a search unless the view is marked.
    fn allocation(self) -> Option<Allocation> {
        self.is_on_device().then(|| self.first_allocation())?
    }

    /// The address of the bytes, if they are one run, whoever can reach it.
    fn run(self) -> Option<usize> {
        let first = self.try_for_runs(&mut Err).err()?;
        (first.len == self.len()).then_some(first.offset.cast_unsigned())
    }
}

#[derive(Clone, Copy)]
enum Count {
    SharedBytes,
    Imports,
    PipedBytes,
    StagedBytes,
    PackKernels,
    ReductionKernels,
}

const COUNT_NAMES: [&str; 6] = [
    "cuda_ipc_bytes",
    "cuda_ipc_opens",
    "cuda_pipelined_bytes",
    "cuda_staged_bytes",
    "cuda_pack_kernels",
    "cuda_reduction_kernels",
];
static COUNTS: [AtomicU64; COUNT_NAMES.len()] = [const { AtomicU64::new(0) }; _];

fn count(what: Count, amount: usize) {
    COUNTS[what as usize].fetch_add(amount as u64, Relaxed);
}

/// Which ways the data has taken. `None` in a process without CUDA.
pub fn counters() -> Option<Vec<(&'static str, u64)>> {
    let values = COUNTS.iter().map(|count| count.load(Relaxed));
    driver().map(|_| COUNT_NAMES.into_iter().zip(values).collect())
}
