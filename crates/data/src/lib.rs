//! Datatype layouts, packing and reduction kernels.
//!
//! A [`Layout`] says where a datatype's bytes lie. A [`Buffer`] joins a layout to an address and
//! shows the memory as a stream of *packed* bytes: the data in type-map order, without gaps.
//! Everything above this crate moves and reduces packed bytes, and knows nothing of datatypes.

mod basic;
mod buffer;
mod copy;
pub mod device;
pub mod external32;
mod kernel;
mod layout;
mod pack;
mod pattern;
mod scratch;
mod series;
mod signature;
mod stream;

pub use basic::Basic;
pub use buffer::{Buffer, Detached, Elements, Plain};
pub use kernel::{Kernel, Operation, cpu_features};
pub use layout::{Distribution, GridAxis, Layout, LayoutError, MAX_NESTING, Order, SubarrayAxis};
pub use layout::{Outline, Runs, Sequence};
pub use scratch::Scratch;
pub use series::Series;
pub use stream::prefetch_for_writing;
