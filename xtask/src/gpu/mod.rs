//! The tests and the benchmark of GPU buffers, which run on the stand-in and on a real GPU alike.

mod build;
mod cases;
mod kit;

pub use build::{SOURCES, compile, standin, toolkit};
pub use cases::{Case, Launch, Program, cases};
pub use kit::{Options, Task, run};
