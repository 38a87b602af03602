//! NVIDIA's driver API, for a process that has loaded `libcuda.so.1` by itself.
//!
//! Contexts belong to the program, which may destroy one at any time, and all that was made in it.
//! So the handles here free nothing when they are dropped, and whoever keeps one must find out
//! whether its context still lives.

mod context;
mod driver;
mod lookout;
mod memory;
pub(crate) mod raw;

pub use context::{Context, Current, Function, Grid, Stream};
pub use driver::{Device, Driver, Error, OLDEST_VERSION, Result, SONAME, Version};
pub use lookout::{Lookout, MARK_LIBRARY, is_likely};
pub use memory::{Allocation, IpcHandle, Kind};
