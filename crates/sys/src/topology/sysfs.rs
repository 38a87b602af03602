//! Which CPUs share a core, a last-level cache, a NUMA node and a package.
//!
//! One list in sysfs names every member of a domain, so each domain is read once, not once a CPU.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::affinity::MAX_CPUS;

/// Where the running kernel describes the machine.
pub const SYSFS: &str = "/sys";

/// A hardware thread. Each domain that holds it is named by that domain's lowest CPU number.
///
/// The order of the fields makes sorting put near CPUs next to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cpu {
    pub package: usize,
    pub numa: usize,
    /// The last-level cache.
    pub cache: usize,
    pub core: usize,
    pub id: usize,
}

/// Describes `cpus` from the tree at `sysfs`, sorted by nearness. Where the tree is silent, a CPU
/// is a core of its own and shares everything else.
pub fn describe(sysfs: &Path, cpus: &[usize]) -> Vec<Cpu> {
    let [mut packages, mut nodes, mut caches, mut cores] = <[Domains; 4]>::default();
    let locate = |&id: &usize| {
        let dir = sysfs.join(format!("devices/system/cpu/cpu{id}"));
        let package = packages.of(id, || Some(dir.join("topology/core_siblings_list")));
        let numa = nodes.of(id, || Some(highest(&dir, "node")?.join("cpulist")));
        let cache =
            caches.of(id, || Some(highest(&dir.join("cache"), "index")?.join("shared_cpu_list")));
        let core = cores.of(id, || Some(dir.join("topology/thread_siblings_list")));
        let package = package.unwrap_or(0);
        let numa = numa.unwrap_or(package);
        Cpu { package, numa, cache: cache.unwrap_or(numa), core: core.unwrap_or(id), id }
    };
    let mut described: Vec<_> = cpus.iter().map(locate).collect();
    described.sort_unstable();
    described
}

/// The domains of one kind that have been read so far, by member.
#[derive(Default)]
struct Domains(HashMap<usize, usize>);

impl Domains {
    fn of(&mut self, cpu: usize, list: impl FnOnce() -> Option<PathBuf>) -> Option<usize> {
        if !self.0.contains_key(&cpu) {
            let members = parse_list(&fs::read_to_string(list()?).ok()?)?;
            let lowest = *members.iter().min()?;
            self.0.extend(members.into_iter().map(|member| (member, lowest)));
        }
        self.0.get(&cpu).copied()
    }
}

/// The entry of `dir` that is `prefix` followed by the highest number.
pub(super) fn highest(dir: &Path, prefix: &str) -> Option<PathBuf> {
    let number = |entry: fs::DirEntry| -> Option<usize> {
        entry.file_name().to_str()?.strip_prefix(prefix)?.parse().ok()
    };
    let highest = fs::read_dir(dir).ok()?.flatten().filter_map(number).max()?;
    Some(dir.join(format!("{prefix}{highest}")))
}

/// Reads a list such as `0-3,8`.
pub(super) fn parse_list(text: &str) -> Option<Vec<usize>> {
    let mut cpus = Vec::new();
    for range in text.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        cpus.extend(first.parse().ok()?..=last.parse::<usize>().ok()?.min(MAX_CPUS));
    }
    Some(cpus)
}
