//! A stream with pinned memory of its own: where packed bytes pass between the host and a device.

use std::sync::Arc;

use sys::cuda::{Allocation, Current, Grid, Result, Stream};

use super::ptx::{MOST_BLOCKS, Move, Program, THREADS};
use super::station::Station;
use super::{Count, allocation_at, count, lock};
use crate::{Buffer, Runs};

pub(super) const DOCK_BYTES: usize = 1 << 20;
/// The rows of one launch of the packing kernel.
const TABLE_ROWS: usize = 2048;
const TABLE_BYTES: usize = TABLE_ROWS * size_of::<Move>();
/// Long messages get no more docks than this, which bounds the pinned memory.
const MOST_LENT: usize = 32;
/// A copy of its own serves a run of this length better than a row of the kernel does.
const LONG_RUN: usize = 256 << 10;

#[derive(Clone, Copy)]
struct Berth {
    stream: Stream,
    /// [`DOCK_BYTES`], and then the table.
    pinned: usize,
    /// The table's copy on the device, from its first use.
    table: Option<usize>,
}

#[derive(Default)]
pub(super) struct Pool {
    idle: Vec<Berth>,
    lent: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Pack,
    Unpack,
}

pub(super) struct Dock {
    station: Arc<Station>,
    berth: Berth,
    /// The table's rows that the stream may still be reading, and those after them that wait to
    /// be launched.
    launched: usize,
    waiting: Vec<Move>,
    is_busy: bool,
}

impl Dock {
    pub fn new(station: &Arc<Station>) -> Result<Dock> {
        let mut pool = lock(&station.docks);
        let berth = match pool.idle.pop() {
            Some(berth) => berth,
            None => {
                let current = station.enter()?;
                let pinned = current.allocate_pinned(DOCK_BYTES + TABLE_BYTES)?;
                Berth { stream: current.new_stream()?, pinned, table: None }
            }
        };
        pool.lent += 1;
        Ok(Dock { station: station.clone(), berth, launched: 0, waiting: vec![], is_busy: false })
    }

    /// One to keep between calls, unless too many are kept.
    pub fn spare(station: &Arc<Station>) -> Option<Dock> {
        let lent = lock(&station.docks).lent;
        (lent < MOST_LENT).then(|| Dock::new(station).ok())?
    }

    pub fn address(&self) -> usize {
        self.berth.pinned
    }

    /// The processor may touch these only while the stream has nothing to do with them.
    pub fn bytes(&self) -> Buffer<'_> {
        // SAFETY: the memory is this dock's, and lasts as long as its context.
        unsafe { Buffer::from_raw_bytes(pointer(self.berth.pinned), DOCK_BYTES) }
    }

    /// Queues work on the stream.
    pub fn queue(&mut self, work: impl FnOnce(&Current<'_>, Stream) -> Result<()>) -> Result<()> {
        self.is_busy = true;
        work(&self.station.enter()?, self.berth.stream)
    }

    pub fn finish(&mut self) -> Result<()> {
        self.launched = 0;
        match std::mem::take(&mut self.is_busy) {
            true => self.station.enter()?.finish(self.berth.stream),
            false => Ok(()),
        }
    }

    /// Begins to copy between `view` and the dock's bytes from `offset`.
    pub fn stage(&mut self, way: Way, view: Buffer<'_>, offset: usize) -> Result<()> {
        let packed = self.bytes().range(offset, view.len());
        if view.is_on_device() {
            let packed = packed.first_byte().expose_provenance();
            // SAFETY: the dock has the bytes, and finishes before anything else gets them.
            return unsafe { self.begin(way, view, packed) };
        }
        match way {
            Way::Pack => packed.copy_from(view),
            Way::Unpack => view.copy_from(packed),
        }
        Ok(())
    }

    /// Begins to copy between `view` and its packed bytes.
    ///
    /// # Safety
    /// `packed` is in this dock, or on a device that the station reaches, and is as long as the
    /// view. Both are valid until the dock is finished.
    pub unsafe fn begin(&mut self, way: Way, view: Buffer<'_>, mut packed: usize) -> Result<()> {
        let _current = self.station.enter()?;
        self.waiting.clear();
        let mut known: Option<Allocation> = None;
        view.try_for_runs(&mut |runs| {
            let start = runs.offset.cast_unsigned();
            if !known.as_ref().is_some_and(|allocation| allocation.range.contains(&start)) {
                known = allocation_at(start);
            }
            let is_alone = runs.count == 1 && (runs.len == view.len() || runs.len >= LONG_RUN);
            let here = packed;
            packed += runs.len * runs.count;
            match known.as_ref().filter(|allocation| lies_within(runs, allocation)) {
                Some(allocation) if !is_alone && self.can_pack(allocation) => {
                    self.add_row(Move::new(way == Way::Pack, runs, here))
                }
                _ => self.copy_each(way, runs, here),
            }
        })?;
        self.launch()
    }

    fn can_pack(&mut self, allocation: &Allocation) -> bool {
        if !self.waiting.is_empty() {
            return self.station.reaches(allocation);
        }
        let is_compiled =
            self.station.reaches(allocation) && self.station.kernel(Program::Pack(1)).is_some();
        if is_compiled && self.berth.table.is_none() {
            self.berth.table = self.station.enter().and_then(|it| it.allocate(TABLE_BYTES)).ok();
        }
        is_compiled && self.berth.table.is_some()
    }

    fn add_row(&mut self, row: Move) -> Result<()> {
        if self.launched + self.waiting.len() == TABLE_ROWS {
            self.launch()?;
            self.finish()?;
        }
        self.waiting.push(row);
        Ok(())
    }

    /// Runs the kernel on the rows that wait, in the widest units that suit them all.
    fn launch(&mut self) -> Result<()> {
        let (Some(table), rows @ 1..) = (self.berth.table, self.waiting.len()) else {
            return Ok(());
        };
        let width = self.waiting.iter().map(Move::width).min().unwrap_or(1);
        let units = self.waiting.iter().map(Move::bytes).sum::<usize>() / width;
        let kernel = |width| Some((self.station.kernel(Program::Pack(width))?, width));
        let (function, width) = kernel(width).or_else(|| kernel(1)).expect("`can_pack` saw it");
        let [offset, len] = [self.launched, rows].map(|rows| rows * size_of::<Move>());
        let written = self.berth.pinned + DOCK_BYTES + offset;
        for (index, row) in self.waiting.drain(..).enumerate() {
            // SAFETY: `add_row` left room, and the stream is not reading these rows.
            unsafe { pointer(written).cast::<Move>().add(index).write(row.in_units(width)) };
        }
        self.launched += rows;
        count(Count::PackKernels, 1);
        let blocks = (units / rows).div_ceil(THREADS as usize).clamp(1, MOST_BLOCKS) as u32;
        let grid = Grid { rows: rows as u32, blocks, threads: THREADS };
        // SAFETY: each row lies within an allocation that the station reaches, and the packed bytes.
        self.queue(|current, stream| unsafe {
            current.copy(stream, table + offset, written, len)?;
            current.launch(stream, function, grid, [table + offset])
        })
    }

    /// For runs that may lie anywhere, the host's memory included.
    fn copy_each(&mut self, way: Way, runs: Runs, packed: usize) -> Result<()> {
        let is_packed_here = (self.address()..self.address() + DOCK_BYTES).contains(&packed);
        for index in 0..runs.count {
            let (memory, packed) =
                (runs.offset_of(index).cast_unsigned(), packed + index * runs.len);
            let (to, from) = if way == Way::Pack { (packed, memory) } else { (memory, packed) };
            // SAFETY: the contract of `begin`.
            unsafe {
                match allocation_at(memory) {
                    None if is_packed_here => pointer(from).copy_to(pointer(to), runs.len),
                    _ => self.queue(|current, stream| current.copy(stream, to, from, runs.len))?,
                }
            }
        }
        Ok(())
    }
}

impl Drop for Dock {
    fn drop(&mut self) {
        // Only work that has already failed, or that nobody wants, is left by now.
        let _ = self.finish();
        let mut pool = lock(&self.station.docks);
        pool.lent -= 1;
        pool.idle.push(self.berth);
    }
}

fn lies_within(runs: Runs, allocation: &Allocation) -> bool {
    let ends = [runs.offset, runs.offset_of(runs.count - 1)].map(isize::cast_unsigned);
    let range = &allocation.range;
    ends.into_iter().all(|start| range.contains(&start) && runs.len <= range.end - start)
}

pub(super) fn pointer(address: usize) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address)
}
