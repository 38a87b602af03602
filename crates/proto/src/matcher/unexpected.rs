//! Messages that wait for their receives.

use std::collections::VecDeque;

use slab::Slab;

use super::queues::{Place, Queues};
use super::{EXACT, SHAPES, matches, pattern_of, shape_of};
use crate::Envelope;

struct Waiting<T> {
    envelope: Envelope,
    arrival: u64,
    /// Where it is in each shape's index.
    places: [Place; SHAPES],
    message: T,
}

/// Either `queue` or `messages` is empty.
pub struct Unexpected<T> {
    queue: VecDeque<(Envelope, T)>,
    messages: Slab<Waiting<T>>,
    by_shape: [Queues<usize>; SHAPES],
    /// A wildcard shape is indexed from when a receive asks for it until no message is left.
    indexed: [bool; SHAPES],
    arrivals: u64,
    /// The most that have waited at once.
    pub peak: usize,
}

const ONLY_EXACT: [bool; SHAPES] = [true, false, false, false];

impl<T> Default for Unexpected<T> {
    fn default() -> Self {
        Unexpected {
            queue: VecDeque::new(),
            messages: Slab::new(),
            by_shape: Default::default(),
            indexed: ONLY_EXACT,
            arrivals: 0,
            peak: 0,
        }
    }
}

impl<T> Unexpected<T> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.queue.len() + self.messages.len()
    }

    pub fn envelopes(&self) -> impl Iterator<Item = Envelope> {
        let indexed = self.messages.iter().map(|(_, waiting)| waiting.envelope);
        self.queue.iter().map(|(envelope, _)| *envelope).chain(indexed)
    }

    #[inline(always)]
    pub fn keep(&mut self, envelope: Envelope, message: T) -> &mut T {
        self.peak = self.peak.max(self.len() + 1);
        match self.messages.is_empty() {
            true => &mut self.queue.push_back_mut((envelope, message)).1,
            false => self.insert(envelope, message),
        }
    }

    fn index_queue(&mut self) {
        while let Some((envelope, message)) = self.queue.pop_front() {
            self.insert(envelope, message);
        }
    }

    fn insert(&mut self, envelope: Envelope, message: T) -> &mut T {
        let key = self.messages.vacant_key();
        let mut places = [0; SHAPES];
        for shape in (0..SHAPES).filter(|shape| self.indexed[*shape]) {
            places[shape] = self.by_shape[shape].push(pattern_of(envelope, shape), key);
        }
        self.arrivals += 1;
        self.messages.insert(Waiting { envelope, arrival: self.arrivals, places, message });
        &mut self.messages[key].message
    }

    /// The earliest message that `pattern` matches.
    pub fn peek(&mut self, pattern: Envelope) -> Option<&T> {
        if self.queue.front().is_some_and(|(envelope, _)| matches(pattern, *envelope)) {
            return self.queue.front().map(|(_, message)| message);
        }
        self.find(pattern).map(|key| &self.messages[key].message)
    }

    #[inline]
    pub fn take(&mut self, pattern: Envelope) -> Option<T> {
        match self.queue.pop_front_if(|(envelope, _)| matches(pattern, *envelope)) {
            Some((_, message)) => Some(message),
            None => self.find(pattern).map(|key| self.remove(key)),
        }
    }

    /// The earliest of all messages, if `pattern` matches it and it is quick to find.
    #[inline(always)]
    pub fn first_if(&mut self, pattern: Envelope) -> Option<&mut T> {
        let (envelope, message) = self.queue.front_mut()?;
        matches(pattern, *envelope).then_some(message)
    }

    /// Drops what [`Unexpected::first_if`] gave.
    #[inline(always)]
    pub fn drop_first(&mut self) {
        self.queue.pop_front();
    }

    /// Takes the earliest message with exactly this envelope that `is_wanted`.
    pub fn take_if(&mut self, envelope: Envelope, is_wanted: impl Fn(&T) -> bool) -> Option<T> {
        self.index_queue();
        let exact = &self.by_shape[EXACT];
        let key = (exact.places(envelope).map(|place| *exact.get(place)))
            .find(|key| is_wanted(&self.messages[*key].message))?;
        Some(self.remove(key))
    }

    fn find(&mut self, pattern: Envelope) -> Option<usize> {
        self.index_queue();
        let shape = shape_of(pattern);
        if !self.indexed[shape] {
            self.index(shape);
        }
        let queues = &self.by_shape[shape];
        queues.first(pattern).map(|place| *queues.get(place))
    }

    fn index(&mut self, shape: usize) {
        let mut messages: Vec<_> = self.messages.iter_mut().collect();
        messages.sort_unstable_by_key(|(_, waiting)| waiting.arrival);
        for (key, waiting) in messages {
            waiting.places[shape] =
                self.by_shape[shape].push(pattern_of(waiting.envelope, shape), key);
        }
        self.indexed[shape] = true;
    }

    fn remove(&mut self, key: usize) -> T {
        let Waiting { envelope, places, message, .. } = self.messages.remove(key);
        for shape in (0..SHAPES).filter(|shape| self.indexed[*shape]) {
            self.by_shape[shape].remove(pattern_of(envelope, shape), places[shape]);
        }
        if self.messages.is_empty() {
            // Forget the vacant slots too, or the next `index` would walk over them.
            self.messages.clear();
            self.indexed = ONLY_EXACT;
        }
        message
    }
}
