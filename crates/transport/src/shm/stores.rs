//! Which kind of store carries long data into shared memory.
//!
//! Between cores that share a cache, ordinary stores are twice as fast as streaming ones, which go
//! through main memory. Between cores that do not, it is the other way round. A virtual machine
//! hides which is the case and changes it from one second to the next, so the writer keeps trying
//! both.
//!
//! A store's cost depends on how its line was written the time before. So the trials are the first
//! two writes of each lap of the ring, where the lines have the same history every time.

use std::cell::Cell;
use std::sync::atomic::{Ordering, fence};
use std::time::{Duration, Instant};

use data::Buffer;

/// What a trial writes. Shorter data is not worth the wait for main memory.
const TRIAL_BYTES: usize = 4 << 10;
/// A write this far before the last one has begun a new lap.
const LAP_GAP: usize = 64 << 10;
/// A lap that begins sooner than this many bytes after the last trials has none.
const TRIAL_INTERVAL: usize = 1 << 20;
/// Streaming must be this much faster for the writer, because it is slower for the reader.
const STREAMING_HANDICAP: f32 = 1.5;
/// Trials in a row that it takes to change a settled choice, so that an interrupt does not.
const CONVICTION: i8 = 2;

#[derive(Default)]
pub struct Stores {
    last_address: Cell<usize>,
    /// The bytes written since the last trials.
    untried: Cell<usize>,
    /// Set between the two trials.
    ordinary_cost: Cell<Option<Duration>>,
    /// Streaming is chosen while this is positive.
    votes: Cell<i8>,
}

impl Stores {
    /// Copies `data` into shared memory.
    #[inline(always)]
    pub fn write(&self, shared: Buffer<'_>, data: Buffer<'_>) {
        if data.len() < TRIAL_BYTES {
            shared.copy_inline_from(data)
        } else {
            self.write_long(shared, data)
        }
    }

    #[inline(never)]
    fn write_long(&self, shared: Buffer<'_>, data: Buffer<'_>) {
        let tried = self.run_trial(shared.range(0, TRIAL_BYTES), data.range(0, TRIAL_BYTES));
        self.untried.update(|bytes| bytes + data.len());
        let done = if tried { TRIAL_BYTES } else { 0 };
        let [shared, data] = [shared, data].map(|all| all.range(done, data.len() - done));
        if self.votes.get() > 0 { shared.stream_from(data) } else { shared.copy_from(data) }
    }

    /// Copies `data` if a trial is due, and says whether one was.
    fn run_trial(&self, shared: Buffer<'_>, data: Buffer<'_>) -> bool {
        let address = shared.first_byte().addr();
        if self.last_address.replace(address) > address + LAP_GAP
            && self.untried.get() >= TRIAL_INTERVAL
        {
            self.untried.set(0);
            self.ordinary_cost.set(Some(cost(|| shared.copy_from(data))));
        } else if let Some(ordinary) = self.ordinary_cost.take() {
            let streaming = cost(|| shared.stream_from(data));
            self.vote(streaming.mul_f32(STREAMING_HANDICAP) < ordinary);
        } else {
            return false;
        }
        true
    }

    fn vote(&self, for_streaming: bool) {
        let votes = self.votes.get() + if for_streaming { 1 } else { -1 };
        self.votes.set(votes.clamp(1 - CONVICTION, CONVICTION));
    }
}

/// The fences keep earlier stores out of the time, and wait for these to leave the core.
fn cost(copy: impl FnOnce()) -> Duration {
    fence(Ordering::SeqCst);
    let start = Instant::now();
    copy();
    fence(Ordering::SeqCst);
    start.elapsed()
}
