//! The arrays of strings that name programs to spawn, and their arguments.

use alloc::vec::Vec;

use crate::strings::In;
use crate::{Argument, Length, Reference, Word, sentinels, words};

/// An array of pointers that ends with a null one, and what they point to.
pub struct Pointers<T> {
    _items: Vec<T>,
    pointers: Vec<Word>,
}

pub type List = Pointers<In>;
pub type Lists = Pointers<List>;

impl<T: Argument> FromIterator<T> for Pointers<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut items: Vec<T> = items.into_iter().collect();
        let pointers = items.iter_mut().map(T::word).chain([0]).collect();
        Pointers { _items: items, pointers }
    }
}

impl<T> Argument for Pointers<T> {
    fn word(&mut self) -> Word {
        if self.pointers.len() == 1 { 0 } else { self.pointers.as_ptr().expose_provenance() }
    }
}

/// Every `step`th string of an array, from the one at `first`. The caller stops at its end.
unsafe fn strings(
    start: Reference,
    len: Length,
    first: usize,
    step: usize,
) -> impl Iterator<Item = In> {
    // SAFETY: the crate's contract.
    let read = move |index: usize| unsafe { In::stripped(start.add(index * len as usize), len) };
    (first..).step_by(step).map(read)
}

impl List {
    pub unsafe fn commands(start: Reference, len: Length, count: Word) -> List {
        // SAFETY: the crate's contract.
        unsafe { strings(start, len, 0, 1) }.take(words::length(count)).collect()
    }

    /// Those of one command. `count` is 0 where they do not matter.
    pub unsafe fn arguments(start: Reference, len: Length, count: Word) -> List {
        // SAFETY: the crate's contract.
        let mut rows = unsafe { rows(start, len, count) };
        rows.next().unwrap_or_else(|| [].into_iter().collect())
    }
}

impl Lists {
    pub unsafe fn new(start: Reference, len: Length, count: Word) -> Lists {
        // SAFETY: the crate's contract.
        unsafe { rows(start, len, count) }.collect()
    }
}

/// The rows of a matrix that is stored by columns. A blank string ends each.
unsafe fn rows(start: Reference, len: Length, count: Word) -> impl Iterator<Item = List> {
    let count = if sentinels::is_argv_null(start) { 0 } else { words::length(count) };
    // SAFETY: the crate's contract.
    let row = move |first| unsafe { strings(start, len, first, count) };
    (0..count).map(move |first| row(first).take_while(|word| !word.is_empty()).collect())
}
