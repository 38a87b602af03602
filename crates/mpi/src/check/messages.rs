//! Sends and receives.
//!
//! Every send waits for its receive, as the standard allows, so a program that counts on buffering
//! deadlocks and is reported. Its offer has a [`Stamp`], which the receiver compares with its own.

use std::cell::RefCell;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use data::Detached;
use engine::{Envelope, Mode, Pairing, Peer, TransferId};
use rustc_hash::FxHashMap;

use super::Finding;
use super::stamp::{Sealed, Stamp};
use crate::call::Background;
use crate::comm::Comm;
use crate::datatype::Datatype;
use crate::watch::Caller;
use crate::{Data, Mpi};

/// An entry may outlive its transfer, until the next of its kind gets the same id.
#[derive(Default)]
pub(super) struct Ledger {
    starters: RefCell<FxHashMap<TransferId, Caller>>,
    sends: RefCell<FxHashMap<TransferId, Sealed>>,
    receives: RefCell<FxHashMap<TransferId, Expectation>>,
}

struct Expectation {
    caller: Caller,
    datatype: Rc<Datatype>,
    comm: String,
}

/// Sends `bytes`, which are `data` or a copy of it.
#[cold]
#[inline(never)]
pub(crate) fn send(
    mpi: &Mpi,
    to: Peer,
    envelope: Envelope,
    (data, bytes): (Data, Detached),
    mode: Mode,
) -> TransferId {
    let transfer = match mpi.engine().is_foreign(to) {
        true => mpi.engine().send(to, envelope, bytes, mode),
        false => {
            let Stamp(stamp) = Stamp::new(data.datatype(), data.len());
            mpi.engine().send_stamped(to, envelope, bytes, stamp)
        }
    };
    mpi.checks.messages.starters.borrow_mut().insert(transfer, Caller::find());
    mpi.checks.messages.sends.borrow_mut().insert(transfer, Sealed::new(data));
    transfer
}

/// The program is about to learn that a nonblocking send is complete.
#[cold]
#[inline(never)]
pub(crate) fn sent(mpi: &Mpi, transfer: TransferId) {
    let sealed = mpi.checks.messages.sends.borrow_mut().remove(&transfer);
    if let Some(finding) = sealed.and_then(|sealed| sealed.breach()) {
        finding.report(mpi, starter(mpi, transfer).unwrap_or_default());
    }
}

/// Has `post` start a receive into `data`.
#[cold]
#[inline(never)]
pub(crate) fn receive(
    mpi: &Mpi,
    comm: &Comm,
    data: Data,
    post: impl FnOnce(Detached) -> TransferId,
) -> TransferId {
    // First, since the new receive may get the id of one that is still to be compared.
    compare(mpi);
    let transfer = post(data.detach());
    let (caller, datatype) = (Caller::find(), data.datatype().clone());
    mpi.checks.messages.starters.borrow_mut().insert(transfer, caller);
    let expectation = Expectation { caller, datatype, comm: comm.label() };
    mpi.checks.messages.receives.borrow_mut().insert(transfer, expectation);
    compare(mpi);
    transfer
}

/// Who started a transfer of the program's.
pub(super) fn starter(mpi: &Mpi, transfer: TransferId) -> Option<Caller> {
    mpi.checks.messages.starters.borrow().get(&transfer).copied()
}

pub(super) fn compare_at_every_wait(mpi: &'static Mpi) {
    Background::start(mpi, Default::default(), |wakeup| {
        poll_fn(move |_| {
            wakeup.wake();
            compare(mpi);
            Poll::Pending
        })
    });
}

fn compare(mpi: &Mpi) {
    for Pairing { receive, envelope, len, stamp } in mpi.engine().take_pairings() {
        let expectation = mpi.checks.messages.receives.borrow_mut().remove(&receive);
        let Some(Expectation { caller, datatype, comm }) = expectation else { continue };
        // Any message is too long for an empty datatype, which the receive itself says.
        if datatype.layout.size() == 0 || Stamp(stamp).matches(Stamp::new(&datatype, len)) {
            continue;
        }
        let (source, tag, sent) =
            (envelope.source().0, envelope.tag().0, Stamp(stamp).describe(len));
        let finding = Finding {
            summary: "the types of the send and the receive do not match",
            evidence: format!(
                "rank {source} sent {sent} with tag {tag} on {comm}; the receive has {}",
                datatype.label()
            ),
            help: "both datatypes must list the same basic types, in the same order",
        };
        finding.report(mpi, caller);
    }
}
