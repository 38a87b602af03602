//! Neighbourhood collectives: each rank trades blocks with its neighbours in a topology.
//!
//! The two buffers may be the same memory, as in a halo exchange whose blocks do not overlap.

use std::rc::Rc;

use coll::message;

use crate::call::{self, Call};
use crate::collective::{Plan, UserBlocks, check_if, forms, view};
use crate::comm::Comm;
use crate::info::Info;
use crate::topology::Neighbors;
use crate::{Handle, Mpi, Result, UserBuffer};

forms! {
    allgather => neighbor_allgather, ineighbor_allgather, neighbor_allgather_init
        (send: UserBuffer, recv: UserBlocks);
    alltoall => neighbor_alltoall, ineighbor_alltoall, neighbor_alltoall_init
        (send: UserBlocks, recv: UserBlocks);
}

fn allgather(
    mpi: &Mpi,
    send: UserBuffer,
    recv: UserBlocks,
    comm: &Comm,
) -> Result<impl Plan + use<>> {
    let neighbors = Neighbors::of(comm)?;
    let send = check_if(neighbors.outdegree() > 0, mpi, send)?;
    let recv = recv.check_if(neighbors.indegree() > 0, mpi, neighbors.indegree())?;
    Ok(async move |call: &Call<'_>| {
        let sends = neighbors.outgoing().map(|(_, rank)| (rank, view(&send)));
        let receives = neighbors.incoming().map(|(block, rank)| (rank, recv.of(block)));
        message::neighbors(&call.link(), sends, receives).await;
    })
}

fn alltoall(
    mpi: &Mpi,
    send: UserBlocks,
    recv: UserBlocks,
    comm: &Comm,
) -> Result<impl Plan + use<>> {
    let neighbors = Neighbors::of(comm)?;
    let send = send.check_if(neighbors.outdegree() > 0, mpi, neighbors.outdegree())?;
    let recv = recv.check_if(neighbors.indegree() > 0, mpi, neighbors.indegree())?;
    Ok(async move |call: &Call<'_>| {
        let sends = neighbors.outgoing().map(|(block, rank)| (rank, send.of(block)));
        let receives = neighbors.incoming().map(|(block, rank)| (rank, recv.of(block)));
        message::neighbors(&call.link(), sends, receives).await;
    })
}
