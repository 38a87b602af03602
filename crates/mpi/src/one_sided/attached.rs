//! Accesses by cross-memory attach.

#![allow(unsafe_code)]

use data::{Buffer, Series};
use sys::cross_memory;

use super::access::Access;
use super::{Target, Win};
use crate::constants::Class;
use crate::{Error, Result};

#[inline(never)]
pub(super) fn perform(win: &Win, pid: u32, target: &Target, access: Access<'_>) -> Result<()> {
    let is_flat = |view: Buffer<'_>| view.contiguous().is_some();
    let needs_no_stage =
        !access.is_atomic() && is_flat(access.outgoing) && is_flat(access.incoming);
    for batch in target.batches(access.len, access.unit(), needs_no_stage) {
        let runs = |series: &Series| {
            let len = series.len;
            series.starts().map(move |start| (start.cast_unsigned(), len))
        };
        let copy = |direction, local: Buffer<'_>| {
            let runs = batch.series.iter().flat_map(runs);
            // SAFETY: `local` is one run as long as the batch, which lies in the member's window.
            unsafe { cross_memory::copy(direction, pid, runs, local.first_byte()) }
        };
        let part = access.part(&batch.bytes);
        part.guarded(|| win.guards(target.rank), || part.apply_through(copy)).map_err(|error| {
            Error::new(
                Class::Other,
                format!("cannot reach the window's memory in rank {}: {error}", target.rank),
            )
            .help("that memory must stay allocated and writable until MPI_Win_free returns")
        })?;
    }
    Ok(())
}
