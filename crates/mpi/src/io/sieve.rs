//! Moving one rank's data to or from a region of the file.
//!
//! Short runs that lie close together form a cluster, which is read whole, and for a write patched
//! and written back. That would undo another process's write to a gap, so wherever clusters may be
//! written, *every* write locks its bytes. Without the lock, a cluster goes a run at a time.

use std::io;
use std::ops::Range;

use data::{Buffer, Runs};
use sys::file::Lock;

use super::Direction;
use super::policy::{Locking, Policy};
use super::region::Region;
use super::storage::Storage;

/// A lock covers at least this much of what is to come, so that it serves many short runs.
const LOCK_AHEAD: isize = 256 << 10;

enum Stop {
    EndOfFile,
    Fault(io::Error),
}

struct Sieve<'a> {
    storage: &'a Storage,
    direction: Direction,
    data: Buffer<'a>,
    /// The bytes of `data` that have moved.
    done: usize,
    reach: usize,
    size: usize,
    cluster: Vec<Runs>,
    stage: Vec<u8>,
    locking: Locking,
    lock: Option<Lock<'a>>,
    /// Where the region ends.
    end: isize,
}

/// Says how many bytes moved: all, unless there is an error or a read reaches the end of the file.
pub(super) fn transfer(
    storage: &Storage,
    policy: Policy,
    region: &Region,
    data: Buffer<'_>,
) -> (usize, io::Result<()>) {
    if data.is_empty() {
        return (0, Ok(()));
    }
    let span = region.span();
    let Policy { direction, locking, reach, size } = policy;
    let _turn = (locking != Locking::None).then(|| storage.turn_to_lock());
    let lock = (locking == Locking::Whole)
        .then(|| Lock::wait(&storage.file, span.clone(), direction == Direction::Write));
    let lock = match lock.transpose() {
        Ok(lock) => lock,
        Err(cause) => {
            return (0, Err(io::Error::other(format!("atomic mode needs a lock: {cause}"))));
        }
    };
    let mut sieve = Sieve {
        storage,
        direction,
        data,
        done: 0,
        reach,
        size,
        cluster: Vec::new(),
        stage: Vec::new(),
        locking,
        lock,
        end: span.end,
    };
    let added = region.try_for_runs(region.positions.clone(), |runs| sieve.add(runs));
    match added.and_then(|()| sieve.flush()) {
        Ok(()) | Err(Stop::EndOfFile) => (sieve.done, Ok(())),
        Err(Stop::Fault(cause)) => (sieve.done, Err(cause)),
    }
}

impl Sieve<'_> {
    fn add(&mut self, mut runs: Runs) -> Result<(), Stop> {
        let are_close = (runs.len as isize..=self.reach as isize).contains(&runs.stride);
        loop {
            if !self.takes(Runs::one(runs.offset, runs.len)) {
                self.flush()?;
            }
            let used = runs.offset - self.cluster.first().unwrap_or(&runs).offset;
            let room = self.size.saturating_sub(used as usize + runs.len);
            let count = if are_close { runs.count.min(1 + room / runs.stride as usize) } else { 1 };
            Runs { count, ..runs }.append_to(&mut self.cluster);
            if count == runs.count {
                return Ok(());
            }
            runs = Runs { offset: runs.offset_of(count), count: runs.count - count, ..runs };
        }
    }

    fn takes(&self, run: Runs) -> bool {
        match self.cluster[..] {
            [only] if only.count == 1 && only.end() == run.offset => true,
            [first @ last] | [first, .., last] => {
                run.offset >= last.end()
                    && (run.end() - last.end()) as usize <= self.reach
                    && (run.end() - first.offset) as usize <= self.size
            }
            [] => true,
        }
    }

    fn flush(&mut self) -> Result<(), Stop> {
        let mut cluster = std::mem::take(&mut self.cluster);
        let ([first @ last] | [first, .., last]) = cluster[..] else { return Ok(()) };
        let span = first.offset..last.end();
        let is_locked = self.lock(&span);
        let locks_each =
            !is_locked && self.locking == Locking::Pieces && self.direction == Direction::Write;
        let count: usize = cluster.iter().map(|runs| runs.count).sum();
        match self.direction {
            Direction::Read if count > 1 => self.read_cluster(&cluster, span)?,
            Direction::Write if count > 2 && is_locked => self.write_cluster(&cluster, span)?,
            _ => cluster.iter().try_for_each(|runs| {
                (0..runs.count).map(|index| runs.offset_of(index)).try_for_each(|offset| {
                    // Another's sieve can cover only a run that is clear of the program's locks.
                    let (file, run) = (&self.storage.file, offset..offset + runs.len as isize);
                    let _lock = locks_each.then(|| Lock::wait_briefly(file, run, true));
                    self.move_run(offset, runs.len)
                })
            })?,
        }
        cluster.clear();
        self.cluster = cluster;
        Ok(())
    }

    /// Says whether `span` is now locked.
    fn lock(&mut self, span: &Range<isize>) -> bool {
        let covers = |lock: &Lock| lock.range.start <= span.start && span.end <= lock.range.end;
        if self.locking == Locking::Pieces && !self.lock.as_ref().is_some_and(covers) {
            self.lock = None;
            let ahead = span.start.saturating_add(LOCK_AHEAD).min(self.end);
            let (range, writes) =
                (span.start..span.end.max(ahead), self.direction == Direction::Write);
            self.lock = Lock::wait_briefly(&self.storage.file, range, writes).ok();
        }
        self.lock.is_some()
    }

    fn read_cluster(&mut self, cluster: &[Runs], span: Range<isize>) -> Result<(), Stop> {
        let found = self.load(&span)?;
        let region = Region::of_runs(cluster, span.start);
        let len = region.reaching(span.start + found as isize);
        let runs = Buffer::from_slice(&mut self.stage).select(&region.layout);
        self.data.range(self.done, len).copy_from(runs.range(0, len));
        self.advance((len, Ok(())), region.len())
    }

    fn write_cluster(&mut self, cluster: &[Runs], span: Range<isize>) -> Result<(), Stop> {
        let found = self.load(&span)?;
        self.stage[found..span.len()].fill(0);
        let region = Region::of_runs(cluster, span.start);
        let stage = Buffer::from_slice(&mut self.stage[..span.len()]);
        stage.select(&region.layout).copy_from(self.data.range(self.done, region.len()));
        let (written, result) = self.storage.transfer(Direction::Write, span.start, stage);
        self.advance((region.reaching(span.start + written as isize), result), region.len())
    }

    /// Reads `span` into the stage, and says how much of it the file has.
    fn load(&mut self, span: &Range<isize>) -> Result<usize, Stop> {
        let stage = grown(&mut self.stage, span.len());
        let (found, result) = self.storage.transfer(Direction::Read, span.start, stage);
        result.map(|()| found).map_err(Stop::Fault)
    }

    fn move_run(&mut self, offset: isize, len: usize) -> Result<(), Stop> {
        let (run, direction) = (self.data.range(self.done, len), self.direction);
        if run.contiguous().is_some() {
            return self.advance(self.storage.transfer(direction, offset, run), len);
        }
        for start in (0..len).step_by(self.size) {
            let piece = run.range(start, self.size.min(len - start));
            let stage = grown(&mut self.stage, piece.len());
            if direction == Direction::Write {
                stage.copy_from(piece);
            }
            let (moved, result) = self.storage.transfer(direction, offset + start as isize, stage);
            if direction == Direction::Read {
                piece.range(0, moved).copy_from(stage.range(0, moved));
            }
            self.advance((moved, result), piece.len())?;
        }
        Ok(())
    }

    fn advance(
        &mut self,
        (moved, result): (usize, io::Result<()>),
        asked: usize,
    ) -> Result<(), Stop> {
        self.done += moved;
        result.map_err(Stop::Fault)?;
        if moved < asked { Err(Stop::EndOfFile) } else { Ok(()) }
    }
}

fn grown(stage: &mut Vec<u8>, len: usize) -> Buffer<'_> {
    stage.resize(stage.len().max(len), 0);
    Buffer::from_slice(&mut stage[..len])
}
