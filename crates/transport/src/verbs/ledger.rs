//! What posted work requests hold until they complete, and which of them ask for a completion.
//!
//! A request without a completion is known to be over only when a later one on its queue completes,
//! and there may never be a later one. So such requests never hold more than half of anything: of
//! their queue, of the send buffers, or of the room in the completion queue. Whoever finds one of
//! these exhausted can count on a completion to come.

use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferId(pub u32);

/// Names a large message that is leaving.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DepartureId(pub u32);

/// What is told of a request's completion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiter {
    /// The message whose memory the request reads.
    Departure(DepartureId),
    /// The oldest of its link's accesses to windows.
    Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub buffer: Option<BufferId>,
    pub waiter: Option<Waiter>,
    pub signalled: bool,
}

/// What a request needs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Need {
    pub buffer: bool,
    pub waiter: Option<Waiter>,
    /// Somebody waits for this very request.
    pub completion: bool,
}

/// The requests on one send queue, oldest first.
pub struct Posted {
    depth: usize,
    requests: VecDeque<Request>,
    /// How many at the end have asked for no completion.
    silent: usize,
}

impl Posted {
    pub fn new(depth: usize) -> Posted {
        Posted { depth, requests: VecDeque::with_capacity(depth), silent: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    /// Whether it will empty without another request.
    pub fn will_drain(&self) -> bool {
        self.silent == 0
    }
}

/// What all send queues draw on.
pub struct Stock {
    buffers: Vec<BufferId>,
    all_buffers: usize,
    requests: usize,
    all_requests: usize,
}

impl Stock {
    pub fn new(buffers: usize, requests: usize) -> Stock {
        let free = (0..buffers as u32).rev().map(BufferId).collect();
        Stock { buffers: free, all_buffers: buffers, requests, all_requests: requests }
    }

    /// Enters a request that the caller then posts, unless something that it needs has run out.
    #[inline(always)]
    pub fn admit(&mut self, queue: &mut Posted, need: Need) -> Option<Request> {
        if queue.requests.len() == queue.depth || self.requests == 0 {
            return None;
        }
        let buffer = if need.buffer { Some(self.buffers.pop()?) } else { None };
        self.requests -= 1;
        let signalled = need.completion
            || need.waiter.is_some()
            || queue.silent + 1 >= queue.depth / 2
            || self.requests < self.all_requests / 2
            || need.buffer && self.buffers.len() < self.all_buffers / 2;
        queue.silent = if signalled { 0 } else { queue.silent + 1 };
        let request = Request { buffer, waiter: need.waiter, signalled };
        queue.requests.push_back(request);
        Some(request)
    }

    /// Frees all that a queue holds, which has been stopped.
    pub fn abandon(&mut self, queue: &mut Posted) {
        while self.complete(queue).is_some() {}
        queue.silent = 0;
    }

    /// Frees what a completion on `queue` shows to be over, and gives the request that completed.
    pub fn complete(&mut self, queue: &mut Posted) -> Option<Request> {
        loop {
            let request = queue.requests.pop_front()?;
            self.requests += 1;
            self.buffers.extend(request.buffer);
            if request.signalled {
                return Some(request);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::verbs::seeded())]

        #[test]
        fn nothing_overflows_and_nothing_is_held_for_ever(
            depth in 4..20usize,
            buffers in 2..20usize,
            requests in 4..40usize,
            steps in prop::collection::vec((0..12usize, any::<bool>(), 0..5u8), 0..500),
        ) {
            let mut stock = Stock::new(buffers, requests);
            let mut queues: Vec<_> = (0..12).map(|_| Posted::new(depth)).collect();
            // What the device has, kept apart from the ledger's own account.
            let mut device = vec![VecDeque::<Request>::new(); 12];
            for (index, buffer, action) in steps {
                if action == 0 {
                    if let Some(end) = device[index].iter().position(|it| it.signalled) {
                        let last = device[index].drain(..=end).next_back();
                        prop_assert_eq!(stock.complete(&mut queues[index]), last);
                    }
                    continue;
                }
                let all = || device.iter().flatten();
                match stock.admit(&mut queues[index], Need { buffer, ..Need::default() }) {
                    Some(request) => {
                        prop_assert!(device[index].len() < depth && all().count() < requests);
                        prop_assert!(!buffer || all().all(|it| it.buffer != request.buffer));
                        device[index].push_back(request);
                    }
                    None if device[index].len() == depth => {
                        prop_assert!(device[index].iter().any(|it| it.signalled));
                    }
                    None => prop_assert!(all().any(|it| it.signalled)),
                }
            }
        }
    }

    #[test]
    fn most_requests_ask_for_no_completion() {
        let (mut stock, mut queue) = (Stock::new(256, 1024), Posted::new(128));
        let admitted = std::iter::from_fn(|| stock.admit(&mut queue, Need::default()));
        assert_eq!(admitted.filter(|request| request.signalled).count(), 2);
    }
}
