//! Which programs run with their buffers on a GPU, and how.

use std::path::PathBuf;

use crate::paths;
use crate::peers::Settings;

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    /// One that uses CUDA itself, by its path in the repository.
    Own(&'static str),
    /// One of `tests/c`, linked to `tests/cuda/mirror`.
    Mirrored(&'static str),
}

impl Program {
    pub fn name(self) -> &'static str {
        let (Program::Own(path) | Program::Mirrored(path)) = self;
        path.rsplit('/').next().unwrap_or(path)
    }

    pub fn source(self) -> PathBuf {
        paths::root().join(match self {
            Program::Own(path) => format!("{path}.c"),
            Program::Mirrored(path) => format!("tests/c/{path}.c"),
        })
    }
}

/// A number of ranks, and their settings.
pub type Launch = (usize, Settings);

pub struct Case {
    pub program: Program,
    /// Over shared memory and over TCP.
    pub launches: &'static [Launch],
    /// Each takes the paths that the defaults do not.
    pub further_launches: &'static [Launch],
    pub is_quick: bool,
}

const APART: (&str, &str) = ("VERBATIM_SHM", "off");
const TCP: (&str, &str) = ("VERBATIM_NETWORK", "tcp");
const MIXED: (&str, &str) = ("MIRROR", "mixed");

const USUAL: &[Launch] = &[(2, &[]), (2, &[APART, TCP])];
const FURTHER: &[Launch] = &[
    (3, &[MIXED]),
    (3, &[MIXED, APART, TCP]),
    (1, &[]),
    (2, &[("VERBATIM_RELIABLE", "on")]),
    (4, &[]),
    (3, &[("VERBATIM_CUDA_IPC", "off"), ("VERBATIM_CUDA_KERNELS", "off")]),
    (3, &[("VERBATIM_CUDA_IPC", "uncached"), ("VERBATIM_CUDA_SCRATCH", "0")]),
    (3, &[MIXED, ("VERBATIM_EAGER_LIMIT", "0"), ("VERBATIM_SHM_BOARDS", "0")]),
];

const WITHOUT_KERNELS: &[Launch] = &[(1, &[("VERBATIM_CUDA_KERNELS", "off")])];

const OWN: [&str; 5] = [
    "tests/cuda/programs/kinds",
    "tests/cuda/programs/contexts",
    "tests/cuda/programs/late",
    "tests/cuda/programs/queries",
    "examples/gpu_ring",
];

/// One of each chapter.
const QUICK: [&str; 6] = [
    "standard/send_modes",
    "standard/type_transfer",
    "standard/coll_types",
    "standard/one_sided",
    "standard/file_access",
    "standard/pack",
];

const LONG: [&str; 24] = [
    "standard/message_sizes",
    "standard/coll_all",
    "standard/coll_reduce",
    "standard/coll_rooted",
    "standard/windows",
    "standard/buffered_send",
    "standard/cancel",
    "standard/cartesian",
    "standard/coll_inter",
    "standard/coll_overlap",
    "standard/coll_persistent",
    "standard/graphs",
    "standard/matching",
    "standard/ops_location",
    "standard/ops_predefined",
    "standard/ops_user",
    "standard/partitioned",
    "standard/persistent",
    "standard/probe",
    "standard/self_and_null",
    "standard/sendrecv",
    "standard/truncation",
    "standard/type_constructors",
    "verbatim/file_views",
];

/// Those that say most about a real GPU come first.
pub fn cases() -> Vec<Case> {
    let case =
        |program, is_quick| Case { program, launches: USUAL, further_launches: FURTHER, is_quick };
    let kernels = case(Program::Own("tests/cuda/programs/kernels"), true);
    let mut cases =
        vec![Case { launches: &[(1, &[])], further_launches: WITHOUT_KERNELS, ..kernels }];
    cases.extend(OWN.map(|path| case(Program::Own(path), true)));
    cases.extend(QUICK.map(|path| case(Program::Mirrored(path), true)));
    cases.extend(LONG.map(|path| case(Program::Mirrored(path), false)));
    cases
}
