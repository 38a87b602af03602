//! Accesses to the private memory of a rank of this node: as a favour of its, or by cross-memory attach.

#![allow(unsafe_code)]

use data::{Buffer, Series};
use sys::cross_memory::{self, Direction};

use super::access::{Access, Action};
use super::{Target, Win};
use crate::constants::Class;
use crate::{Error, Mpi, Result};

#[inline(never)]
pub(super) fn perform(
    mpi: &Mpi,
    win: &Win,
    pid: u32,
    target: &Target,
    access: Access<'_>,
) -> Result<()> {
    let neighbour = mpi.engine().neighbour(win.comm.channel.peers()[target.rank]);
    let as_favour = |direction, Series { start, len, .. }, local: Buffer<'_>| {
        // SAFETY: the run lies in the member's window.
        neighbour.filter(|_| len >= local.len()).map_or(0, |(shm, seat)| unsafe {
            shm.ask_favour(seat, direction, start.cast_unsigned(), local)
        })
    };
    let done = match access.action {
        Action::Put => as_favour(Direction::Write, target.series_at(0), access.outgoing),
        Action::Get => as_favour(Direction::Read, target.series_at(0), access.incoming),
        _ => 0,
    };
    if done == access.len {
        return Ok(());
    }
    let is_flat = |view: Buffer<'_>| view.contiguous().is_some();
    let needs_no_stage =
        !access.is_atomic() && is_flat(access.outgoing) && is_flat(access.incoming);
    for batch in target.batches(done..access.len, access.unit(), needs_no_stage) {
        let runs = |series: &Series| {
            let len = series.len;
            series.starts().map(move |start| (start.cast_unsigned(), len))
        };
        let copy = |direction, local: Buffer<'_>| {
            if access.is_atomic() && as_favour(direction, batch.series[0], local) == local.len() {
                return Ok(());
            }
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
