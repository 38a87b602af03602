//! Groups: ordered sets of peers, which never change. No operation here communicates.
//!
//! A group shares its list with the communicator that it came from. Every empty group is
//! `MPI_GROUP_EMPTY`.

mod select;

pub use select::{group_excl, group_incl, group_range_excl, group_range_incl};

use std::cell::OnceCell;
use std::rc::Rc;

use engine::Peer;
use rustc_hash::FxHashMap;

use crate::constants::{Class, Comparison, GROUP_EMPTY, GROUP_NULL};
use crate::session::Session;
use crate::{Error, Handle, Integer, Mpi, Result};

pub struct Group {
    /// The one that it derives from, if not from the world model.
    pub(crate) session: Option<Rc<Session>>,
    peers: Rc<[Peer]>,
    /// This process's rank, if it is a member.
    rank: Option<usize>,
    /// The inverse of `peers`, built on the first search, so that later ones take constant time.
    ranks: OnceCell<FxHashMap<Peer, usize>>,
}

impl Group {
    pub(crate) fn new(peers: Rc<[Peer]>, rank: Option<usize>) -> Group {
        Group { session: None, peers, rank, ranks: OnceCell::new() }
    }

    pub(crate) fn of(self, session: Option<Rc<Session>>) -> Group {
        Group { session, ..self }
    }

    pub(crate) fn register(self, mpi: &Mpi) -> Result<Handle> {
        if self.peers.is_empty() { Ok(GROUP_EMPTY) } else { mpi.groups.insert(Rc::new(self)) }
    }

    pub(crate) fn peers(&self) -> &[Peer] {
        &self.peers
    }

    pub(crate) fn shared_peers(&self) -> Rc<[Peer]> {
        self.peers.clone()
    }

    pub(crate) fn rank(&self) -> Option<usize> {
        self.rank
    }

    pub(crate) fn rank_of(&self, peer: Peer) -> Option<usize> {
        let ranks = self.ranks.get_or_init(|| self.peers.iter().copied().zip(0..).collect());
        ranks.get(&peer).copied()
    }

    fn contains(&self, peer: Peer) -> bool {
        self.rank_of(peer).is_some()
    }

    fn members(&self) -> impl Iterator<Item = Peer> {
        self.peers.iter().copied()
    }

    /// Checks a rank that comes from item `index` of the argument called `name`.
    fn check_rank(&self, name: &str, index: usize, rank: i64) -> Result<usize> {
        let size = self.peers.len();
        usize::try_from(rank).ok().filter(|&rank| rank < size).ok_or_else(|| {
            let summary = format!("{name}[{index}] names rank {rank}, which is not in the group");
            Error::new(Class::Rank, summary).detail(match size {
                0 => "the group is empty".into(),
                _ => format!("the group's ranks are 0 to {}", size - 1),
            })
        })
    }
}

pub(crate) fn predefine(mpi: &Mpi) {
    mpi.groups.predefine(GROUP_EMPTY, Rc::new(Group::new(Rc::new([]), None)));
}

/// Makes a group of `peers`, which are distinct.
pub(crate) fn create(
    mpi: &Mpi,
    session: Option<Rc<Session>>,
    peers: impl Iterator<Item = Peer>,
) -> Result<Handle> {
    let (peers, me): (Rc<[Peer]>, _) = (peers.collect(), mpi.engine().me());
    let rank = peers.iter().position(|&peer| peer == me);
    Group::new(peers, rank).of(session).register(mpi)
}

pub(crate) fn compare(one: &[Peer], other: &[Peer]) -> Comparison {
    let sorted = |peers: &[Peer]| {
        let mut peers = peers.to_vec();
        peers.sort_unstable();
        peers
    };
    if std::ptr::eq(one, other) || one == other {
        Comparison::Ident
    } else if one.len() == other.len() && sorted(one) == sorted(other) {
        Comparison::Similar
    } else {
        Comparison::Unequal
    }
}

pub fn group_size(_: &Mpi, group: &Group) -> Result<usize> {
    Ok(group.peers.len())
}

pub fn group_rank(_: &Mpi, group: &Group) -> Result<Integer> {
    Ok(group.rank.map_or(Integer::Undefined, Integer::from))
}

/// A rank of `None` is `MPI_PROC_NULL`.
pub fn group_translate_ranks(
    _: &Mpi,
    group1: &Group,
    ranks1: &[Option<i32>],
    group2: &Group,
) -> Result<Vec<Integer>> {
    let translate = |(index, &rank): (usize, &Option<i32>)| {
        let Some(rank) = rank else { return Ok(Integer::ProcNull) };
        let peer = group1.peers[group1.check_rank("ranks1", index, rank.into())?];
        Ok(group2.rank_of(peer).map_or(Integer::Undefined, Integer::from))
    };
    ranks1.iter().enumerate().map(translate).collect()
}

pub fn group_compare(_: &Mpi, group1: &Group, group2: &Group) -> Result<Comparison> {
    Ok(compare(&group1.peers, &group2.peers))
}

pub fn group_union(mpi: &Mpi, group1: &Group, group2: &Group) -> Result<Handle> {
    let others = group2.members().filter(|&peer| !group1.contains(peer));
    // The empty group is of no session.
    let session = if group1.peers.is_empty() { &group2.session } else { &group1.session };
    create(mpi, session.clone(), group1.members().chain(others))
}

pub fn group_intersection(mpi: &Mpi, group1: &Group, group2: &Group) -> Result<Handle> {
    create(mpi, group1.session.clone(), group1.members().filter(|&peer| group2.contains(peer)))
}

pub fn group_difference(mpi: &Mpi, group1: &Group, group2: &Group) -> Result<Handle> {
    create(mpi, group1.session.clone(), group1.members().filter(|&peer| !group2.contains(peer)))
}

pub fn group_free(mpi: &Mpi, group: &mut Handle) -> Result<()> {
    // Constructors return this one too, and a program frees whatever they return.
    if *group == GROUP_EMPTY {
        *group = GROUP_NULL;
        return Ok(());
    }
    let group = mpi.groups.remove("group", group)?;
    if group.members().any(|peer| mpi.engine().is_foreign(peer)) {
        crate::dynamic::tidy(mpi);
    }
    Ok(())
}
