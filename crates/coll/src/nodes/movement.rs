//! The collectives across nodes that only move data.

use data::{Buffer, Scratch};

use super::Nodes;
use super::segments::Segments;
use crate::board::Outcome;
use crate::both::both;
use crate::{Board, Link, block, message};

/// Past this, an alltoall's blocks are worth a message each.
const SHORT_BLOCK_BYTES: usize = 256;
/// The most that a leader collects for an alltoall, because it copies all of that alone.
const COLLECTED_BYTES: usize = 4 << 20;

impl<L: Link, B: Board> Nodes<'_, L, B> {
    pub async fn barrier(&self) -> Outcome {
        let (local, leaders) = self.levels(0);
        local.gather(Buffer::empty(), Buffer::empty()).await;
        if let Some(leaders) = &leaders {
            message::barrier(leaders).await;
        }
        local.bcast(Buffer::empty()).await;
        local.outcome()
    }

    pub async fn bcast(&self, data: Buffer<'_>, root: usize) -> Outcome {
        let (local, leaders) = self.levels(root);
        let segments = Segments::new(self.placement, data.len(), 1);
        for round in 0..=segments.count {
            let across = async {
                if let (Some(leaders), Some(index)) = (&leaders, segments.at(0, round)) {
                    let root = self.placement.node_of(root);
                    message::bcast(leaders, segments.of(data, index), root).await;
                }
            };
            let within = async {
                if let Some(index) = segments.at(1, round) {
                    local.bcast(segments.of(data, index)).await;
                }
            };
            both(across, within).await;
        }
        local.outcome()
    }

    pub async fn allgather(&self, send: Buffer<'_>, recv: Buffer<'_>) -> Outcome {
        let (local, leaders) = self.levels(0);
        let len = send.len();
        if let Some(leaders) = &leaders {
            let aside = (!self.placement.in_rank_order()).then(|| Scratch::new(recv.len()));
            let by_seat = aside.as_ref().map_or(recv, Scratch::view);
            let of_node = |node| self.seats_of(by_seat, len, node);
            local.gather(send, of_node(leaders.rank())).await;
            message::allgatherv(leaders, of_node(leaders.rank()), of_node).await;
            for (seat, &rank) in self.placement.seated().iter().enumerate() {
                block(recv, len, rank).copy_from(block(by_seat, len, seat));
            }
        } else {
            local.gather(send, Buffer::empty()).await;
        }
        local.bcast(recv).await;
        local.outcome()
    }

    /// `send` may be `recv`.
    pub async fn alltoall(&self, send: Buffer<'_>, recv: Buffer<'_>) -> Outcome {
        let (size, row) = (self.link.size(), recv.len());
        let len = row / size;
        if len > SHORT_BLOCK_BYTES || row * self.placement.fullest() > COLLECTED_BYTES {
            message::alltoall(self.link, send, recv).await;
            return Ok(());
        }
        let (local, leaders) = self.levels(0);
        let Some(leaders) = &leaders else {
            local.gather(send, Buffer::empty()).await;
            local.scatter(Buffer::empty(), recv).await;
            return local.outcome();
        };
        let members = local.size();
        let scratch = [(); 3].map(|()| Scratch::new(members * row));
        let [rows, outgoing, incoming] = scratch.each_ref().map(Scratch::view);
        let in_rows = |member, rank| block(rows, len, member * size + rank);

        // Between two leaders the blocks travel sorted by receiver, then by sender.
        local.gather(send, rows).await;
        for (seat, &receiver) in self.placement.seated().iter().enumerate() {
            for sender in 0..members {
                block(outgoing, len, seat * members + sender).copy_from(in_rows(sender, receiver));
            }
        }
        let of_node = |whole| move |node| self.seats_of(whole, members * len, node);
        message::alltoallv(leaders, of_node(outgoing), of_node(incoming)).await;
        for node in 0..leaders.size() {
            let (arrived, senders) = (of_node(incoming)(node), self.placement.members(node));
            let pairs = (0..members).flat_map(|to| senders.iter().map(move |&from| (to, from)));
            for (index, (receiver, sender)) in pairs.enumerate() {
                in_rows(receiver, sender).copy_from(block(arrived, len, index));
            }
        }
        local.scatter(rows, recv).await;
        local.outcome()
    }

    /// A node's part of a buffer that has `len` bytes for each seat.
    fn seats_of<'b>(&self, whole: Buffer<'b>, len: usize, node: usize) -> Buffer<'b> {
        let seats = self.placement.seats(node);
        whole.range(seats.start * len, seats.len() * len)
    }
}
