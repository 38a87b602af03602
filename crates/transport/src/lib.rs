//! What carries frames between processes. Each transport is a [`proto::Wire`].

#![allow(unsafe_code)]

pub mod checked;
pub mod net;
pub mod shm;
pub mod tcp;
pub mod verbs;

mod crc;
mod sync;
