//! An origin's messages to the members of a window, and which of them are under way.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::VecDeque;

use data::{Buffer, Detached};
use engine::{Completion, Envelope, Mode, Rank, Sent, Sharing, Tag, TransferId};
use rustc_hash::FxHashMap;

use super::access::{Access, Action};
use super::command::{CONFIRMED, FETCHED, PAYLOAD, Packet, Verb};
use super::target::{BATCH_BYTES, unattached};
use super::{Target, Win};
use crate::channel::Lane;
use crate::{Mpi, Result};

/// An origin with this many transfers under way to one member waits for half of them.
const MOST_UNDER_WAY: usize = 256;

#[derive(Default)]
pub(super) struct Traffic {
    /// By member, from its first command on.
    queues: RefCell<FxHashMap<usize, Queue>>,
    /// The members and the numbers of the answers that have refused a target.
    faults: RefCell<Vec<(usize, u64)>>,
}

#[derive(Default)]
struct Queue {
    under_way: VecDeque<Transfer>,
    /// How many came before those.
    ended: u64,
    /// It has been sent data that no answer will vouch for.
    is_unconfirmed: bool,
    /// It has been written by RDMA, and not read since.
    is_written: bool,
}

struct Transfer {
    id: TransferId,
    is_answer: bool,
    _memory: Option<Packet>,
}

/// Stands for the transfers to one member that began before some moment.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    rank: usize,
    transfers: u64,
    rdma_accesses: u64,
}

impl Traffic {
    /// Whether the member's first `transfers` have ended.
    fn have_ended(&self, mpi: &Mpi, rank: usize, transfers: u64) -> bool {
        self.with_queue(rank, |queue| {
            while let Some(&Transfer { id, is_answer, .. }) = queue.under_way.front()
                && let Some(completion) = mpi.engine().reap(id)
            {
                if is_answer && matches!(completion, Completion::Done { len: 0, .. }) {
                    self.faults.borrow_mut().push((rank, queue.ended));
                }
                queue.under_way.pop_front();
                queue.ended += 1;
            }
            queue.ended >= transfers
        })
    }

    /// The number of the next transfer to the member.
    pub fn next_number(&self, rank: usize) -> u64 {
        self.queues.borrow().get(&rank).map_or(0, |it| it.ended + it.under_way.len() as u64)
    }

    /// The members that have ever been sent a command, or been reached by RDMA.
    pub fn members(&self) -> Vec<usize> {
        self.queues.borrow().keys().copied().collect()
    }

    pub fn note_rdma(&self, rank: usize, is_write: bool) {
        self.with_queue(rank, |queue| queue.is_written |= is_write);
    }

    fn with_queue<T>(&self, rank: usize, visit: impl FnOnce(&mut Queue) -> T) -> T {
        visit(self.queues.borrow_mut().entry(rank).or_default())
    }

    fn add(&self, rank: usize, id: TransferId, is_answer: bool, memory: Option<Packet>) {
        self.with_queue(rank, |queue| {
            queue.under_way.push_back(Transfer { id, is_answer, _memory: memory })
        });
    }

    /// Bounds the memory of an origin that is quicker than its target.
    fn pace(&self, mpi: &Mpi, rank: usize) {
        let (ended, count) = self.with_queue(rank, |queue| (queue.ended, queue.under_way.len()));
        if count >= MOST_UNDER_WAY {
            mpi.wait(|| self.have_ended(mpi, rank, ended + count as u64 / 2).then_some(()));
        }
    }
}

impl Win {
    /// `None` if nothing is under way.
    pub(super) fn mark(&self, mpi: &Mpi, rank: usize) -> Option<Mark> {
        let queues = self.traffic.queues.borrow();
        let Queue { under_way, ended, .. } = queues.get(&rank)?;
        let (rdma_ended, rdma_under_way) = self.rdma_accesses(mpi, rank);
        let (transfers, rdma_accesses) =
            (ended + under_way.len() as u64, rdma_ended + rdma_under_way as u64);
        (under_way.len() + rdma_under_way > 0).then_some(Mark { rank, transfers, rdma_accesses })
    }

    pub(super) fn has_passed(
        &self,
        mpi: &Mpi,
        Mark { rank, transfers, rdma_accesses }: Mark,
    ) -> bool {
        self.traffic.have_ended(mpi, rank, transfers)
            && self.rdma_accesses(mpi, rank).0 >= rdma_accesses
    }

    #[inline(never)]
    pub(super) fn send_access(&self, mpi: &Mpi, target: &Target, access: Access<'_>) {
        let (rank, fetches) = (target.rank, !access.incoming.is_empty());
        for batch in target.batches(0..access.len, access.unit(), !access.is_atomic()) {
            let Access { action, len, outgoing, incoming } = access.part(&batch.bytes);
            if fetches {
                // SAFETY: the program leaves its buffer alone until the access is complete.
                let answer = self.receive(mpi, rank, FETCHED, unsafe { incoming.detach() });
                self.traffic.add(rank, answer, true, None);
            } else {
                self.traffic.with_queue(rank, |queue| queue.is_unconfirmed = true);
            }
            if action == Action::Put && len > BATCH_BYTES {
                self.command(mpi, rank, Packet::new(Verb::LongPut, &batch.series, Buffer::empty()));
                // SAFETY: as above.
                let payload = unsafe { self.send(mpi, rank, PAYLOAD, outgoing) };
                payload.into_iter().for_each(|id| self.traffic.add(rank, id, false, None));
            } else {
                self.command(
                    mpi,
                    rank,
                    Packet::new(Verb::Access { action, fetches }, &batch.series, outgoing),
                );
            }
            self.traffic.pace(mpi, rank);
        }
    }

    pub(super) fn command(&self, mpi: &Mpi, rank: usize, mut packet: Packet) {
        let (engine, (context, window)) = (mpi.engine(), self.members[rank].mailbox);
        let (peer, envelope) = (
            self.comm.channel.peers()[rank],
            Envelope::new(context, Rank(self.me() as u32), window),
        );
        if engine.send_at_once(peer, envelope, packet.view()) == Sent::Full {
            // SAFETY: the queue keeps the packet until the transfer has ended.
            let id = engine.send(peer, envelope, unsafe { packet.view().detach() }, Mode::Standard);
            self.traffic.add(rank, id, false, Some(packet));
        }
    }

    /// Asks the member to answer when all earlier commands have taken effect, unless that is known
    /// anyway. With `unlock`, it then gives up this rank's lock.
    pub(super) fn ask_for_confirmation(&self, mpi: &Mpi, rank: usize, unlock: Option<Sharing>) {
        if self.traffic.with_queue(rank, |queue| std::mem::take(&mut queue.is_unconfirmed))
            || unlock.is_some()
        {
            // Only the answer's length matters, and that is told even if it has no room.
            self.traffic.add(
                rank,
                self.receive(mpi, rank, CONFIRMED, Detached::empty()),
                true,
                None,
            );
            self.command(
                mpi,
                rank,
                Packet::new(unlock.map_or(Verb::Flush, Verb::Unlock), &[], Buffer::empty()),
            );
        }
    }

    /// Waits for all that is now under way to these members.
    pub(super) fn await_traffic(&self, mpi: &Mpi, ranks: &[usize]) -> Result<()> {
        let marks: Vec<Mark> = ranks.iter().filter_map(|&rank| self.mark(mpi, rank)).collect();
        marks.into_iter().for_each(|mark| mpi.wait(|| self.has_passed(mpi, mark).then_some(())));
        self.take_faults(|rank, _| ranks.contains(&rank))
    }

    /// Completes every earlier access to these members, at both ends.
    pub(super) fn confirm(&self, mpi: &Mpi, ranks: &[usize]) -> Result<()> {
        for &rank in ranks {
            if self.traffic.with_queue(rank, |queue| queue.is_written) {
                self.read_back(mpi, rank);
                self.traffic.with_queue(rank, |queue| queue.is_written = false);
            }
            self.ask_for_confirmation(mpi, rank, None);
        }
        self.await_traffic(mpi, ranks)
    }

    /// The outcome of the transfers from number `first` up to `mark`.
    pub(super) fn outcome(&self, first: u64, mark: Mark) -> Result<()> {
        self.take_faults(|rank, number| {
            rank == mark.rank && (first..mark.transfers).contains(&number)
        })
    }

    fn take_faults(&self, is_wanted: impl Fn(usize, u64) -> bool) -> Result<()> {
        let mut faults = self.traffic.faults.borrow_mut();
        let taken = faults.extract_if(.., |&mut (rank, number)| is_wanted(rank, number)).last();
        taken.map_or(Ok(()), |(rank, _)| Err(unattached(self, rank)))
    }

    /// Starts a send, and gives its transfer unless it is already complete.
    ///
    /// # Safety
    /// `data` stays valid until the transfer has ended.
    pub(super) unsafe fn send(
        &self,
        mpi: &Mpi,
        rank: usize,
        tag: Tag,
        data: Buffer<'_>,
    ) -> Option<TransferId> {
        let (peer, envelope) =
            self.comm.channel.address(Lane::PointToPoint, Rank(rank as u32), tag);
        let engine = mpi.engine();
        // SAFETY: the caller's contract.
        (engine.send_at_once(peer, envelope, data) == Sent::Full)
            .then(|| engine.send(peer, envelope, unsafe { data.detach() }, Mode::Standard))
    }

    /// Sends an empty message.
    pub(super) fn signal(&self, mpi: &Mpi, rank: usize, tag: Tag) -> Option<TransferId> {
        // SAFETY: it has no bytes.
        unsafe { self.send(mpi, rank, tag, Buffer::empty()) }
    }

    pub(super) fn receive(&self, mpi: &Mpi, rank: usize, tag: Tag, into: Detached) -> TransferId {
        mpi.engine()
            .receive(self.comm.channel.pattern(Lane::PointToPoint, Rank(rank as u32), tag), into)
    }
}
