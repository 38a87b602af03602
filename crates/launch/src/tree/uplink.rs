//! An agent's link to its parent: its own standard input and output.

use std::collections::VecDeque;
use std::env;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use boot::Error;
use rustix::io::{Errno, ioctl_fionbio, read};
use rustix::stdio::{stdin, stdout};
use sys::process::{Poller, Received, Signal};

use super::{Briefing, Ending, Order, Outbox, Report, wire};
use crate::failure::{Failure, GENERAL, status_of};
use crate::hosts::{Host, HostId};
use crate::supervisor::Superior;

/// The most that `VERBATIM_LAUNCH_TIMEOUT` can be. Under srun, the briefing waits for every node.
const BRIEFING_TIMEOUT: Duration = Duration::from_secs(3600);

/// What an agent learns on its arrival.
pub(crate) struct Arrival {
    pub briefing: Briefing,
    pub own: Host,
    pub parent: HostId,
    /// The orders that came with the briefing.
    received: Vec<u8>,
}

impl Arrival {
    /// Greets the parent, and waits for its briefing.
    pub fn new() -> Result<Self, Failure> {
        let misused = || {
            let error = Error::new("the agent got no job from mpiexec");
            Failure::new(GENERAL, error.with_help("only mpiexec runs `verbatim agent`"))
        };
        let node = env::var("SLURMD_NODENAME").unwrap_or_default();
        let poller = Poller::new()?;
        if rustix::termios::isatty(stdin()) || poller.add(stdin(), 0).is_err() {
            return Err(misused());
        }
        io::stdout().write_all(wire::greeting(&node).as_bytes())?;
        let (mut received, deadline) = (Vec::new(), Instant::now() + BRIEFING_TIMEOUT);
        let (parent, briefing): (HostId, Briefing) = loop {
            if let Some(first) = wire::take_frame(&mut received).map_err(|_| misused())? {
                break first;
            }
            let is_ready = !poller.wait(Some(deadline))?.is_empty();
            if Instant::now() >= deadline || is_ready && !read_some(&mut received) {
                return Err(misused());
            }
        };
        let members = briefing.method.way.members(&briefing.hosts);
        let own = members.iter().find(|host| members.len() == 1 || host.login.name == node);
        Ok(Self { own: own.ok_or_else(misused)?.clone(), briefing, parent, received })
    }
}

/// Reads once. Says whether more may come.
fn read_some(received: &mut Vec<u8>) -> bool {
    let mut chunk = [0; 1 << 16];
    match read(stdin(), &mut chunk) {
        Ok(length @ 1..) => received.extend(&chunk[..length]),
        Err(Errno::AGAIN | Errno::INTR) => {}
        _ => return false,
    }
    true
}

pub(crate) struct Uplink<'a> {
    own: &'a Host,
    poller: &'a Poller,
    outbox: Outbox<'a>,
    received: Vec<u8>,
    orders: VecDeque<Order>,
    silent_beats: u32,
    patience: u32,
}

impl<'a> Uplink<'a> {
    pub fn new(arrival: &'a Arrival, poller: &'a Poller, key: u64) -> io::Result<Self> {
        ioctl_fionbio(stdin(), true)?;
        poller.add(stdin(), key)?;
        let mut uplink = Self {
            own: &arrival.own,
            poller,
            outbox: Outbox::new(stdout().try_clone_to_owned()?, poller, key)?,
            received: arrival.received.clone(),
            orders: VecDeque::new(),
            silent_beats: 0,
            patience: arrival.briefing.method.host_timeout,
        };
        uplink.serve();
        Ok(uplink)
    }

    /// With the parent gone, so is the job.
    fn lose_parent(&mut self) {
        self.poller.remove(stdin());
        // sshd ends the input when the guard dies, but still carries the report of that.
        let _ = self.outbox.flush();
        self.outbox.close();
        self.orders.push_back(Order::End(Ending::Kill));
    }

    fn fail(&mut self, status: u8, what: &str) {
        let message =
            format!("the job has ended: mpiexec's agent on {} {what}", self.own.login.name);
        self.report(Failure::new(status, Error::new(message)).into());
    }
}

impl Superior for Uplink<'_> {
    fn report(&mut self, report: Report) {
        self.outbox.push(wire::lines(self.own.id, &wire::frame(&report)).as_bytes());
    }

    fn next_order(&mut self) -> Option<Order> {
        self.orders.pop_front()
    }

    fn serve(&mut self) {
        let before = self.received.len();
        let is_open = read_some(&mut self.received);
        if self.received.len() > before {
            self.silent_beats = 0;
        }
        loop {
            match wire::take_frame(&mut self.received) {
                Ok(Some(Order::Beat)) => {}
                Ok(Some(order)) => self.orders.push_back(order),
                Ok(None) if is_open => return,
                _ => return self.lose_parent(),
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.outbox.flush()
    }

    fn beat(&mut self) {
        self.report(Report::Beat);
        self.silent_beats += 1;
        if self.silent_beats > self.patience {
            self.lose_parent();
        }
    }

    fn interrupted(&mut self, Received { signal, .. }: Received) {
        self.fail(status_of(signal), &format!("got {signal}"));
    }

    fn signalled(&mut self, signal: Signal) {
        self.orders.push_back(Order::Signal(signal.0));
    }

    fn abandoned(&mut self) {
        self.fail(GENERAL, "was killed");
        self.orders.push_back(Order::End(Ending::Kill));
    }

    fn finish(&mut self) {
        self.report(Report::Done);
    }

    fn status(&self) -> Option<u8> {
        // A failure has gone up as a report. In the status too, it would have srun kill the others.
        self.outbox.is_empty().then_some(0)
    }
}
