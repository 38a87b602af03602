//! Running something as the process exits.

use std::ffi::{c_int, c_void};

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Has `exit` call `handler` with its status, even if it is already running other handlers. Says
/// whether it will. The library must never be unloaded.
pub fn at_exit(handler: fn(i32)) -> bool {
    extern "C" fn call(status: c_int, handler: *mut c_void) {
        // SAFETY: this is the argument given below.
        let handler = unsafe { std::mem::transmute::<*mut c_void, fn(i32)>(handler) };
        handler(status);
    }
    // SAFETY: both functions last as long as the process.
    unsafe { on_exit(call, handler as *mut c_void) == 0 }
}
