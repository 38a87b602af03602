//! What a communicator's collectives set up on first use, and then take turns at.
//!
//! Calls have their turns in the order they were made, which is the same on every rank.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::ops::Deref;
use std::task::Poll;

use super::{Call, Wakeup};

pub(super) trait Route {
    fn has_board(&self) -> bool;
}

pub(super) struct Turns<T> {
    /// Set by the first call that asks, to `None` on every rank or on none.
    shared: OnceCell<Option<Box<T>>>,
    queue: Queue,
}

#[derive(Default)]
struct Queue {
    tickets: Cell<u32>,
    serving: Cell<u32>,
    /// The calls that must be woken for their turns, with their tickets.
    parked: RefCell<VecDeque<(u32, Wakeup)>>,
}

impl Queue {
    #[cold]
    fn park(&self, number: u32, call: &Call<'_>) {
        self.parked.borrow_mut().extend(call.wakeup.map(|wakeup| (number, wakeup)));
    }

    #[cold]
    fn wake_next(&self) {
        let next = self.parked.borrow_mut().pop_front_if(|next| next.0 == self.serving.get());
        next.inspect(|(_, wakeup)| wakeup.wake());
    }
}

impl<T> Default for Turns<T> {
    fn default() -> Self {
        Turns { shared: OnceCell::new(), queue: Queue::default() }
    }
}

impl<T: Route> Turns<T> {
    /// The turn, if the route is set up and no other call is on it.
    #[inline(always)]
    pub fn if_free(&self) -> Option<Turn<'_, T>> {
        let Queue { tickets, serving, .. } = &self.queue;
        let shared = self.shared.get()?.as_deref().filter(|_| serving.get() == tickets.get())?;
        tickets.set(tickets.get().wrapping_add(1));
        Some(Turn { shared, _ticket: Ticket(&self.queue) })
    }

    pub fn is_taken(&self) -> bool {
        self.queue.serving != self.queue.tickets
    }

    /// Takes its place in the queue when it is first polled.
    #[inline(always)]
    pub async fn next(
        &self,
        call: &Call<'_>,
        set_up: impl AsyncFnOnce() -> Option<T>,
    ) -> Option<Turn<'_, T>> {
        let Queue { tickets, serving, .. } = &self.queue;
        let number = tickets.replace(tickets.get().wrapping_add(1));
        if serving.get() != number {
            self.queue.park(number, call);
            poll_fn(|_| {
                if serving.get() == number {
                    return Poll::Ready(());
                }
                call.will_be_woken.set(true);
                Poll::Pending
            })
            .await;
        }
        let ticket = Ticket(&self.queue);
        let shared = match self.shared.get() {
            Some(shared) => shared,
            None => {
                let made = Box::pin(set_up()).await.map(Box::new);
                self.shared.get_or_init(|| made)
            }
        };
        let shared = shared.as_deref()?;
        call.is_on_board.set(shared.has_board());
        Some(Turn { shared, _ticket: ticket })
    }
}

/// Lets the next call in when it is dropped.
struct Ticket<'a>(&'a Queue);

impl Drop for Ticket<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        let Queue { tickets, serving, .. } = self.0;
        serving.set(serving.get().wrapping_add(1));
        if serving.get() != tickets.get() {
            self.0.wake_next();
        }
    }
}

pub struct Turn<'a, T> {
    shared: &'a T,
    _ticket: Ticket<'a>,
}

impl<T> Deref for Turn<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.shared
    }
}
