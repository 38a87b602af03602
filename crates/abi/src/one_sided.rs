//! Arguments of the calls that synchronise windows.

use mpi::constants::{Class, LockType};
use mpi::one_sided::Assertions;
use mpi::{Error, Result};

use crate::constants::{MODE_NOCHECK, MODE_NOPRECEDE, MODE_NOPUT, MODE_NOSTORE, MODE_NOSUCCEED};
use crate::{Abi, scalars};

pub fn assertions<A: Abi>(name: &'static str, raw: i32) -> Result<Assertions> {
    let modes = [MODE_NOCHECK, MODE_NOSUCCEED, MODE_NOPRECEDE, MODE_NOPUT, MODE_NOSTORE];
    let modes @ [no_check, no_succeed, ..] = modes.map(|mode| mode[A::COLUMN]);
    if modes.iter().fold(raw, |rest, mode| rest & !mode) != 0 {
        return Err(Error::new(
            Class::Assert,
            format!("{name} is {raw}, which asserts nothing known"),
        )
        .help(
            "pass 0, or MPI_MODE_NOCHECK, _NOSTORE, _NOPUT, _NOPRECEDE and _NOSUCCEED joined by |",
        ));
    }
    Ok(Assertions { no_check: raw & no_check != 0, no_succeed: raw & no_succeed != 0 })
}

pub fn lock_type<A: Abi>(name: &'static str, raw: i32) -> Result<LockType> {
    scalars::try_decode::<A, _>(raw).ok_or_else(|| {
        Error::new(Class::Locktype, format!("{name} is {raw}, which is no kind of lock"))
            .help("pass MPI_LOCK_EXCLUSIVE or MPI_LOCK_SHARED")
    })
}
