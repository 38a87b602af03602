//! The numbers that this process gives to other jobs' ranks. They mean nothing to anybody else.

use std::collections::BTreeMap;

use proto::Peer;
use rustc_hash::FxHashMap;

/// Random, and no secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobId(pub u128);

/// A process, as every other process knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub job: JobId,
    pub rank: u32,
}

/// Each job has a run of numbers, this one's first. None is used twice.
pub struct Directory {
    firsts: FxHashMap<JobId, Peer>,
    jobs: BTreeMap<Peer, JobId>,
    next: u32,
}

impl Directory {
    pub fn new(own: JobId, size: u32) -> Directory {
        let firsts = FxHashMap::from_iter([(own, Peer(0))]);
        Directory { firsts, jobs: [(Peer(0), own)].into(), next: size }
    }

    /// The job's rank 0. `None` if the numbers have run out.
    pub fn enter(&mut self, job: JobId, size: u32) -> Option<Peer> {
        if let Some(&first) = self.firsts.get(&job) {
            return Some(first);
        }
        let first = Peer(self.next);
        self.next = self.next.checked_add(size)?;
        self.firsts.insert(job, first);
        self.jobs.insert(first, job);
        Some(first)
    }

    pub fn name_of(&self, peer: Peer) -> Name {
        let (first, &job) = self.jobs.range(..=peer).next_back().expect("this job is never left");
        Name { job, rank: peer.0 - first.0 }
    }

    /// Forgets every other job of which none of `wanted` is a rank.
    pub fn keep(&mut self, wanted: impl Iterator<Item = Peer>) {
        let names = wanted.chain([Peer(0)]).map(|peer| (peer, self.name_of(peer)));
        self.firsts = names.map(|(peer, name)| (name.job, Peer(peer.0 - name.rank))).collect();
        self.jobs = self.firsts.iter().map(|(&job, &first)| (first, job)).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_keeps_its_numbers_until_it_is_forgotten() {
        let mut directory = Directory::new(JobId(9), 4);
        assert_eq!(directory.enter(JobId(1), 2), Some(Peer(4)));
        assert_eq!(directory.enter(JobId(2), 3), Some(Peer(6)));
        assert_eq!(directory.name_of(Peer(7)), Name { job: JobId(2), rank: 1 });
        directory.keep([Peer(8)].into_iter());
        assert_eq!(directory.enter(JobId(9), 4), Some(Peer(0)));
        assert_eq!(directory.enter(JobId(2), 3), Some(Peer(6)));
        assert_eq!(directory.enter(JobId(1), 2), Some(Peer(9)));
        assert_eq!(directory.enter(JobId(3), u32::MAX), None);
    }
}
