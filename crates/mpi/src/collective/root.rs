//! The `root` argument, and the part that it gives this rank.

use coll::message::inter;

use crate::comm::Comm;
use crate::constants::Class;
use crate::{Error, Integer, Result};

#[derive(Clone, Copy)]
pub(crate) enum Root {
    /// A rank of an intracommunicator.
    Within(usize),
    Between(inter::Root),
    /// Another rank of this group of an intercommunicator: this one has nothing to do.
    Elsewhere,
}

impl Root {
    #[inline(always)]
    pub fn check(root: Integer, comm: &Comm) -> Result<Root> {
        let is_rank = |rank| (0..comm.channel.size() as i64).contains(&rank);
        match (root, comm.local.is_some()) {
            (Integer::Plain(rank), false) if is_rank(rank) => Ok(Root::Within(rank as usize)),
            (Integer::Plain(rank), true) if is_rank(rank) => {
                Ok(Root::Between(inter::Root::Remote(rank as usize)))
            }
            (Integer::Root, true) => Ok(Root::Between(inter::Root::Here)),
            (Integer::ProcNull, true) => Ok(Root::Elsewhere),
            _ => Err(refusal(root, comm)),
        }
    }

    #[inline(always)]
    pub fn is_me(self, comm: &Comm) -> bool {
        match self {
            Root::Within(rank) => rank == comm.channel.rank(),
            Root::Between(root) => root == inter::Root::Here,
            Root::Elsewhere => false,
        }
    }

    /// Whether this rank is one of those whose data goes to the root, or comes from it.
    #[inline(always)]
    pub fn serves_me(self) -> bool {
        matches!(self, Root::Within(_) | Root::Between(inter::Root::Remote(_)))
    }
}

#[cold]
#[inline(never)]
fn refusal(root: Integer, comm: &Comm) -> Error {
    let (label, last) = (comm.label(), comm.channel.size() - 1);
    let error =
        |what| Error::new(Class::Root, format!("root is {root}, which is not a rank of {what}"));
    if comm.local.is_none() {
        return error(label).help(format!("pass a rank from 0 to {last}, the same on every rank"));
    }
    error(format!("the remote group of {label}")).help(format!(
        "pass MPI_ROOT at the root, MPI_PROC_NULL in the rest of its group, and the root's rank \
         (0 to {last}) in the other group"
    ))
}
