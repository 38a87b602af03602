//! What each rank tells all others at the start. There may be thousands, so it is short.
//!
//! Numbers take seven bits a byte, lowest first. Text follows its length. The version comes first,
//! so that every release can read that much of every other's card.

use boot::settings::NetworkName;
use sys::host::Identity;
use transport::net::Secret;
use transport::shm::Contact;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Card {
    pub host: String,
    pub identity: Identity,
    pub shm: bool,
    pub reliable: bool,
    pub network: NetworkName,
    pub check: bool,
    pub contact: Contact,
    pub rings: usize,
    pub boards: usize,
    /// The bytes of its second-level cache are 2 to this power, or up to twice that.
    pub cache_order: u8,
    /// The processor package of its first CPU.
    pub package: u16,
    pub expects_gpu: bool,
    /// CPUs' worth of time that its cgroup allows.
    pub quota: Option<usize>,
    /// Runs of CPUs that it may use: the first, and how many.
    pub cpus: Vec<(usize, usize)>,
    /// Rank 0 alone gives one.
    pub secret: Option<Secret>,
}

pub enum Unreadable {
    OtherVersion { version: String, host: String },
    Garbled,
}

/// `cpus` ascend.
pub fn runs(cpus: &[usize]) -> Vec<(usize, usize)> {
    cpus.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run.len())).collect()
}

impl Card {
    pub fn encode(&self) -> Vec<u8> {
        let Card { identity, contact, .. } = self;
        let mut writer = Writer(Vec::new());
        writer.bytes(VERSION.as_bytes());
        writer.bytes(self.host.as_bytes());
        writer.bytes(self.secret.as_ref().map_or(&[], |secret| &secret.0));
        writer.number(self.check.into());
        for number in [identity.boot, identity.network_namespace.into(), contact.token] {
            writer.number(number);
        }
        writer.number(self.expects_gpu.into());
        writer.number(self.cache_order.into());
        writer.number(self.package.into());
        let settings =
            [self.shm.into(), self.reliable.into(), self.network as usize, self.rings, self.boards];
        let process = [contact.pid as usize, contact.token_address, self.quota.unwrap_or(0)];
        let cpus = self.cpus.iter().flat_map(|&(first, count)| [first, count]);
        for number in settings.into_iter().chain(process).chain(cpus) {
            writer.number(number as u128);
        }
        writer.0
    }

    pub fn decode(bytes: &[u8]) -> Result<Card, Unreadable> {
        let mut reader = Reader(bytes);
        let (version, host) = reader.text().zip(reader.text()).ok_or(Unreadable::Garbled)?;
        if version != VERSION {
            return Err(Unreadable::OtherVersion { version, host });
        }
        Card::read_rest(host, reader).ok_or(Unreadable::Garbled)
    }

    fn read_rest(host: String, mut reader: Reader<'_>) -> Option<Card> {
        let secret = reader.bytes()?.try_into().ok().map(Secret);
        let check = reader.number::<u8>()? != 0;
        let identity = Identity { boot: reader.number()?, network_namespace: reader.number()? };
        let token = reader.number()?;
        let expects_gpu = reader.number::<u8>()? != 0;
        let cache_order = reader.number().filter(|&order| u32::from(order) < usize::BITS)?;
        let package = reader.number()?;
        let [shm, reliable, network]: [u8; 3] =
            [reader.number()?, reader.number()?, reader.number()?];
        let &(_, network) = NetworkName::ALL.iter().find(|(_, name)| *name as u8 == network)?;
        let (rings, boards) = (reader.number()?, reader.number()?);
        let contact = Contact { pid: reader.number()?, token, token_address: reader.number()? };
        let quota = Some(reader.number()?).filter(|&quota| quota != 0);
        let (cpus, shm, reliable) = (reader.runs()?, shm != 0, reliable != 0);
        Some(Card {
            host,
            identity,
            shm,
            reliable,
            network,
            check,
            contact,
            rings,
            boards,
            cache_order,
            package,
            expects_gpu,
            quota,
            cpus,
            secret,
        })
    }
}

const MORE: u8 = 0x80;

pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn number(&mut self, mut number: u128) {
        while number >= MORE.into() {
            self.0.push(number as u8 | MORE);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u128);
        self.0.extend(bytes);
    }
}

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn number<T: TryFrom<u128>>(&mut self) -> Option<T> {
        let last = self.0.iter().position(|byte| byte & MORE == 0)?;
        let digits = self.0.split_off(..=last)?.iter().rev();
        digits.fold(0, |number, digit| number << 7 | u128::from(digit & !MORE)).try_into().ok()
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let len: usize = self.number()?;
        self.0.split_off(..len)
    }

    pub fn text(&mut self) -> Option<String> {
        Some(str::from_utf8(self.bytes()?).ok()?.into())
    }

    /// Runs of CPUs, up to the end.
    pub fn runs(&mut self) -> Option<Vec<(usize, usize)>> {
        let mut runs = Vec::new();
        while !self.0.is_empty() {
            runs.push((self.number::<u16>()?.into(), self.number::<u16>()?.into()));
        }
        Some(runs)
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn card(boot: u128, network_namespace: u64, cpus: &[usize]) -> Card {
        Card {
            host: format!("host{boot}"),
            identity: Identity { boot, network_namespace },
            shm: true,
            reliable: false,
            network: NetworkName::Tcp,
            check: false,
            contact: Contact { pid: 4_000_000, token: u128::MAX, token_address: 1 << 46 },
            rings: 16,
            boards: 0,
            cache_order: 20,
            package: 1,
            expects_gpu: true,
            quota: None,
            cpus: runs(cpus),
            secret: None,
        }
    }

    #[test]
    fn a_card_is_short_and_reads_back() {
        let cpus: Vec<_> = (0..256).chain([300]).collect();
        let mut card = card(u128::MAX, 4_026_531_840, &cpus);
        card.host = "node0123".into();
        assert!(card.encode().len() < 100);
        (card.secret, card.quota) = (Some(Secret([7; 32])), Some(3));
        let bytes = card.encode();
        assert_eq!(Card::decode(&bytes).ok(), Some(card.clone()));
        for len in 0..bytes.len() {
            assert_ne!(Card::decode(&bytes[..len]).ok(), Some(card.clone()));
        }
    }

    #[test]
    fn another_release_is_recognised() {
        let Err(Unreadable::OtherVersion { version, host }) = Card::decode(b"\x039.9\x02n1?")
        else {
            panic!("the version was not read");
        };
        assert_eq!((version.as_str(), host.as_str()), ("9.9", "n1"));
    }
}
