//! Jobs that would hang, jobs that only seem to, and what Verbatim says of each.

mod cases;
mod checks;
mod deadlocks;
mod hosts;
mod status;

use libtest_mimic::Trial;

pub use cases::{Cases, says};

pub fn tests() -> Vec<Trial> {
    [checks::tests(), deadlocks::tests(), hosts::tests(), status::tests()]
        .into_iter()
        .flatten()
        .collect()
}
