//! How the ranks of a file or a window come to one conclusion, so that a call fails on all of them
//! or on none.

use coll::{Link, Reduce, message};
use data::{Basic, Buffer, Kernel, Operation, Plain};

use crate::constants::Class::{self, *};
use crate::{Error, ErrorCode, Result};

/// The classes that one rank can pass to another, by their place here.
#[rustfmt::skip]
const CLASSES: [Class; 26] = [
    Other, Access, Amode, Arg, BadFile, Conversion, FileExists, FileInUse, Info, Io, NoMem, NoSpace,
    NoSuchFile, NotSame, Quota, ReadOnly, Type, UnsupportedDatarep, UnsupportedOperation,
    ValueTooLarge, Count, Buffer, Size, Disp, RmaShared, InfoValue,
];

const NOBODY: u64 = u64::MAX;

struct Least(Kernel);

impl Reduce for Least {
    fn unit(&self) -> usize {
        self.0.unit()
    }

    fn commutative(&self) -> bool {
        true
    }

    fn combine(&self, out: Buffer<'_>, left: Buffer<'_>, right: Buffer<'_>) {
        self.0.combine(out, left, right);
    }
}

/// Fails on every rank if `mine` did on any. A rank with no error of its own gets the first rank's.
pub(crate) async fn all_succeed<T>(link: &impl Link, mine: Result<T>) -> Result<T> {
    least(link, mine.map(|value| (value, [0; 2]))).await.map(|(value, _)| value)
}

/// As [`all_succeed`], and fails too unless the argument `name` has one value on all ranks.
pub(crate) async fn all_give(link: &impl Link, name: &str, mine: Result<u64>) -> Result<()> {
    let ((), [low, not_high]) = least(link, mine.map(|value| ((), [value, !value]))).await?;
    if low == !not_high {
        return Ok(());
    }
    Err(Error::new(NotSame, format!("{name} differs between the ranks"))
        .help("the call is collective, and every rank must pass the same"))
}

/// As [`all_succeed`], and gives the least that any rank has of each number.
pub(crate) async fn least<T>(
    link: &impl Link,
    mine: Result<(T, [u64; 2])>,
) -> Result<(T, [u64; 2])> {
    let mut words = match &mine {
        Ok((_, [first, second])) => [NOBODY, *first, *second],
        Err(_) => [link.rank() as u64, 0, 0],
    };
    let op = Least(Kernel::new(Operation::Min, Basic::U64).expect("integers are ordered"));
    let view = Buffer::from_slice(&mut words);
    message::allreduce(link, &op, view, view).await;
    let [culprit, first, second] = words;
    if culprit == NOBODY {
        return mine.map(|(value, _)| (value, [first, second]));
    }
    let theirs = Box::pin(spread(link, culprit as usize, mine.as_ref().err())).await;
    mine.and(Err(theirs))
}

/// Tells every rank the error of `culprit`.
async fn spread(link: &impl Link, culprit: usize, mine: Option<&Error>) -> Error {
    let (class, mut text) = mine.map_or((0, Vec::new()), |error| {
        let class = CLASSES.iter().position(|class| ErrorCode::Class(*class) == error.code());
        let text = format!("{}\0{}", error.0.summary, error.0.help.as_deref().unwrap_or(""));
        (class.unwrap_or(0), text.into_bytes())
    });
    let mut head = [class, text.len()];
    message::bcast(link, Buffer::from_slice(&mut head), culprit).await;
    text.resize(head[1], 0);
    message::bcast(link, Buffer::from_slice(&mut text), culprit).await;
    let text = String::from_utf8_lossy(&text);
    let (summary, help) = text.rsplit_once('\0').unwrap_or_default();
    let error = Error::new(CLASSES[head[0]], summary)
        .detail(format!("this happened on rank {culprit} of the group, and fails them all"));
    if help.is_empty() { error } else { error.help(help) }
}

/// The words of rank 0.
pub(crate) async fn from_first<T: Plain, const N: usize>(
    link: &impl Link,
    mut words: [T; N],
) -> [T; N] {
    message::bcast(link, Buffer::from_slice(&mut words), 0).await;
    words
}

/// The words of each rank.
pub(crate) async fn from_each<T: Plain, const N: usize>(
    link: &impl Link,
    mut mine: [T; N],
) -> Vec<[T; N]> {
    let mut all = vec![mine; link.size()];
    let (send, receive) =
        (Buffer::from_slice(&mut mine), Buffer::from_slice(all.as_flattened_mut()));
    message::allgather(link, send, receive).await;
    all
}
