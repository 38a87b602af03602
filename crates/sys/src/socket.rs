//! TCP sockets that never block, never raise SIGPIPE, and notice a host that has gone silent.

use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{fs, io};

use rustix::io::Errno;
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, sockopt};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

const FLAGS: SocketFlags = SocketFlags::NONBLOCK.union(SocketFlags::CLOEXEC);
const KEEPALIVE_PROBES: u32 = 3;
/// The kernel's limit on the keep-alive times.
const LONGEST_KEEPALIVE: Duration = Duration::from_secs(32_767);

fn open(ip: IpAddr) -> io::Result<OwnedFd> {
    let family = if ip.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    Ok(net::socket_with(family, SocketType::STREAM, FLAGS, None)?)
}

/// Listens on a port that the kernel picks. IPv6's unspecified address takes IPv4 as well.
///
/// A socket holds only `net.core.somaxconn` connections that are not yet accepted, and ignores
/// further callers. So this gives as many sockets on the port as `callers` need: at least one.
pub fn listen(ip: IpAddr, callers: usize) -> io::Result<Vec<TcpListener>> {
    let limit = fs::read_to_string("/proc/sys/net/core/somaxconn").unwrap_or_default();
    let count = callers.div_ceil(limit.trim().parse().unwrap_or(libc::SOMAXCONN as usize).max(1));
    let mut address = SocketAddr::new(ip, 0);
    let listen_once_more = |_| {
        let socket = open(ip)?;
        if ip.is_ipv6() {
            sockopt::set_ipv6_v6only(&socket, false)?;
        }
        // The first must not share while it picks the port, or it might pick another rank's.
        sockopt::set_socket_reuseport(&socket, address.port() != 0)?;
        net::bind(&socket, &address)?;
        sockopt::set_socket_reuseport(&socket, count > 1)?;
        net::listen(&socket, i32::MAX)?;
        let listener = TcpListener::from(socket);
        address = listener.local_addr()?;
        Ok(listener)
    };
    (0..count.max(1)).map(listen_once_more).collect()
}

pub fn accept(listener: &TcpListener) -> io::Result<TcpStream> {
    Ok(net::accept_with(listener, FLAGS)?.into())
}

/// Starts to connect. The socket becomes writable when that has succeeded or failed.
pub fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let socket = open(address.ip())?;
    match net::connect(&socket, &address) {
        Ok(()) | Err(Errno::INPROGRESS) => Ok(socket.into()),
        Err(error) => Err(error.into()),
    }
}

/// Sends small writes at once, and breaks an idle connection whose other host is silent for about
/// `patience`. `TCP_USER_TIMEOUT` would also break one whose reader is merely busy.
pub fn configure(stream: &TcpStream, patience: Duration) -> io::Result<()> {
    let allowed = |time: Duration| time.clamp(Duration::from_secs(1), LONGEST_KEEPALIVE);
    sockopt::set_tcp_nodelay(stream, true)?;
    sockopt::set_tcp_keepidle(stream, allowed(patience / 2))?;
    sockopt::set_tcp_keepintvl(stream, allowed(patience / 2 / KEEPALIVE_PROBES))?;
    sockopt::set_tcp_keepcnt(stream, KEEPALIVE_PROBES)?;
    Ok(sockopt::set_socket_keepalive(stream, true)?)
}

/// BBR spaces packets out by the rate that it has seen, which a program that sends in bursts keeps
/// low. Any other choice of the administrator's stays. Reno is open to every user.
pub fn avoid_pacing(stream: &TcpStream) {
    if sockopt::tcp_congestion(stream).is_ok_and(|name| name.starts_with("bbr")) {
        let set = |name| sockopt::set_tcp_congestion(stream, name);
        let _ = set("cubic").or_else(|_| set("reno"));
    }
}

/// How long the other host has been silent, if the kernel keeps asking it in vain. Keep-alive does
/// not cover a connection with data under way.
pub fn silence(stream: &TcpStream) -> Option<Duration> {
    // SAFETY: the structure is all integers.
    let mut info: libc::tcp_info = unsafe { std::mem::zeroed() };
    let mut len = size_of_val(&info) as libc::socklen_t;
    let (socket, place) = (stream.as_raw_fd(), (&raw mut info).cast());
    // SAFETY: the kernel writes at most `len` bytes there. A failure leaves zeros, which mean no.
    unsafe { libc::getsockopt(socket, libc::IPPROTO_TCP, libc::TCP_INFO, place, &mut len) };
    let asks_in_vain = info.tcpi_retransmits >= 2 || info.tcpi_probes >= 3;
    asks_in_vain.then(|| Duration::from_millis(info.tcpi_last_ack_recv.into()))
}

/// A second descriptor for a connected stream socket of the program's.
pub fn duplicate_stream(descriptor: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: the call accepts any number, and a descriptor that it returns has no owner.
    let copy = unsafe {
        match libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0) {
            -1 => return Err(io::Error::last_os_error()),
            copy => OwnedFd::from_raw_fd(copy),
        }
    };
    if sockopt::socket_type(&copy)? != SocketType::STREAM {
        return Err(Errno::PROTOTYPE.into());
    }
    net::getpeername(&copy)?;
    Ok(copy)
}

/// These two give `None` where the socket would block, whatever its mode.
pub fn try_send(socket: impl AsFd, bytes: &[u8]) -> io::Result<Option<usize>> {
    unless_blocked(net::send(socket, bytes, SendFlags::DONTWAIT | SendFlags::NOSIGNAL))
}

pub fn try_receive(socket: impl AsFd, into: &mut [u8]) -> io::Result<Option<usize>> {
    unless_blocked(net::recv(socket, into, RecvFlags::DONTWAIT).map(|(len, _)| len))
}

fn unless_blocked(result: Result<usize, Errno>) -> io::Result<Option<usize>> {
    match result {
        Err(Errno::AGAIN | Errno::INTR) => Ok(None),
        result => Ok(Some(result?)),
    }
}

/// Bytes that may be a user's, and so get no Rust reference.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: *mut u8,
    pub len: usize,
}

impl Span {
    pub const EMPTY: Span = Span { start: std::ptr::null_mut(), len: 0 };

    #[inline]
    pub fn of(bytes: &mut [u8]) -> Span {
        Span { start: bytes.as_mut_ptr(), len: bytes.len() }
    }

    /// All but the first `bytes`.
    #[inline]
    pub fn after(self, bytes: usize) -> Span {
        Span { start: self.start.wrapping_add(bytes), len: self.len - bytes }
    }
}

/// Writes as much of the two spans as there is room for, in one system call.
///
/// # Safety
/// Both are valid to read.
#[inline]
pub unsafe fn send(stream: &TcpStream, spans: [Span; 2]) -> io::Result<usize> {
    let (socket, flags) = (stream.as_raw_fd(), libc::MSG_NOSIGNAL);
    // SAFETY: the caller's contract.
    outcome(unsafe {
        match spans {
            [only, Span { len: 0, .. }] => libc::send(socket, only.start.cast(), only.len, flags),
            _ => with_message(spans, |message| libc::sendmsg(socket, message, flags)),
        }
    })
}

/// Reads into the two spans. 0 means that the other side has closed.
///
/// # Safety
/// Both are valid to write.
#[inline]
pub unsafe fn receive(stream: &TcpStream, spans: [Span; 2]) -> io::Result<usize> {
    let socket = stream.as_raw_fd();
    // SAFETY: the caller's contract.
    outcome(unsafe {
        match spans {
            [Span { len: 0, .. }, only] => libc::recv(socket, only.start.cast(), only.len, 0),
            _ => with_message(spans, |message| libc::recvmsg(socket, message, 0)),
        }
    })
}

#[inline]
fn with_message(spans: [Span; 2], call: impl FnOnce(&mut libc::msghdr) -> isize) -> isize {
    let mut parts =
        spans.map(|span| libc::iovec { iov_base: span.start.cast(), iov_len: span.len });
    // SAFETY: zeros are a message with no address, no parts and no control data.
    let mut message: libc::msghdr = unsafe { std::mem::zeroed() };
    (message.msg_iov, message.msg_iovlen) = (parts.as_mut_ptr(), 2);
    call(&mut message)
}

#[inline]
fn outcome(result: isize) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}

/// By how much the limit has been raised for reservations that have ended.
static UNUSED: AtomicUsize = AtomicUsize::new(0);

/// Room for so many descriptors. The limit is never lowered, but the next reservation has the room.
pub struct Reservation(usize);

impl Drop for Reservation {
    fn drop(&mut self) {
        UNUSED.fetch_add(self.0, Relaxed);
    }
}

/// Raises the soft limit on descriptors by `count`, as far as the hard one allows, so that the
/// program keeps as many as it had.
pub fn reserve_descriptors(count: usize) -> Reservation {
    let unused = UNUSED.swap(0, Relaxed);
    UNUSED.fetch_add(unused.saturating_sub(count), Relaxed);
    raise_descriptor_limit(count.saturating_sub(unused));
    Reservation(count)
}

fn raise_descriptor_limit(count: usize) {
    let limit = getrlimit(Resource::Nofile);
    let raised = |soft: u64| (soft + count as u64).min(limit.maximum.unwrap_or(u64::MAX));
    // A refusal shows, and is explained, if descriptors do run out.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.current.map(raised), ..limit });
}

pub fn is_out_of_descriptors(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE))
}

/// Whether the kernel could not use a span's memory.
pub fn is_bad_address(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::FAULT)
}
