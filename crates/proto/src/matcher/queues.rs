//! First-in, first-out queues by envelope. Every operation takes constant time.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use slab::Slab;

use crate::Envelope;

/// Names one item for as long as it is queued.
pub type Place = u32;
const NONE: Place = Place::MAX;

struct Node<T> {
    item: T,
    previous: Place,
    next: Place,
}

#[derive(Clone, Copy)]
struct Ends {
    first: Place,
    last: Place,
}

const EMPTY: Ends = Ends { first: NONE, last: NONE };

pub struct Queues<T> {
    nodes: Slab<Node<T>>,
    /// One queue is kept out of the map, so that a run of like messages is never hashed.
    hot_key: Envelope,
    hot: Ends,
    /// Holds no empty queue, and none for `hot_key`.
    cold: FxHashMap<Envelope, Ends>,
}

impl<T> Default for Queues<T> {
    fn default() -> Self {
        Queues {
            nodes: Slab::new(),
            hot_key: Envelope::NONE,
            hot: EMPTY,
            cold: FxHashMap::default(),
        }
    }
}

impl<T> Queues<T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    #[inline(always)]
    pub fn push(&mut self, key: Envelope, item: T) -> Place {
        if self.hot.first == NONE && self.cold.is_empty() {
            self.hot_key = key;
        }
        let ends = if key == self.hot_key { &mut self.hot } else { cold_ends(&mut self.cold, key) };
        let place = self.nodes.insert(Node { item, previous: ends.last, next: NONE }) as Place;
        match std::mem::replace(&mut ends.last, place) {
            NONE => ends.first = place,
            last => self.nodes[last as usize].next = place,
        }
        place
    }

    #[inline(always)]
    pub fn first(&self, key: Envelope) -> Option<Place> {
        let first = if key == self.hot_key { self.hot.first } else { self.cold.get(&key)?.first };
        (first != NONE).then_some(first)
    }

    pub fn places(&self, key: Envelope) -> impl Iterator<Item = Place> {
        let next = |place: &Place| Some(self.nodes[*place as usize].next).filter(|it| *it != NONE);
        std::iter::successors(self.first(key), next)
    }

    #[inline(always)]
    pub fn get(&self, place: Place) -> &T {
        &self.nodes[place as usize].item
    }

    #[inline(always)]
    pub fn pop(&mut self, key: Envelope) -> Option<T> {
        if key == self.hot_key {
            let first = self.hot.first;
            return (first != NONE).then(|| unlink(&mut self.nodes, &mut self.hot, first));
        }
        self.remove_cold(key, None)
    }

    /// Takes out an item that was pushed with `key`.
    #[inline]
    pub fn remove(&mut self, key: Envelope, place: Place) -> T {
        if key == self.hot_key {
            return unlink(&mut self.nodes, &mut self.hot, place);
        }
        self.remove_cold(key, Some(place)).expect("the item is queued")
    }

    /// Takes out the item at `place`, or else the first.
    #[inline(never)]
    fn remove_cold(&mut self, key: Envelope, place: Option<Place>) -> Option<T> {
        let Entry::Occupied(mut entry) = self.cold.entry(key) else { return None };
        let place = place.unwrap_or(entry.get().first);
        let item = unlink(&mut self.nodes, entry.get_mut(), place);
        if entry.get().first == NONE {
            entry.remove();
        }
        Some(item)
    }
}

#[inline(never)]
fn cold_ends(cold: &mut FxHashMap<Envelope, Ends>, key: Envelope) -> &mut Ends {
    cold.entry(key).or_insert(EMPTY)
}

#[inline(always)]
fn unlink<T>(nodes: &mut Slab<Node<T>>, ends: &mut Ends, place: Place) -> T {
    let Node { item, previous, next } = nodes.remove(place as usize);
    match previous {
        NONE => ends.first = next,
        _ => nodes[previous as usize].next = next,
    }
    match next {
        NONE => ends.last = previous,
        _ => nodes[next as usize].previous = previous,
    }
    item
}
