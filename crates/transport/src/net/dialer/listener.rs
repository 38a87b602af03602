//! Where a rank can be reached, and the card that says so.
//!
//! ```text
//! | port | length | address | length | address ...
//! ```
//!
//! Only a host's first rank lists addresses. They come from its interfaces, never from its name.

use std::cmp::Reverse;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener};
use std::rc::Rc;
use std::time::Duration;

use boot::Error;
use boot::settings::Settings;
use sys::interfaces::{self, Address};

use crate::net::Roster;

/// The most that a host publishes. One that runs containers can have hundreds.
const MAX_ADDRESSES: usize = 16;
/// Every peer may call at several addresses while this rank is outside MPI, and the kernel spreads
/// callers unevenly over the sockets.
const PLACES_PER_PEER: usize = 8;

/// A rank before it knows where the others are.
pub struct Listener {
    pub(super) roster: Rc<Roster>,
    /// All on one port.
    pub(super) sockets: Vec<TcpListener>,
    port: u16,
    /// Every address of this host, whether it may be used or not.
    pub(super) own: Vec<Address>,
    /// Those that are published, best first.
    pub(super) offered: Vec<Address>,
    pub(super) timeout: Duration,
}

impl Listener {
    pub fn open(settings: &Settings, roster: &Rc<Roster>) -> Result<Listener, Error> {
        let (own, is_one_host) = (own_addresses()?, roster.hosts().len() == 1);
        let offered = offer(&own, settings, is_one_host)?;
        // Nothing outside the host need find a job that is within it.
        let sockets = listen(is_one_host.then_some(offered[0].ip), PLACES_PER_PEER * roster.size());
        let (port, sockets) = sockets
            .and_then(|sockets| Ok((sockets[0].local_addr()?.port(), sockets)))
            .map_err(|error| Error::new(format!("cannot listen for TCP connections: {error}")))?;
        let timeout = Duration::from_secs(settings.tcp_timeout_s as u64);
        Ok(Listener { roster: roster.clone(), sockets, port, own, offered, timeout })
    }

    pub fn card(&self) -> Vec<u8> {
        let me = self.roster.me();
        let mut card = self.port.to_le_bytes().to_vec();
        for address in self.offered.iter().filter(|_| self.roster.host(me).first == me) {
            match address.ip {
                IpAddr::V4(ip) => card.extend([4].into_iter().chain(ip.octets())),
                IpAddr::V6(ip) => card.extend([16].into_iter().chain(ip.octets())),
            }
        }
        card
    }

    /// Why other hosts are not told of this address, if they are not.
    pub fn objection(address: &Address, settings: &Settings) -> Option<&'static str> {
        let is_excluded = !settings.tcp_interfaces.allows(&address.interface, address.ip);
        flaw(address, false).or(is_excluded.then_some("VERBATIM_TCP_INTERFACES excludes it"))
    }
}

pub(super) fn own_addresses() -> Result<Vec<Address>, Error> {
    interfaces::addresses()
        .map_err(|error| Error::new(format!("cannot list the network interfaces: {error}")))
}

/// At `only`, or else at every address.
pub(super) fn listen(only: Option<IpAddr>, callers: usize) -> io::Result<Vec<TcpListener>> {
    let listen = |ip: IpAddr| sys::socket::listen(ip, callers);
    match only {
        Some(ip) => listen(ip),
        None => {
            listen(Ipv6Addr::UNSPECIFIED.into()).or_else(|_| listen(Ipv4Addr::UNSPECIFIED.into()))
        }
    }
}

/// The port and the addresses on a card.
pub(super) fn read_card(card: &[u8]) -> Option<(u16, Vec<IpAddr>)> {
    let (port, mut rest) = card.split_first_chunk()?;
    let mut addresses = Vec::new();
    while let Some((&len, after)) = rest.split_first() {
        let octets;
        (octets, rest) = after.split_at_checked(len.into())?;
        let v4 = <[u8; 4]>::try_from(octets).map(IpAddr::from);
        addresses.push(v4.or_else(|_| <[u8; 16]>::try_from(octets).map(IpAddr::from)).ok()?);
    }
    Some((u16::from_le_bytes(*port), addresses))
}

fn flaw(address: &Address, is_one_host: bool) -> Option<&'static str> {
    match address.ip {
        _ if !address.is_running => Some("the interface is down"),
        ip if ip.is_loopback() && !is_one_host => Some("it leads to this host alone"),
        // It means nothing without the dialer's own interface.
        IpAddr::V6(ip) if ip.is_unicast_link_local() => Some("it is link-local"),
        _ => None,
    }
}

/// At least one address.
pub(super) fn offer(
    own: &[Address],
    settings: &Settings,
    is_one_host: bool,
) -> Result<Vec<Address>, Error> {
    let wanted = &settings.tcp_interfaces;
    let could_serve = |address: &&Address| flaw(address, is_one_host).is_none();
    let usable: Vec<Address> = own.iter().filter(could_serve).cloned().collect();
    if usable.is_empty() {
        let error = Error::new("this host has no running interface at which ranks could reach it");
        return Err(error.with_help("bring one up, with an address that is not link-local"));
    }
    let mut offered = usable.clone();
    offered.retain(|address| wanted.allows(&address.interface, address.ip));
    if offered.is_empty() {
        let text = wanted.text();
        let error = Error::new(format!("VERBATIM_TCP_INTERFACES={text} leaves no interface here"));
        return Err(error.with_help(format!("choose among {}", list(&usable))));
    }
    offered.sort_by_cached_key(|Address { interface, ip, .. }| {
        (!ip.is_loopback(), Reverse(interfaces::speed(interface)), ip.is_ipv6())
    });
    offered.truncate(if is_one_host { 1 } else { MAX_ADDRESSES });
    Ok(offered)
}

/// Such as `eth0 10.0.0.1, ib0 fd00::1`.
pub(super) fn list(addresses: &[Address]) -> String {
    let named = addresses.iter().map(|address| format!("{} {}", address.interface, address.ip));
    named.collect::<Vec<_>>().join(", ")
}
