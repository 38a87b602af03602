//! Two groups that share no communicator make one, over a line between their leaders.
//!
//! In each round, a group gathers what its ranks say, the leaders swap that, and each tells its
//! group. If the line fails, the leader tells them the error, so nobody is left waiting.

use std::rc::Rc;

use boot::errand::{Bytes, pack, unpack};
use coll::{Link, message};
use data::Buffer;
use engine::{Secret, Terms};

use super::Comm;
use super::roll::{Entry, Ids, Roll};
use crate::constants::{COMM_SELF, Class};
use crate::dynamic::Ties;
use crate::{Error, ErrorCode, Handle, Mpi, Result, call};

/// Those that a leader's error keeps on its way to the group. Any other becomes the first.
const CLASSES: [Class; 9] = [
    Class::Other,
    Class::Arg,
    Class::Comm,
    Class::Group,
    Class::Info,
    Class::InfoValue,
    Class::Port,
    Class::Rank,
    Class::Spawn,
];

/// A leader's way to the other leader.
pub(crate) trait Line {
    fn swap(&mut self, mine: Bytes) -> Result<Bytes>;

    /// What only the two leaders know. It hides the secret of a new network from the line.
    fn key(&self) -> Secret {
        Secret([0; _])
    }
}

struct Parley<'a, L> {
    mpi: &'static Mpi,
    comm: &'a Rc<Comm>,
    leader: usize,
    line: Option<Result<L>>,
}

/// What each rank has said in a round.
struct Round {
    ours: Vec<Bytes>,
    theirs: Vec<Bytes>,
    terms: Terms,
}

/// The intercommunicator between `comm` and the group at the other end of the line, which the
/// leader alone has. Failures to reach that group have the class `class`.
pub(crate) fn introduce(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    (leader, line): (usize, Option<Result<impl Line>>),
    class: Class,
) -> Result<Handle> {
    let (engine, ids) = (mpi.engine(), Ids::inter(mpi));
    let mut parley = Parley { mpi, comm, leader, line };
    let Round { ours, theirs, terms } =
        parley.round(&[ids.entry().to_bytes(), engine.passport()].concat())?;
    let parts = ours.iter().chain(&theirs).map(|said| said.split_at_checked(Entry::BYTES));
    let (entries, passports): (Vec<_>, Vec<_>) =
        parts.collect::<Option<_>>().ok_or_else(garbled)?;
    let guests = engine.admit(&passports).map_err(|why| Error::from_boot(class, &why))?;
    let _held = Ties::adopt(mpi, guests.peers.clone());

    let entry = |(bytes, &peer)| Entry::from_bytes(peer, bytes);
    let mut local: Vec<_> = entries.into_iter().zip(&*guests.peers).map(entry).collect();
    let (remote, group) = (local.split_off(ours.len()), comm.group());
    if let Some(rank) = remote.iter().find_map(|entry| group.rank_of(entry.peer)) {
        let summary = format!("rank {rank} of {} is in both groups", comm.label());
        return Err(Error::new(Class::Comm, summary)
            .help("the groups of an intercommunicator must be disjoint"));
    }
    let mut exchange = |mine: &[u8]| match parley.round(mine) {
        Ok(Round { ours, theirs, .. }) if theirs.len() == remote.len() => {
            Ok([ours, theirs].concat())
        }
        outcome => Err(boot::Error::new(outcome.err().unwrap_or_else(garbled).0.summary)),
    };
    engine.meet(&guests, terms, &mut exchange).map_err(|why| Error::from_boot(class, &why))?;
    ids.connect(&Roll { local, remote: Some(remote) }, comm).register(mpi, comm)
}

impl<L: Line> Parley<'_, L> {
    fn round(&mut self, mine: &[u8]) -> Result<Round> {
        let (mpi, comm) = (self.mpi, self.comm);
        let ours = call::blocking(mpi, comm, async |call| gather(&call.link(), None, mine).await)?;
        let heard =
            self.line.as_mut().map(|line| swap(line.as_mut().map_err(|it| it.clone())?, &ours));
        let heard = announce(mpi, comm, self.leader, heard)?;
        let (secret, rest) = heard.split_first_chunk().ok_or_else(garbled)?;
        let (number, theirs) = rest.split_first_chunk().ok_or_else(garbled)?;
        let theirs = unpack(theirs).filter(|theirs| !theirs.is_empty()).ok_or_else(garbled)?;
        let terms = Terms { secret: Secret(*secret), number: u64::from_le_bytes(*number) };
        Ok(Round { ours, theirs, terms })
    }
}

/// Each leader puts random bytes first, and the two together are the terms.
fn swap(line: &mut impl Line, ours: &[Bytes]) -> Result<Bytes> {
    let draws = [(); 3].map(|()| sys::host::random_u128().map(u128::to_le_bytes));
    let draws: Vec<_> = draws
        .into_iter()
        .collect::<std::io::Result<_>>()
        .map_err(|error| Error::new(Class::Other, format!("cannot get random bytes: {error}")))?;
    let share = &draws.as_flattened()[..size_of::<Secret>() + size_of::<u64>()];
    let mut heard = line.swap([share, &pack(ours)].concat())?;
    for mask in [share, &line.key().0] {
        heard.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
    }
    Ok(heard)
}

/// Gives every rank what the leader alone has, be it an error.
pub(crate) fn announce(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    leader: usize,
    news: Option<Result<Bytes>>,
) -> Result<Bytes> {
    let mut bytes = match &news {
        None => Vec::new(),
        Some(Ok(news)) => pack([news]),
        Some(Err(Error(report))) => {
            let class = CLASSES.iter().position(|&class| report.code == ErrorCode::Class(class));
            let [detail, help] =
                [&report.detail, &report.help].map(|it| it.as_deref().unwrap_or(""));
            let texts = [&*report.summary, detail, help].map(str::as_bytes);
            pack([&[class.unwrap_or(0) as u8][..]].into_iter().chain(texts))
        }
    };
    call::blocking(mpi, comm, async |call| {
        let mut len = [bytes.len()];
        message::bcast(&call.link(), Buffer::from_slice(&mut len), leader).await;
        bytes.resize(len[0], 0);
        message::bcast(&call.link(), Buffer::from_slice(&mut bytes), leader).await;
    })?;
    news.unwrap_or_else(|| match &mut unpack(&bytes).unwrap_or_default()[..] {
        [news] => Ok(std::mem::take(news)),
        [class, summary, detail, help] => {
            let text =
                |it: &[u8]| (!it.is_empty()).then(|| String::from_utf8_lossy(it).into_owned());
            let summary = format!("on rank {leader}, {}", String::from_utf8_lossy(summary));
            let mut error = Error::new(CLASSES[usize::from(class[0])], summary);
            (error.0.detail, error.0.help) = (text(detail), text(help));
            Err(error)
        }
        _ => Err(garbled()),
    })
}

/// The bytes, of any length, of each rank of `local`; or with `remote`, of each of the other group.
pub(crate) async fn gather<L: Link>(local: &L, remote: Option<&L>, mine: &[u8]) -> Vec<Bytes> {
    let (mut len, mut mine) = ([mine.len()], mine.to_vec());
    let mut lens = vec![0_usize; remote.unwrap_or(local).size()];
    let (send, receive) = (Buffer::from_slice(&mut len), Buffer::from_slice(&mut lens));
    match remote {
        None => message::allgather(local, send, receive).await,
        Some(remote) => message::inter::allgather(local, remote, send, receive).await,
    }
    let mut all: Vec<Bytes> = lens.into_iter().map(|len| vec![0; len]).collect();
    let places: Vec<_> = all.iter_mut().map(|bytes| Buffer::from_slice(bytes)).collect();
    let (send, receive) = (Buffer::from_slice(&mut mine), |rank: usize| places[rank]);
    match remote {
        None => message::allgatherv(local, send, receive).await,
        Some(remote) => message::inter::allgatherv(local, remote, send, receive).await,
    }
    all
}

/// A communicator of this process alone, for a call that is given none.
pub(crate) fn own(mpi: &'static Mpi) -> Rc<Comm> {
    mpi.comms.get("comm", COMM_SELF).unwrap_or_else(|_| Rc::new(Comm::alone(mpi)))
}

fn garbled() -> Error {
    Error::new(Class::Other, "the other group sent data that cannot be read")
        .help("make sure that both groups make the same call, with the same Verbatim")
}
