//! The tool information interface: settings, counters and events, whether or not MPI is open.
//!
//! Its calls return a bare class and reach no handler, so their errors carry few words.

mod category;
mod control;
mod enumeration;
mod event;
mod performance;
mod registration;
mod statistics;

pub use category::*;
pub use control::*;
pub use enumeration::*;
pub use event::*;
pub use performance::*;
pub use registration::*;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;

use crate::constants::{Class, ThreadLevel};
use crate::{Error, ErrorCode, Mpi, Result};

/// Any handle of this interface. None is given out twice, so a stale one is always caught.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Token(pub usize);

impl Token {
    const NULL: Token = Token(0);
    /// `MPI_T_PVAR_ALL_HANDLES`, in every ABI.
    pub const ALL: Token = Token(1);
}

/// Leaves room below for the enumerations, which are never freed.
const FIRST_TOKEN: usize = 1 << 12;

#[derive(Default)]
pub(crate) struct Tools {
    /// How many more times it has been initialised than finalised.
    users: Cell<usize>,
    tokens: Cell<usize>,
    controls: OnceCell<control::Controls>,
    control_handles: RefCell<BTreeMap<Token, usize>>,
    statistics: statistics::Catalogue,
    experiments: RefCell<BTreeMap<Token, performance::Experiment>>,
    listeners: registration::Listeners,
}

impl Tools {
    fn of(mpi: &Mpi) -> Result<&Tools> {
        match mpi.tools.users.get() {
            0 => Err(refusal(Class::TErrNotInitialized)),
            _ => Ok(&mpi.tools),
        }
    }

    fn new_token(&self) -> Token {
        Token(FIRST_TOKEN + self.tokens.replace(self.tokens.get() + 1))
    }
}

fn refusal(class: Class) -> Error {
    Error::new(class, class.name())
}

fn invalid_handle() -> Error {
    refusal(Class::TErrInvalidHandle)
}

fn at<T>(items: &[T], index: i32) -> Result<&T> {
    let item = usize::try_from(index).ok().and_then(|index| items.get(index));
    item.ok_or_else(|| refusal(Class::TErrInvalidIndex))
}

fn index_of<T>(items: &[T], is_named: impl Fn(&T) -> bool) -> Result<usize> {
    items.iter().position(is_named).ok_or_else(|| refusal(Class::TErrInvalidName))
}

/// What a call of this interface returns for `error`, which may come from a check of any argument.
pub fn code_of(error: &Error) -> ErrorCode {
    ErrorCode::Class(match error.code() {
        ErrorCode::Class(class) if class.name().starts_with("MPI_T_") => class,
        ErrorCode::Class(Class::NoMem) => Class::TErrMemory,
        _ => Class::TErrInvalid,
    })
}

pub fn t_init_thread(mpi: &Mpi, required: ThreadLevel) -> Result<ThreadLevel> {
    if required == ThreadLevel::Multiple {
        engine::lock::switch_on();
    }
    mpi.tools.users.update(|users| users + 1);
    mpi.tools.controls.get_or_init(|| control::Controls::new(mpi));
    Ok(required)
}

/// The last one frees the handles that are left.
pub fn t_finalize(mpi: &Mpi) -> Result<()> {
    let tools = Tools::of(mpi)?;
    tools.users.update(|users| users - 1);
    if tools.users.get() == 0 {
        tools.control_handles.take();
        tools.experiments.take();
        tools.listeners.clear();
    }
    Ok(())
}
