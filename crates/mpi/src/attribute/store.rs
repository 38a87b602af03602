//! The attributes of one object.
//!
//! A callback may call MPI, and so change any attribute of the same object. Nothing is borrowed
//! while one runs, and whatever was looked up before it is looked up again after. An attribute
//! stays readable during its delete callback, and stays for good if that fails.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Keyval, Stored};
use crate::{Handle, Mpi, Result};

struct Attribute {
    keyval: Rc<Keyval>,
    value: Stored,
    /// How many attributes were set on the object before this one.
    serial: u64,
    /// Its delete callback is running, and must not be started again.
    leaving: Cell<bool>,
}

/// The owner calls `delete_all` before it goes: dropping runs no callback and releases no key.
#[derive(Default)]
pub(crate) struct Attributes {
    by_key: RefCell<BTreeMap<u32, Rc<Attribute>>>,
    next_serial: Cell<u64>,
}

impl Attributes {
    pub(super) fn get(&self, keyval: &Keyval) -> Option<Stored> {
        self.find(keyval).map(|attribute| attribute.value.clone())
    }

    /// Deletes the key's present value, if it has one, and stores `value`.
    pub(super) fn set(
        &self,
        mpi: &Mpi,
        owner: Handle,
        keyval: &Rc<Keyval>,
        value: Stored,
    ) -> Result<()> {
        self.store(mpi, keyval, || self.delete(mpi, owner, keyval).map(|()| Some(value)))
    }

    /// Deleting an attribute that is not set does nothing.
    pub(super) fn delete(&self, mpi: &Mpi, owner: Handle, keyval: &Keyval) -> Result<()> {
        let Some(attribute) = self.find(keyval) else { return Ok(()) };
        if attribute.leaving.replace(true) {
            return Ok(());
        }
        let outcome = keyval.delete(mpi, owner, &attribute.value);
        attribute.leaving.set(false);
        outcome?;
        if self.find(keyval).is_some_and(|present| Rc::ptr_eq(&present, &attribute)) {
            self.by_key.borrow_mut().remove(&keyval.handle.0);
            keyval.release(mpi)?;
        }
        Ok(())
    }

    /// Gives a duplicate of `owner` what each key's copy callback says, oldest first. After a
    /// failure `into` holds the copies made so far, which its owner deletes.
    pub(crate) fn copy_into(&self, mpi: &Mpi, owner: Handle, into: &Attributes) -> Result<()> {
        for keyval in self.keys_oldest_first() {
            if let Some(value) = self.get(&keyval) {
                into.store(mpi, &keyval, || keyval.copy(mpi, owner, &value))?;
            }
        }
        Ok(())
    }

    /// Deletes every attribute, newest first, and stops at a callback that fails. `owner` must
    /// still be a valid handle, for the callbacks to use.
    pub(crate) fn delete_all(&self, mpi: &Mpi, owner: Handle) -> Result<()> {
        // A further round deletes what the callbacks of the last one set.
        loop {
            let keys = self.keys_oldest_first();
            if keys.is_empty() {
                return Ok(());
            }
            keys.iter().rev().try_for_each(|keyval| self.delete(mpi, owner, keyval))?;
        }
    }

    fn find(&self, keyval: &Keyval) -> Option<Rc<Attribute>> {
        self.by_key.borrow().get(&keyval.handle.0).cloned()
    }

    /// Of the attributes that are not already being deleted.
    fn keys_oldest_first(&self) -> Vec<Rc<Keyval>> {
        let by_key = self.by_key.borrow();
        let mut staying: Vec<_> = by_key.values().filter(|it| !it.leaving.get()).collect();
        staying.sort_unstable_by_key(|attribute| attribute.serial);
        staying.iter().map(|attribute| attribute.keyval.clone()).collect()
    }

    /// Stores the value that `produce` gives, if any. It may run a callback that frees the key.
    fn store(
        &self,
        mpi: &Mpi,
        keyval: &Rc<Keyval>,
        produce: impl FnOnce() -> Result<Option<Stored>>,
    ) -> Result<()> {
        keyval.retain();
        let produced = produce();
        if let Ok(Some(value)) = produced.clone() {
            let serial = self.next_serial.replace(self.next_serial.get() + 1);
            let attribute =
                Attribute { keyval: keyval.clone(), value, serial, leaving: false.into() };
            if self.by_key.borrow_mut().insert(keyval.handle.0, Rc::new(attribute)).is_none() {
                keyval.retain();
            }
        }
        keyval.release(mpi)?;
        produced.map(drop)
    }
}
