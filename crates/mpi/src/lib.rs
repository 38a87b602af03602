//! The standard's objects and rules, one module for each chapter of `api/functions`.
//!
//! A chapter's public functions are what the entry points call, with arguments already converted
//! and checked as the table says. Nothing here knows which ABI the program uses.

// The table fixes each function's parameters.
#![allow(clippy::too_many_arguments)]

pub mod abi_query;
pub mod attribute;
pub mod bsend;
pub mod check;
pub mod collective;
pub mod comm;
pub mod datatype;
pub mod device;
pub mod dynamic;
pub mod envelope;
pub mod environment;
pub mod errors;
pub mod generalized_request;
pub mod group;
pub mod handle;
pub mod info;
pub mod io;
pub mod memory;
pub mod neighborhood;
pub mod one_sided;
pub mod operation;
pub mod p2p;
pub mod partitioned;
pub mod request;
pub mod session;
pub mod status;
pub mod tools;
pub mod topology;
pub mod watch;

mod agree;
mod argument;
mod buffer;
mod call;
mod channel;
mod error;
mod membership;
mod snapshot;
mod state;
mod table;

pub use argument::{Handles, Integer, OpenArray};
pub use buffer::{Address, Data, Names, UserBuffer};
pub use error::{Error, ErrorCode, Result};
pub use handle::Handle;
pub use state::Mpi;
pub use status::{Status, Statuses};

/// Predefined handles, and the closed sets of integer constants as enums.
pub mod constants {
    use crate::Handle;

    include!(concat!(env!("OUT_DIR"), "/constants.rs"));
}
