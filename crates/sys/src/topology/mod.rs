//! The CPUs that this process may use, and the cores, caches and memory that they share.

mod affinity;
mod caches;
mod quota;
mod resource;
mod sysfs;

pub(crate) use affinity::Mask;
pub use affinity::allowed_cpus;
pub use caches::Caches;
pub use quota::{cpu_quota, cpu_quota_under};
pub use resource::{Confinement, Resource};
pub use sysfs::{Cpu, SYSFS, describe};
