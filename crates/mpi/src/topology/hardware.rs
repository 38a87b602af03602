//! The kinds of hardware that ranks may share, under the names that hwloc has made customary.
//!
//! A rank uses an instance of one if its calling thread may run nowhere else.

use std::path::Path;
use std::rc::Rc;

use sys::topology::{Confinement, Resource, SYSFS, allowed_cpus};

use crate::info::Info;
use crate::{Handle, Mpi, Result};

const PROVIDER: &str = "hwloc://";

pub(crate) struct Level {
    /// The proper name comes first.
    names: &'static [&'static str],
    /// `None` for a whole node.
    resource: Option<Resource>,
}

const fn part(resource: Resource, names: &'static [&'static str]) -> Level {
    Level { names, resource: Some(resource) }
}

/// From the largest to the smallest.
pub(crate) static LEVELS: [Level; 8] = [
    Level { names: &["Machine", "mpi_shared_memory", "node"], resource: None },
    part(Resource::Package, &["Package", "socket"]),
    part(Resource::Numa, &["NUMANode", "numa"]),
    part(Resource::Cache(3), &["L3Cache", "l3ucache", "l3dcache"]),
    part(Resource::Cache(2), &["L2Cache", "l2ucache", "l2dcache"]),
    part(Resource::Cache(1), &["L1Cache", "l1ucache", "l1dcache"]),
    part(Resource::Core, &["Core"]),
    part(Resource::Thread, &["PU", "hwthread"]),
];

impl Level {
    /// Its place in [`LEVELS`]. The provider may be left out, and letter case does not matter.
    pub fn find(name: &[u8]) -> Option<usize> {
        let name = name.trim_ascii();
        let name = name.strip_prefix(PROVIDER.as_bytes()).unwrap_or(name);
        let is_it = |known: &&str| known.as_bytes().eq_ignore_ascii_case(name);
        LEVELS.iter().position(|level| level.names.iter().any(is_it))
    }

    pub fn uri(&self) -> String {
        format!("{PROVIDER}{}", self.names[0])
    }

    /// `None` if this node has no such hardware.
    pub fn confinement(&self) -> Option<Confinement> {
        let Some(resource) = self.resource else { return Some(Confinement::Within(0)) };
        resource.confinement(Path::new(SYSFS), &allowed_cpus())
    }
}

pub fn get_hw_resource_info(mpi: &Mpi) -> Result<Handle> {
    let info = Info::default();
    for level in &LEVELS {
        if let Some(confinement) = level.confinement() {
            let is_confined = confinement != Confinement::Spread;
            info.set(level.uri().as_bytes(), is_confined.to_string().as_bytes());
        }
    }
    mpi.infos.insert(Rc::new(info))
}
