//! Attributes: values that a program caches on an object, under keys that it makes.
//!
//! `keyval` and `store` serve every kind of object. This file gives them to communicators,
//! datatypes and windows, and answers for the predefined keys, which are stored nowhere.

mod keyval;
mod store;
mod stored;

pub use keyval::{Key, KeyArgument, Keyval, OnCopy, OnDelete};
pub(crate) use store::Attributes;
pub use stored::Stored;

use crate::comm::Comm;
use crate::constants::{Flavor, Model, PredefinedKey};
use crate::errors::Responsible;
use crate::one_sided::Win;
use crate::{Handle, Integer, Mpi, Result, envelope};
use keyval::Holder;

/// What the program reads from an attribute.
pub enum Value {
    /// What it stored.
    Stored(Stored),
    /// A number that an object holds, and in C a pointer to it there.
    Field(isize, *mut u8),
    /// A pointer to this number.
    Number(PredefinedKey, Integer),
    /// A pointer to `MPI_ERR_LASTCODE`.
    LastPredefinedCode,
    /// Pointers to these constants.
    Flavor(Flavor),
    Model(Model),
}

/// The value, and the flag that says whether there is one.
type Found = (Option<Value>, bool);

fn found(value: Option<Value>) -> Result<Found> {
    let is_found = value.is_some();
    Ok((value, is_found))
}

/// The value of a key that every communicator has, or `None` for a key of other objects.
fn predefined(mpi: &Mpi, key: PredefinedKey) -> Option<Value> {
    let number = match key {
        PredefinedKey::TagUb => envelope::TAG_UB.into(),
        PredefinedKey::Host => Integer::ProcNull,
        PredefinedKey::Io => Integer::AnySource,
        PredefinedKey::WtimeIsGlobal => false.into(),
        PredefinedKey::Appnum => mpi.job.get()?.appnum().into(),
        PredefinedKey::UniverseSize => mpi.job.get()?.universe()?.into(),
        PredefinedKey::Lastusedcode => match mpi.errors.added.highest() {
            Some(code) => code.into(),
            None => return Some(Value::LastPredefinedCode),
        },
        PredefinedKey::WinBase
        | PredefinedKey::WinDispUnit
        | PredefinedKey::WinSize
        | PredefinedKey::WinCreateFlavor
        | PredefinedKey::WinModel => return None,
    };
    Some(Value::Number(key, number))
}

pub fn comm_create_keyval(mpi: &Mpi, copy: OnCopy, delete: Option<OnDelete>) -> Result<Handle> {
    Keyval::create(mpi, Holder::Comm, copy, delete)
}

pub fn comm_free_keyval(mpi: &Mpi, key: &mut KeyArgument) -> Result<()> {
    key.free(mpi, Holder::Comm)
}

pub fn comm_set_attr(mpi: &Mpi, comm: &Comm, key: KeyArgument, value: Stored) -> Result<()> {
    comm.attributes.set(mpi, comm.handle(), &key.find(mpi, Holder::Comm)?, value)
}

pub fn comm_get_attr(mpi: &Mpi, comm: &Comm, key: KeyArgument) -> Result<Found> {
    if let Key::Predefined(key) = key.key
        && let value = predefined(mpi, key)
        && (value.is_some() || key == PredefinedKey::UniverseSize)
    {
        return found(value);
    }
    let keyval = key.find(mpi, Holder::Comm)?;
    found(comm.attributes.get(&keyval).map(Value::Stored))
}

pub fn comm_delete_attr(mpi: &Mpi, comm: &Comm, key: KeyArgument) -> Result<()> {
    let keyval = key.find(mpi, Holder::Comm)?;
    comm.attributes.delete(mpi, comm.handle(), &keyval)
}

pub fn type_create_keyval(mpi: &Mpi, copy: OnCopy, delete: Option<OnDelete>) -> Result<Handle> {
    Keyval::create(mpi, Holder::Datatype, copy, delete)
}

pub fn type_free_keyval(mpi: &Mpi, key: &mut KeyArgument) -> Result<()> {
    key.free(mpi, Holder::Datatype)
}

pub fn type_set_attr(mpi: &Mpi, handle: Handle, key: KeyArgument, value: Stored) -> Result<()> {
    let datatype = mpi.datatypes.get("datatype", handle)?;
    datatype.attributes.set(mpi, handle, &key.find(mpi, Holder::Datatype)?, value)
}

pub fn type_get_attr(mpi: &Mpi, handle: Handle, key: KeyArgument) -> Result<Found> {
    let datatype = mpi.datatypes.get("datatype", handle)?;
    let keyval = key.find(mpi, Holder::Datatype)?;
    found(datatype.attributes.get(&keyval).map(Value::Stored))
}

pub fn type_delete_attr(mpi: &Mpi, handle: Handle, key: KeyArgument) -> Result<()> {
    let datatype = mpi.datatypes.get("datatype", handle)?;
    let keyval = key.find(mpi, Holder::Datatype)?;
    datatype.attributes.delete(mpi, handle, &keyval)
}

pub fn win_create_keyval(mpi: &Mpi, copy: OnCopy, delete: Option<OnDelete>) -> Result<Handle> {
    Keyval::create(mpi, Holder::Win, copy, delete)
}

pub fn win_free_keyval(mpi: &Mpi, key: &mut KeyArgument) -> Result<()> {
    key.free(mpi, Holder::Win)
}

pub fn win_set_attr(mpi: &Mpi, win: &Win, key: KeyArgument, value: Stored) -> Result<()> {
    win.attributes.set(mpi, win.handle(), &key.find(mpi, Holder::Win)?, value)
}

pub fn win_get_attr(mpi: &Mpi, win: &Win, key: KeyArgument) -> Result<Found> {
    if let Key::Predefined(key) = key.key
        && let Some(value) = win.predefined_attribute(key)
    {
        return found(Some(value));
    }
    let keyval = key.find(mpi, Holder::Win)?;
    found(win.attributes.get(&keyval).map(Value::Stored))
}

pub fn win_delete_attr(mpi: &Mpi, win: &Win, key: KeyArgument) -> Result<()> {
    let keyval = key.find(mpi, Holder::Win)?;
    win.attributes.delete(mpi, win.handle(), &keyval)
}
