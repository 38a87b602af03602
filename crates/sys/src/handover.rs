//! Hands a descriptor to other processes of the same user, over a socket that leaves no file.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

use rustix::io::retry_on_intr;
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};

pub struct Giver(UnixListener);

impl Giver {
    pub fn open(name: &str) -> io::Result<Giver> {
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(name)?).map(Giver)
    }

    /// Waits for a process of this user to ask, and gives it `descriptor`.
    pub fn give(&self, descriptor: BorrowedFd<'_>) -> io::Result<()> {
        loop {
            let (taker, _) = self.0.accept()?;
            if is_same_user(&taker)? {
                return send(taker, &[0], descriptor);
            }
        }
    }
}

pub fn take(name: &str) -> io::Result<OwnedFd> {
    receive_descriptor(connect(name)?)
}

/// Where a descriptor can be left for this process. Neither side waits for the other.
pub struct Letterbox(UnixListener);

impl Letterbox {
    pub fn open(name: &str) -> io::Result<Letterbox> {
        let Giver(listener) = Giver::open(name)?;
        listener.set_nonblocking(true)?;
        Ok(Letterbox(listener))
    }

    pub fn post(name: &str, descriptor: BorrowedFd<'_>) -> io::Result<()> {
        send(connect(name)?, &[0], descriptor)
    }

    /// Takes what a process of this user has already posted.
    pub fn collect(&self) -> io::Result<OwnedFd> {
        loop {
            let (sender, _) = self.0.accept()?;
            if is_same_user(&sender)? {
                return receive_descriptor(sender);
            }
        }
    }
}

pub(crate) fn connect(name: &str) -> io::Result<UnixStream> {
    let stream = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?;
    if is_same_user(&stream)? { Ok(stream) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

fn receive_descriptor(stream: UnixStream) -> io::Result<OwnedFd> {
    receive(stream, &mut [0])?.1.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}

pub(crate) fn is_same_user(stream: &UnixStream) -> io::Result<bool> {
    Ok(net::sockopt::socket_peercred(stream)?.uid == rustix::process::geteuid())
}

/// Sends one message that carries `descriptor`.
pub(crate) fn send(
    socket: impl AsFd,
    message: &[u8],
    descriptor: BorrowedFd<'_>,
) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let descriptors = [descriptor];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    let message = [IoSlice::new(message)];
    retry_on_intr(|| net::sendmsg(&socket, &message, &mut control, SendFlags::NOSIGNAL))?;
    Ok(())
}

/// Receives one message: its length, and the descriptor that it carried.
pub fn receive(socket: impl AsFd, message: &mut [u8]) -> io::Result<(usize, Option<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut message = [IoSliceMut::new(message)];
    let received = retry_on_intr(|| {
        net::recvmsg(&socket, &mut message, &mut control, RecvFlags::CMSG_CLOEXEC)
    })?;
    let descriptor = control.drain().find_map(|part| match part {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Ok((received.bytes, descriptor))
}
