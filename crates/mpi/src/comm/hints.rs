//! The hints that the standard defines for communicators. Others are ignored, as it allows.

use std::rc::Rc;

use super::Comm;
use crate::info::Info;
use crate::{Handle, Mpi, Result};

/// What a program may promise. Matching is as quick without them, so they are only remembered.
const ASSERTIONS: [&[u8]; 5] = [
    b"mpi_assert_no_any_tag",
    b"mpi_assert_no_any_source",
    b"mpi_assert_exact_length",
    b"mpi_assert_allow_overtaking",
    b"mpi_assert_strict_persistent_collective_ordering",
];

#[derive(Clone, Copy, Default)]
pub(super) struct Hints {
    asserted: [bool; ASSERTIONS.len()],
}

impl Hints {
    /// These hints, but for those to which `info` gives a valid value.
    pub fn updated(mut self, info: Option<&Info>) -> Hints {
        let Some(info) = info else { return self };
        for (key, asserted) in ASSERTIONS.iter().zip(&mut self.asserted) {
            match info.get(key).as_deref().map(<[u8]>::trim_ascii) {
                Some(b"true") => *asserted = true,
                Some(b"false") => *asserted = false,
                _ => {}
            }
        }
        self
    }
}

pub fn comm_set_info(_: &Mpi, comm: &Comm, info: Option<Rc<Info>>) -> Result<()> {
    comm.hints.set(comm.hints.get().updated(info.as_deref()));
    Ok(())
}

pub fn comm_get_info(mpi: &Mpi, comm: &Comm) -> Result<Handle> {
    let info = Info::default();
    for (key, asserted) in ASSERTIONS.iter().zip(comm.hints.get().asserted) {
        // A program of Open MPI's ABI has room for 35 bytes of a key, and can set no longer one.
        if asserted || key.len() <= 35 {
            info.set(key, if asserted { b"true" } else { b"false" });
        }
    }
    info.set(
        b"mpi_memory_alloc_kinds",
        crate::session::memory_kinds(comm.session.as_deref()).as_bytes(),
    );
    mpi.infos.insert(Rc::new(info))
}
