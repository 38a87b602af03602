//! The blocking barrier and allreduce, whose time on a board is mostly the cost of getting there.
//! Once the communicator has its board, they go straight to the algorithm that their plans would.

use std::rc::Rc;

use coll::board;

use super::reduction::Operands;
use super::{disagreement, planned_allreduce, planned_barrier};
use crate::comm::Comm;
use crate::operation::Op;
use crate::{Mpi, Result, UserBuffer, call};

#[inline]
pub fn barrier(mpi: &'static Mpi, comm: &Rc<Comm>) -> Result<()> {
    let Some(turn) = call::free_board(comm) else { return planned_barrier(mpi, comm) };
    call::finish_on_board(mpi, comm, board::barrier(&*turn, turn.steps())).map_err(disagreement)
}

pub fn allreduce(
    mpi: &'static Mpi,
    send: UserBuffer,
    recv: UserBuffer,
    op: &Rc<Op>,
    comm: &Rc<Comm>,
) -> Result<()> {
    if let Some(turn) = call::free_board(comm) {
        let operands = Operands::check(mpi, send, recv, op, comm)?;
        let (op, send, recv) = operands.views();
        if board::can_reduce(&*turn, coll::Reduce::unit(op)) {
            let steps = board::allreduce(&*turn, turn.steps(), op, send, recv);
            return call::finish_on_board(mpi, comm, steps).map_err(disagreement);
        }
    }
    planned_allreduce(mpi, send, recv, op, comm)
}
