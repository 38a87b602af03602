//! The few system calls that are needed, made directly.

use core::arch::asm;
use core::ffi::CStr;

use crate::start::Word;
use crate::text::Text;

/// A call's number on x86-64, and on AArch64.
struct Call(usize, usize);

const WRITE: Call = Call(1, 64);
const CLOSE: Call = Call(3, 57);
const PREAD: Call = Call(17, 67);
const NANOSLEEP: Call = Call(35, 101);
const EXECVE: Call = Call(59, 221);
const EXIT_GROUP: Call = Call(231, 94);
const OPENAT: Call = Call(257, 56);
const READLINKAT: Call = Call(267, 78);

const AT_FDCWD: usize = -100_isize as usize;
const O_RDONLY_CLOEXEC: usize = 0o2_000_000;

/// None for an error. The arguments must be what the call requires.
unsafe fn call(Call(x86_64, aarch64): Call, [a, b, c, d]: [usize; 4]) -> Option<usize> {
    let number = if cfg!(target_arch = "x86_64") { x86_64 } else { aarch64 };
    let result: isize;
    // SAFETY: this is Linux's convention, and the caller answers for the arguments.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("syscall", inlateout("rax") number => result, in("rdi") a, in("rsi") b, in("rdx") c,
            in("r10") d, lateout("rcx") _, lateout("r11") _, options(nostack));
        #[cfg(target_arch = "aarch64")]
        asm!("svc 0", in("x8") number, inlateout("x0") a => result, in("x1") b, in("x2") c,
            in("x3") d, options(nostack));
    }
    result.try_into().ok()
}

/// Writes to standard error.
pub fn tell(text: &[u8]) {
    // SAFETY: the kernel reads only the slice.
    unsafe { call(WRITE, [2, text.as_ptr() as usize, text.len(), 0]) };
}

pub fn sleep(seconds: i64) {
    let time = [seconds, 0];
    // SAFETY: that is a `timespec`.
    unsafe { call(NANOSLEEP, [time.as_ptr() as usize, 0, 0, 0]) };
}

pub fn exit(status: u8) -> ! {
    loop {
        // SAFETY: it takes only a number.
        unsafe { call(EXIT_GROUP, [status.into(), 0, 0, 0]) };
    }
}

/// Returns only if it fails. Each list must end with a null.
pub unsafe fn execute(path: &CStr, arguments: *const Word, variables: *const Word) {
    // SAFETY: the caller answers for the lists.
    unsafe { call(EXECVE, [path.as_ptr() as usize, arguments as usize, variables as usize, 0]) };
}

pub fn link_target(path: &CStr) -> Option<Text> {
    let mut room = [0; Text::MOST];
    let arguments = [AT_FDCWD, path.as_ptr() as usize, room.as_mut_ptr() as usize, room.len()];
    // SAFETY: the kernel writes only within the room.
    let length = unsafe { call(READLINKAT, arguments) }?;
    Some(Text::of(&[room.get(..length)?]))
}

pub struct File(usize);

impl File {
    pub fn open(path: &CStr) -> Option<Self> {
        // SAFETY: the path is a string.
        unsafe { call(OPENAT, [AT_FDCWD, path.as_ptr() as usize, O_RDONLY_CLOEXEC, 0]) }.map(Self)
    }

    /// The `N` words of 64 bits that begin at `offset`.
    pub fn words<const N: usize>(&self, offset: usize) -> Option<[u64; N]> {
        let mut words = [0; N];
        // SAFETY: the kernel writes only within the array.
        let length = unsafe { call(PREAD, [self.0, words.as_mut_ptr() as usize, N * 8, offset]) }?;
        (length == N * 8).then_some(words)
    }

    /// With every link followed.
    pub fn real_path(&self) -> Option<Text> {
        link_target(Text::of(&[b"/proc/self/fd/"]).with_number(self.0).as_c_str())
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is this value's own.
        unsafe { call(CLOSE, [self.0, 0, 0, 0]) };
    }
}
