//! The objects of one kind, by handle. A stale or foreign handle is an error, never a crash.

use std::cell::RefCell;
use std::collections::VecDeque;

use crate::check::Origins;
use crate::constants::{self, Class, predefined_name};
use crate::handle::SLOT_MASK;
use crate::{Error, Handle, Result};

/// Freed slots wait behind this many others, so that a stale handle is caught for at least this
/// many times the sixteen generations of a slot.
const QUARANTINE: usize = 32;

/// What a table holds, for its handles and its error messages.
pub struct Kind {
    noun: &'static str,
    class: Class,
    /// The lowest predefined handle. The others follow it.
    null: Handle,
    predefined: u32,
}

const fn kind(noun: &'static str, class: Class, null: Handle, predefined: u32) -> Kind {
    Kind { noun, class, null, predefined }
}

pub const COMM: usize = 0;
pub const GROUP: usize = 1;
pub const DATATYPE: usize = 2;
pub const OP: usize = 3;
pub const ERRHANDLER: usize = 4;
pub const INFO: usize = 5;
pub const REQUEST: usize = 6;
pub const MESSAGE: usize = 7;
pub const KEYVAL: usize = 8;
pub const WIN: usize = 9;
pub const FILE: usize = 10;
pub const SESSION: usize = 11;

const KINDS: [Kind; 12] = [
    kind("a communicator", Class::Comm, constants::COMM_NULL, 8),
    kind("a group", Class::Group, constants::GROUP_NULL, 8),
    kind("a datatype", Class::Type, constants::DATATYPE_NULL, 256),
    kind("an operation", Class::Op, constants::OP_NULL, 32),
    kind("an error handler", Class::Errhandler, constants::ERRHANDLER_NULL, 8),
    kind("an info object", Class::Info, constants::INFO_NULL, 8),
    kind("a request", Class::Request, constants::REQUEST_NULL, 1),
    kind("a matched message", Class::Request, constants::MESSAGE_NULL, 8),
    kind("an attribute key", Class::Keyval, Handle::INVALID, 1),
    kind("a window", Class::Win, constants::WIN_NULL, 1),
    kind("a file", Class::File, constants::FILE_NULL, 1),
    kind("a session", Class::Session, constants::SESSION_NULL, 1),
];

pub enum Fate {
    Kept,
    Freed,
}

struct Slot<T> {
    handle: Handle,
    object: Option<T>,
}

/// No borrow of the table outlives a method, so objects may be used and dropped re-entrantly.
pub struct Table<T, const KIND: usize> {
    slots: RefCell<Vec<Slot<T>>>,
    /// The next handle of each free slot, oldest first.
    free: RefCell<VecDeque<Handle>>,
    pub(crate) origins: Origins,
}

impl<T, const KIND: usize> Default for Table<T, KIND> {
    fn default() -> Self {
        let vacant = |_| Slot { handle: Handle::INVALID, object: None };
        let slots = RefCell::new((0..KINDS[KIND].predefined).map(vacant).collect());
        Table { slots, free: RefCell::default(), origins: Origins::default() }
    }
}

impl<T, const KIND: usize> Table<T, KIND> {
    const NULL: Handle = KINDS[KIND].null;

    /// Slots count from the null handle, so that one path finds predefined and user objects.
    #[inline(always)]
    fn index(handle: Handle) -> usize {
        (handle.0.wrapping_sub(Self::NULL.0) & SLOT_MASK) as usize
    }

    pub fn predefine(&self, handle: Handle, object: T) {
        self.slots.borrow_mut()[Self::index(handle)] = Slot { handle, object: Some(object) };
    }

    /// Makes a predefined handle invalid again.
    pub fn withdraw(&self, handle: Handle) -> Option<T> {
        self.slots.borrow_mut()[Self::index(handle)].object.take()
    }

    #[inline(always)]
    pub fn insert(&self, object: T) -> Result<Handle> {
        self.insert_with(|_| object)
    }

    /// Inserts an object that knows its own handle. `make` must not use this table.
    #[inline(always)]
    pub fn insert_with(&self, make: impl FnOnce(Handle) -> T) -> Result<Handle> {
        self.reserve()?;
        let handle = self.free.borrow_mut().pop_front().expect("one is reserved");
        let slot = &mut self.slots.borrow_mut()[Self::index(handle)];
        slot.handle = handle;
        // The slot is vacant: there is nothing to drop.
        std::mem::forget(slot.object.replace(make(handle)));
        // A send or a receive is noted with its transfer, which spares it a second test.
        if KIND != REQUEST {
            self.origins.note(handle);
        }
        Ok(handle)
    }

    /// Makes sure that the next insertion succeeds.
    #[inline(always)]
    pub fn reserve(&self) -> Result<()> {
        while self.free.borrow().len() <= QUARANTINE {
            self.grow()?;
        }
        Ok(())
    }

    #[cold]
    fn grow(&self) -> Result<()> {
        let mut slots = self.slots.borrow_mut();
        let index = slots.len() as u32;
        if index > SLOT_MASK {
            let noun = KINDS[KIND].noun;
            return Err(Error::new(Class::NoMem, format!("there is no handle left for {noun}"))
                .detail(format!("about {SLOT_MASK} of them are alive, which is the limit"))
                .help("free or complete those that the program no longer needs"));
        }
        slots.push(Slot { handle: Handle::INVALID, object: None });
        self.free.borrow_mut().push_front(Handle::user(KIND as u32, index + Self::NULL.0));
        Ok(())
    }

    /// Runs `visit` on every object. It must not change this table.
    pub fn each(&self, visit: impl FnMut(&T)) {
        self.slots.borrow().iter().filter_map(|slot| slot.object.as_ref()).for_each(visit);
    }

    /// Of the program's objects that are wanted.
    pub fn handles(&self, is_wanted: impl Fn(&T) -> bool) -> Vec<Handle> {
        let is_held =
            |slot: &&Slot<T>| slot.handle.is_user() && slot.object.as_ref().is_some_and(&is_wanted);
        self.slots.borrow().iter().filter(is_held).map(|slot| slot.handle).collect()
    }

    /// Runs `visit` on the object. It must not use this table.
    #[inline(always)]
    pub fn with<R>(
        &self,
        name: &str,
        handle: Handle,
        visit: impl FnOnce(&mut T) -> R,
    ) -> Result<R> {
        match self.slots.borrow_mut().get_mut(Self::index(handle)) {
            Some(Slot { handle: held, object: Some(object) }) if *held == handle => {
                Ok(visit(object))
            }
            _ => Err(not_found(KIND, name, handle)),
        }
    }

    /// Runs `visit` on the object, if there is one.
    #[inline(always)]
    pub fn peek<R>(&self, handle: Handle, visit: impl FnOnce(&T) -> R) -> Option<R> {
        let slots = self.slots.borrow();
        slots
            .get(Self::index(handle))
            .filter(|slot| slot.handle == handle)?
            .object
            .as_ref()
            .map(visit)
    }

    /// The object that the argument called `name` refers to.
    #[inline(always)]
    pub fn get(&self, name: &str, handle: Handle) -> Result<T>
    where
        T: Clone,
    {
        self.with(name, handle, |object| object.clone())
    }

    pub fn get_unless_null(&self, name: &str, handle: Handle) -> Result<Option<T>>
    where
        T: Clone,
    {
        (handle != Self::NULL).then(|| self.get(name, handle)).transpose()
    }

    /// Runs `visit` on a user's object, and may then drop it where it is. Neither may use this table.
    #[inline(always)]
    pub fn edit<R>(
        &self,
        name: &str,
        handle: &mut Handle,
        visit: impl FnOnce(&mut T) -> (R, Fate),
    ) -> Result<R> {
        let mut slots = self.slots.borrow_mut();
        let slot = slots.get_mut(Self::index(*handle)).filter(|slot| slot.handle == *handle);
        let Some(Slot { object: place @ Some(_), .. }) = slot else {
            return Err(not_found(KIND, name, *handle));
        };
        let (result, fate) = visit(place.as_mut().expect("it was matched"));
        if let Fate::Freed = fate {
            *place = None;
            self.recycle(handle);
        }
        Ok(result)
    }

    #[inline(always)]
    fn recycle(&self, handle: &mut Handle) {
        self.free.borrow_mut().push_back(std::mem::replace(handle, Self::NULL).next_generation());
    }

    /// Takes a user's object out, and makes the program's handle null.
    #[inline(always)]
    pub fn remove(&self, name: &str, handle: &mut Handle) -> Result<T> {
        let object = match self.slots.borrow_mut().get_mut(Self::index(*handle)) {
            Some(slot) if slot.handle == *handle && handle.is_user() => slot.object.take(),
            _ => None,
        };
        let object = object.ok_or_else(|| not_found(KIND, name, *handle))?;
        self.recycle(handle);
        Ok(object)
    }
}

#[cold]
#[inline(never)]
fn not_found(kind: usize, name: &str, handle: Handle) -> Error {
    let Kind { noun, class, null, predefined } = KINDS[kind];
    let error = |what: String| Error::new(class, format!("{name} {what}"));
    let is_of_world =
        kind == COMM && matches!(handle, constants::COMM_WORLD | constants::COMM_SELF);
    match (predefined_name(handle), KINDS.get(handle.object() as usize)) {
        (Some(constant), _) if handle == null => error(format!(
            "is {constant}, where {noun} is needed"
        ))
        .help("a handle is null after it is freed, and where its constructor had nothing to give"),
        (Some(constant), _) if is_of_world && !crate::environment::has_world() => {
            error(format!("is {constant}, which exists only between MPI_Init and MPI_Finalize"))
                .help("with a session, make a communicator by MPI_Comm_create_from_group")
        }
        (Some(constant), _) if handle.0.wrapping_sub(null.0) < predefined => {
            error(format!("is the predefined {constant}, which this call cannot take"))
        }
        (Some(constant), _) => error(format!("is {constant}, which is not {noun}"))
            .help("check the order of the arguments"),
        (None, Some(_)) if handle.is_user() && handle.object() as usize == kind => {
            error(format!("was {noun} that has since been freed"))
                .help("a copy of a handle is not valid after the object is freed through another")
        }
        (None, Some(other)) if handle.is_user() => {
            error(format!("is {}, not {noun}", other.noun)).help("check the order of the arguments")
        }
        _ => error(format!("is not {noun}"))
            .help("check that it was initialised, and that the whole program uses one mpi.h"),
    }
}
