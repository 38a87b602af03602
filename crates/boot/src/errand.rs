//! What a process asks of its launcher for the sake of dynamic processes.
//!
//! A spawned job has an mpiexec of its own, which is to the parent's mpiexec as one more rank. So the
//! same errands go from a rank to its launcher, and from there to its *employer*.
//!
//! ```text
//! parent's root  -- Spawn -->  mpiexec  -- starts -->  verbatim spawn  -- starts -->  children
//!                <-- reply --           <-- Started --                 <-- Ready --   their rank 0
//! ```

pub type Bytes = Vec<u8>;
/// The error is a report for people.
pub type Reply = Result<Vec<Bytes>, String>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// The program, and then its arguments.
    pub words: Vec<Bytes>,
    pub maxprocs: usize,
    pub hints: Vec<(Bytes, Bytes)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spawn {
    pub commands: Vec<Command>,
    /// These three are the root's.
    pub environment: Vec<(Bytes, Bytes)>,
    pub directory: Bytes,
    pub host: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Errand {
    /// The reply is empty, or has the port that the service has already.
    Publish {
        service: Bytes,
        port: Bytes,
    },
    Unpublish {
        service: Bytes,
    },
    /// The reply is empty, or has the port.
    Lookup {
        service: Bytes,
    },
    /// The reply is that of `Started`.
    Spawn(Spawn),
    /// The rest get no reply. A spawned job awaits its parent at this port.
    Ready {
        port: Bytes,
    },
    /// It has met its parent.
    Attached,
    /// It has disconnected from it.
    Detached,
    /// The port, and then each command's number of processes in decimal.
    Started(Vec<Bytes>),
    Failed {
        status: u8,
        report: String,
        is_attached: bool,
    },
}

impl Command {
    pub fn hint(&self, key: &str) -> Option<&[u8]> {
        self.hints.iter().find(|hint| hint.0 == key.as_bytes()).map(|hint| &hint.1[..])
    }

    fn encode(&self) -> Bytes {
        pack([pack(&self.words), self.maxprocs.to_le_bytes().into(), pack_pairs(&self.hints)])
    }

    fn decode(bytes: &[u8]) -> Option<Command> {
        let [words, maxprocs, hints] = &unpack(bytes)?[..] else { return None };
        let words = unpack(words).filter(|words| !words.is_empty())?;
        let maxprocs = usize::from_le_bytes(maxprocs[..].try_into().ok()?);
        Some(Command { words, maxprocs, hints: unpack_pairs(hints)? })
    }
}

impl Errand {
    pub fn encode(&self) -> Bytes {
        let tagged = |kind: &str, fields: &[&[u8]]| pack([&[kind.as_bytes()], fields].concat());
        match self {
            Self::Publish { service, port } => tagged("publish", &[service, port]),
            Self::Unpublish { service } => tagged("unpublish", &[service]),
            Self::Lookup { service } => tagged("lookup", &[service]),
            Self::Spawn(Spawn { commands, environment, directory, host }) => {
                let commands = pack(commands.iter().map(Command::encode));
                tagged(
                    "spawn",
                    &[&commands, &pack_pairs(environment), directory, &host.to_le_bytes()],
                )
            }
            Self::Ready { port } => tagged("ready", &[port]),
            Self::Attached => tagged("attached", &[]),
            Self::Detached => tagged("detached", &[]),
            Self::Started(reply) => tagged("started", &[&pack(reply)]),
            Self::Failed { status, report, is_attached } => {
                tagged("failed", &[&[*status, u8::from(*is_attached)], report.as_bytes()])
            }
        }
    }

    pub fn decode(bytes: &[u8]) -> Option<Errand> {
        let items = unpack(bytes)?;
        let (kind, fields) = items.split_first()?;
        Some(match (&kind[..], fields) {
            (b"publish", [service, port]) => {
                Self::Publish { service: service.clone(), port: port.clone() }
            }
            (b"unpublish", [service]) => Self::Unpublish { service: service.clone() },
            (b"lookup", [service]) => Self::Lookup { service: service.clone() },
            (b"spawn", [commands, environment, directory, host]) => Self::Spawn(Spawn {
                commands: unpack(commands)?
                    .iter()
                    .map(|it| Command::decode(it))
                    .collect::<Option<_>>()?,
                environment: unpack_pairs(environment)?,
                directory: directory.clone(),
                host: u64::from_le_bytes(host[..].try_into().ok()?),
            }),
            (b"ready", [port]) => Self::Ready { port: port.clone() },
            (b"attached", []) => Self::Attached,
            (b"detached", []) => Self::Detached,
            (b"started", [reply]) => Self::Started(unpack(reply)?),
            (b"failed", [flags, report]) => {
                let [status, is_attached] = flags[..] else { return None };
                let report = String::from_utf8_lossy(report).into_owned();
                Self::Failed { status, report, is_attached: is_attached != 0 }
            }
            _ => return None,
        })
    }
}

pub fn encode_reply(reply: &Reply) -> Bytes {
    match reply {
        Ok(items) => [&[0], &pack(items)[..]].concat(),
        Err(report) => [&[1], report.as_bytes()].concat(),
    }
}

pub fn decode_reply(bytes: &[u8]) -> Option<Reply> {
    match bytes.split_first()? {
        (0, items) => unpack(items).map(Ok),
        (_, report) => Some(Err(String::from_utf8_lossy(report).into_owned())),
    }
}

/// Each item follows its length.
pub fn pack(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Bytes {
    let mut bytes = Vec::new();
    for item in items {
        bytes.extend((item.as_ref().len() as u32).to_le_bytes());
        bytes.extend(item.as_ref());
    }
    bytes
}

pub fn unpack(mut bytes: &[u8]) -> Option<Vec<Bytes>> {
    let mut items = Vec::new();
    while !bytes.is_empty() {
        let (len, mut rest) = bytes.split_first_chunk()?;
        items.push(rest.split_off(..u32::from_le_bytes(*len) as usize)?.to_vec());
        bytes = rest;
    }
    Some(items)
}

fn pack_pairs(pairs: &[(Bytes, Bytes)]) -> Bytes {
    pack(pairs.iter().flat_map(|(key, value)| [key, value]))
}

fn unpack_pairs(bytes: &[u8]) -> Option<Vec<(Bytes, Bytes)>> {
    Some(unpack(bytes)?.as_chunks().0.iter().map(|pair: &[_; 2]| pair.clone().into()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_errand_reads_back_and_part_of_one_does_not() {
        let pairs = vec![(b"wdir".to_vec(), vec![0xff]), (b"x".to_vec(), Vec::new())];
        let command =
            Command { words: vec![b"a".into(), vec![]], maxprocs: 3, hints: pairs.clone() };
        let (commands, directory) = (vec![command; 2], b"/".into());
        let spawn = Errand::Spawn(Spawn { commands, environment: pairs, directory, host: 7 });
        for errand in [spawn, Errand::Failed { status: 9, report: "no".into(), is_attached: true }]
        {
            let bytes = errand.encode();
            assert_eq!(Errand::decode(&bytes), Some(errand));
            assert!((0..bytes.len()).all(|len| Errand::decode(&bytes[..len]).is_none()));
        }
    }
}
