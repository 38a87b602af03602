//! Receives that wait for their messages.

use std::collections::VecDeque;

use super::queues::{Place, Queues};
use super::{EXACT, SHAPES, matches, pattern_of, shape_of};
use crate::{Envelope, TransferId};

/// Either the queue or the index is empty.
#[derive(Default)]
pub struct Posted {
    queue: VecDeque<(Envelope, TransferId)>,
    /// For each shape, receives with their posting numbers.
    by_shape: [Queues<(u64, TransferId)>; SHAPES],
    /// Where each receive is in its shape's index, by id.
    places: Vec<Place>,
    indexed: usize,
    postings: u64,
    /// The most that have waited at once.
    pub peak: usize,
}

impl Posted {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.queue.len() + self.indexed
    }

    #[inline(always)]
    pub fn post(&mut self, pattern: Envelope, receive: TransferId) {
        self.peak = self.peak.max(self.len() + 1);
        match self.indexed {
            0 => self.queue.push_back((pattern, receive)),
            _ => self.index(pattern, receive),
        }
    }

    /// Takes the earliest receive that a message with this envelope matches.
    #[inline(always)]
    pub fn take(&mut self, envelope: Envelope) -> Option<TransferId> {
        match self.queue.pop_front_if(|(pattern, _)| matches(*pattern, envelope)) {
            Some((_, receive)) => Some(receive),
            // A lone receive is not worth indexing.
            None if self.indexed == 0 && self.queue.len() <= 1 => None,
            None => self.look_up(envelope),
        }
    }

    /// Takes out a receive that was posted with `pattern`.
    pub fn withdraw(&mut self, pattern: Envelope, receive: TransferId) {
        self.index_queue();
        self.remove(pattern, self.places[receive.0 as usize]);
    }

    #[inline(never)]
    fn look_up(&mut self, envelope: Envelope) -> Option<TransferId> {
        self.index_queue();
        if self.by_shape[EXACT].len() == self.indexed {
            let (_, receive) = self.by_shape[EXACT].pop(envelope)?;
            self.indexed -= 1;
            return Some(receive);
        }
        let candidates = self.by_shape.iter().enumerate().filter_map(|(shape, queues)| {
            let pattern = pattern_of(envelope, shape);
            let place = queues.first(pattern)?;
            Some((queues.get(place).0, pattern, place))
        });
        let (_, pattern, place) = candidates.min_by_key(|candidate| candidate.0)?;
        Some(self.remove(pattern, place))
    }

    #[inline(always)]
    fn index_queue(&mut self) {
        while let Some((pattern, receive)) = self.queue.pop_front() {
            self.index(pattern, receive);
        }
    }

    #[inline(never)]
    fn index(&mut self, pattern: Envelope, receive: TransferId) {
        self.indexed += 1;
        self.postings += 1;
        let id = receive.0 as usize;
        if id >= self.places.len() {
            self.places.resize(id + 1, 0);
        }
        self.places[id] = self.by_shape[shape_of(pattern)].push(pattern, (self.postings, receive));
    }

    fn remove(&mut self, pattern: Envelope, place: Place) -> TransferId {
        self.indexed -= 1;
        self.by_shape[shape_of(pattern)].remove(pattern, place).1
    }
}
