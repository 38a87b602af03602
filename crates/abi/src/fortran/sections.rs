//! Array sections, and the errors that only Fortran's arguments can have.

use std::ffi::{CStr, c_char};

use fortran_hooks::{Anchor, Follower, Refusal, Section, Site};
use mpi::constants::{Class, Object};
use mpi::{Address, Error, Mpi, Result, UserBuffer};

use crate::{Abi, entry, handles};

/// `text` is one of the Fortran library's constants.
unsafe fn constant(text: *const c_char) -> &'static str {
    // SAFETY: the caller's contract.
    unsafe { CStr::from_ptr(text) }.to_str().unwrap_or_default()
}

/// Runs part of the function at `site`.
unsafe fn within<A: Abi>(site: &Site, body: impl FnOnce(&'static Mpi) -> Result<()>) -> i32 {
    let anchor = match site.anchor {
        Anchor::None => None,
        Anchor::Comm(raw) => Some((Object::Comm, raw)),
        Anchor::Win(raw) => Some((Object::Win, raw)),
        Anchor::File(raw) => Some((Object::File, raw)),
        Anchor::Session(raw) => Some((Object::Session, raw)),
    };
    let anchor = anchor.map(|(object, raw)| (object, handles::decode::<A, _>(object, raw)));
    // SAFETY: the crate's contract.
    unsafe { entry::running::<A>(constant(site.function), anchor, body) }
}

pub unsafe extern "C" fn select<A: Abi>(
    site: &Site,
    name: *const c_char,
    section: &Section,
    count: isize,
    repeats: isize,
    datatype: &mut i32,
) -> i32 {
    let (start, count) = (Address::At(section.start), count.saturating_mul(repeats) as i64);
    let axes = section.axes[..section.rank].iter().map(|axis| (axis.len, axis.stride)).collect();
    let section = mpi::datatype::Section { piece: section.piece, axes };
    let given = handles::decode::<A, _>(Object::Datatype, *datatype);
    // SAFETY: the crate's contract. The buffer is only checked, and its memory is not used.
    unsafe {
        within::<A>(site, |mpi| {
            let data = UserBuffer::new(&["an array section", "datatype"], start, count, given);
            let selected = mpi::datatype::select(mpi, constant(name), &section, &data.check(mpi)?)?;
            *datatype = handles::encode::<A, _>(selected);
            Ok(())
        })
    }
}

struct Owned(Follower);

impl mpi::request::Follower for Owned {
    fn starting(&self) {
        // SAFETY: each of a follower's functions takes its state, under the library's lock.
        unsafe { (self.0.starting)(self.0.state) }
    }

    fn ended(&self) {
        // SAFETY: as above.
        unsafe { (self.0.ended)(self.0.state) }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: as above, and this is the last.
        unsafe { (self.0.free)(self.0.state) }
    }
}

pub unsafe extern "C" fn follow<A: Abi>(request: i32, follower: Follower) {
    let (request, follower) = (handles::decode::<A, _>(Object::Request, request), Owned(follower));
    let follow = |mpi| mpi::request::follow(mpi, request, follower);
    // SAFETY: the crate's contract.
    unsafe { entry::running::<A>("a call with an array section", None, follow) };
}

pub unsafe extern "C" fn refuse<A: Abi>(site: &Site, refusal: Refusal) -> i32 {
    let error = match refusal {
        Refusal::NotContiguous(name) => {
            // SAFETY: the crate's contract.
            let name = unsafe { constant(name) };
            Error::new(Class::Buffer, format!("{name} is an array section that is not contiguous"))
                .help("the library goes on using this memory as it is, so pass a contiguous array")
        }
        Refusal::OnDevice => {
            Error::new(Class::Buffer, "an array section on a GPU is not contiguous")
                .help("pass a contiguous array, with a derived datatype if its data has gaps")
        }
        Refusal::NoMemory(len) => {
            Error::new(Class::NoMem, format!("there is no memory to copy a section of {len} bytes"))
                .help("pass a contiguous array, which needs no copy")
        }
    };
    // SAFETY: the crate's contract.
    unsafe { within::<A>(site, |_| Err(error)) }
}
