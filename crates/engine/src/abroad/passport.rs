//! What a process tells the others whenever two groups meet.

use boot::Error;
use sys::host::Identity;

use super::{JobId, Name};
use crate::NodeId;
use crate::card::{Reader, VERSION, Writer};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Passport {
    pub name: Name,
    pub job_size: u32,
    /// Within its job.
    pub node: NodeId,
    pub host: String,
    pub identity: Identity,
    /// As on a card.
    pub cpus: Vec<(usize, usize)>,
}

impl Passport {
    pub fn encode(&self) -> Vec<u8> {
        let Passport { name, job_size, node, identity, .. } = *self;
        let mut writer = Writer(Vec::new());
        writer.bytes(VERSION.as_bytes());
        writer.bytes(self.host.as_bytes());
        let ids = [name.job.0, identity.boot, identity.network_namespace.into()];
        let place = [name.rank, job_size, node.0].map(u128::from);
        let cpus = self.cpus.iter().flat_map(|&(first, count)| [first as u128, count as u128]);
        ids.into_iter().chain(place).chain(cpus).for_each(|number| writer.number(number));
        writer.0
    }

    pub fn decode(bytes: &[u8]) -> Result<Passport, Error> {
        let mut reader = Reader(bytes);
        let (version, host) = reader.text().zip(reader.text()).ok_or_else(garbled)?;
        if version != VERSION {
            let message = format!("a process on {host} has Verbatim {version}, not {VERSION}");
            return Err(Error::new(message).with_help("run both jobs with the same version"));
        }
        Passport::read_rest(host, reader).ok_or_else(garbled)
    }

    fn read_rest(host: String, mut reader: Reader<'_>) -> Option<Passport> {
        let job = JobId(reader.number()?);
        let identity = Identity { boot: reader.number()?, network_namespace: reader.number()? };
        let (rank, job_size, node) = (reader.number()?, reader.number()?, reader.number()?);
        let (name, cpus) = (Name { job, rank }, reader.runs()?);
        let passport = Passport { name, job_size, node: NodeId(node), host, identity, cpus };
        (rank < job_size && node < job_size).then_some(passport)
    }
}

pub fn garbled() -> Error {
    Error::new("the other group sent data that cannot be read")
        .with_help("make sure that both groups make the same call, with the same Verbatim")
}
