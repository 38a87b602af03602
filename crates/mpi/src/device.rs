//! Finding out that the program uses CUDA, and which of its buffers are on a GPU.
//!
//! Once it does, the library's lock is on. Every call then ends the slow way, which is where an
//! error of the driver is raised, so a program without CUDA never looks for one.

#![allow(unsafe_code)]

use std::cell::Cell;

use boot::settings::{CudaIpc, Settings};
use data::device::{self, Options};
use data::{Buffer, Elements, Layout};
use engine::lock;
use sys::cuda::{Driver, Lookout, OLDEST_VERSION};

use crate::constants::Class;
use crate::{Error, Mpi, Result};

#[derive(Default)]
pub(crate) struct Devices {
    lookout: Lookout,
    /// From the opening of MPI, unless CUDA is switched off.
    options: Cell<Option<Options>>,
}

impl Devices {
    pub fn start(&self, settings: &Settings) {
        self.options.set(settings.cuda.then_some(Options {
            shares: settings.cuda_ipc != CudaIpc::Off,
            keeps_imports: settings.cuda_ipc == CudaIpc::Cached,
            uses_kernels: settings.cuda_kernels,
            uses_gpudirect: settings.cuda_gpudirect,
            scratch_bytes: settings.cuda_scratch,
        }));
        if settings.cuda { self.notice() } else { self.lookout.dismiss() }
    }

    /// If not, every buffer is in the host's memory.
    #[inline(always)]
    pub fn may_be_in_use(&self) -> bool {
        self.lookout.has_news()
    }

    /// If the program has loaded one. Other threads may enter the library meanwhile.
    fn driver(&self) -> Option<&'static Driver> {
        if device::driver().is_none() && self.may_be_in_use() {
            let options = self.options.get()?;
            let found = self.lookout.look(|path| Driver::open(path).ok(), |it| lock::unlocked(it));
            if let Some(driver) = found {
                lock::switch_on();
                device::adopt(driver, options);
            }
        }
        device::driver()
    }

    /// `count` elements at `address`, whose length fits `isize`.
    #[cold]
    #[inline(never)]
    pub fn locate(&self, address: *mut u8, count: usize, layout: &Layout) -> Elements {
        match self.driver().filter(|_| device::holds_any(address.addr(), count, layout)) {
            Some(_) => Elements::on_device(count),
            None => Elements::on_host(count),
        }
    }

    pub fn notice(&self) {
        self.driver();
    }

    /// Whether memory that the program gives to a window is on a device.
    pub fn holds(&self, address: usize) -> bool {
        self.driver().is_some() && device::holds(address)
    }
}

/// Bytes of a window, wherever they are.
///
/// # Safety
/// As for [`Buffer::new`].
pub(crate) unsafe fn bytes_at<'a>(address: *mut u8, len: usize) -> Buffer<'a> {
    // SAFETY: the caller's contract.
    unsafe {
        match len > 0 && device::holds(address.addr()) {
            true => Buffer::from_device_bytes(address, len),
            false => Buffer::from_raw_bytes(address, len),
        }
    }
}

/// Whether the processor would fault at `address`, because it is in a GPU's memory.
pub fn is_out_of_reach(mpi: &Mpi, address: usize) -> bool {
    mpi.devices.driver().is_some() && device::is_out_of_reach(address)
}

/// Fails if the driver has, since the last call of this.
#[inline]
pub fn outcome() -> Result<()> {
    device::take_fault().map_or(Ok(()), |fault| Err(failure(&fault)))
}

#[cold]
fn failure(fault: &sys::cuda::Error) -> Error {
    let class = if fault.is_out_of_memory() { Class::NoMem } else { Class::Other };
    let error = Error::new(class, format!("CUDA failed to move a buffer's data: {fault}"));
    match device::driver().filter(|driver| driver.is_too_old()) {
        Some(driver) => {
            error.detail(format!("NVIDIA's driver is for CUDA {}", driver.version())).help(format!(
                "install one for CUDA {OLDEST_VERSION} or later, or pass the host's memory"
            ))
        }
        None => error.help(
            "check that the buffer is as long as its count says and was not freed, \
             and that no kernel of the program has failed",
        ),
    }
}

/// Whether buffers may be in CUDA's memory. It asks nothing of a driver that is not yet in use.
pub fn supports_cuda() -> bool {
    Settings::only(|name| name == "VERBATIM_CUDA").is_ok_and(|settings| settings.cuda)
        && !device::driver().is_some_and(Driver::is_too_old)
}

impl Mpi {
    /// The elements of a buffer that has been checked.
    #[inline(always)]
    pub(crate) fn elements(&self, address: *mut u8, count: usize, layout: &Layout) -> Elements {
        match self.devices.may_be_in_use() {
            true => self.devices.locate(address, count, layout),
            false => Elements::on_host(count),
        }
    }
}
