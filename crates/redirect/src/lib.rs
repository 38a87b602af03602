//! The library in `LD_AUDIT`: it answers the loader's search for any MPI with Verbatim's file.
//!
//! It is loaded into every process of a job, so it has no C library, no allocator and no
//! thread-local data. It asks to see no binding of a symbol, so it has no part in any call.
//!
//! Only a build that aborts on a panic can do without `std`. `cargo xtask dist` makes that one.
#![cfg_attr(panic = "abort", no_std)]
#![allow(unsafe_code)]

#[cfg(panic = "abort")]
mod freestanding;
mod kernel;
mod names;
mod object;
mod redirector;
mod report;
mod start;
mod static_tls;
mod text;

use core::cell::UnsafeCell;
use core::ffi::{CStr, c_char, c_int, c_long, c_uint};
use core::ptr;

use object::Object;
use redirector::{Answer, Redirector};
use start::{Start, Word};
use static_tls::StaticTls;

/// The first version of the interface has all that is used here, and every glibc accepts it.
const INTERFACE: c_uint = 1;
/// The name is as it was asked for, before any directory is tried.
const LA_SER_ORIG: c_uint = 1;
const LA_ACT_CONSISTENT: c_uint = 0;

struct State {
    /// None if redirection is turned off.
    redirector: Option<Redirector>,
    /// None once the libraries that the program starts with are loaded.
    static_tls: Option<StaticTls>,
}

struct UnderLoadersLock(UnsafeCell<State>);

// SAFETY: only the loader's calls reach it, and those are made one at a time.
unsafe impl Sync for UnderLoadersLock {}

static STATE: UnderLoadersLock =
    UnderLoadersLock(UnsafeCell::new(State { redirector: None, static_tls: None }));

fn with_state<T>(task: impl FnOnce(&mut State) -> T) -> T {
    // SAFETY: the loader holds its lock, and no task calls the loader or this function.
    task(unsafe { &mut *STATE.0.get() })
}

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: unsafe extern "C" fn(c_int, *const Word, *const Word) = construct;

unsafe extern "C" fn construct(_: c_int, arguments: *const Word, variables: *const Word) {
    // SAFETY: glibc gives constructors the lists that the process began with.
    let start = unsafe { Start::new(arguments, variables) };
    with_state(|state| {
        state.redirector = Redirector::new(start);
        state.static_tls = Some(StaticTls::new(start));
    });
}

#[unsafe(no_mangle)]
extern "C" fn la_version(_: c_uint) -> c_uint {
    INTERFACE
}

/// `asker` holds the link map of the object that needs `name`, or that called `dlopen`.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(
    name: *const c_char,
    asker: &&'static Object,
    step: c_uint,
) -> *const c_char {
    with_state(|state| {
        let (LA_SER_ORIG, Some(redirector)) = (step, &mut state.redirector) else { return name };
        // SAFETY: the loader passes a string.
        match redirector.search(unsafe { CStr::from_ptr(name) }, asker) {
            Answer::AsAsked => name,
            Answer::Instead(path) => path.as_ptr(),
            Answer::NotFound => ptr::null(),
        }
    })
}

/// The object is mapped. Its needs are not yet sought, and none of its code has run.
#[unsafe(no_mangle)]
extern "C" fn la_objopen(object: &Object, _: c_long, _: *mut usize) -> c_uint {
    with_state(|state| {
        state.static_tls.iter_mut().for_each(|tls| tls.make_room_for(object));
        state.redirector.iter_mut().for_each(|redirector| redirector.admit(object));
    });
    0
}

#[unsafe(no_mangle)]
extern "C" fn la_activity(_: *mut usize, activity: c_uint) {
    if activity == LA_ACT_CONSISTENT {
        with_state(|state| state.static_tls = None);
    }
}
