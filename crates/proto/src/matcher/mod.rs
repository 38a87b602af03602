//! Matching of messages to receives, in the standard's order, at a cost that depth does not change.
//!
//! A pattern has one of four shapes: exact, any source, any tag, or both. A message can match only
//! the four patterns made from its own envelope, so four hashed lookups replace a search.

mod queues;

use slab::Slab;

use crate::{Envelope, Rank, Tag};
pub use queues::Place;
use queues::Queues;

const SHAPES: usize = 4;
const EXACT: usize = 0;
const ANY_SOURCE: usize = 1;
const ANY_TAG: usize = 2;

#[inline(always)]
fn shape_of(pattern: Envelope) -> usize {
    usize::from(pattern.source() == Rank::ANY) * ANY_SOURCE
        + usize::from(pattern.tag() == Tag::ANY) * ANY_TAG
}

#[inline(always)]
fn pattern_of(envelope: Envelope, shape: usize) -> Envelope {
    let source = if shape & ANY_SOURCE == 0 { envelope.source() } else { Rank::ANY };
    let tag = if shape & ANY_TAG == 0 { envelope.tag() } else { Tag::ANY };
    Envelope::new(envelope.context(), source, tag)
}

#[inline(always)]
pub fn matches(pattern: Envelope, envelope: Envelope) -> bool {
    pattern == envelope || pattern == pattern_of(envelope, shape_of(pattern))
}

/// Receives that wait for their messages.
pub struct Posted<T> {
    /// For each shape, receives with their posting numbers.
    by_shape: [Queues<(u64, T)>; SHAPES],
    wildcards: usize,
    postings: u64,
    /// The most that have waited at once.
    pub peak: usize,
}

impl<T> Default for Posted<T> {
    fn default() -> Self {
        Posted { by_shape: Default::default(), wildcards: 0, postings: 0, peak: 0 }
    }
}

impl<T> Posted<T> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.wildcards == 0 && self.by_shape[EXACT].is_empty()
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.wildcards + self.by_shape[EXACT].len()
    }

    #[inline(always)]
    pub fn post(&mut self, pattern: Envelope, receive: T) -> Place {
        self.peak = self.peak.max(self.len() + 1);
        let shape = shape_of(pattern);
        self.wildcards += usize::from(shape != EXACT);
        self.postings += 1;
        self.by_shape[shape].push(pattern, (self.postings, receive))
    }

    /// Takes the earliest receive that a message with this envelope matches.
    #[inline(always)]
    pub fn take(&mut self, envelope: Envelope) -> Option<T> {
        match self.wildcards {
            0 => self.by_shape[EXACT].pop(envelope).map(|(_, receive)| receive),
            _ => self.take_among_wildcards(envelope),
        }
    }

    #[inline(never)]
    fn take_among_wildcards(&mut self, envelope: Envelope) -> Option<T> {
        let candidates = self.by_shape.iter().enumerate().filter_map(|(shape, queues)| {
            let pattern = pattern_of(envelope, shape);
            let place = queues.first(pattern)?;
            Some((queues.get(place).0, pattern, place))
        });
        let (_, pattern, place) = candidates.min_by_key(|candidate| candidate.0)?;
        Some(self.withdraw(pattern, place))
    }

    pub fn withdraw(&mut self, pattern: Envelope, place: Place) -> T {
        let shape = shape_of(pattern);
        self.wildcards -= usize::from(shape != EXACT);
        self.by_shape[shape].remove(pattern, place).1
    }
}

struct Waiting<T> {
    envelope: Envelope,
    arrival: u64,
    /// Where it is in each shape's index.
    places: [Place; SHAPES],
    message: T,
}

/// Messages that wait for their receives.
pub struct Unexpected<T> {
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
        self.messages.is_empty()
    }

    pub fn len(&self) -> usize {
        self.messages.len()
    }

    pub fn envelopes(&self) -> impl Iterator<Item = Envelope> {
        self.messages.iter().map(|(_, waiting)| waiting.envelope)
    }

    pub fn keep(&mut self, envelope: Envelope, message: T) {
        self.peak = self.peak.max(self.len() + 1);
        let key = self.messages.vacant_key();
        let mut places = [0; SHAPES];
        for shape in (0..SHAPES).filter(|shape| self.indexed[*shape]) {
            places[shape] = self.by_shape[shape].push(pattern_of(envelope, shape), key);
        }
        self.arrivals += 1;
        self.messages.insert(Waiting { envelope, arrival: self.arrivals, places, message });
    }

    /// The earliest message that `pattern` matches.
    pub fn peek(&mut self, pattern: Envelope) -> Option<&T> {
        self.find(pattern).map(|key| &self.messages[key].message)
    }

    pub fn take(&mut self, pattern: Envelope) -> Option<T> {
        self.find(pattern).map(|key| self.remove(key))
    }

    /// Takes the earliest message with exactly this envelope that `is_wanted`.
    pub fn take_if(&mut self, envelope: Envelope, is_wanted: impl Fn(&T) -> bool) -> Option<T> {
        let exact = &self.by_shape[EXACT];
        let key = (exact.places(envelope).map(|place| *exact.get(place)))
            .find(|key| is_wanted(&self.messages[*key].message))?;
        Some(self.remove(key))
    }

    fn find(&mut self, pattern: Envelope) -> Option<usize> {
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

#[cfg(test)]
mod tests;
