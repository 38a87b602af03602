//! Names the real cause when any MPI will not build, link, load or start.
//!
//! `binary`, `loader` and `knowledge` establish facts. `loading`, `linking`, `fortran`, `machine`
//! and `log` are the rules that turn facts into findings. Nothing that is examined is ever run.

pub mod binary;
mod code;
mod examination;
mod finding;
mod fortran;
#[cfg(test)]
mod fuzz;
mod identity;
mod input;
pub mod knowledge;
mod linking;
pub mod loader;
mod loading;
pub mod log;
mod machine;
mod redirected;
mod report;
mod system;
mod words;

pub use code::Code;
pub use examination::examine;
pub use finding::{Finding, Severity};
pub use loading::Verbatim;
pub use redirected::Outlook;
pub use report::Report;
pub use system::System;
