//! What a program may ask of a session as it opens one.

use crate::constants::{Class, ThreadLevel};
use crate::info::Info;
use crate::{Error, Result};

pub const THREAD_LEVEL: &[u8] = b"thread_level";
pub const MEMORY_KINDS: &[u8] = b"mpi_memory_alloc_kinds";
const DEFAULT_MEMORY_KINDS: &str = "mpi,system";

const LEVELS: [ThreadLevel; 4] =
    [ThreadLevel::Single, ThreadLevel::Funneled, ThreadLevel::Serialized, ThreadLevel::Multiple];

const SUPPORTED_KINDS: [&str; 5] =
    ["mpi", "system", "mpi:alloc_mem", "mpi:win_allocate", "mpi:win_allocate_shared"];

const CUDA_KINDS: [&str; 4] = ["cuda", "cuda:device", "cuda:host", "cuda:managed"];

pub fn thread_level(info: Option<&Info>) -> Result<Option<ThreadLevel>> {
    let Some(value) = info.and_then(|info| info.get(THREAD_LEVEL)) else { return Ok(None) };
    let level = LEVELS.into_iter().find(|level| level.name().as_bytes() == value.trim_ascii());
    level.map(Some).ok_or_else(|| {
        let value = String::from_utf8_lossy(&value);
        Error::new(Class::InfoValue, format!("info gives thread_level the value {value:?}"))
            .help(format!("give it one of {}", LEVELS.map(ThreadLevel::name).join(", ")))
    })
}

/// A program of the world model asks for no kinds, and is told all.
pub fn world_memory_kinds() -> &'static str {
    if crate::device::supports_cuda() { "mpi,system,cuda" } else { DEFAULT_MEMORY_KINDS }
}

/// The supported kinds that `info` asks for, as it spells them, and then those that always are.
pub fn memory_kinds(info: Option<&Info>) -> String {
    let asked = info.and_then(|info| info.get(MEMORY_KINDS)).unwrap_or_default();
    let asked = String::from_utf8_lossy(&asked);
    let mut kinds = Vec::new();
    for kind in asked.split(',').map(str::trim).chain(DEFAULT_MEMORY_KINDS.split(',')) {
        let is_supported = SUPPORTED_KINDS.contains(&kind)
            || CUDA_KINDS.contains(&kind) && crate::device::supports_cuda();
        if is_supported && !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    kinds.join(",")
}
