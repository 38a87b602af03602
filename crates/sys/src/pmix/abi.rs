//! The part of `pmix.h` that a client needs. It is the same from PMIx 2.2 to 6.

use std::ffi::{CStr, c_char, c_int, c_void};

use crate::dynamic::{Library, Missing};

pub const SUCCESS: c_int = 0;
pub const RANK_WILDCARD: u32 = u32::MAX - 1;
pub const SCOPE_GLOBAL: u8 = 3;

pub const UNDEFINED: u16 = 0;
pub const BOOL: u16 = 1;
pub const STRING: u16 = 3;
pub const INT: u16 = 6;
pub const UINT32: u16 = 14;
pub const BYTE_OBJECT: u16 = 27;

/// `pmix_proc_t`
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Proc {
    pub namespace: [u8; 256],
    pub rank: u32,
}

/// `pmix_value_t`
#[repr(C)]
pub struct Value {
    pub kind: u16,
    pub data: Data,
}

#[repr(C)]
pub union Data {
    pub flag: bool,
    pub number: u32,
    pub bytes: ByteObject,
    pub text: *const c_char,
    /// The widest member, `pmix_envar_t`.
    _widest: [*mut c_void; 3],
}

/// `pmix_byte_object_t`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ByteObject {
    pub start: *const u8,
    pub length: usize,
}

/// `pmix_info_t`
#[repr(C)]
pub struct Info {
    key: [u8; 512],
    flags: u32,
    value: Value,
}

/// `pmix_pdata_t`
#[repr(C)]
pub struct Published {
    pub publisher: Proc,
    pub key: [u8; 512],
    pub value: Value,
}

const _: () = assert!(size_of::<Proc>() == 260 && size_of::<Info>() == 552);

pub fn key(text: &CStr) -> [u8; 512] {
    let mut key = [0; 512];
    key[..text.count_bytes()].copy_from_slice(text.to_bytes());
    key
}

impl Info {
    pub fn new(name: &CStr, value: Value) -> Info {
        Info { key: key(name), flags: 0, value }
    }

    /// The directive `key`, switched on.
    pub fn flag(key: &CStr) -> Info {
        Info::new(key, Value { kind: BOOL, data: Data { flag: true } })
    }
}

#[derive(Debug)]
pub struct Functions {
    pub init: unsafe extern "C" fn(*mut Proc, *mut Info, usize) -> c_int,
    pub put: unsafe extern "C" fn(u8, *const c_char, *mut Value) -> c_int,
    pub commit: unsafe extern "C" fn() -> c_int,
    pub fence: unsafe extern "C" fn(*const Proc, usize, *const Info, usize) -> c_int,
    pub get: unsafe extern "C" fn(
        *const Proc,
        *const c_char,
        *const Info,
        usize,
        *mut *mut Value,
    ) -> c_int,
    pub publish: unsafe extern "C" fn(*const Info, usize) -> c_int,
    pub lookup: unsafe extern "C" fn(*mut Published, usize, *const Info, usize) -> c_int,
    pub unpublish: unsafe extern "C" fn(*const *const c_char, *const Info, usize) -> c_int,
    pub abort: unsafe extern "C" fn(c_int, *const c_char, *mut Proc, usize) -> c_int,
    pub finalize: unsafe extern "C" fn(*const Info, usize) -> c_int,
    pub error_string: unsafe extern "C" fn(c_int) -> *const c_char,
}

impl Functions {
    /// libpmix gives its symbols no versions.
    pub fn bind(library: &Library) -> Result<Functions, Missing> {
        // SAFETY: each field has the signature that `pmix.h` gives the function.
        unsafe {
            Ok(Functions {
                init: library.function(c"PMIx_Init", None)?,
                put: library.function(c"PMIx_Put", None)?,
                commit: library.function(c"PMIx_Commit", None)?,
                fence: library.function(c"PMIx_Fence", None)?,
                get: library.function(c"PMIx_Get", None)?,
                publish: library.function(c"PMIx_Publish", None)?,
                lookup: library.function(c"PMIx_Lookup", None)?,
                unpublish: library.function(c"PMIx_Unpublish", None)?,
                abort: library.function(c"PMIx_Abort", None)?,
                finalize: library.function(c"PMIx_Finalize", None)?,
                error_string: library.function(c"PMIx_Error_string", None)?,
            })
        }
    }
}
