//! What a rank is doing: how it says so, how it is asked, and how the answers read.
//!
//! Deadlock reports, `verbatim status` and `mpiexec --timeout` all show the same [`Standing`]s.

mod address;
mod clues;
mod inquiry;
mod site;
mod standing;
mod table;
mod words;

pub use address::{Address, JobKey};
pub use clues::clues;
pub use inquiry::{Inquiry, Question};
pub use site::{Site, Sources};
pub use standing::*;
pub use table::table;
pub use words::{counted, ranks};

#[cfg(test)]
mod tests;
