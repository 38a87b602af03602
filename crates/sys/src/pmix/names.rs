//! The server's table of published names. A server that has none just refuses.

use std::ffi::{CStr, CString};
use std::ptr;

use super::Client;
use super::abi::{self, Data, Info, Published, Value};

impl Client {
    pub fn publish(&self, key: &CStr, text: &CStr) {
        let info = Info::new(key, Value { kind: abi::STRING, data: Data { text: text.as_ptr() } });
        // SAFETY: the array has one item, which the library copies.
        unsafe { (self.library.functions.publish)(&info, 1) };
    }

    pub fn unpublish(&self, key: &CStr) {
        let keys = [key.as_ptr(), ptr::null()];
        // SAFETY: a null pointer ends the keys, and there are no directives.
        unsafe { (self.library.functions.unpublish)(keys.as_ptr(), ptr::null(), 0) };
    }

    pub fn lookup(&self, key: &CStr) -> Option<CString> {
        let value = Value { kind: abi::UNDEFINED, data: Data { text: ptr::null() } };
        let mut found = Published { publisher: self.me, key: abi::key(key), value };
        // SAFETY: the array has one item. If its value is a string, that is ours, from `malloc`.
        unsafe {
            let status = (self.library.functions.lookup)(&mut found, 1, ptr::null(), 0);
            let is_text = status == abi::SUCCESS && found.value.kind == abi::STRING;
            let start = Some(found.value.data.text).filter(|start| is_text && !start.is_null())?;
            let text = CStr::from_ptr(start).into();
            libc::free(start.cast_mut().cast());
            Some(text)
        }
    }
}
