//! Reductions across nodes: first within each node, then among the leaders.

use data::{Buffer, Scratch};

use super::Nodes;
use super::segments::Segments;
use crate::board::Outcome;
use crate::both::both;
use crate::{Board, Link, Reduce, message};

impl<L: Link, B: Board> Nodes<'_, L, B> {
    pub async fn allreduce(&self, op: &impl Reduce, send: Buffer<'_>, recv: Buffer<'_>) -> Outcome {
        if !self.may_regroup(op) {
            message::allreduce(self.link, op, send, recv).await;
            return Ok(());
        }
        let (local, leaders) = self.levels(0);
        let segments = Segments::new(self.placement, send.len(), op.unit());
        for round in 0..segments.count + 2 {
            let across = async {
                if let (Some(leaders), Some(index)) = (&leaders, segments.at(1, round)) {
                    let partial = segments.of(recv, index);
                    message::allreduce(leaders, op, partial, partial).await;
                }
            };
            let within = async {
                if let Some(index) = segments.at(0, round) {
                    local.reduce(op, segments.of(send, index), segments.of(recv, index)).await;
                }
                if let Some(index) = segments.at(2, round) {
                    local.bcast(segments.of(recv, index)).await;
                }
            };
            both(across, within).await;
        }
        local.outcome()
    }

    pub async fn reduce(
        &self,
        op: &impl Reduce,
        send: Buffer<'_>,
        recv: Buffer<'_>,
        root: usize,
    ) -> Outcome {
        if !self.may_regroup(op) {
            message::reduce(self.link, op, send, recv, root).await;
            return Ok(());
        }
        let (local, leaders) = self.levels(root);
        let aside =
            (leaders.is_some() && self.link.rank() != root).then(|| Scratch::new(send.len()));
        let partials = aside.as_ref().map_or(recv, Scratch::view);
        let segments = Segments::new(self.placement, send.len(), op.unit());
        for round in 0..=segments.count {
            let across = async {
                if let (Some(leaders), Some(index)) = (&leaders, segments.at(1, round)) {
                    let (partial, result) =
                        (segments.of(partials, index), segments.of(recv, index));
                    let root = self.placement.node_of(root);
                    message::reduce(leaders, op, partial, result, root).await;
                }
            };
            let within = async {
                if let Some(index) = segments.at(0, round) {
                    local.reduce(op, segments.of(send, index), segments.of(partials, index)).await;
                }
            };
            both(across, within).await;
        }
        local.outcome()
    }

    /// Whether combining node by node gives what combining in rank order does.
    fn may_regroup(&self, op: &impl Reduce) -> bool {
        op.commutative() || self.placement.in_rank_order()
    }
}
