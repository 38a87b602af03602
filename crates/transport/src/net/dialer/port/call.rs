//! The effort to be accepted at a port. All its addresses are tried at once.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use boot::Error;
use boot::settings::Settings;
use sys::process::{Interest, Poller};
use sys::socket;

use super::name::Address;
use super::{Line, Step, Visit};
use crate::net::Secret;
use crate::net::dialer::{directory, listener};

/// Once one address has refused, how much longer the silent ones get.
const SECOND_OPINION: Duration = Duration::from_secs(2);

pub struct Call {
    token: Secret,
    poller: Poller,
    dialling: Vec<(TcpStream, SocketAddr)>,
    /// When those are given up.
    deadline: Instant,
    waiting: Vec<Visit>,
    failures: Vec<String>,
}

impl Call {
    pub fn start(name: &[u8], settings: &Settings) -> Result<Call, Error> {
        let address = Address::parse(name).ok_or_else(|| {
            Error::new("it is not a name that MPI_Open_port gave")
                .with_help("pass the whole name, unchanged and without a newline")
        })?;
        let ips = match address.is_on_this_host() {
            true => address.ips[..1].into(),
            false => directory::order(address.ips.clone(), &listener::own_addresses()?),
        };
        let timeout = Duration::from_secs(settings.tcp_timeout_s as u64);
        let poller = Poller::new().map_err(|error| Error::new(format!("cannot dial: {error}")))?;
        let (token, deadline) = (address.token(), Instant::now() + timeout);
        let (dialling, waiting, failures) = Default::default();
        let mut call = Call { token, poller, dialling, deadline, waiting, failures };
        for to in ips.into_iter().map(|ip| SocketAddr::new(ip, address.port)) {
            let dial = || -> io::Result<TcpStream> {
                let stream = socket::connect(to)?;
                socket::configure(&stream, timeout)?;
                call.poller.add_for(&stream, 0, Interest::ReadOrWrite).map(|()| stream)
            };
            match dial() {
                Ok(stream) => call.dialling.push((stream, to)),
                Err(error) => call.fail(to, &error),
            }
        }
        Ok(call)
    }

    /// The line, once the port's owner has accepted. It does not block.
    pub fn poll(&mut self) -> Result<Option<Line>, Error> {
        for (stream, to) in std::mem::take(&mut self.dialling) {
            self.greet(stream, to).unwrap_or_else(|error| self.fail(to, &error));
        }
        for mut visit in std::mem::take(&mut self.waiting) {
            let confirm = |visit: &mut Visit| visit.say(&self.token, Step::Confirm);
            match visit.hear(&self.token, Step::Answer) {
                Ok(false) => self.waiting.push(visit),
                Ok(true) if confirm(&mut visit).is_ok() => {
                    return Ok(Some(visit.conclude(&self.token)));
                }
                Ok(true) => self.fail(visit.terms.address, &io::ErrorKind::BrokenPipe.into()),
                Err(error) => self.fail(visit.terms.address, &error),
            }
        }
        if !self.dialling.is_empty() || !self.waiting.is_empty() {
            return Ok(None);
        }
        let why = match self.failures.is_empty() {
            true => "its host has no address that leads there from this one".into(),
            false => self.failures.join("; "),
        };
        Err(Error::new(format!("it is closed, or cannot be reached: {why}")).with_help(
            "see whether its process has closed it or ended, or a firewall is in the way",
        ))
    }

    fn greet(&mut self, stream: TcpStream, to: SocketAddr) -> io::Result<()> {
        if let Some(error) = stream.take_error()? {
            return Err(error);
        }
        if stream.peer_addr().is_ok() {
            self.poller.change(&stream, 0, Interest::Read)?;
            let mut visit = Visit::new(Line::new(stream.into()), to);
            visit.say(&self.token, Step::Hello)?;
            self.waiting.push(visit);
        } else if Instant::now() < self.deadline {
            self.dialling.push((stream, to));
        } else {
            return Err(io::ErrorKind::TimedOut.into());
        }
        Ok(())
    }

    fn fail(&mut self, to: SocketAddr, why: &io::Error) {
        self.failures.push(format!("{to}: {why}"));
        if why.kind() == io::ErrorKind::ConnectionRefused {
            self.deadline = self.deadline.min(Instant::now() + SECOND_OPINION);
        }
    }
}

impl AsFd for Call {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.poller.as_fd()
    }
}
