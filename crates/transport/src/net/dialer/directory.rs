//! Where every rank listens, and the order in which to try a host's addresses.

use std::net::{IpAddr, SocketAddr};

use proto::Peer;
use rustc_hash::FxHashMap;
use sys::interfaces::Address;

use super::listener::read_card;
use crate::net::Roster;

pub struct Directory {
    ports: Vec<u16>,
    /// These two are by a host's first rank.
    candidates: FxHashMap<Peer, Vec<IpAddr>>,
    proven: FxHashMap<Peer, IpAddr>,
}

impl Directory {
    /// Fails with the rank whose card cannot be read.
    pub fn new(roster: &Roster, own: &[Address], cards: &[&[u8]]) -> Result<Directory, Peer> {
        let (mut ports, mut candidates) = (Vec::new(), FxHashMap::default());
        for (peer, card) in (0..).map(Peer).zip(cards) {
            let (port, addresses) = read_card(card).ok_or(peer)?;
            ports.push(port);
            if peer == roster.host(roster.me()).first {
                candidates.insert(peer, addresses);
            } else if peer == roster.host(peer).first {
                candidates.insert(peer, order(addresses, own));
            }
        }
        Ok(Directory { ports, candidates, proven: FxHashMap::default() })
    }

    /// Best first.
    pub fn candidates(&self, roster: &Roster, peer: Peer) -> Vec<SocketAddr> {
        let ips = self.candidates[&roster.host(peer).first].iter();
        ips.map(|&ip| SocketAddr::new(ip, self.ports[peer.index()])).collect()
    }

    /// The address at which another rank of the peer's host has answered.
    pub fn proven(&self, roster: &Roster, peer: Peer) -> Option<SocketAddr> {
        let ip = self.proven.get(&roster.host(peer).first)?;
        Some(SocketAddr::new(*ip, self.ports[peer.index()]))
    }

    pub fn record_proven(&mut self, roster: &Roster, peer: Peer, ip: IpAddr) {
        self.proven.insert(roster.host(peer).first, ip);
    }
}

/// Puts neighbours before what needs a router, and otherwise keeps the other host's own order. An
/// address that this host has too, such as a container bridge's, would lead back here.
pub(super) fn order(mut theirs: Vec<IpAddr>, own: &[Address]) -> Vec<IpAddr> {
    theirs.retain(|&ip| own.iter().all(|address| address.ip != ip));
    theirs.sort_by_key(|&ip| !own.iter().any(|address| is_neighbour(address, ip)));
    theirs
}

fn is_neighbour(own: &Address, other: IpAddr) -> bool {
    let common = match (own.ip, other) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        _ => return false,
    };
    own.is_running && common >= own.prefix
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_come_first_and_our_own_addresses_not_at_all() {
        let ip = |text: &str| text.parse::<IpAddr>().unwrap();
        let own = [("172.17.0.1", 16), ("10.0.0.1", 24), ("fd00::1", 64)].map(|(text, prefix)| {
            Address { interface: String::new(), ip: ip(text), prefix, is_running: true }
        });
        let theirs = ["172.17.0.1", "10.0.1.2", "fd00::2", "10.0.0.2"].map(ip);
        assert_eq!(order(theirs.into(), &own), ["fd00::2", "10.0.0.2", "10.0.1.2"].map(ip));
    }
}
