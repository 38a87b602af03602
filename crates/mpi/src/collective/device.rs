//! Long collectives on GPUs, which are quicker by messages: those go from device to device, and a
//! board's cells are small and in the host's memory.
//!
//! All ranks must take one route, and each knows only its own buffers, so they vote. A job that
//! expects no GPU never does, and a communicator in which no rank has loaded CUDA does so
//! seldom. Any route is right for any memory.

use std::cell::Cell;

use coll::{Board, board, message};
use data::{Basic, Buffer, Kernel, Operation};

use super::disagreement;
use crate::Mpi;
use crate::call::{BoardTurn, Call};
use crate::comm::Comm;
use crate::operation::Reduction;

/// Below this a call is one or two copies on a board.
const LONG_BYTES: usize = 64 << 10;
/// Between the votes of a communicator without CUDA.
const BOARD_STEPS: u64 = 256;
const CALLS_ACROSS_NODES: u64 = 64;

const IS_ON_GPU: u8 = 1;
const HAS_CUDA: u8 = 2;

/// When a route's next vote is. It is the same on every rank.
#[derive(Default)]
pub(crate) struct Ballot {
    due: Cell<u64>,
    calls: Cell<u64>,
}

impl Ballot {
    /// Says whether the call is diverted.
    fn record(&self, result: u8, next: u64) -> bool {
        self.due.set(if result & HAS_CUDA != 0 { 0 } else { next });
        result & IS_ON_GPU != 0
    }
}

fn own_vote(buffers: [Buffer<'_>; 2]) -> u8 {
    let is_on_gpu = buffers.into_iter().any(Buffer::is_on_device);
    (IS_ON_GPU * u8::from(is_on_gpu)) | (HAS_CUDA * u8::from(data::device::driver().is_some()))
}

/// Whether a call of `len` bytes, or of blocks of so many, is to ask one of the functions below.
#[inline(always)]
pub(super) fn may_divert(mpi: &Mpi, comm: &Comm, len: usize) -> bool {
    len >= LONG_BYTES && mpi.engine().expects_gpus() && !comm.channel.spans_jobs()
}

/// Runs `by_messages` if any rank's buffers are on a GPU, and says whether the call is over.
pub(super) async fn off_board(
    call: &Call<'_>,
    turn: &BoardTurn<'_>,
    len: usize,
    buffers: [Buffer<'_>; 2],
    by_messages: impl AsyncFnOnce(),
) -> bool {
    let (ballot, now) = (&turn.ballot, turn.steps().next());
    // A shortcut holds no vote, and takes only calls that fit a cell.
    if now < ballot.due.get() || len <= turn.cell_bytes() {
        return false;
    }
    let bits = Cell::new(own_vote(buffers));
    match turn.play(board::Vote { len, bits: &bits }).await {
        Ok(_) if ballot.record(bits.get(), now + BOARD_STEPS) => by_messages().await,
        Ok(_) => return false,
        Err(mismatch) => call.fail(disagreement(mismatch)),
    }
    true
}

/// The same, in place of the route through the nodes' leaders.
pub(super) async fn past_leaders(
    call: &Call<'_>,
    ballot: &Ballot,
    buffers: [Buffer<'_>; 2],
    by_messages: impl AsyncFnOnce(),
) -> bool {
    let now = ballot.calls.replace(ballot.calls.get() + 1);
    if now < ballot.due.get() {
        return false;
    }
    let or = Kernel::new(Operation::BitOr, Basic::Byte).expect("bytes have bits");
    let (mut mine, mut any) = ([own_vote(buffers)], [0_u8]);
    let (send, recv) = (Buffer::from_slice(&mut mine), Buffer::from_slice(&mut any));
    message::allreduce(&call.link(), &Reduction::Kernel(or), send, recv).await;
    let is_diverted = ballot.record(any[0], now + CALLS_ACROSS_NODES);
    if is_diverted {
        by_messages().await;
    }
    is_diverted
}

/// Returns from a plan that has its turn on a `board` or among `nodes`, if the call is diverted.
macro_rules! divert {
    ($route:ident, $call:ident, $turn:ident, $len:expr, $buffers:expr => $by_messages:expr) => {
        if device::may_divert($call.mpi(), $call.comm(), $len) {
            let by_messages = async || $by_messages.await;
            if Box::pin(divert!(@$route, $call, $turn, $len, $buffers, by_messages)).await {
                return;
            }
        }
    };
    (@board, $call:ident, $turn:ident, $len:expr, $buffers:expr, $by_messages:ident) => {
        device::off_board($call, &$turn, $len, $buffers, $by_messages)
    };
    (@nodes, $call:ident, $turn:ident, $len:expr, $buffers:expr, $by_messages:ident) => {
        device::past_leaders($call, &$turn.ballot, $buffers, $by_messages)
    };
}
pub(super) use divert;
