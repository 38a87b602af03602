//! What this host is called, and what tells it from every other.

use std::ffi::{CStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use rustix::rand::{GetRandomFlags, getrandom};

/// The host name, as `uname -n` prints it.
pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The major and minor version of the C library that is in use.
pub fn glibc_version() -> (u32, u32) {
    // SAFETY: it returns a string that is never freed.
    let text = unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) }.to_string_lossy();
    let mut numbers = text.split('.').map(|number| number.parse().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}

/// Equal in two processes exactly when they can reach each other's abstract Unix sockets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    /// One boot of one kernel. Processes that have it in common share processors.
    pub boot: u128,
    pub network_namespace: u64,
}

impl Identity {
    /// Short, and as good as unique.
    pub fn digest(self) -> u64 {
        (self.boot >> 64) as u64 ^ self.boot as u64 ^ self.network_namespace
    }
}

pub fn identity() -> io::Result<Identity> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id")?.trim().replace('-', "");
    Ok(Identity {
        boot: u128::from_str_radix(&boot, 16).map_err(io::Error::other)?,
        network_namespace: fs::metadata("/proc/self/ns/net")?.ino(),
    })
}

/// The working directory, by the name that the shell has for it: behind an automounter, the
/// physical path may not exist on other hosts. `None` if it has been removed.
pub fn working_directory() -> Option<OsString> {
    let identity = |path: &Path| path.metadata().map(|about| (about.dev(), about.ino())).ok();
    let physical = env::current_dir().ok()?;
    let logical = env::var_os("PWD").map(PathBuf::from);
    let logical =
        logical.filter(|path| path.is_absolute() && identity(path) == identity(&physical));
    Some(logical.unwrap_or(physical).into())
}

/// 128 bits from the kernel's generator, fit for a secret.
pub fn random_u128() -> io::Result<u128> {
    let mut bytes = [0; 16];
    // The kernel never cuts short a request of at most 256 bytes.
    rustix::io::retry_on_intr(|| getrandom(&mut bytes, GetRandomFlags::empty()))?;
    Ok(u128::from_ne_bytes(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_identity_is_stable_and_random_numbers_are_not() {
        assert_eq!(identity().unwrap(), identity().unwrap());
        assert_ne!(random_u128().unwrap(), random_u128().unwrap());
    }
}
