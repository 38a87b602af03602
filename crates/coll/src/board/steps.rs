//! Playing a script: the waiting, and the reuse of cells.
//!
//! - A rank writes its flag of step `s` only once every other rank has finished `s - flags`. That
//!   frees the cell too, except on a crowded board, where the [`Shelf`] finds one.
//! - A rank finishes all of a call's steps before it returns. So its flag on a call's first step
//!   proves that it finished all earlier ones, and steps that everyone publishes need no `finished`.
//! - Where several ranks write, none takes a second step before it has seen that all agree on the
//!   length. A call on which they disagree therefore takes exactly one step on every rank.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::ops::Range;
use std::task::Poll;

use super::shelf::Shelf;
use super::{Board, Flow, Mismatch, Outcome, Rest, Script, Verdict, others};

/// Steps that a rank with its own core writes ahead of its reading: enough to absorb jitter.
const LEAD: usize = 2;

/// One rank's place in the sequence of steps on one board.
#[derive(Debug, Default)]
pub struct Steps {
    /// The last step that this rank has moved past.
    taken: Cell<u64>,
    /// Every other rank is known to have finished this step.
    finished: Cell<u64>,
    shelf: RefCell<Shelf>,
}

/// A way to wait on the stack.
pub trait Wait {
    fn until<T>(&self, ready: impl FnMut() -> Option<T>) -> T;
}

/// The most steps that a script may write ahead. With less than half the depth, the flags that a
/// rank has seen prove that its next cell is free. A crowded board's steps are long, and more of
/// them would only push each other out of the cache.
#[inline]
pub(super) fn lead(board: &impl Board) -> usize {
    let most = ((board.depth() - 1) / 2).max(1) as usize;
    if board.crowded() { 1 } else { most.min(LEAD) }
}

#[inline(always)]
pub(super) fn until<T>(mut ready: impl FnMut() -> Option<T>) -> impl Future<Output = T> {
    poll_fn(move |_| ready().map_or(Poll::Pending, Poll::Ready))
}

/// Says whether the other `ranks` have all published `step`, or one has with a note that is not
/// the `expected` one. It asks no rank again that has answered.
#[inline(always)]
fn roll_call(
    board: &impl Board,
    mut ranks: Range<usize>,
    step: u64,
    expected: Option<usize>,
) -> impl FnMut() -> Option<Outcome> {
    #[inline(always)]
    move || {
        while let Range { start: rank, end } = ranks
            && rank < end
        {
            if rank != board.rank() {
                let theirs = board.published(rank, step)? as usize;
                if let Some(mine) = expected.filter(|mine| *mine != theirs) {
                    return Some(Err(Mismatch { rank, theirs, mine }));
                }
            }
            ranks.start += 1;
        }
        Some(Ok(()))
    }
}

fn flags(board: &impl Board, step: u64, len: usize) -> impl Future<Output = Outcome> {
    until(roll_call(board, 0..board.size(), step, Some(len)))
}

impl Steps {
    pub async fn play(&self, board: &impl Board, script: impl Script) -> Verdict {
        let first = self.next();
        match (script.count(board, script.note()), script.flow()) {
            (1, _) | (_, Flow::Upwards) => {
                until(|| self.may_begin(board, &script, first)).await;
                let outcome = until(self.begin(board, &script, first)).await;
                return self.end(board, &script, first, outcome);
            }
            (count, Flow::AllToAll) => self.all_to_all(board, &script, count).await?,
            (count, Flow::ToRoot(root)) => self.all_to_one(board, &script, count, root).await?,
            (count, Flow::FromRoot(root)) => self.one_to_all(board, &script, count, root).await?,
        }
        Ok(Rest::Nothing)
    }

    /// The same without a future, which would cost as much as the step. `None`, and nothing has
    /// happened, if the script has several steps.
    #[inline(always)]
    pub fn play_at_once(
        &self,
        board: &impl Board,
        script: impl Script,
        wait: &impl Wait,
    ) -> Option<Verdict> {
        if script.count(board, script.note()) > 1 {
            return None;
        }
        let step = self.next();
        if let Some(room) = first_room(board, &script)
            && self.vacancy(board, step, room).is_none()
        {
            std::hint::cold_path();
            // A closure that borrowed the script would keep it out of registers.
            wait.until(move || self.vacancy(board, step, room));
        }
        let outcome = wait.until(self.begin(board, &script, step));
        Some(self.end(board, &script, step, outcome))
    }

    #[inline(always)]
    fn may_begin(&self, board: &impl Board, script: &impl Script, step: u64) -> Option<()> {
        first_room(board, script).map_or(Some(()), |room| self.vacancy(board, step, room))
    }

    /// Writes a call's first step, and gives the roll call of the ranks that this one reads. A root
    /// publishes even with no data, for ranks that think the call longer.
    #[inline(always)]
    fn begin<B: Board, S: Script>(
        &self,
        board: &B,
        script: &S,
        step: u64,
    ) -> impl FnMut() -> Option<Outcome> {
        let me = board.rank();
        if !matches!(script.flow(), Flow::FromRoot(root) if root != me) {
            if !matches!(script.flow(), Flow::ToRoot(root) if root == me) {
                script.write(board, 0, step);
            }
            board.publish(step, script.note() as u64);
        }
        script.keep(board, 0);
        roll_call(board, sources(board, script.flow()), step, S::IS_EVEN.then(|| script.note()))
    }

    /// Ends a call after its first step.
    #[inline(always)]
    fn end(&self, board: &impl Board, script: &impl Script, step: u64, heard: Outcome) -> Verdict {
        if let Err(mismatch) = heard {
            return Err(self.give_up(board, script, mismatch));
        }
        let (me, sources) = (board.rank(), sources(board, script.flow()));
        if sources.len() - usize::from(sources.contains(&me)) == board.size() - 1 {
            self.learn_finished(step - 1);
        }
        let verdict = match script.flow() {
            Flow::ToRoot(root) if root != me => Ok(script.rest_of_writer(board)),
            _ => script.conclude(board, step),
        };
        self.advance(board, step);
        verdict
    }

    /// A rank that disagrees with a root that waits for nobody skips the root's steps.
    #[inline(always)]
    fn give_up(&self, board: &impl Board, script: &impl Script, mismatch: Mismatch) -> Mismatch {
        let count = match script.flow() {
            Flow::FromRoot(_) => script.count(board, mismatch.theirs),
            _ => 1,
        };
        self.advance(board, self.taken.get() + count as u64);
        mismatch
    }

    /// Between calls, it is the same on every rank.
    #[inline(always)]
    pub fn next(&self) -> u64 {
        self.taken.get() + 1
    }

    #[inline(always)]
    fn learn_finished(&self, step: u64) {
        self.finished.set(self.finished.get().max(step));
    }

    /// Whether this rank may write `len` bytes for `step`.
    #[inline(always)]
    pub(super) fn vacancy(&self, board: &impl Board, step: u64, len: usize) -> Option<()> {
        if len > board.flag_bytes() && board.crowded() {
            return self.shelve(board, step, len);
        }
        if !self.is_flag_free(board, step) {
            self.ask_finished(board);
        }
        self.is_flag_free(board, step).then_some(())
    }

    #[inline(always)]
    fn is_flag_free(&self, board: &impl Board, step: u64) -> bool {
        self.finished.get() + board.flags() >= step
    }

    /// The rank itself may yet read what it wrote.
    #[inline(never)]
    fn shelve(&self, board: &impl Board, step: u64, len: usize) -> Option<()> {
        self.ask_finished(board);
        self.is_flag_free(board, step).then_some(())?;
        let finished = self.finished.get().min(board.finished(board.rank()));
        let capacity = board.depth() as usize * board.cell_bytes();
        board.shelve(step, self.shelf.borrow_mut().reserve(step, len, capacity, finished)?);
        Some(())
    }

    #[inline(never)]
    fn ask_finished(&self, board: &impl Board) {
        self.learn_finished(others(board).map(|rank| board.finished(rank)).min().unwrap_or(0));
    }

    /// Moves past the steps up to `last`, whose cells this rank will not read again.
    #[inline(always)]
    pub(super) fn advance(&self, board: &impl Board, last: u64) {
        self.taken.set(last);
        board.finish(last);
    }

    /// Takes the first of several steps, as far as hearing that every rank agrees.
    async fn meet(&self, board: &impl Board, script: &impl Script) -> Outcome {
        let first = self.next();
        until(|| self.may_begin(board, script, first)).await;
        let _ = self.begin(board, script, first);
        let heard = flags(board, first, script.note()).await;
        heard.map_err(|mismatch| self.give_up(board, script, mismatch))?;
        self.learn_finished(first - 1);
        Ok(())
    }

    async fn write(&self, board: &impl Board, script: &impl Script, index: usize, step: u64) {
        until(|| self.vacancy(board, step, script.room(board))).await;
        script.write(board, index, step);
        board.publish(step, script.note() as u64);
        script.keep(board, index);
    }

    /// Every rank writes its cell, and `lead` steps later reads everyone's.
    async fn all_to_all(&self, board: &impl Board, script: &impl Script, count: usize) -> Outcome {
        let (first, lead) = (self.next(), script.lead(board).min(count));
        self.meet(board, script).await?;
        for index in 1..count + lead {
            let step = first + index as u64;
            if index > lead {
                flags(board, step - lead as u64, script.note()).await?;
                // Whoever published that step had finished the one `lead + 1` before it.
                self.learn_finished(step.saturating_sub(2 * lead as u64 + 1));
            }
            if index < count {
                self.write(board, script, index, step).await;
            }
            if index >= lead {
                script.read(board, index - lead, step - lead as u64);
                board.finish(step - lead as u64);
            }
        }
        self.taken.set(first + count as u64 - 1);
        Ok(())
    }

    async fn all_to_one(
        &self,
        board: &impl Board,
        script: &impl Script,
        count: usize,
        root: usize,
    ) -> Outcome {
        let first = self.next();
        self.meet(board, script).await?;
        if board.rank() != root {
            self.advance(board, first + count as u64 - 1);
            for (index, step) in (1..count).zip(first + 1..) {
                self.write(board, script, index, step).await;
            }
            return Ok(());
        }
        for (index, step) in (0..count).zip(first..) {
            if index > 0 {
                script.keep(board, index);
                flags(board, step, script.note()).await?;
            }
            script.read(board, index, step);
            self.advance(board, step);
        }
        Ok(())
    }

    /// The root writes as far ahead as there is room.
    async fn one_to_all(
        &self,
        board: &impl Board,
        script: &impl Script,
        count: usize,
        root: usize,
    ) -> Outcome {
        let first = self.next();
        if board.rank() == root {
            self.advance(board, first + count as u64 - 1);
            for (index, step) in (0..count).zip(first..) {
                self.write(board, script, index, step).await;
            }
            return Ok(());
        }
        for (index, step) in (0..count).zip(first..) {
            let heard = until(roll_call(board, root..root + 1, step, Some(script.note()))).await;
            heard.map_err(|mismatch| self.give_up(board, script, mismatch))?;
            if board.size() == 2 {
                self.learn_finished(first - 1);
            }
            script.read(board, index, step);
            self.advance(board, step);
        }
        Ok(())
    }
}

/// What this rank writes in a call's first step, if it publishes that.
#[inline(always)]
fn first_room(board: &impl Board, script: &impl Script) -> Option<usize> {
    match script.flow() {
        Flow::FromRoot(root) if root != board.rank() => None,
        Flow::ToRoot(root) if root == board.rank() => Some(0),
        _ => Some(script.room(board)),
    }
}

/// The ranks whose cells this one reads, perhaps with itself.
#[inline(always)]
fn sources(board: &impl Board, flow: Flow) -> Range<usize> {
    match flow {
        Flow::ToRoot(root) if root != board.rank() => 0..0,
        Flow::AllToAll | Flow::ToRoot(_) => 0..board.size(),
        Flow::FromRoot(root) => root..root + 1,
        Flow::Upwards => 0..board.rank(),
    }
}
