//! Attribute keys and their callbacks.
//!
//! A key that the program frees keeps its number until its last attribute is gone: callbacks are
//! given that number, and the standard lets the program delete those attributes with it.

use std::cell::Cell;
use std::rc::Rc;

use engine::lock::unlocked;

use super::Stored;
use crate::constants::{Class, PredefinedKey};
use crate::{Error, ErrorCode, Handle, Integer, Mpi, Result};

/// A callback is given the object, the key and the value.
type Callback<T> = Box<dyn Fn(Handle, Handle, &Stored) -> std::result::Result<T, ErrorCode>>;

/// What a duplicate of an object gets for an attribute.
pub enum OnCopy {
    Omit,
    Share,
    Call(Callback<Option<Stored>>),
}

pub type OnDelete = Callback<()>;

/// The kind of object that a key is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holder {
    Comm,
    Datatype,
    Win,
}

impl Holder {
    fn plural(self) -> &'static str {
        match self {
            Holder::Comm => "communicators",
            Holder::Datatype => "datatypes",
            Holder::Win => "windows",
        }
    }

    fn key_maker(self) -> &'static str {
        match self {
            Holder::Comm => "MPI_Comm_create_keyval",
            Holder::Datatype => "MPI_Type_create_keyval",
            Holder::Win => "MPI_Win_create_keyval",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Invalid,
    Predefined(PredefinedKey),
    /// Or bits that are no key at all.
    User(Handle),
}

/// A key as the program passed it, not yet checked.
#[derive(Clone, Copy)]
pub struct KeyArgument {
    pub name: &'static str,
    pub key: Key,
}

impl KeyArgument {
    /// The key, if it is one that the program made for this kind of object.
    pub(super) fn find(self, mpi: &Mpi, holder: Holder) -> Result<Rc<Keyval>> {
        let what = match self.key {
            Key::Invalid => "MPI_KEYVAL_INVALID".into(),
            Key::Predefined(key) => {
                format!("the predefined {}, which this call cannot take", key.name())
            }
            Key::User(handle) => match mpi.keyvals.get(self.name, handle)? {
                keyval if keyval.holder == holder => return Ok(keyval),
                other => {
                    format!("a key for {}, not for {}", other.holder.plural(), holder.plural())
                }
            },
        };
        Err(Error::new(Class::Keyval, format!("{} is {what}", self.name))
            .help(format!("pass a key from {}", holder.key_maker())))
    }

    pub(super) fn free(&mut self, mpi: &Mpi, holder: Holder) -> Result<()> {
        let keyval = self.find(mpi, holder)?;
        self.key = Key::Invalid;
        // A delete callback that frees its key runs once for each attribute.
        if keyval.freed.replace(true) { Ok(()) } else { keyval.release(mpi) }
    }
}

pub struct Keyval {
    pub(super) handle: Handle,
    holder: Holder,
    on_copy: OnCopy,
    on_delete: Option<OnDelete>,
    freed: Cell<bool>,
    /// One for each attribute, and one for the program until it frees the key.
    uses: Cell<usize>,
}

impl Keyval {
    pub(super) fn create(
        mpi: &Mpi,
        holder: Holder,
        on_copy: OnCopy,
        on_delete: Option<OnDelete>,
    ) -> Result<Handle> {
        let (freed, uses) = (Cell::new(false), Cell::new(1));
        mpi.keyvals.insert_with(|handle| {
            Rc::new(Keyval { handle, holder, on_copy, on_delete, freed, uses })
        })
    }

    /// Keeps the key's number valid until a matching `release`.
    pub(super) fn retain(&self) {
        self.uses.set(self.uses.get() + 1);
    }

    pub(super) fn release(&self, mpi: &Mpi) -> Result<()> {
        self.uses.set(self.uses.get() - 1);
        if self.uses.get() == 0 {
            let mut handle = self.handle;
            mpi.keyvals.remove("keyval", &mut handle)?;
        }
        Ok(())
    }

    /// The value for a duplicate of `owner`, if it gets one.
    pub(super) fn copy(&self, mpi: &Mpi, owner: Handle, value: &Stored) -> Result<Option<Stored>> {
        match &self.on_copy {
            OnCopy::Omit => Ok(None),
            OnCopy::Share => Ok(Some(value.clone())),
            OnCopy::Call(callback) => unlocked(|| callback(owner, self.handle, value))
                .map_err(|code| callback_failed(mpi, "copy", code)),
        }
    }

    pub(super) fn delete(&self, mpi: &Mpi, owner: Handle, value: &Stored) -> Result<()> {
        let Some(callback) = &self.on_delete else { return Ok(()) };
        unlocked(|| callback(owner, self.handle, value))
            .map_err(|code| callback_failed(mpi, "delete", code))
    }
}

/// The call fails with the callback's own code, unless `MPI_Error_class` would not know it.
#[cold]
fn callback_failed(mpi: &Mpi, which: &str, returned: ErrorCode) -> Error {
    let code = match returned {
        ErrorCode::Other(number) if !mpi.errors.added.contains(number) => {
            ErrorCode::Class(Class::Other)
        }
        known => known,
    };
    Error::with_code(code, format!("an attribute's {which} callback failed"))
        .detail(format!("it returned {}", Integer::Error(returned)))
        .help("a callback that succeeds must return MPI_SUCCESS")
}
