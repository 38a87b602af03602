//! One mention of a host, in a list or a file: `[USER@]HOST[:SLOTS]`.

use std::net::{IpAddr, Ipv6Addr};

use boot::Error;
use serde::{Deserialize, Serialize};

use crate::options::MAX_RANKS;

/// How to reach a host. Neither name can be taken for an option, or means anything to a shell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Login {
    pub name: String,
    pub user: Option<String>,
    pub port: Option<u16>,
}

/// How many ranks a host takes before the next host's turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slots {
    Count(usize),
    /// As many as it turns out to have CPUs for.
    Cpus,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Entry {
    pub login: Login,
    pub slots: Option<Slots>,
    pub max_slots: Option<usize>,
}

impl Entry {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let (user, rest) = match text.rsplit_once('@') {
            Some((user, rest)) => (Some(user_name(user)?), rest),
            None => (None, text),
        };
        let bracketed = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let (name, slots) = match bracketed {
            Some((address, "")) => (address, None),
            Some((address, after)) if after.starts_with(':') => (address, Some(&after[1..])),
            _ if is_ipv6(rest) => (rest, None),
            _ => rest.rsplit_once(':').map_or((rest, None), |(name, slots)| (name, Some(slots))),
        };
        let login = Login { name: host_name(name)?, user, port: None };
        Ok(Self { login, slots: slots.map(Slots::parse).transpose()?, max_slots: None })
    }

    /// Reads a list such as `node0:4,node1`.
    pub fn parse_list(list: &str) -> Result<Vec<Self>, Error> {
        let entries = list.split(',').map(str::trim).filter(|entry| !entry.is_empty());
        let entries: Vec<_> = entries.map(Self::parse).collect::<Result<_, _>>()?;
        if entries.is_empty() {
            return Err(Error::new(format!("the host list {list:?} names no host")));
        }
        Ok(entries)
    }
}

impl Slots {
    pub(super) fn parse(text: &str) -> Result<Self, Error> {
        if text == "*" || text.eq_ignore_ascii_case("auto") {
            return Ok(Self::Cpus);
        }
        slot_count(text).map(Self::Count)
    }
}

pub(super) fn slot_count(text: &str) -> Result<usize, Error> {
    text.parse().ok().filter(|&count| count <= MAX_RANKS).ok_or_else(|| {
        Error::new(format!("a slot count must be a number up to {MAX_RANKS}, not {text:?}"))
    })
}

/// The limit of the DNS.
const MAX_NAME_BYTES: usize = 255;

pub(super) fn host_name(text: &str) -> Result<String, Error> {
    if text.len() <= MAX_NAME_BYTES && (is_word(text, "._-") || is_ipv6(text)) {
        return Ok(text.into());
    }
    Err(Error::new(format!("{text:?} is not a host name")).with_help(
        "write a name or an address, with any slots after a colon: node1, node1:4, [fd00::1]:4",
    ))
}

pub(super) fn user_name(text: &str) -> Result<String, Error> {
    if is_word(text, "._-@") {
        return Ok(text.into());
    }
    Err(Error::new(format!("{text:?} is not a user name")))
}

fn is_word(text: &str, punctuation: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// A link-local address names its interface: `fe80::1%eth0`.
fn is_ipv6(text: &str) -> bool {
    let (address, zone) = text.split_once('%').unwrap_or((text, "0"));
    address.parse::<Ipv6Addr>().is_ok() && is_word(zone, "._-")
}

/// Whether two names are of one host. Either may be the other with its domain left off.
pub(super) fn same_name(a: &str, b: &str) -> bool {
    let shortens = |short: &str, long: &str| {
        long.split_once('.').is_some_and(|(first, _)| first.eq_ignore_ascii_case(short))
            && long.parse::<IpAddr>().is_err()
    };
    a.eq_ignore_ascii_case(b) || shortens(a, b) || shortens(b, a)
}
