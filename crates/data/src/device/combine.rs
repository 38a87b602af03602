//! Reductions with an operand or the result on a device.
//!
//! A result for the device is computed there, if there is a kernel for the operation. Whatever the
//! kernel cannot touch where it lies is packed into a dock, which both it and the host can.

use sys::cuda::{Grid, Result};

use super::dock::{DOCK_BYTES, Dock, Way};
use super::ptx::{MOST_BLOCKS, Program, THREADS};
use super::station::Station;
use super::{Count, count, record};
use crate::{Buffer, Kernel, Operation};

/// As [`Kernel::combine`], where one of the views is marked.
#[cold]
pub(crate) fn combine(kernel: Kernel, out: Buffer<'_>, left: Buffer<'_>, right: Buffer<'_>) {
    match kernel.meanings().next() {
        Some((Operation::Replace, _)) => out.copy_from(left),
        _ if out.is_empty() => {}
        _ => record(try_combine(kernel, [out, left, right])),
    }
}

fn try_combine(kernel: Kernel, views: [Buffer<'_>; 3]) -> Result<()> {
    let allocations = views.map(Buffer::allocation);
    let Some(home) = allocations.iter().flatten().next() else {
        let [out, left, right] = views.map(Buffer::unmarked);
        kernel.combine(out, left, right);
        return Ok(());
    };
    let (station, len) = (Station::of(home)?, views[0].len());
    let program = kernel.meanings().find_map(|(operation, basic)| Program::of(operation, basic));
    let program = program.filter(|_| allocations[0].is_some());
    let function = program.and_then(|program| Some((station.kernel(program)?, program.width())));
    let in_place: [Option<usize>; 3] = std::array::from_fn(|index| {
        let (allocation, start) = (allocations[index].as_ref()?, views[index].run()?);
        let fits = len <= allocation.range.end.saturating_sub(start);
        (fits && station.reaches(allocation) && start.is_multiple_of(function?.1)).then_some(start)
    });

    // In the dock, the result takes the left operand's place.
    const HALF: usize = DOCK_BYTES / 2;
    const SLOTS: [usize; 3] = [0, 0, HALF];
    let step = if in_place.contains(&None) { HALF - HALF % kernel.unit() } else { len };
    let mut dock = Dock::new(&station)?;
    for offset in (0..len).step_by(step) {
        let len = step.min(len - offset);
        for index in [1, 2].into_iter().filter(|&index| in_place[index].is_none()) {
            dock.stage(Way::Pack, views[index].range(offset, len), SLOTS[index])?;
        }
        if let Some((function, width)) = function {
            let place = |index: usize| {
                in_place[index].map_or(dock.address() + SLOTS[index], |start| start + offset)
            };
            let arguments = [place(0), place(1), place(2), len];
            let blocks = (len / width).div_ceil(THREADS as usize).clamp(1, MOST_BLOCKS) as u32;
            let grid = Grid { rows: 1, blocks, threads: THREADS };
            count(Count::ReductionKernels, 1);
            // SAFETY: each place has `len` aligned bytes, in the dock or where the station reaches.
            dock.queue(|current, stream| unsafe {
                current.launch(stream, function, grid, arguments)
            })?;
        } else {
            dock.finish()?;
            count(Count::StagedBytes, len);
            let [out, left, right] = SLOTS.map(|slot| dock.bytes().range(slot, len));
            kernel.combine(out, left, right);
        }
        if in_place[0].is_none() {
            dock.finish()?;
            dock.stage(Way::Unpack, views[0].range(offset, len), 0)?;
        }
        dock.finish()?;
    }
    Ok(())
}
