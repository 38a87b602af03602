//! What two ranks say over their side channel: lines of words.

use std::fmt;
use std::net::{Ipv6Addr, SocketAddr};
use std::str::{FromStr, SplitWhitespace};

use sys::verbs::{Gid, Mtu, Remote};

use crate::verbs::MAX_RAILS;
use crate::verbs::link::Reception;
use crate::verbs::rail::Address;
use crate::verbs::ring::Seal;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    /// Each side's first.
    Hello(Hello),
    /// The answer to that: we can receive. With XRC it names the receiver made for the sender.
    Ready(Option<u32>),
    /// Another rank of your domain answered first, so that receiver can go.
    Unused,
    /// Our call through rdma_cm failed. Say `Ready` when you can take another.
    Again,
    /// We have accepted your call through rdma_cm.
    Accepted,
    /// Our connection has failed. We would make another on this port, and say nothing more until you
    /// have said the same.
    Restart(u8),
    /// We have finalised, and all that we sent has arrived.
    Goodbye,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hello {
    pub reception: Reception,
    /// The number of the first packet on each of our queue pairs.
    pub first_packet: u32,
    /// Where rdma_cm reaches us, and the random ticket that you show there.
    pub door: Option<(SocketAddr, u128)>,
    /// Each port, with the queue pair there that is to be connected to you.
    pub ports: Vec<(Address, Option<u32>)>,
}

const ABSENT: &str = "-";

struct Maybe<T>(Option<T>);

impl<T: fmt::Display> fmt::Display for Maybe<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(value) => value.fmt(f),
            None => f.write_str(ABSENT),
        }
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Hello { reception, first_packet, door, ports } = match self {
            Record::Hello(hello) => hello,
            Record::Ready(receiver) => return write!(f, "ready {}", Maybe(*receiver)),
            Record::Unused => return f.write_str("unused"),
            Record::Again => return f.write_str("again"),
            Record::Accepted => return f.write_str("accepted"),
            Record::Restart(rail) => return write!(f, "restart {rail}"),
            Record::Goodbye => return f.write_str("goodbye"),
        };
        let Reception { exposed: Remote { address, key }, window, seal, xrc_queue } = reception;
        let hashed = *seal == Seal::Hash;
        write!(f, "hello {address} {key} {window} {hashed} {xrc_queue} {first_packet}")?;
        write!(f, " {} {}", Maybe(door.map(|it| it.0)), Maybe(door.map(|it| it.1)))?;
        for (Address { lid, gid, mtu, global }, pair) in ports {
            write!(f, " {lid} {gid} {} {global} {}", mtu.bytes(), Maybe(*pair))?;
        }
        Ok(())
    }
}

struct Words<'a>(SplitWhitespace<'a>);

impl Words<'_> {
    fn next<T: FromStr>(&mut self) -> Option<T> {
        self.0.next()?.parse().ok()
    }

    fn maybe<T: FromStr>(&mut self) -> Option<Option<T>> {
        match self.0.next()? {
            ABSENT => Some(None),
            word => word.parse().ok().map(Some),
        }
    }

    fn are_over(&self) -> bool {
        self.0.clone().next().is_none()
    }
}

impl Record {
    pub fn parse(line: &[u8]) -> Option<Record> {
        let mut words = Words(str::from_utf8(line).ok()?.split_whitespace());
        let record = match words.0.next()? {
            "hello" => Record::Hello(Hello::parse(&mut words)?),
            "ready" => Record::Ready(words.maybe()?),
            "unused" => Record::Unused,
            "again" => Record::Again,
            "accepted" => Record::Accepted,
            "restart" => Record::Restart(words.next()?),
            "goodbye" => Record::Goodbye,
            _ => return None,
        };
        words.are_over().then_some(record)
    }
}

impl Hello {
    fn parse(words: &mut Words<'_>) -> Option<Hello> {
        let reception = Reception {
            exposed: Remote { address: words.next()?, key: words.next()? },
            window: words.next().filter(|window: &u16| window.is_power_of_two())?.into(),
            seal: if words.next()? { Seal::Hash } else { Seal::Mark },
            xrc_queue: words.next()?,
        };
        let (first_packet, door) = (words.next()?, words.maybe()?.zip(words.maybe()?));
        let mut ports = Vec::new();
        while ports.is_empty() || ports.len() < MAX_RAILS && !words.are_over() {
            let address = Address {
                lid: words.next()?,
                gid: Gid(words.next::<Ipv6Addr>()?.octets()),
                mtu: Mtu::at_most(words.next()?),
                global: words.next()?,
            };
            ports.push((address, words.maybe()?));
        }
        Some(Hello { reception, first_packet, door, ports })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HELLO: &str = "hello 4096 7 64 true 0 99 [fd00::1]:40000 12345 3 fe80::2 4096 false 17 \
        0 ::ffff:192.0.2.1 1024 true -";

    #[test]
    fn records_read_back_as_written() {
        for line in [HELLO, "ready 5", "ready -", "unused", "again", "restart 1", "goodbye"] {
            assert_eq!(Record::parse(line.as_bytes()).unwrap().to_string(), line);
        }
    }

    #[test]
    fn nonsense_is_no_record() {
        let (no_window, no_port) = (HELLO.replace(" 64 ", " 0 "), "hello 1 2 4 true 0 0 - -");
        for line in ["", "ready", "ready x", "goodbye now", &HELLO[..80], &no_window, no_port] {
            assert_eq!(Record::parse(line.as_bytes()), None, "{line}");
        }
    }
}
