//! The exported objects whose addresses are the predefined handles.
//!
//! A program that names an object gets a copy of it from the linker, and the loader points every
//! library at that copy, this one included. So an object must have Open MPI's size, and its address
//! is known only at run time. Its bytes are never used: a handle is looked up, not followed, so a
//! bad one is an error and not a crash.

#![allow(non_upper_case_globals)]

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use mpi::Handle;
use mpi::constants::{self, Object};

const fn bytes_of(object: Object) -> usize {
    match object {
        Object::Group | Object::Info | Object::Request | Object::Message => SMALLEST,
        Object::Comm | Object::Datatype | Object::Win | Object::Session => 512,
        Object::Errhandler => 1024,
        Object::File => 1536,
        Object::Op => 2048,
    }
}

const SMALLEST: usize = 256;

#[repr(C, align(16))]
struct Room<const BYTES: usize>([u8; BYTES]);

macro_rules! objects {
    ($($symbol:ident: $object:ident = $handle:ident,)*) => {
        $(
            #[unsafe(no_mangle)]
            static mut $symbol: Room<{ bytes_of(Object::$object) }> = Room([0; _]);
        )*

        const HANDLES: &[Handle] = &[$(constants::$handle),*];

        /// Null for what is no predefined handle.
        #[inline]
        pub fn address_of(handle: Handle) -> usize {
            match handle {
                $(constants::$handle => (&raw const $symbol).addr(),)*
                _ => 0,
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/objects.rs"));

/// The addresses that have been looked up, each above the bits of its handle, in a hash table with
/// linear probing. An entry is written once and stands alone, so no ordering is needed. It fills as
/// it is used, because a library's constructor may call MPI before this one's could run.
static SEEN: [AtomicUsize; SLOTS] = [const { AtomicUsize::new(0) }; SLOTS];

/// Enough that no two objects of one file share a slot.
const SLOTS: usize = 512;
const HANDLE_BITS: u32 = 10;

const _: () = {
    let mut index = 0;
    while index < HANDLES.len() {
        assert!(HANDLES[index].0 >> HANDLE_BITS == 0 && index < SLOTS / 2);
        index += 1;
    }
};

/// [`Handle::INVALID`] if no object is at `address`.
#[inline(always)]
pub fn handle_at(address: usize) -> Handle {
    let entry = SEEN[address / SMALLEST % SLOTS].load(Relaxed);
    handle_in(entry, address).unwrap_or_else(|| search(address))
}

/// An empty entry is that of the null pointer.
#[inline(always)]
fn handle_in(entry: usize, address: usize) -> Option<Handle> {
    (entry >> HANDLE_BITS == address).then_some(Handle(entry as u32 % (1 << HANDLE_BITS)))
}

#[cold]
#[inline(never)]
fn search(address: usize) -> Handle {
    let slots = || (address / SMALLEST..).map(|index| &SEEN[index % SLOTS]);
    let mut entries = slots().map(|slot| slot.load(Relaxed)).take_while(|entry| *entry != 0);
    if let Some(handle) = entries.find_map(|entry| handle_in(entry, address)) {
        return handle;
    }
    let Some(&handle) = HANDLES.iter().find(|handle| address_of(**handle) == address) else {
        return Handle::INVALID;
    };
    let entry = address << HANDLE_BITS | handle.0 as usize;
    // Another thread may be adding the same entry.
    slots().find(|slot| {
        slot.compare_exchange(0, entry, Relaxed, Relaxed).err().is_none_or(|it| it == entry)
    });
    handle
}
