//! Which MPI function this thread is in, and who called it. Both are read from the stack when they
//! are wanted, so no call pays for noting them.

use std::ops::ControlFlow::{Break, Continue};
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use status::{Site, Sources};

/// Names the entry point that begins at an address.
type Entries = fn(usize) -> Option<&'static str>;

static ENTRIES: OnceLock<Entries> = OnceLock::new();

pub fn know_entries(entries: Entries) {
    ENTRIES.get_or_init(|| entries);
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Caller {
    pub function: Option<&'static str>,
    address: Option<usize>,
}

impl Caller {
    pub fn find() -> Caller {
        let mut caller = Caller::default();
        sys::stack::walk(|frame| {
            if caller.function.is_none() {
                caller.function = ENTRIES.get().and_then(|name_of| name_of(frame.function));
            } else if !is_in_mpi(frame.call) {
                caller.address = Some(frame.call);
                return Break(());
            }
            Continue(())
        });
        caller
    }

    pub fn site(self) -> Option<Site> {
        Site::of(self.address?)
    }

    /// Such as `MPI_Recv at ring.c:12 (main)`.
    pub fn describe(self, sources: &mut Sources) -> String {
        sources.describe_call(self.function, self.site().as_ref())
    }
}

/// The bindings for Fortran and C++ are libraries that call this one.
fn is_in_mpi(address: usize) -> bool {
    let library = sys::stack::origin(address).and_then(|origin| origin.library);
    library.is_some_and(|it| it.file_name().is_some_and(|it| it.as_bytes().starts_with(b"libmpi")))
}
