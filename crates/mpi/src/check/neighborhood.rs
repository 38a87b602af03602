//! The neighbourhood collectives as their entry points call them when checks are on.

use std::rc::Rc;

use super::claim::{self, Amount, Claim, Form};
use super::collective::{Amounts, View, forms};
use crate::collective::{UserBlocks, check_if};
use crate::comm::Comm;
use crate::info::Info;
use crate::topology::Neighbors;
use crate::{Data, Handle, Mpi, Result, UserBuffer, neighborhood};

forms! {
    neighborhood:
    neighbor_allgather => neighbor_allgather, ineighbor_allgather, neighbor_allgather_init
        (send: UserBuffer, recv: UserBlocks);
    neighbor_alltoall => neighbor_alltoall, ineighbor_alltoall, neighbor_alltoall_init
        (send: UserBlocks, recv: UserBlocks);
}

impl View<'_> {
    fn neighbor_allgather(self, send: UserBuffer, recv: UserBlocks) -> Result<Claim> {
        let neighbors = Neighbors::of(self.comm)?;
        let send = check_if(neighbors.outdegree() > 0, self.mpi, send)?;
        let sends =
            Vec::from_iter(neighbors.outgoing().filter_map(|it| Some((it.1, send.clone()?))));
        self.among(&neighbors, sends, recv)
    }

    fn neighbor_alltoall(self, send: UserBlocks, recv: UserBlocks) -> Result<Claim> {
        let neighbors = Neighbors::of(self.comm)?;
        let blocks = self.blocks(send, neighbors.outdegree())?;
        let sends = neighbors.outgoing().map(|(block, rank)| (rank, blocks[block].clone()));
        self.among(&neighbors, sends.collect(), recv)
    }

    fn among(
        self,
        neighbors: &Neighbors,
        sends: Vec<(usize, Data)>,
        recv: UserBlocks,
    ) -> Result<Claim> {
        let blocks = self.blocks(recv, neighbors.indegree())?;
        let expects = self.totals(neighbors.incoming().map(|(block, rank)| (rank, &blocks[block])));
        let totals = self.totals(sends.iter().map(|(rank, data)| (*rank, data)));
        let input = sends.into_iter().map(|(_, data)| data).collect();
        Ok(Claim { sends: totals, expects, input, ..Claim::default() })
    }

    /// One rank may be several neighbours.
    fn totals<'a>(self, blocks: impl Iterator<Item = (usize, &'a Data)>) -> Amounts {
        let mut totals: Amounts = vec![None; self.comm.channel.size()];
        for (rank, data) in blocks {
            totals[rank] = Some(totals[rank].map_or(Amount::of(data), |sum| sum.plus(data.len())));
        }
        totals
    }
}
