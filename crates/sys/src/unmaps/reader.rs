//! The thread that moves events from the kernel to the log.
//!
//! A thread that unmaps watched memory waits until its event is read, perhaps holding the
//! allocator's lock or the engine's. So the reader never allocates, frees or locks, which rules out
//! `std::thread`, and whenever there is no reader the descriptor must be closed in every process.

use std::ffi::c_void;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};
use std::sync::{Arc, Mutex, Once, PoisonError, Weak};
use std::{io, mem, process, ptr};

use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};
use rustix::io::Errno;
use rustix::mm::{self, MapFlags, ProtFlags};

use super::descriptor::Descriptor;
use super::log::Log;

static SHARED: Mutex<Weak<Reader>> = Mutex::new(Weak::new());
static FORKS: AtomicU64 = AtomicU64::new(0);
/// The descriptor that a forked child must close, or -1.
static INHERITED: AtomicI32 = AtomicI32::new(-1);

pub(super) fn forks() -> u64 {
    FORKS.load(SeqCst)
}

/// What the thread uses.
struct Desk {
    descriptor: Descriptor,
    stop: OwnedFd,
    log: Log,
    has_failed: AtomicBool,
}

pub(super) struct Reader {
    /// Leaked unless the thread has been joined.
    desk: mem::ManuallyDrop<Arc<Desk>>,
    thread: libc::pthread_t,
    process: u32,
}

impl Reader {
    pub(super) fn shared() -> io::Result<Arc<Reader>> {
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(reader) = shared.upgrade().filter(|reader| reader.is_alive()) {
            return Ok(reader);
        }
        let reader = Arc::new(Reader::start()?);
        reader.try_out()?;
        *shared = Arc::downgrade(&reader);
        Ok(reader)
    }

    fn start() -> io::Result<Reader> {
        static HANDLERS: Once = Once::new();
        // SAFETY: the handlers do only what is safe in a signal handler.
        HANDLERS.call_once(|| unsafe {
            libc::pthread_atfork(None, Some(after_fork_in_parent), Some(after_fork_in_child));
        });
        let desk = Arc::new(Desk {
            descriptor: Descriptor::open()?,
            stop: eventfd(0, EventfdFlags::CLOEXEC)?,
            log: Log::new(),
            has_failed: AtomicBool::new(false),
        });
        let (mut thread, argument) = (0, Arc::as_ptr(&desk).cast_mut().cast());
        // SAFETY: the desk outlives the thread.
        let create = || unsafe { libc::pthread_create(&mut thread, ptr::null(), run, argument) };
        let status = crate::threads::with_signals_blocked(create);
        if status != 0 {
            return Err(io::Error::from_raw_os_error(status));
        }
        INHERITED.store(desk.descriptor.as_fd().as_raw_fd(), SeqCst);
        Ok(Reader { desk: mem::ManuallyDrop::new(desk), thread, process: process::id() })
    }

    /// Write-protection came with Linux 5.7 on x86-64 and 6.10 on AArch64, and only registering
    /// a page tells whether it is there.
    fn try_out(&self) -> io::Result<()> {
        let (len, access) = (super::page_size(), ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: the kernel picks the address, and only that page is unmapped.
        let registered = unsafe {
            let page = mm::mmap_anonymous(ptr::null_mut(), len, access, MapFlags::PRIVATE)?;
            let registered = self.descriptor().register(page as usize..page as usize + len);
            mm::munmap(page, len)?;
            registered
        };
        registered.map_err(|_| io::Error::other("this kernel has no write-protect mode"))
    }

    /// False in a forked child, and once the program has closed the descriptor.
    pub(super) fn is_alive(&self) -> bool {
        !self.desk.has_failed.load(SeqCst) && self.process == process::id()
    }

    pub(super) fn descriptor(&self) -> &Descriptor {
        &self.desk.descriptor
    }

    #[inline]
    pub(super) fn log(&self) -> &Log {
        &self.desk.log
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // The numbers of the descriptors may by now be those of the program's files.
        if !self.is_alive() || rustix::io::write(&self.desk.stop, &1_u64.to_ne_bytes()).is_err() {
            return;
        }
        // SAFETY: the thread is ours, and is joined once.
        unsafe { libc::pthread_join(self.thread, ptr::null_mut()) };
        forget_inherited(&self.desk);
        // SAFETY: the thread is gone, and nothing uses the desk after this.
        unsafe { mem::ManuallyDrop::drop(&mut self.desk) };
    }
}

fn forget_inherited(desk: &Desk) {
    let _ = INHERITED.compare_exchange(desk.descriptor.as_fd().as_raw_fd(), -1, SeqCst, SeqCst);
}

extern "C" fn run(desk: *mut c_void) -> *mut c_void {
    // SAFETY: this is the desk that `start` passed, which outlives the thread.
    let desk = unsafe { &*desk.cast::<Desk>() };
    let _ = rustix::thread::set_name(c"verbatim-unmaps");
    if read_until_stopped(desk).is_ok() {
        // A thread's exit and its joining unmap memory. So close the userfaultfd first, which ends
        // every watch, and leave a harmless file under its number for the owner to close.
        let (harmless, number) = (desk.stop.as_raw_fd(), desk.descriptor.as_fd().as_raw_fd());
        // SAFETY: both descriptors are ours, and the last watcher is gone.
        unsafe { libc::dup3(harmless, number, libc::O_CLOEXEC) };
    } else {
        forget_inherited(desk);
        desk.has_failed.store(true, SeqCst);
    }
    ptr::null_mut()
}

/// Fails only if the program has closed the descriptor.
fn read_until_stopped(desk: &Desk) -> Result<(), Errno> {
    loop {
        let mut sources =
            [PollFd::new(&desk.descriptor, PollFlags::IN), PollFd::new(&desk.stop, PollFlags::IN)];
        let _ = poll(&mut sources, None);
        if sources[1].revents().contains(PollFlags::IN) {
            return Ok(());
        }
        match desk.log.append(|| desk.descriptor.next_change()) {
            Ok(()) | Err(Errno::AGAIN | Errno::INTR) => {}
            Err(error) => return Err(error),
        }
    }
}

extern "C" fn after_fork_in_parent() {
    FORKS.fetch_add(1, SeqCst);
}

extern "C" fn after_fork_in_child() {
    if let fd @ 0.. = INHERITED.swap(-1, SeqCst) {
        // SAFETY: it is this process's copy, and a child's `Reader` never touches it.
        unsafe { libc::close(fd) };
    }
}
