//! Sending to a socket without a copy: a pipe takes references to the pages, and passes them on.

use std::io;
use std::mem::MaybeUninit;
use std::net::TcpStream;
use std::os::fd::{AsRawFd, OwnedFd};
use std::ptr;

use rustix::io::Errno;
use rustix::pipe::{self, PipeFlags, SpliceFlags};

use crate::socket::Span;

/// The socket gets nothing until so much has been looked up, and so should not wait for more.
const PIPE_BYTES: usize = 256 << 10;

pub struct Chute {
    outlet: OwnedFd,
    inlet: OwnedFd,
    /// Loaded, and not yet taken by a socket.
    held: usize,
}

impl Chute {
    pub fn new() -> io::Result<Chute> {
        let (outlet, inlet) = pipe::pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
        pipe::fcntl_setpipe_size(&inlet, PIPE_BYTES)?;
        Ok(Chute { outlet, inlet, held: 0 })
    }

    pub fn is_empty(&self) -> bool {
        self.held == 0
    }

    /// Takes the start of `span`. The kernel reads it until the socket's other end has it, so it
    /// should not change before.
    pub fn load(&mut self, span: Span) -> io::Result<()> {
        let part = libc::iovec { iov_base: span.start.cast(), iov_len: span.len };
        // SAFETY: at a pipe's inlet the kernel only reads the memory, and checks its address.
        let loaded =
            unsafe { libc::vmsplice(self.inlet.as_raw_fd(), &part, 1, libc::SPLICE_F_NONBLOCK) };
        self.held += usize::try_from(loaded).map_err(|_| io::Error::last_os_error())?;
        Ok(())
    }

    /// Gives a nonblocking socket as much as it has room for.
    pub fn pour(&mut self, stream: &TcpStream) -> io::Result<usize> {
        let flags = SpliceFlags::NONBLOCK;
        let poured =
            without_sigpipe(|| pipe::splice(&self.outlet, None, stream, None, self.held, flags))?;
        self.held -= poured;
        Ok(poured)
    }
}

/// Whether a sandbox, or a lack of the kernel's, is the cause, and not the connection.
pub fn is_refusal(error: &io::Error) -> bool {
    use Errno as E;
    matches!(
        E::from_io_error(error),
        Some(E::PERM | E::ACCESS | E::NOSYS | E::INVAL | E::OPNOTSUPP | E::NOMEM)
    )
}

/// `splice` has no `MSG_NOSIGNAL`, and raises the signal even if it has written a part.
fn without_sigpipe<T>(write: impl FnOnce() -> T) -> T {
    let [mut only, mut before, mut pending] = [MaybeUninit::<libc::sigset_t>::zeroed(); 3];
    // SAFETY: zeros are a valid set, and only this thread's mask changes, until the end.
    unsafe {
        libc::sigaddset(only.as_mut_ptr(), libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, only.as_ptr(), before.as_mut_ptr());
        libc::sigpending(pending.as_mut_ptr());
        let result = write();
        // One that was pending already is the program's.
        if libc::sigismember(pending.as_ptr(), libc::SIGPIPE) == 0 {
            libc::sigtimedwait(only.as_ptr(), ptr::null_mut(), &std::mem::zeroed());
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
        result
    }
}

#[cfg(test)]
mod tests {
    use std::net::{Shutdown, TcpListener};

    use super::*;

    /// Rust programs ignore the signal, but one that is blocked stays pending all the same.
    fn is_sigpipe_pending() -> bool {
        let mut pending = MaybeUninit::zeroed();
        // SAFETY: zeros are a valid set.
        unsafe {
            libc::sigpending(pending.as_mut_ptr());
            libc::sigismember(pending.as_ptr(), libc::SIGPIPE) == 1
        }
    }

    #[test]
    fn a_closed_socket_is_an_error_and_no_signal() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        stream.shutdown(Shutdown::Write).unwrap();
        let (mut chute, mut bytes) = (Chute::new().unwrap(), [7; 100]);
        chute.load(Span::of(&mut bytes)).unwrap();
        crate::threads::with_signals_blocked(|| {
            assert_eq!(chute.pour(&stream).unwrap_err().kind(), io::ErrorKind::BrokenPipe);
            assert!(!is_sigpipe_pending());
            // SAFETY: the signal is blocked, and later ignored.
            unsafe { libc::raise(libc::SIGPIPE) };
            chute.pour(&stream).unwrap_err();
            assert!(is_sigpipe_pending());
        });
    }
}
