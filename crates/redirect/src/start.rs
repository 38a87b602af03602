//! The arguments and the environment that the process began with.
//!
//! A program may overwrite them, as one that sets its title does, so they are read before it runs.

use core::ffi::{CStr, c_char};

/// An entry of a list that ends with a null.
pub type Word = *const c_char;

/// The key in the auxiliary vector of the loader's address.
const AT_BASE: usize = 7;

#[derive(Clone, Copy)]
pub struct Start {
    pub arguments: *const Word,
    variables: *const Word,
}

impl Start {
    /// The lists must be those that the kernel has put on the stack.
    pub unsafe fn new(arguments: *const Word, variables: *const Word) -> Self {
        Self { arguments, variables }
    }

    pub fn program(self) -> &'static [u8] {
        words(self.arguments).next().map_or(b"the program", CStr::to_bytes)
    }

    /// Each is `NAME=VALUE`.
    pub fn variables(self) -> impl Iterator<Item = &'static CStr> {
        words(self.variables)
    }

    /// Without the space around it. None if it is unset or empty.
    pub fn variable(self, name: &str) -> Option<&'static [u8]> {
        let value = |it: &'static CStr| value_of(it, name);
        self.variables().find_map(value).map(<[u8]>::trim_ascii).filter(|value| !value.is_empty())
    }

    /// Whether the command was `ld.so PROGRAM`, whose first words are gone from the arguments.
    pub fn is_by_loader(self) -> bool {
        // SAFETY: the auxiliary vector follows the variables' null, and ends with a key of zero.
        // For a set-user-ID program glibc leaves more nulls, but it does not load this library.
        let entry = |index| unsafe {
            self.variables.add(self.variables().count() + 1).cast::<[usize; 2]>().add(index).read()
        };
        (0..).map(entry).take_while(|&[key, _]| key != 0).any(|entry| entry == [AT_BASE, 0])
    }
}

pub fn value_of<'a>(variable: &'a CStr, name: &str) -> Option<&'a [u8]> {
    variable.to_bytes().strip_prefix(name.as_bytes())?.strip_prefix(b"=")
}

fn words(list: *const Word) -> impl Iterator<Item = &'static CStr> {
    // SAFETY: by the terms of `Start::new`, it is a list of strings up to a null.
    (0..).map_while(move |index| unsafe {
        let word = list.add(index).read();
        (!word.is_null()).then(|| CStr::from_ptr(word))
    })
}
