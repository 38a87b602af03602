//! What compiled Rust expects of a C library. The accesses are volatile, or the compiler would
//! turn each loop into a call of the function itself.

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    crate::kernel::tell(b"error: a bug in Verbatim's redirection\n");
    crate::kernel::tell(b"  help: report it; VERBATIM_REDIRECT=off turns redirection off\n");
    crate::kernel::exit(1)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memcpy(to: *mut u8, from: *const u8, length: usize) -> *mut u8 {
    // SAFETY: both have `length` bytes.
    (0..length).for_each(|at| unsafe { to.add(at).write_volatile(from.add(at).read()) });
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memset(to: *mut u8, byte: i32, length: usize) -> *mut u8 {
    // SAFETY: it has `length` bytes.
    (0..length).for_each(|at| unsafe { to.add(at).write_volatile(byte as u8) });
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, length: usize) -> i32 {
    // SAFETY: both have `length` bytes.
    let byte = |of: *const u8, at| i32::from(unsafe { of.add(at).read_volatile() });
    (0..length).map(|at| byte(left, at) - byte(right, at)).find(|&gap| gap != 0).unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bcmp(left: *const u8, right: *const u8, length: usize) -> i32 {
    // SAFETY: the terms are the same.
    unsafe { memcmp(left, right, length) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strlen(text: *const u8) -> usize {
    // SAFETY: it ends with a zero.
    (0..).take_while(|&at| unsafe { text.add(at).read_volatile() } != 0).count()
}
