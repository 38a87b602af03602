//! The pipeline of a long message between a device and a transport.
//!
//! A transport takes and gives pieces of a few KiB, and a copy for each would cost more in waiting
//! than in copying. So the pieces go through two docks: the device works on one, a long stretch
//! at a time, while the processor works on the other.

use std::fmt;
use std::ops::Range;
use std::sync::Mutex;

use sys::cuda::Result;

use super::copy::copy_now;
use super::dock::{DOCK_BYTES, Dock, Way};
use super::station::Station;
use super::{Count, DeviceScratch, count, lock};
use crate::{Buffer, Detached};

/// A message goes in about this many stretches, so that they overlap, unless they would be too short.
const STRETCHES: usize = 4;
const SHORTEST_STRETCH: usize = 128 << 10;

/// What a message's view carries with it.
pub(crate) struct Conduit {
    /// The message's packed bytes, as positions in its layout.
    positions: Range<usize>,
    /// From the first piece to the last. The processor is at the first.
    stretches: Mutex<Option<[Stretch; 2]>>,
    /// The memory of the view, if that is a packed copy.
    _copy: Option<DeviceScratch>,
}

struct Stretch {
    dock: Dock,
    /// What the dock holds, or will when it is finished.
    positions: Range<usize>,
}

impl fmt::Debug for Conduit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Conduit({:?})", self.positions)
    }
}

impl Detached {
    /// For a view on a device that a transport will fill once, in order, to its last byte.
    pub fn arriving(self) -> Detached {
        piped(self.view(), None)
    }
}

/// `copy` holds the bytes of `view`, or else they outlast the result.
pub(super) fn piped(view: Buffer<'_>, copy: Option<DeviceScratch>) -> Detached {
    let positions = view.position()..view.position() + view.len();
    // SAFETY: as said above.
    unsafe { view.detach_with(Conduit { positions, stretches: Mutex::new(None), _copy: copy }) }
}

impl Conduit {
    /// Copies a piece of the message to the host.
    pub(super) fn read(&self, piece: Buffer<'_>, to: Buffer<'_>) -> Result<()> {
        let piped = self.pass(piece, |stretches, position, done| {
            let fetch = |stretch: &mut Stretch, start| {
                stretch.positions = start..self.positions.end.min(start + self.stretch_len());
                stretch.dock.finish()?;
                stretch.dock.stage(Way::Pack, piece.at(stretch.positions.clone()), 0)
            };
            if !stretches[0].positions.contains(&position) {
                if !stretches[1].positions.contains(&position) {
                    fetch(&mut stretches[1], position)?;
                }
                stretches.swap(0, 1);
                let [now, next] = stretches;
                fetch(next, now.positions.end)?;
                now.dock.finish()?;
            }
            let Stretch { dock, positions } = &stretches[0];
            let len = (positions.end - position).min(to.len() - done);
            to.range(done, len).copy_from(dock.bytes().range(position - positions.start, len));
            Ok(len)
        });
        piped.unwrap_or_else(|| copy_now(to, piece))
    }

    /// Copies the message's next piece from the host. All is on the device when the last has been.
    pub(super) fn write(&self, piece: Buffer<'_>, from: Buffer<'_>) -> Result<()> {
        let piped = self.pass(piece, |stretches, position, done| {
            let Stretch { dock, positions } = &mut stretches[0];
            if Range::is_empty(positions) {
                *positions = position..position;
            }
            assert!(positions.end == position, "a message's pieces come in order");
            let len = (self.stretch_len() - positions.len()).min(from.len() - done);
            dock.bytes().range(positions.len(), len).copy_from(from.range(done, len));
            positions.end += len;
            let is_last = positions.end == self.positions.end;
            if is_last || positions.len() == self.stretch_len() {
                dock.stage(Way::Unpack, piece.at(std::mem::take(positions)), 0)?;
                if is_last {
                    dock.finish()?;
                }
                stretches.swap(0, 1);
                stretches[0].dock.finish()?;
            }
            Ok(len)
        });
        piped.unwrap_or_else(|| copy_now(piece, from))
    }

    /// Calls `step` with a position and the bytes of `piece` before it, until it has moved them
    /// all. `None` if there are no docks to spare.
    fn pass(
        &self,
        piece: Buffer<'_>,
        mut step: impl FnMut(&mut [Stretch; 2], usize, usize) -> Result<usize>,
    ) -> Option<Result<()>> {
        let (mut kept, start) = (lock(&self.stretches), piece.position());
        let mut stretches = kept.take().or_else(|| {
            let station = Station::of(&piece.allocation()?).ok()?;
            let stretch = || Some(Stretch { dock: Dock::spare(&station)?, positions: 0..0 });
            Some([stretch()?, stretch()?])
        })?;
        let mut done = 0;
        while done < piece.len() {
            match step(&mut stretches, start + done, done) {
                Ok(len) => done += len,
                Err(error) => return Some(Err(error)),
            }
        }
        count(Count::PipedBytes, done);
        *kept = (start + done < self.positions.end).then_some(stretches);
        Some(Ok(()))
    }

    fn stretch_len(&self) -> usize {
        (self.positions.len() / STRETCHES).next_power_of_two().clamp(SHORTEST_STRETCH, DOCK_BYTES)
    }
}
