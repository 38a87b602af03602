//! The library, its version, its errors and its devices.

use std::ffi::{CStr, c_char};
use std::path::PathBuf;
use std::{fmt, ptr};

use super::raw::*;
use crate::dynamic::{Library, Missing, Scope};

pub const SONAME: &CStr = c"libcuda.so.1";
/// The driver of release 450. Earlier ones cannot say all that is asked about an address.
pub const OLDEST_VERSION: Version = Version(11_000);

/// The newest CUDA that a driver supports: 1000 times the major number and 10 times the minor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(i32);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0 / 1000, self.0 % 1000 / 10)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    call: &'static str,
    status: Status,
    /// In the driver's words.
    message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn is_out_of_memory(&self) -> bool {
        self.status == CUDA_ERROR_OUT_OF_MEMORY
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.call, self.message)
    }
}

impl std::error::Error for Error {}

/// Calls a required function of the driver, and names it in any error.
macro_rules! call {
    ($driver:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $driver.check(stringify!($function), ($driver.functions.$function)($($argument),*))
    };
}
pub(super) use call;

pub struct Driver {
    library: Library,
    pub(super) functions: Functions,
    version: Version,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device {
    pub name: String,
    /// Whether its memory can be given to an RDMA adapter as a dma-buf.
    pub has_dma_buf: bool,
}

impl Driver {
    /// `name` is [`SONAME`], or the path of a library that is loaded. This does not start CUDA.
    pub fn open(name: &CStr) -> std::result::Result<Driver, Missing> {
        let library = Library::open(name, Scope::Local)?;
        let mut driver =
            Driver { functions: Functions::bind(&library)?, library, version: Version(0) };
        let mut version = 0;
        // SAFETY: it stores one number.
        match unsafe { call!(driver, cuDriverGetVersion(&mut version)) } {
            Ok(()) => driver.version = Version(version),
            Err(error) => {
                return Err(Missing::new(format!("{}: {error}", driver.path().display())));
            }
        }
        Ok(driver)
    }

    pub fn path(&self) -> PathBuf {
        self.library.path()
    }

    pub fn version(&self) -> Version {
        self.version
    }

    pub fn is_too_old(&self) -> bool {
        self.version < OLDEST_VERSION
    }

    /// Starts CUDA in this process, which is for commands to do, and never for the library.
    pub fn start(&self) -> Result<Vec<Device>> {
        let mut count = 0;
        // SAFETY: the second stores one number.
        unsafe { call!(self, cuInit(0)).and_then(|()| call!(self, cuDeviceGetCount(&mut count))) }?;
        let describe = |ordinal| {
            let (device, mut name) = (self.device(ordinal)?, [0_u8; 256]);
            // SAFETY: `name` has more room than that.
            unsafe { call!(self, cuDeviceGetName(name.as_mut_ptr().cast(), 255, device)) }?;
            let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy();
            Ok(Device { name: name.into(), has_dma_buf: self.has_dma_buf(ordinal) })
        };
        (0..count).map(describe).collect()
    }

    pub(super) fn has_dma_buf(&self, ordinal: i32) -> bool {
        let (attribute, mut value) = (CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED, 0);
        // SAFETY: it stores one number.
        let ask =
            |device| unsafe { call!(self, cuDeviceGetAttribute(&mut value, attribute, device)) };
        self.functions.cuMemGetHandleForAddressRange.is_ok()
            && self.device(ordinal).and_then(ask).is_ok()
            && value != 0
    }

    pub(super) fn device(&self, ordinal: i32) -> Result<i32> {
        let mut device = 0;
        // SAFETY: it stores one number.
        unsafe { call!(self, cuDeviceGet(&mut device, ordinal)) }.map(|()| device)
    }

    pub(super) fn check(&self, call: &'static str, status: Status) -> Result<()> {
        if status == CUDA_SUCCESS { Ok(()) } else { Err(self.error(call, status)) }
    }

    #[cold]
    pub(super) fn error(&self, call: &'static str, status: Status) -> Error {
        let text = |ask: unsafe extern "C" fn(Status, *mut *const c_char) -> Status| {
            let mut text = ptr::null();
            // SAFETY: it stores null or a pointer to a static C string.
            unsafe {
                ask(status, &mut text);
                (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy())
            }
        };
        let Functions { cuGetErrorString, cuGetErrorName, .. } = self.functions;
        let message = match text(cuGetErrorString).zip(text(cuGetErrorName)) {
            Some((sentence, name)) => format!("{sentence} ({name})"),
            None => format!("error {status}"),
        };
        Error { call: call.trim_end_matches("_v2"), status, message }
    }
}
