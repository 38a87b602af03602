//! What `std` would provide: memory, and an end after a panic.

use core::alloc::{GlobalAlloc, Layout};

unsafe extern "C" {
    safe fn malloc(size: usize) -> *mut u8;
    fn free(pointer: *mut u8);
    fn write(fd: i32, bytes: *const u8, len: usize) -> isize;
    safe fn abort() -> !;
}

struct Malloc;

#[global_allocator]
static ALLOCATOR: Malloc = Malloc;

// SAFETY: `malloc` aligns for every type that this crate has.
unsafe impl GlobalAlloc for Malloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        malloc(layout.size())
    }

    unsafe fn dealloc(&self, pointer: *mut u8, _: Layout) {
        // SAFETY: it came from `alloc`.
        unsafe { free(pointer) }
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    let message = "error: Verbatim ran out of memory for the arguments of a Fortran call\n";
    // SAFETY: the length is the message's.
    unsafe { write(2, message.as_ptr(), message.len()) };
    abort()
}

/// The compiled `core` names this, though nothing here unwinds.
#[unsafe(no_mangle)]
extern "C" fn rust_eh_personality() -> ! {
    abort()
}
