//! The communicators, windows and files that a context can belong to.

use std::rc::Rc;

use engine::{Context, Peer, Rank, Tag};
use rustc_hash::FxHashSet;
use status::{Partner, Scope};

use crate::channel::{Channel, Lane};
use crate::comm::Comm;
use crate::errors::Responsible;
use crate::{Mpi, request};

pub(super) struct Known {
    pub comm: Rc<Comm>,
    /// The window or file whose own communicator it is.
    owner: Option<Rc<dyn Responsible>>,
    pub is_window: bool,
    job_size: u32,
}

pub(super) fn all(mpi: &Mpi) -> Vec<Known> {
    let (mut all, job_size) = (Vec::new(), mpi.job.get().map_or(0, |job| job.size()));
    let mut add = |comm: &Rc<Comm>, owner, is_window| {
        all.push(Known { comm: comm.clone(), owner, is_window, job_size });
    };
    mpi.wins.each(|win| add(win.comm(), Some(win.clone() as _), true));
    mpi.files.each(|file| add(file.comm(), Some(file.clone() as _), false));
    let mut seen = FxHashSet::default();
    let mut add_once = |comm: &Rc<Comm>| {
        if seen.insert(Rc::as_ptr(comm)) {
            add(comm, None, false);
        }
    };
    mpi.comms.each(&mut add_once);
    request::each_receiving_comm(mpi, add_once);
    all
}

impl Known {
    pub fn label(&self) -> String {
        self.owner.as_ref().map_or_else(|| self.comm.label(), |owner| owner.label())
    }

    fn channels(&self) -> impl Iterator<Item = &Channel> {
        [&self.comm.channel].into_iter().chain(&self.comm.local)
    }

    /// Whether this rank receives in `context` for it.
    pub fn listens_on(&self, context: Context) -> bool {
        let lane = Lane::of(context);
        self.channels().any(|channel| channel.pattern(lane, Rank(0), Tag(0)).context() == context)
    }

    /// The rank that is `peer` and receives in `context` for it.
    pub fn rank_at(&self, peer: Peer, context: Context) -> Option<Rank> {
        self.channels().find_map(|channel| {
            let rank = Rank(channel.peers().iter().position(|&it| it == peer)? as u32);
            (channel.address(Lane::of(context), rank, Tag(0)).1.context() == context)
                .then_some(rank)
        })
    }

    pub fn partner(&self, Rank(rank): Rank) -> Partner {
        let peer = self.comm.channel.peers().get(rank as usize);
        Partner { in_comm: rank, in_job: peer.map(|it| it.0).filter(|&it| it < self.job_size) }
    }

    pub fn scope(&self) -> Scope {
        // A communicator is told by its first rank's id. Two groups know only each other's ids.
        let id = match &self.comm.local {
            None => {
                let (Peer(first), envelope) =
                    self.comm.channel.address(Lane::PointToPoint, Rank(0), Tag(0));
                u64::from(first) << 32 | u64::from(envelope.context().0)
            }
            Some(local) => {
                let [ours, theirs] = [local, &self.comm.channel].map(|it| it.peers()[0].0);
                !(u64::from(ours.min(theirs)) << 32 | u64::from(ours.max(theirs)))
            }
        };
        let members = self.channels().flat_map(|channel| channel.peers().iter().map(|it| it.0));
        Scope {
            id,
            label: self.label(),
            own_rank: self.comm.channel.rank() as u32,
            size: self.comm.channel.size() as u32,
            members: Scope::runs(members),
        }
    }
}
