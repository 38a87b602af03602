//! A few bytes that this user's other processes on the host can read by name, for as long as their
//! poster lives. They are behind an abstract socket, so nothing is left behind.

use std::io::{self, Read};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::net::{Shutdown, shutdown};

use crate::{handover, socket, threads};

/// How long a reader waits for a poster that has been stopped.
const PATIENCE: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_millis(10);

/// A thread answers for it, so the poster may be doing anything.
#[derive(Debug)]
pub struct Notice {
    listener: Arc<UnixListener>,
    thread: Option<JoinHandle<()>>,
}

impl Notice {
    /// Fails with [`io::ErrorKind::AddrInUse`] if the name is taken. `text` fits a socket's buffer.
    pub fn post(name: &str, text: Vec<u8>) -> io::Result<Notice> {
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(own(name))?)?;
        let listener = Arc::new(listener);
        let (served, builder) = (listener.clone(), thread::Builder::new());
        let start = || builder.name("verbatim-name".into()).spawn(move || serve(&served, &text));
        Ok(Notice { listener, thread: Some(threads::with_signals_blocked(start)?) })
    }

    pub fn read(name: &str) -> Option<Vec<u8>> {
        let (mut stream, mut text) = (handover::connect(&own(name)).ok()?, Vec::new());
        stream.set_read_timeout(Some(PATIENCE)).ok()?;
        stream.read_to_end(&mut text).ok().map(|_| text)
    }
}

impl Drop for Notice {
    fn drop(&mut self) {
        if shutdown(&self.listener, Shutdown::Both).is_ok() {
            self.thread.take().map(JoinHandle::join);
        }
    }
}

fn own(name: &str) -> String {
    format!("{name}-{}", rustix::process::geteuid().as_raw())
}

/// Returns once the listener is shut down.
fn serve(listener: &UnixListener, text: &[u8]) {
    loop {
        match listener.accept() {
            Ok((reader, _)) if handover::is_same_user(&reader).unwrap_or(false) => {
                let _ = socket::try_send(&reader, text);
            }
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => return,
            Err(_) => thread::sleep(RETRY),
        }
    }
}
