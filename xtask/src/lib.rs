//! The project's tasks, and the parts of them that the tests share.

pub mod applications;
pub mod bench;
pub mod bundle;
pub mod cluster;
pub mod cxx;
pub mod demo;
mod development;
pub mod dist;
pub mod fortran;
pub mod gpu;
pub mod lab;
pub mod packages;
pub mod paths;
pub mod peers;
pub mod process;
mod redirector;
pub mod release;
pub mod slurm;
pub mod standin;
pub mod symbols;
pub mod test;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
