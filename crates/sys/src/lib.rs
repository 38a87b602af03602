//! The operating system, behind small safe wrappers. What is particular to Linux stays here.

#![allow(unsafe_code)]

pub mod clock;
pub mod cross_memory;
pub mod cuda;
pub mod doorbell;
pub mod dynamic;
pub mod file;
pub mod handover;
pub mod hatch;
pub mod host;
pub mod interfaces;
pub mod lineage;
pub mod mapping;
pub mod memory;
pub mod notice;
pub mod pmix;
pub mod process;
pub mod rdmacm;
pub mod socket;
pub mod splice;
pub mod stack;
pub mod streams;
pub mod threads;
pub mod topology;
pub mod unmaps;
pub mod verbs;

#[cfg(test)]
mod header_check;
mod layout;
