//! Whether a set of CPUs lies within one package, NUMA node, cache, core or hardware thread.

use std::fs;
use std::path::{Path, PathBuf};

use super::sysfs::{highest, parse_list};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Package,
    Numa,
    /// The cache of this level that holds data.
    Cache(u8),
    Core,
    Thread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confinement {
    /// To the instance whose lowest CPU is this.
    Within(usize),
    Spread,
}

impl Resource {
    /// Where `cpus` lie, by the tree at `sysfs`. `None` if it describes no such resource.
    pub fn confinement(self, sysfs: &Path, cpus: &[usize]) -> Option<Confinement> {
        let first = *cpus.first()?;
        let dir = sysfs.join(format!("devices/system/cpu/cpu{first}"));
        let list = |path: PathBuf| parse_list(&fs::read_to_string(path).ok()?);
        let mut members = match self {
            Resource::Package => list(dir.join("topology/core_siblings_list"))?,
            Resource::Numa => match highest(&dir, "node") {
                Some(node) => list(node.join("cpulist"))?,
                // A kernel without NUMA treats all memory as one node.
                None => return Some(Confinement::Within(0)),
            },
            Resource::Cache(level) => list(data_cache(&dir, level)?.join("shared_cpu_list"))?,
            Resource::Core => list(dir.join("topology/thread_siblings_list"))?,
            Resource::Thread => vec![first],
        };
        members.sort_unstable();
        Some(match cpus.iter().all(|cpu| members.binary_search(cpu).is_ok()) {
            true => Confinement::Within(members[0]),
            false => Confinement::Spread,
        })
    }
}

fn data_cache(cpu: &Path, level: u8) -> Option<PathBuf> {
    let mut caches = fs::read_dir(cpu.join("cache")).ok()?.flatten().map(|entry| entry.path());
    caches.find(|cache| {
        let read = |name| fs::read_to_string(cache.join(name)).unwrap_or_default();
        read("level").trim().parse() == Ok(level) && read("type").trim() != "Instruction"
    })
}

#[cfg(test)]
mod tests {
    use super::Confinement::{Spread, Within};
    use super::*;

    #[test]
    fn cpus_are_confined_to_the_domains_that_hold_them_all() {
        let sysfs = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("topology/core_siblings_list", "4-7,12-15"),
            ("topology/thread_siblings_list", "6,14"),
            ("node3/cpulist", "6-7,14-15"),
            ("cache/index0/level", "1"),
            ("cache/index0/type", "Instruction"),
            ("cache/index0/shared_cpu_list", "4-7"),
            ("cache/index1/level", "1"),
            ("cache/index1/type", "Data"),
            ("cache/index1/shared_cpu_list", "6,14"),
        ] {
            let path = sysfs.path().join("devices/system/cpu/cpu6").join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
        for (resource, cpus, expected) in [
            (Resource::Package, &[6, 12][..], Some(Within(4))),
            (Resource::Package, &[6, 8], Some(Spread)),
            (Resource::Numa, &[6, 15], Some(Within(6))),
            (Resource::Numa, &[6, 12], Some(Spread)),
            (Resource::Cache(1), &[6, 14], Some(Within(6))),
            (Resource::Cache(1), &[6, 7], Some(Spread)),
            (Resource::Cache(3), &[6], None),
            (Resource::Core, &[6, 14], Some(Within(6))),
            (Resource::Thread, &[6, 14], Some(Spread)),
            (Resource::Thread, &[6], Some(Within(6))),
        ] {
            assert_eq!(resource.confinement(sysfs.path(), cpus), expected, "{resource:?} {cpus:?}");
        }
    }
}
