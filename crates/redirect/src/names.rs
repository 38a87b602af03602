//! What a library's name says about the MPI in it.

use crate::text::split_path;

/// Its name, and the sonames of its files in Verbatim's `lib`. The first holds the engine.
#[derive(Clone, Copy)]
pub struct Abi(pub &'static str, &'static [&'static str]);

include!(concat!(env!("OUT_DIR"), "/names.rs"));

/// How the names begin of MPIs that Verbatim cannot stand in for. The first that fits is taken.
const OTHER_MPIS: &[(&str, &str)] = &[
    ("libmpi.so.1", "Open MPI 1, which is older than the ABIs that Verbatim has"),
    ("libmpi.so.20", "Open MPI 2, which is older than the ABIs that Verbatim has"),
    ("libmpi.so.3", OLD_INTEL),
    ("libmpi.so.4", OLD_INTEL),
    ("libmpi_mt.so.3", OLD_INTEL),
    ("libmpi_mt.so.4", OLD_INTEL),
    ("libmpich.so.1.0", "MVAPICH 1 or MPICH 1, which is older than the ABIs that Verbatim has"),
    ("libmpich.so", "an MPICH or MVAPICH that is older than the ABIs that Verbatim has"),
    ("libmpi_abi.so.0", "a draft of the standard ABI, which is older than the one in Verbatim"),
    ("libmpi.so", UNKNOWN),
    ("libmpi_abi.so", UNKNOWN),
    ("libmpi_mt.so", UNKNOWN),
    ("libmpi_ibm.so", UNKNOWN),
    ("libmpi_cray.so", UNKNOWN),
    ("libmpi_gnu", UNKNOWN),
    ("libmpi_intel.so", UNKNOWN),
    ("libmpi_nvidia.so", UNKNOWN),
];
const OLD_INTEL: &str = "Intel MPI 4 or earlier, which is older than the ABIs that Verbatim has";
const UNKNOWN: &str = "an MPI that Verbatim cannot stand in for";

pub enum Name {
    /// With the name of Verbatim's file.
    Served(Abi, &'static str),
    /// `libmpi.so`, which every MPI has.
    AnyMpi,
    /// With words that say which.
    OtherMpi(&'static str),
    Unrelated,
}

impl Name {
    pub fn of(path: &[u8]) -> Self {
        let (_, file) = split_path(path);
        if file == b"libmpi.so" {
            return Self::AnyMpi;
        }
        for &abi in ABIS {
            let fits = |soname: &[u8]| {
                extends(file, soname) || file.ends_with(b".so") && extends(soname, file)
            };
            if let Some(soname) = abi.1.iter().find(|soname| fits(soname.as_bytes())) {
                return Self::Served(abi, soname);
            }
        }
        let other = OTHER_MPIS.iter().find(|(start, _)| extends(file, start.as_bytes()));
        other.map_or(Self::Unrelated, |(_, which)| Self::OtherMpi(which))
    }
}

impl Abi {
    pub fn named(name: &str) -> Option<Self> {
        ABIS.iter().copied().find(|abi| abi.0 == name)
    }

    pub fn soname(self) -> &'static str {
        self.1[0]
    }
}

/// Whether `name` is `start`, or that with more numbers: `libmpi.so.12.1`, but not `libmpi.so.120`.
fn extends(name: &[u8], start: &[u8]) -> bool {
    name.strip_prefix(start).is_some_and(|rest| matches!(rest, [] | [b'.' | b'_', ..]))
}
