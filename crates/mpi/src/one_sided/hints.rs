//! The hints that the standard defines for windows.
//!
//! One shapes the memory when it is allocated. The rest allow liberties that would gain nothing, so
//! they are only remembered.

use std::rc::Rc;

use super::Win;
use crate::info::Info;
use crate::{Handle, Mpi, Result};

const NONCONTIGUOUS: &str = "alloc_shared_noncontig";

type Test = fn(&str) -> bool;

const IS_BOOLEAN: Test = |value| matches!(value, "true" | "false");
const IS_ORDERING: Test = |value| {
    let is_order = |order: &str| matches!(order.trim(), "rar" | "raw" | "war" | "waw");
    value == "none" || value.split(',').all(is_order)
};

/// A key, its default, and what else it may be.
type Hint = (&'static str, &'static str, Test);

/// The first cannot change once the memory is there.
const KNOWN: [Hint; 7] = [
    (NONCONTIGUOUS, "false", IS_BOOLEAN),
    ("no_locks", "false", IS_BOOLEAN),
    ("accumulate_ordering", "rar,raw,war,waw", IS_ORDERING),
    ("accumulate_ops", "same_op_no_op", |value| matches!(value, "same_op" | "same_op_no_op")),
    ("mpi_accumulate_granularity", "0", |value| value.parse::<u64>().is_ok()),
    ("same_size", "false", IS_BOOLEAN),
    ("same_disp_unit", "false", IS_BOOLEAN),
];

pub(super) struct Hints(Info);

impl Hints {
    pub fn new(given: Option<&Info>) -> Hints {
        let hints = Hints(Info::default());
        for (key, default, _) in KNOWN {
            hints.0.set(key.as_bytes(), default.as_bytes());
        }
        hints.update(given, &KNOWN);
        hints
    }

    fn update(&self, given: Option<&Info>, hints: &[Hint]) {
        for (key, _, is_valid) in hints {
            if let Some(value) = given.and_then(|given| given.get(key.as_bytes()))
                && str::from_utf8(value.trim_ascii()).is_ok_and(is_valid)
            {
                self.0.set(key.as_bytes(), value.trim_ascii());
            }
        }
    }

    pub fn allow_gaps(&self) -> bool {
        self.0.get(NONCONTIGUOUS.as_bytes()).is_some_and(|value| value == b"true")
    }
}

pub fn win_set_info(_: &Mpi, win: &Win, info: Option<Rc<Info>>) -> Result<()> {
    win.hints.update(info.as_deref(), &KNOWN[1..]);
    Ok(())
}

pub fn win_get_info(mpi: &Mpi, win: &Win) -> Result<Handle> {
    let info = win.hints.0.clone();
    let kinds = crate::session::memory_kinds(win.comm.session.as_deref());
    info.set(b"mpi_memory_alloc_kinds", kinds.as_bytes());
    mpi.infos.insert(Rc::new(info))
}
