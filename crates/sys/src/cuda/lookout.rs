//! Noticing that the program has loaded the driver, at the cost of two loads for each look.
//!
//! The dynamic linker lists the loaded libraries in the order of their loading. The lookout keeps
//! an empty library, its mark, at the end of that list. While the mark has no successor, nothing
//! has been loaded. Once it has, the list is searched, and the mark moves to the end again.
//!
//! Where the mark's file is missing, as in a static link, the last library serves as the mark. It
//! is then kept from being unloaded until another follows it.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::ptr::{self, NonNull};
use std::sync::LazyLock;

use crate::dynamic::own_file;

/// It lies beside the MPI libraries.
pub const MARK_LIBRARY: &str = "libverbatim-mark.so";

static NEWS: usize = 1;
static NO_NEWS: usize = 0;

/// The public start of `struct link_map`.
#[repr(C)]
struct LinkMap {
    _offset: usize,
    _name: *const c_char,
    _dynamic: *const c_void,
    next: usize,
}

/// A library that stays loaded while this lasts.
struct Mark {
    handle: NonNull<c_void>,
    map: *const LinkMap,
}

/// At first it has news.
pub struct Lookout {
    /// Is zero while there is no news. It lies in the mark's entry, or is a static.
    watched: Cell<*const usize>,
    mark: Cell<Option<Mark>>,
}

impl Default for Lookout {
    fn default() -> Lookout {
        Lookout { watched: Cell::new(&NEWS), mark: Cell::new(None) }
    }
}

impl Lookout {
    /// If not, the driver is not loaded.
    #[inline(always)]
    pub fn has_news(&self) -> bool {
        // SAFETY: the mark is kept while it is watched. A program that has memory from a library
        // has synchronised with its loading, so no ordering is needed here.
        unsafe { self.watched.get().read_volatile() != 0 }
    }

    /// It has no news ever again.
    pub fn dismiss(&self) {
        self.watched.set(&NO_NEWS);
    }

    /// Gives the driver if it is loaded and `open` takes it, and then has news for good.
    ///
    /// `outside` runs the search, which takes the dynamic linker's lock, and so must hold none that
    /// a library's constructor may want. Meanwhile this may be called again.
    pub fn look<D>(
        &self,
        open: impl Fn(&CStr) -> Option<D>,
        outside: impl FnOnce(&mut dyn FnMut()),
    ) -> Option<D> {
        self.watched.set(&NEWS);
        let (mut mark, mut driver) = (self.mark.take(), None);
        outside(&mut || {
            // The mark moves first: what the search misses was loaded later, and so follows it.
            drop(mark.take());
            mark = Mark::at_the_end();
            driver = loaded_drivers().find_map(|path| open(&path));
        });
        let watched =
            mark.as_ref().filter(|_| driver.is_none()).map_or(&raw const NEWS, Mark::successor);
        self.watched.set(watched);
        self.mark.set(mark);
        driver
    }
}

/// Whether the program has loaded the driver, or the machine has a GPU for which it might.
pub fn is_likely() -> bool {
    ["/dev/nvidiactl", "/dev/dxg"].iter().any(|device| Path::new(device).exists())
        || loaded_drivers().next().is_some()
}

fn loaded_drivers() -> impl Iterator<Item = CString> {
    loaded_libraries().into_iter().filter(|path| {
        let name = path.to_bytes().rsplit(|&byte| byte == b'/').next();
        name.is_some_and(|name| name.starts_with(b"libcuda.so"))
    })
}

fn loaded_libraries() -> Vec<CString> {
    unsafe extern "C" fn note(info: *mut libc::dl_phdr_info, _: usize, list: *mut c_void) -> c_int {
        // SAFETY: `list` is the vector below, and every library's name is a C string.
        unsafe { (*list.cast::<Vec<CString>>()).push(CStr::from_ptr((*info).dlpi_name).into()) };
        0
    }
    let mut list = Vec::<CString>::new();
    // SAFETY: `note` is given what it expects.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut list).cast()) };
    list
}

impl Mark {
    fn at_the_end() -> Option<Mark> {
        static PATH: LazyLock<Option<CString>> = LazyLock::new(|| {
            let path = own_file()?.with_file_name(MARK_LIBRARY);
            CString::new(Some(path).filter(|path| path.exists())?.into_os_string().into_vec()).ok()
        });
        let own = PATH.as_deref().and_then(|path| Mark::open(path, 0));
        let own = own.filter(Mark::is_last);
        own.or_else(|| Mark::open(&loaded_libraries().pop()?, libc::RTLD_NOLOAD))
    }

    fn open(path: &CStr, flags: c_int) -> Option<Mark> {
        // SAFETY: the library is empty or already loaded, so no code runs. The request stores one
        // pointer. The program's own next call of `dlerror` must not find our failure.
        unsafe {
            let Some(handle) = NonNull::new(libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | flags))
            else {
                libc::dlerror();
                return None;
            };
            let mut mark = Mark { handle, map: ptr::null() };
            libc::dlinfo(handle.as_ptr(), libc::RTLD_DI_LINKMAP, (&raw mut mark.map).cast());
            (!mark.map.is_null()).then_some(mark)
        }
    }

    fn is_last(&self) -> bool {
        // SAFETY: the entry lives as long as the library is loaded.
        unsafe { self.successor().read_volatile() == 0 }
    }

    fn successor(&self) -> *const usize {
        // SAFETY: the entry lives as long as the library is loaded.
        unsafe { &raw const (*self.map).next }
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        // SAFETY: this is the reference that `open` took.
        unsafe { libc::dlclose(self.handle.as_ptr()) };
    }
}
