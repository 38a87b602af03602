//! The kept registrations, by address and by age.
//!
//! Ranges may overlap, but among those of one role none lies within another. So the order of their
//! starts is also the order of their ends, and one step in an ordered map answers a search.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use super::Role;

/// A role, and where a range starts.
type Key = (Role, usize);

struct Entry<T> {
    end: usize,
    last_use: u64,
    /// In use while anything else refers to it.
    value: Rc<T>,
}

pub(super) struct Index<T> {
    entries: BTreeMap<Key, Entry<T>>,
    by_last_use: BTreeMap<u64, Key>,
    clock: u64,
}

impl<T> Default for Index<T> {
    fn default() -> Self {
        Index { entries: BTreeMap::new(), by_last_use: BTreeMap::new(), clock: 0 }
    }
}

impl<T> Index<T> {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// One that covers `range` and can play `role`.
    pub(super) fn find(&mut self, range: &Range<usize>, role: Role) -> Option<Rc<T>> {
        let covering = |role| {
            let (&key, entry) = self.entries.range((role, 0)..=(role, range.start)).next_back()?;
            (entry.end >= range.end).then_some(key)
        };
        let key = Role::ALL.into_iter().rev().filter(|&it| it >= role).find_map(covering)?;
        let entry = self.entries.get_mut(&key)?;
        self.clock += 1;
        self.by_last_use.remove(&entry.last_use);
        self.by_last_use.insert(self.clock, key);
        entry.last_use = self.clock;
        Some(entry.value.clone())
    }

    /// Adds what `find` did not find, and removes what that makes useless.
    pub(super) fn insert(&mut self, range: Range<usize>, role: Role, value: Rc<T>) {
        for lesser in Role::ALL.into_iter().filter(|&it| it <= role) {
            let starts = (lesser, range.start)..(lesser, range.end);
            while let Some((&key, entry)) = self.entries.range(starts.clone()).next()
                && entry.end <= range.end
            {
                self.remove(key);
            }
        }
        self.clock += 1;
        let key = (role, range.start);
        self.entries.insert(key, Entry { end: range.end, last_use: self.clock, value });
        self.by_last_use.insert(self.clock, key);
    }

    /// Removes all that overlap `range`, and counts them.
    pub(super) fn remove_touching(&mut self, range: Range<usize>) -> u64 {
        let before = self.len();
        for role in Role::ALL {
            while let Some((&key, entry)) =
                self.entries.range((role, 0)..(role, range.end)).next_back()
                && entry.end > range.start
            {
                self.remove(key);
            }
        }
        (before - self.len()) as u64
    }

    /// Removes the one that has been idle longest. False if all are in use.
    pub(super) fn evict(&mut self) -> bool {
        let is_idle = |key: &Key| Rc::strong_count(&self.entries[key].value) == 1;
        self.by_last_use.values().copied().find(is_idle).map(|key| self.remove(key)).is_some()
    }

    fn remove(&mut self, key: Key) {
        if let Some(entry) = self.entries.remove(&key) {
            self.by_last_use.remove(&entry.last_use);
        }
    }
}
