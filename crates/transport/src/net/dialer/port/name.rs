//! A port's name. It has nothing that a shell would touch.
//!
//! ```text
//! verbatim/PORT/ADDRESS,ADDRESS.../HOST/TOKEN/CHECK
//! ```
//!
//! The check lets a garbled name be refused before anything is dialled.

use std::net::IpAddr;
use std::{fmt, io};

use sha2::{Digest, Sha256};

use crate::net::Secret;

/// Keeps the name within the 255 bytes that every ABI has room for.
const ADDRESS_BYTES: usize = 170;

#[derive(Debug, PartialEq, Eq)]
pub struct Address {
    pub port: u16,
    /// Best first.
    pub ips: Vec<IpAddr>,
    host: u64,
    token: u128,
}

impl Address {
    /// Of a new port on this host.
    pub fn new(port: u16, ips: impl Iterator<Item = IpAddr>) -> io::Result<Address> {
        let mut used = 0;
        let fits = |ip: &IpAddr| {
            used += ip.to_string().len() + 1;
            used <= ADDRESS_BYTES
        };
        let (host, token) = (sys::host::identity()?.digest(), sys::host::random_u128()?);
        Ok(Address { port, ips: ips.take_while(fits).collect(), host, token })
    }

    pub fn parse(name: &[u8]) -> Option<Address> {
        let name = str::from_utf8(name).ok()?;
        let [_, port, ips, host, token, _] = *name.split('/').collect::<Vec<_>>() else {
            return None;
        };
        let address = Address {
            port: port.parse().ok()?,
            ips: ips.split(',').map(|ip| ip.parse().ok()).collect::<Option<_>>()?,
            host: u64::from_str_radix(host, 16).ok()?,
            token: u128::from_str_radix(token, 16).ok()?,
        };
        (address.to_string() == name).then_some(address)
    }

    pub fn is_on_this_host(&self) -> bool {
        sys::host::identity().is_ok_and(|identity| identity.digest() == self.host)
    }

    pub fn token(&self) -> Secret {
        Secret(Sha256::digest(self.token.to_le_bytes()).into())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Address { port, ips, host, token } = self;
        let ips = Vec::from_iter(ips.iter().map(IpAddr::to_string)).join(",");
        let text = format!("verbatim/{port}/{ips}/{host:016x}/{token:032x}");
        let digest = Sha256::digest(&text);
        write!(f, "{text}/{:08x}", u32::from_le_bytes([digest[0], digest[1], digest[2], digest[3]]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_fits_reads_back_and_shows_any_change() {
        let ips = (0..16).map(|last| IpAddr::from([0xfd00, 9, 9, 9, 0xffff, 0xffff, 0xffff, last]));
        let address = Address::new(u16::MAX, ips).unwrap();
        let name = address.to_string().into_bytes();
        assert!((200..256).contains(&name.len()));
        assert_eq!(Address::parse(&name), Some(address));
        for index in 0..name.len() {
            let mut garbled = name.clone();
            garbled[index] ^= 1;
            assert_eq!((Address::parse(&garbled), Address::parse(&name[..index])), (None, None));
        }
    }
}
