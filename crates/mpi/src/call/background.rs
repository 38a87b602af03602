//! Operations of several steps that go on while the program is in any other MPI call.
//!
//! An operation is polled only when something has woken it, so a wait costs the same however many
//! are outstanding. One that watches memory, which wakes nobody, wakes itself: it is then polled
//! again in the next round.

use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;
use std::pin::Pin;
use std::rc::Rc;

use engine::{Completion, TransferId};
use slab::Slab;

use super::poll_once;
use crate::{Mpi, Result, Status};

pub type Outcome = (Status, Result<()>);

pub type Task = Rc<Ending>;

/// Where a background operation leaves its outcome.
#[derive(Default)]
pub struct Ending {
    outcome: OnceCell<Outcome>,
    sequels: RefCell<Vec<Box<dyn FnOnce()>>>,
}

impl Ending {
    #[inline(always)]
    pub fn get(&self) -> Option<&Outcome> {
        self.outcome.get()
    }

    /// Runs `sequel` as the operation ends, or now if it has.
    pub fn then(&self, sequel: impl FnOnce() + 'static) {
        match self.get() {
            Some(_) => sequel(),
            None => self.sequels.borrow_mut().push(Box::new(sequel)),
        }
    }

    fn set(&self, outcome: Outcome) {
        self.sequels.take().into_iter().for_each(|sequel| sequel());
        self.outcome.get_or_init(|| outcome);
    }
}

struct Operation {
    future: Pin<Box<dyn Future<Output = Outcome>>>,
    task: Task,
    id: u32,
}

enum Slot {
    Parked(Operation),
    Queued,
    /// It is out of the table, because a user's reduction function may call MPI.
    Running {
        woken: bool,
    },
}

#[derive(Default)]
struct Schedule {
    slots: Slab<Slot>,
    this_round: VecDeque<Operation>,
    next_round: VecDeque<Operation>,
}

#[derive(Default)]
pub struct Background(RefCell<Schedule>);

/// Has one operation polled again. It may outlive the operation, since a needless poll is harmless.
#[derive(Clone, Copy)]
pub struct Wakeup {
    mpi: &'static Mpi,
    id: u32,
}

impl Wakeup {
    pub fn wake(self) {
        self.mpi.background.wake(self.id);
    }

    /// Wakes the operation when `transfer`, which is under way, ends.
    pub fn after(self, transfer: TransferId) {
        self.mpi.engine().watch_transfer(transfer, self.id);
    }

    /// Waits for a transfer to complete, and releases it.
    pub async fn reap(self, transfer: TransferId) -> Completion {
        loop {
            if let Some(completion) = self.mpi.engine().reap(transfer) {
                return completion;
            }
            self.after(transfer);
            self.parked().await;
        }
    }

    /// Waits until the operation is next polled.
    pub fn parked(self) -> impl Future<Output = ()> {
        let mut polled = false;
        std::future::poll_fn(move |_| match std::mem::replace(&mut polled, true) {
            true => std::task::Poll::Ready(()),
            false => std::task::Poll::Pending,
        })
    }
}

impl Background {
    /// Takes the operation's first step now, which is when a collective draws its sequence number.
    pub fn start<F: Future<Output = Outcome> + 'static>(
        mpi: &'static Mpi,
        task: Task,
        operation: impl FnOnce(Wakeup) -> F,
    ) {
        let background = &mpi.background;
        let id = background.0.borrow_mut().slots.insert(Slot::Running { woken: false }) as u32;
        background.run(Operation { future: Box::pin(operation(Wakeup { mpi, id })), task, id });
    }

    #[inline(always)]
    pub fn poll(&self, mpi: &Mpi) {
        if !self.is_idle() {
            self.run_round(mpi);
        }
    }

    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.0.borrow().slots.is_empty()
    }

    /// A round includes the operations that others wake during it: nothing else would, and the
    /// caller may be about to sleep.
    #[inline(never)]
    fn run_round(&self, mpi: &Mpi) {
        {
            let Schedule { this_round, next_round, .. } = &mut *self.0.borrow_mut();
            this_round.append(next_round);
        }
        loop {
            while let Some(id) = mpi.engine().next_woken() {
                self.wake(id);
            }
            let Some(operation) = self.next() else { return };
            self.run(operation);
        }
    }

    fn next(&self) -> Option<Operation> {
        let mut schedule = self.0.borrow_mut();
        let operation = schedule.this_round.pop_front()?;
        schedule.slots[operation.id as usize] = Slot::Running { woken: false };
        Some(operation)
    }

    fn run(&self, mut operation: Operation) {
        let id = operation.id as usize;
        if let Some(outcome) = poll_once(operation.future.as_mut()) {
            self.0.borrow_mut().slots.remove(id);
            operation.task.set(outcome);
            return;
        }
        let mut schedule = self.0.borrow_mut();
        if let Slot::Running { woken: true } = schedule.slots[id] {
            schedule.slots[id] = Slot::Queued;
            schedule.next_round.push_back(operation);
        } else {
            schedule.slots[id] = Slot::Parked(operation);
        }
    }

    fn wake(&self, id: u32) {
        let Schedule { slots, this_round, .. } = &mut *self.0.borrow_mut();
        let Some(slot) = slots.get_mut(id as usize) else { return };
        match std::mem::replace(slot, Slot::Queued) {
            Slot::Parked(operation) => this_round.push_back(operation),
            Slot::Queued => {}
            Slot::Running { .. } => *slot = Slot::Running { woken: true },
        }
    }
}
