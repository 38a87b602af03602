//! Cross-memory attach: the kernel copies between another process's memory and this one's.

use std::io;
use std::mem::MaybeUninit;

/// The most runs that the kernel takes in one call.
const MOST_RUNS: usize = 1024;
/// One call moves a little under 2 GiB at the most.
const LONGEST_RUN: usize = 1 << 30;

#[derive(Clone, Copy)]
pub enum Direction {
    Read,
    Write,
}

/// Copies `len` bytes at `remote` in process `pid` to `local`.
///
/// # Safety
/// `local` is valid for writing `len` bytes.
pub unsafe fn read(pid: u32, remote: usize, local: *mut u8, len: usize) -> io::Result<()> {
    let starts = (0..len).step_by(LONGEST_RUN);
    let runs = starts.map(|done| (remote + done, LONGEST_RUN.min(len - done)));
    // SAFETY: the caller's contract.
    unsafe { copy(Direction::Read, pid, runs, local) }
}

/// Copies between runs in process `pid`, each an address and a length of at most 1 GiB, and the
/// bytes from `local` on.
///
/// # Safety
/// `local` is valid for as many bytes as the runs have, and writing them harms neither process.
pub unsafe fn copy(
    direction: Direction,
    pid: u32,
    runs: impl Iterator<Item = (usize, usize)>,
    mut local: *mut u8,
) -> io::Result<()> {
    let call = match direction {
        Direction::Read => libc::process_vm_readv,
        Direction::Write => libc::process_vm_writev,
    };
    let mut runs = runs.peekable();
    let mut remote = [const { MaybeUninit::<libc::iovec>::uninit() }; MOST_RUNS];
    while runs.peek().is_some() {
        let (mut count, mut bytes) = (0, 0);
        while let Some((start, len)) =
            runs.next_if(|(_, len)| count == 0 || count < MOST_RUNS && bytes + len <= LONGEST_RUN)
        {
            remote[count].write(libc::iovec { iov_base: start as _, iov_len: len });
            (count, bytes) = (count + 1, bytes + len);
        }
        let here = libc::iovec { iov_base: local.cast(), iov_len: bytes };
        // SAFETY: the caller vouches for `here`, and the kernel checks the `count` runs written.
        match unsafe { call(pid as libc::pid_t, &here, 1, remote.as_ptr().cast(), count as _, 0) } {
            ..0 => return Err(io::Error::last_os_error()),
            moved if moved as usize == bytes => local = local.wrapping_add(bytes),
            _ => return Err(io::Error::from_raw_os_error(libc::EFAULT)),
        }
    }
    Ok(())
}

/// The 16 bytes at `remote` in process `pid`.
pub fn read_u128(pid: u32, remote: usize) -> io::Result<u128> {
    let mut bytes = [0; 16];
    // SAFETY: `bytes` is ours, and this long.
    unsafe { read(pid, remote, bytes.as_mut_ptr(), bytes.len()) }?;
    Ok(u128::from_ne_bytes(bytes))
}

/// Whether one rank of a job could read another's memory on this machine.
pub fn probe() -> io::Result<()> {
    static WORD: u128 = 0;
    read_u128(std::process::id(), (&raw const WORD).addr())?;
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    match scope.trim() {
        "" | "0" => Ok(()),
        "1" | "2" if rustix::process::geteuid().is_root() => Ok(()),
        scope => Err(io::Error::other(format!("kernel.yama.ptrace_scope is {scope}"))),
    }
}
