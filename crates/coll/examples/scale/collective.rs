//! The collectives that are timed, and the least time that the links allow each.

use verbatim_coll::{Link, message};

use crate::job::{self, Cost};
use crate::network::{BANDWIDTH, LATENCY, OVERHEAD};

/// The time of one empty message.
pub const HOP: f64 = LATENCY + 2.0 * OVERHEAD;
const ELEMENT_BYTES: usize = size_of::<f64>();

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Collective {
    Barrier,
    Bcast,
    Reduce,
    Allreduce,
    Scan,
    Gather,
    Scatter,
    Allgather,
    ReduceScatter,
    Alltoall,
}

use Collective::*;

impl Collective {
    pub const ALL: [Collective; 10] = [
        Barrier,
        Bcast,
        Reduce,
        Allreduce,
        Scan,
        Gather,
        Scatter,
        Allgather,
        ReduceScatter,
        Alltoall,
    ];

    /// Whether its longest buffer has a block for each rank.
    fn has_blocks(self) -> bool {
        matches!(self, Gather | Scatter | Allgather | ReduceScatter | Alltoall)
    }

    /// With a count of one.
    pub fn short(self, size: usize) -> Cost {
        self.run(size, ELEMENT_BYTES * if self.has_blocks() { size } else { 1 })
    }

    /// With about `bytes` in the longest buffer. Also gives the time as a multiple of the bound.
    pub fn long(self, size: usize, bytes: usize) -> (Cost, f64) {
        let grain = ELEMENT_BYTES * if self.has_blocks() { size } else { 1 };
        let len = bytes / grain * grain;
        let cost = self.run(size, len);
        let ratio = cost.seconds / self.bound(size, len);
        (cost, ratio)
    }

    /// The time of the bytes that some rank's link must carry in one direction.
    fn bound(self, size: usize, len: usize) -> f64 {
        let foreign = (size - 1) as f64 / size as f64;
        let lengths = match self {
            Barrier => 0.0,
            Bcast | Reduce | Scan => 1.0,
            Allreduce => 2.0 * foreign,
            Gather | Scatter | Allgather | ReduceScatter | Alltoall => foreign,
        };
        lengths * len as f64 / BANDWIDTH
    }

    /// In place where that changes no message, to spare the simulation the copies.
    fn run(self, size: usize, len: usize) -> Cost {
        job::run(size, 2 * len, async |rank, memory| {
            let (whole, other) = (memory.range(0, len), memory.range(len, len));
            let own = whole.range(len / size * rank.rank(), len / size);
            match self {
                Barrier => message::barrier(rank).await,
                Bcast => message::bcast(rank, whole, 0).await,
                Reduce => message::reduce(rank, rank, whole, whole, 0).await,
                Allreduce => message::allreduce(rank, rank, whole, whole).await,
                Scan => message::scan(rank, rank, whole, whole).await,
                Gather => message::gather(rank, own, whole, 0).await,
                Scatter => message::scatter(rank, whole, own, 0).await,
                Allgather => message::allgather(rank, own, whole).await,
                ReduceScatter => message::reduce_scatter_block(rank, rank, other, own).await,
                Alltoall => message::alltoall(rank, other, whole).await,
            }
        })
    }
}
