//! What the kernel says that a process or a thread is doing.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    Asleep,
    /// In a system call that no signal interrupts, as for a disk.
    InKernel,
    /// By a signal or a debugger.
    Stopped,
    Ended,
}

pub struct Task {
    /// Its first 15 bytes.
    pub name: String,
    pub state: State,
}

impl Task {
    /// `None` unless there is such a process, and it is this user's.
    pub fn of_process(pid: u32) -> Option<Task> {
        let directory = Path::new("/proc").join(pid.to_string());
        let is_own = directory.metadata().ok()?.uid() == rustix::process::geteuid().as_raw();
        Task::read(&directory).filter(|_| is_own)
    }

    /// This process's threads, but for the one that asks.
    pub fn other_threads() -> Option<Vec<Task>> {
        let me = fs::read_link("/proc/thread-self").ok()?;
        let threads: Vec<_> =
            fs::read_dir("/proc/self/task").ok()?.collect::<Result<_, _>>().ok()?;
        let others = threads.iter().filter(|thread| Some(&*thread.file_name()) != me.file_name());
        others.map(|thread| Task::read(&thread.path())).collect()
    }

    fn read(directory: &Path) -> Option<Task> {
        let stat = fs::read(directory.join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let state = match rest.chars().next()? {
            'R' => State::Running,
            'D' => State::InKernel,
            'T' | 't' => State::Stopped,
            'Z' | 'X' => State::Ended,
            _ => State::Asleep,
        };
        Some(Task { name: name.into(), state })
    }
}

/// Whether the kernel knows of no such process, whoever's it might be.
pub fn is_gone(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(super::Pid::from_raw);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
}
