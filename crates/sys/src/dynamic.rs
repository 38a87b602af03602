//! Optional libraries, opened at run time.
//!
//! A library is never closed: its threads, exit handlers and fork handlers may outlive any use of
//! it, and the functions taken from it stay valid for as long as the process lives.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::{self, NonNull};
use std::{fmt, mem};

/// Why a library or a symbol cannot be had, as a clause for people to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Missing(String);

impl Missing {
    pub fn new(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Missing {}

/// The file that this code was loaded from, wherever the program has moved to since.
pub fn own_file() -> Option<PathBuf> {
    let here = own_file as fn() -> _ as usize;
    let maps = std::fs::read("/proc/self/maps").ok()?;
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let range = str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()?;
        let [start, end] =
            <[_; 2]>::from(range.split_once('-')?).map(|it| usize::from_str_radix(it, 16));
        let path = &line[line.iter().position(|&byte| byte == b'/')?..];
        (start.ok()?..end.ok()?).contains(&here).then(|| OsStr::from_bytes(path).into())
    })
}

/// Who else sees a library's symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Nobody, so that they cannot stand in for the program's own.
    Local,
    /// Every library loaded later, which plug-ins that do not link to their host need.
    Global,
}

#[derive(Debug)]
pub struct Library {
    handle: NonNull<c_void>,
    name: String,
}

// SAFETY: the handle is only given to the dynamic linker, which does its own locking.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

impl Library {
    /// Opens a soname such as `libibverbs.so.1` where the dynamic linker finds it, or a path.
    pub fn open(name: &CStr, scope: Scope) -> Result<Library, Missing> {
        let scope = match scope {
            Scope::Local => libc::RTLD_LOCAL,
            Scope::Global => libc::RTLD_GLOBAL,
        };
        // SAFETY: `name` is a C string. The library's constructors run, as they would have if the
        // program had been linked to it.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | scope) };
        let name = name.to_string_lossy().into_owned();
        match NonNull::new(handle) {
            Some(handle) => Ok(Library { handle, name }),
            None => Err(Missing(last_error().unwrap_or_else(|| format!("{name} did not load")))),
        }
    }

    /// The file that the dynamic linker chose.
    pub fn path(&self) -> PathBuf {
        /// The start of `struct link_map`.
        #[repr(C)]
        struct LinkMap {
            _offset: usize,
            name: *const libc::c_char,
        }
        let mut map = ptr::null::<LinkMap>();
        // SAFETY: this request stores one pointer, to a record that lives as long as the library
        // and whose name is a C string.
        unsafe {
            match libc::dlinfo(self.handle.as_ptr(), libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) {
                0 => OsStr::from_bytes(CStr::from_ptr((*map).name).to_bytes()).into(),
                _ => self.name.as_str().into(),
            }
        }
    }

    /// The function `name` at `version`. Without a version, the library's default one.
    ///
    /// # Safety
    /// `F` is a pointer to a function with that symbol's signature.
    pub unsafe fn function<F: Copy>(
        &self,
        name: &CStr,
        version: Option<&CStr>,
    ) -> Result<F, Missing> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        let handle = self.handle.as_ptr();
        // SAFETY: the handle is open, and the rest are C strings.
        let address = unsafe {
            match version {
                Some(version) => libc::dlvsym(handle, name.as_ptr(), version.as_ptr()),
                None => libc::dlsym(handle, name.as_ptr()),
            }
        };
        if address.is_null() {
            // The program's own next call of `dlerror` must not find our failure.
            last_error();
            let at = version.map(|version| format!("@{}", version.to_string_lossy()));
            let (name, at) = (name.to_string_lossy(), at.unwrap_or_default());
            return Err(Missing(format!("{} has no {name}{at}", self.name)));
        }
        // SAFETY: the caller vouches for the type, whose size is checked above.
        Ok(unsafe { mem::transmute_copy(&address) })
    }
}

/// Takes this thread's latest complaint from the dynamic linker.
fn last_error() -> Option<String> {
    // SAFETY: the result is null or a C string, which lasts until this thread's next such call.
    unsafe {
        let text = NonNull::new(libc::dlerror())?;
        Some(CStr::from_ptr(text.as_ptr()).to_string_lossy().into_owned())
    }
}

/// Declares a struct of a library's functions, each with any version of its symbol, and its `bind`.
/// A required function is a pointer, and an optional one is a `Result` that keeps the reason.
macro_rules! functions {
    (
        $visibility:vis struct $table:ident;
        required { $($name:ident $(@ $version:literal)? ($($argument:ty),*) $(-> $result:ty)?;)* }
        optional { $($o_name:ident $(@ $o_version:literal)? ($($o_argument:ty),*) $(-> $o_result:ty)?;)* }
    ) => {
        $visibility struct $table {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            $(pub $o_name: ::std::result::Result<
                unsafe extern "C" fn($($o_argument),*) $(-> $o_result)?,
                $crate::dynamic::Missing,
            >,)*
        }

        impl $table {
            $visibility fn bind(
                library: &$crate::dynamic::Library,
            ) -> ::std::result::Result<Self, $crate::dynamic::Missing> {
                let symbol = |name: &'static str| {
                    ::std::ffi::CStr::from_bytes_until_nul(name.as_bytes()).unwrap_or_default()
                };
                // SAFETY: each signature is the one in the library's header for that version.
                unsafe {
                    Ok(Self {
                        $($name: library
                            .function(symbol(concat!(stringify!($name), "\0")), None$(.or(Some($version)))?)?,)*
                        $($o_name: library
                            .function(symbol(concat!(stringify!($o_name), "\0")), None$(.or(Some($o_version)))?),)*
                    })
                }
            }
        }
    };
}

pub(crate) use functions;

#[cfg(test)]
mod tests {
    use super::*;

    type Absolute = unsafe extern "C" fn(f64) -> f64;

    #[test]
    fn a_function_is_found_and_a_wrong_version_is_named() {
        let library = Library::open(c"libm.so.6", Scope::Local).unwrap();
        assert!(library.path().is_absolute() && library.path().ends_with("libm.so.6"));
        // SAFETY: this is the signature of `fabs`.
        unsafe {
            assert_eq!(library.function::<Absolute>(c"fabs", None).unwrap()(-2.0), 2.0);
            let missing = library.function::<Absolute>(c"fabs", Some(c"GLIBC_0.1")).unwrap_err();
            assert_eq!(missing.to_string(), "libm.so.6 has no fabs@GLIBC_0.1");
        }
        assert_eq!(last_error(), None);
    }

    #[test]
    fn a_missing_library_is_named() {
        let missing = Library::open(c"libverbatim-absent.so.1", Scope::Local).unwrap_err();
        assert!(missing.to_string().starts_with("libverbatim-absent.so.1: "), "{missing}");
    }
}
