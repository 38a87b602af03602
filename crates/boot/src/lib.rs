//! Who am I, and where are the others: a process's place in its job, and its settings.

pub mod errand;
mod error;
pub mod family;
mod job;
mod last_words;
mod launcher;
mod origin;
mod pmi;
mod pmix;
pub mod position;
pub mod protocol;
pub mod settings;
mod spelling;

pub use error::Error;
pub use job::Job;
pub use launcher::Launcher;
pub use spelling::{nearest, slip_for};
