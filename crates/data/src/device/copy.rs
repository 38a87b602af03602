//! Copies to and from a device.

use sys::cuda::{Allocation, Result};

use super::dock::{DOCK_BYTES, Dock, Way};
use super::station::Station;
use super::{Count, DeviceScratch, count, record};
use crate::Buffer;

/// One of the views is marked. They have the same length, which is not 0.
#[cold]
pub(crate) fn copy(to: Buffer<'_>, from: Buffer<'_>) {
    record(match (to.conduit(), from.conduit()) {
        (None, Some(conduit)) if !to.is_on_device() => conduit.read(from, to),
        (Some(conduit), None) if !from.is_on_device() => conduit.write(to, from),
        _ => copy_now(to, from),
    });
}

pub(super) fn copy_now(to: Buffer<'_>, from: Buffer<'_>) -> Result<()> {
    let (target, source) = (to.allocation(), from.allocation());
    let (to_run, from_run, len) = (to.run(), from.run(), to.len());
    // A kernel runs where the scattered side is.
    let home = if from_run.is_none() { [&source, &target] } else { [&target, &source] };
    let Some(home) = home.into_iter().flatten().next() else {
        to.unmarked().copy_from(from.unmarked());
        return Ok(());
    };
    let station = Station::of(home)?;
    let is_reached = |side: &Option<Allocation>, start: usize| {
        let fits = |it: &Allocation| len <= it.range.end.saturating_sub(start);
        side.as_ref().is_some_and(|it| station.reaches(it) && fits(it))
    };
    let is_on_devices = target.is_some() && source.is_some();
    if !is_on_devices {
        count(Count::StagedBytes, len);
    }
    let mut dock = Dock::new(&station)?;
    // SAFETY: the views were vouched for, and the dock is finished before they or the scratch go.
    unsafe {
        match (to_run, from_run) {
            (Some(to), Some(from)) => dock.queue(|it, stream| it.copy(stream, to, from, len))?,
            (Some(to), None) if is_on_devices && is_reached(&target, to) => {
                dock.begin(Way::Pack, from, to)?
            }
            (None, Some(from)) if is_on_devices && is_reached(&source, from) => {
                dock.begin(Way::Unpack, to, from)?
            }
            _ => match is_on_devices.then(|| DeviceScratch::at(&station, len)).flatten() {
                Some(scratch) => {
                    let packed = dock.begin(Way::Pack, from, scratch.address());
                    let begun =
                        packed.and_then(|()| dock.begin(Way::Unpack, to, scratch.address()));
                    return begun.and(dock.finish());
                }
                None => through_the_host(&mut dock, to, from)?,
            },
        }
    }
    dock.finish()
}

fn through_the_host(dock: &mut Dock, to: Buffer<'_>, from: Buffer<'_>) -> Result<()> {
    for offset in (0..to.len()).step_by(DOCK_BYTES) {
        let len = DOCK_BYTES.min(to.len() - offset);
        for (way, view) in [(Way::Pack, from), (Way::Unpack, to)] {
            dock.stage(way, view.range(offset, len), 0)?;
            dock.finish()?;
        }
    }
    Ok(())
}
