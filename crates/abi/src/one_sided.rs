//! Arguments of the calls on windows.

use mpi::constants::{Class, LockType, Object};
use mpi::one_sided::{Assertions, UserTarget};
use mpi::{Error, Result};

use crate::constants::{MODE_NOCHECK, MODE_NOPRECEDE, MODE_NOPUT, MODE_NOSTORE, MODE_NOSUCCEED};
use crate::scalars::RawInteger;
use crate::{Abi, handles, scalars};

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

#[inline(always)]
pub fn target<A: Abi>(
    rank: i32,
    displacement: isize,
    count: impl RawInteger,
    datatype_name: &'static str,
    datatype: A::Handle,
) -> UserTarget {
    let (rank, datatype) =
        (scalars::integer::<A>(rank), handles::decode::<A, _>(Object::Datatype, datatype));
    UserTarget { rank, displacement, count: count.wide(), datatype, datatype_name }
}
