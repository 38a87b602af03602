//! Questions about the ABI.
//!
//! The Fortran datatypes are built in, with the sizes and truth values of every common compiler.
//! So a program may state them once, but not change them.

use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::constants::{self, Class};
use crate::info::Info;
use crate::{Error, Handle, Mpi, Result};

const SIZED: [(&str, Handle); 4] = [
    ("logical", constants::LOGICAL),
    ("integer", constants::INTEGER),
    ("real", constants::REAL),
    ("double_precision", constants::DOUBLE_PRECISION),
];

/// Each class of optional types, and the sizes in their names. All are supported.
const OPTIONAL: [(&str, &[&str]); 5] = [
    ("logical", &["1", "2", "4", "8", "16"]),
    ("integer", &["1", "2", "4", "8", "16"]),
    ("real", &["2", "4", "8", "16"]),
    ("complex", &["4", "8", "16", "32"]),
    ("double_complex", &[""]),
];

static INFO_WAS_SET: AtomicBool = AtomicBool::new(false);
static BOOLEANS_WERE_SET: AtomicBool = AtomicBool::new(false);

/// That of the standard ABI. The entry points of the others store -1 instead.
pub fn abi_get_version() -> Result<(i32, i32)> {
    Ok((1, 0))
}

pub fn abi_get_info(mpi: &Mpi) -> Result<Handle> {
    let types =
        [("aint", constants::AINT), ("count", constants::COUNT), ("offset", constants::OFFSET)];
    register(mpi, sizes(mpi, &types)?)
}

type Facts = Vec<(String, String)>;

fn sizes(mpi: &Mpi, types: &[(&str, Handle)]) -> Result<Facts> {
    let fact = |&(name, datatype): &(&str, Handle)| {
        Ok((
            format!("mpi_{name}_size"),
            mpi.datatypes.get(name, datatype)?.layout.size().to_string(),
        ))
    };
    types.iter().map(fact).collect()
}

fn register(mpi: &Mpi, facts: Facts) -> Result<Handle> {
    let info = Info::default();
    facts.iter().for_each(|(key, value)| info.set(key.as_bytes(), value.as_bytes()));
    mpi.infos.insert(Rc::new(info))
}

/// The answer takes whether the ABI is the standard's. The headers of another differ on which
/// optional types have handles, so there it is `MPI_INFO_NULL` until the program has spoken.
pub fn abi_get_fortran_info(mpi: &Mpi) -> Result<impl FnOnce(bool) -> Result<Handle>> {
    Ok(|is_standard| match is_standard || INFO_WAS_SET.load(Relaxed) {
        true => fortran_info(mpi),
        false => Ok(constants::INFO_NULL),
    })
}

fn fortran_info(mpi: &Mpi) -> Result<Handle> {
    let mut facts = sizes(mpi, &SIZED)?;
    for (class, sizes) in OPTIONAL {
        facts.extend(
            sizes.iter().map(|size| (format!("mpi_{class}{size}_supported"), "true".into())),
        );
    }
    register(mpi, facts)
}

/// A compiler may lack optional types: only the sizes must agree.
pub fn abi_set_fortran_info(mpi: &Mpi, info: &Info) -> Result<()> {
    for (key, size) in sizes(mpi, &SIZED)? {
        if let Some(given) =
            info.get(key.as_bytes()).filter(|it| it.trim_ascii() != size.as_bytes())
        {
            let given = String::from_utf8_lossy(&given);
            return Err(Error::new(
                Class::Abi,
                format!("info sets {key} to {given}, but it is {size}"),
            )
            .help("compile without options that change the size of Fortran's default kinds"));
        }
    }
    first_time(&INFO_WAS_SET)
}

fn first_time(was_set: &AtomicBool) -> Result<()> {
    if !was_set.swap(true, Relaxed) {
        return Ok(());
    }
    Err(Error::new(Class::Abi, "these properties of Fortran have already been set")
        .help("set them once, and only if the matching MPI_Abi_get call does not know them"))
}

/// Checks the size of a `LOGICAL`.
pub fn logical_size(name: &str, size: i32) -> Result<usize> {
    match size {
        1 | 2 | 4 | 8 | 16 => Ok(size as usize),
        _ => Err(Error::new(
            Class::Arg,
            format!("{name} is {size}, which is the size of no LOGICAL"),
        )
        .help("pass 1, 2, 4, 8 or 16")),
    }
}

/// The bytes of `.TRUE.` or `.FALSE.`.
fn logical(truth: bool, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    bytes[if cfg!(target_endian = "little") { 0 } else { size - 1 }] = truth.into();
    bytes
}

pub fn abi_get_fortran_booleans(
    _: &Mpi,
    logical_true: &mut [u8],
    logical_false: &mut [u8],
) -> Result<bool> {
    logical_true.copy_from_slice(&logical(true, logical_true.len()));
    logical_false.fill(0);
    Ok(true)
}

pub fn abi_set_fortran_booleans(_: &Mpi, logical_true: &[u8], logical_false: &[u8]) -> Result<()> {
    let size = logical_true.len();
    if logical_true != logical(true, size) || logical_false != logical(false, size) {
        return Err(Error::new(Class::Abi, "logical_true and logical_false are not 1 and 0").help(
            "have the compiler use C's truth values, as Intel's does with -fpscomp logicals",
        ));
    }
    first_time(&BOOLEANS_WERE_SET)
}
