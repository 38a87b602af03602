//! The collective steps in making a window.

use std::rc::Rc;

use coll::message;
use data::{Basic, Buffer, Kernel, Operation};

use crate::comm::Comm;
use crate::constants::Class;
use crate::operation::Reduction;
use crate::{Error, Mpi, Result, call};

/// Every rank's words.
pub(super) fn exchange<const N: usize>(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    mut mine: [usize; N],
) -> Result<Vec<[usize; N]>> {
    let mut all = vec![[0; N]; comm.channel.size()];
    let (send, receive) =
        (Buffer::from_slice(&mut mine), Buffer::from_slice(all.as_flattened_mut()));
    call::blocking(mpi, comm, async |call| message::allgather(&call.link(), send, receive).await)?;
    Ok(all)
}

fn maximum<const N: usize>(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    mut words: [u32; N],
) -> Result<[u32; N]> {
    let op = Reduction::Kernel(Kernel::new(Operation::Max, Basic::U32).expect("integers have one"));
    let view = Buffer::from_slice(&mut words);
    call::blocking(mpi, comm, async |call| {
        message::allreduce(&call.link(), &op, view, view).await
    })?;
    Ok(words)
}

/// Fails on every rank if `outcome` is a failure on any.
pub(super) fn agree<T>(mpi: &'static Mpi, comm: &Rc<Comm>, outcome: Result<T>) -> Result<T> {
    const CLASSES: [Class; 3] = [Class::Other, Class::NoMem, Class::RmaShared];
    let mine = outcome.as_ref().err().map_or([0, 0], |error| {
        let class =
            CLASSES.iter().position(|&class| error.code() == crate::ErrorCode::Class(class));
        [comm.channel.rank() as u32 + 1, class.unwrap_or(0) as u32]
    });
    let [failed, class] = maximum(mpi, comm, mine)?;
    let value = outcome?;
    match failed.checked_sub(1) {
        None => Ok(value),
        Some(rank) => Err(Error::new(
            CLASSES[class as usize],
            "another rank could not make its part of the window",
        )
        .help(format!("see the error of rank {rank} of comm"))),
    }
}
