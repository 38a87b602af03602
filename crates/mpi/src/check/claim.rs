//! Each rank tells each other what it takes a collective to be, and what it sends that one.
//!
//! A blocking call does so first, and so waits for all the ranks, as the standard allows. The
//! others do so in the background.

use std::cell::RefCell;
use std::rc::Rc;

use coll::message::{self, inter};
use data::Buffer;
use engine::Tag;

use super::Finding;
use super::stamp::{Sealed, Stamp};
use crate::call::{self, Background, Call, Wakeup};
use crate::channel::Lane;
use crate::comm::Comm;
use crate::constants::predefined_name;
use crate::envelope::TAG_UB;
use crate::operation::Op;
use crate::watch::Caller;
use crate::{Data, Handle, Mpi, Result, Status, request};

const NAME_BYTES: usize = 32;
const NOTHING: u64 = u64::MAX;
const USERS_OWN: u64 = u64::MAX - 1;

/// `| name | root | operation | bytes | stamp |`
type Letter = [u64; NAME_BYTES / 8 + 4];

#[derive(Clone, Copy)]
pub(super) struct Amount {
    bytes: usize,
    stamp: Stamp,
}

impl Amount {
    pub fn of(data: &Data) -> Amount {
        Amount { bytes: data.len(), stamp: Stamp::new(data.datatype(), data.len()) }
    }

    /// The sum has no types.
    pub fn plus(self, bytes: usize) -> Amount {
        Amount { bytes: self.bytes + bytes, stamp: Stamp::ANY }
    }
}

/// A collective as this rank sees it.
#[derive(Default)]
pub(super) struct Claim {
    /// Only within one group do all give the same.
    pub root: Option<usize>,
    pub op: Option<Rc<Op>>,
    /// By rank, or empty for none.
    pub sends: Vec<Option<Amount>>,
    pub expects: Vec<Option<Amount>>,
    /// What the program must not change meanwhile.
    pub input: Vec<Data>,
}

#[derive(Clone, Copy)]
pub(super) enum Form {
    Nonblocking,
    Persistent,
}

/// A call whose own arguments are wrong fails by itself, and takes no part in this.
pub(super) fn before_blocking(mpi: &'static Mpi, comm: &Rc<Comm>, claim: Result<Claim>) {
    if let Some(claim) = claim.ok().filter(|_| !comm.channel.spans_jobs()) {
        let (call, caller) = (Call::apart(mpi, comm, Lane::Check, Tag(0), None), Caller::find());
        call::finish(mpi, claim.compare(mpi, comm, &call, caller));
    }
}

pub(super) fn beside(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    (claim, form): (Result<Claim>, Form),
    start: impl FnOnce() -> Result<Handle>,
) -> Result<Handle> {
    let Some(mut claim) = claim.ok().filter(|_| !comm.channel.spans_jobs()) else { return start() };
    let (collectives, caller) = (&comm.channel.collectives, Caller::find());
    let number = match form {
        Form::Nonblocking => collectives.started_calls(),
        Form::Persistent => collectives.persistent_calls(),
    };
    let sealed = RefCell::new(claim.input.drain(..).map(Sealed::new).collect());
    let request = start()?;
    request::follow(mpi, request, Guard { mpi, caller, sealed })?;
    let (tag, comm) = (Tag(1 + (number * 2 + form as u32) % TAG_UB as u32), comm.clone());
    mpi.checks.comparisons.update(|count| count + 1);
    Background::start(mpi, Default::default(), |wakeup: Wakeup| async move {
        let call = Call::apart(mpi, &comm, Lane::Check, tag, Some(wakeup));
        claim.compare(mpi, &comm, &call, caller).await;
        mpi.checks.comparisons.update(|count| count - 1);
        (Status::BLANK, Ok(()))
    });
    Ok(request)
}

/// For the end of MPI.
pub(crate) fn await_comparisons(mpi: &Mpi) {
    mpi.wait(|| (mpi.checks.comparisons.get() == 0).then_some(()));
}

struct Guard {
    mpi: &'static Mpi,
    caller: Caller,
    sealed: RefCell<Vec<Sealed>>,
}

impl request::Follower for Guard {
    fn starting(&self) {
        self.sealed.borrow_mut().iter_mut().for_each(Sealed::renew);
    }

    fn ended(&self) {
        if let Some(finding) = self.sealed.borrow().iter().find_map(Sealed::breach) {
            finding.report(self.mpi, self.caller);
        }
    }
}

impl Claim {
    async fn compare(&self, mpi: &Mpi, comm: &Comm, call: &Call<'_>, caller: Caller) {
        // The large-count form is the same operation.
        let name = caller.function.unwrap_or_default().trim_end_matches("_c");
        let letter = |amounts: &[Option<Amount>], rank| {
            self.letter(name, amounts.get(rank).copied().flatten())
        };
        let ranks = 0..comm.channel.size();
        let mut outgoing = Vec::from_iter(ranks.clone().map(|rank| letter(&self.sends, rank)));
        let mut incoming = outgoing.clone();
        let [send, receive] =
            [&mut outgoing, &mut incoming].map(|it| Buffer::from_slice(it.as_flattened_mut()));
        match call.local_link() {
            None => message::alltoall(&call.link(), send, receive).await,
            Some(local) => {
                inter::alltoallv(&local, &call.link(), of_rank(send), of_rank(receive)).await
            }
        }
        let differences = ranks.filter_map(|rank| {
            difference(&incoming[rank], &letter(&self.expects, rank)).map(|it| (it, rank))
        });
        // Other differences follow from the first in the letter.
        if let Some(((_, summary, theirs, ours), rank)) = differences.min_by_key(|it| it.0.0) {
            let group = if comm.local.is_some() { "the remote group of " } else { "" };
            let evidence =
                format!("rank {rank} of {group}{} {theirs}; this rank {ours}", comm.label());
            let help = "all ranks must call the same collectives in the same order, with arguments that match";
            Finding { summary, evidence, help }.report(mpi, caller);
        }
    }

    fn letter(&self, name: &str, amount: Option<Amount>) -> Letter {
        let mut padded = [0; NAME_BYTES];
        padded.iter_mut().zip(name.bytes()).for_each(|(place, byte)| *place = byte);
        let [a, b, c, d] =
            std::array::from_fn(|index| u64::from_le_bytes(padded.as_chunks().0[index]));
        let op = self.op.as_deref().map_or(NOTHING, |op| match op {
            Op::Predefined(_, handle) => handle.0.into(),
            Op::User(_) => USERS_OWN,
        });
        let root = self.root.map_or(NOTHING, |root| root as u64);
        let (bytes, stamp) = amount.map_or((NOTHING, 0), |it| (it.bytes as u64, it.stamp.0));
        [a, b, c, d, root, op, bytes, stamp]
    }
}

fn of_rank<'a>(letters: Buffer<'a>) -> impl Fn(usize) -> Buffer<'a> {
    move |rank| letters.range(rank * size_of::<Letter>(), size_of::<Letter>())
}

/// Its place in the letter, what is wrong, and the words for each side.
fn difference(theirs: &Letter, ours: &Letter) -> Option<(u8, &'static str, String, String)> {
    let name = |letter: &Letter| {
        let bytes = letter[..NAME_BYTES / 8].iter().flat_map(|word| word.to_le_bytes());
        format!("calls {}", String::from_iter(bytes.take_while(|&it| it != 0).map(char::from)))
    };
    let op = |op: u64| {
        format!("gives {}", predefined_name(Handle(op as u32)).unwrap_or("an operation of its own"))
    };
    let amount = |bytes: u64, stamp: u64| match bytes {
        NOTHING => "nothing".into(),
        _ => Stamp(stamp).describe(bytes as usize),
    };
    let [their_name @ .., their_root, their_op, their_bytes, their_stamp] = *theirs;
    let [our_name @ .., our_root, our_op, our_bytes, our_stamp] = *ours;
    let amounts = |place, summary| {
        let theirs = format!("gives {}", amount(their_bytes, their_stamp));
        Some((place, summary, theirs, format!("expects {}", amount(our_bytes, our_stamp))))
    };
    if their_name != our_name {
        Some((0, "the ranks call different collectives", name(theirs), name(ours)))
    } else if their_root != our_root {
        let [theirs, ours] = [their_root, our_root].map(|root| format!("gives root {root}"));
        Some((1, "the ranks disagree on the root", theirs, ours))
    } else if their_op != our_op && their_op != NOTHING && our_op != NOTHING {
        Some((2, "the ranks disagree on the operation", op(their_op), op(our_op)))
    } else if (their_bytes == NOTHING) != (our_bytes == NOTHING) {
        // Only between two groups does it come to this.
        amounts(3, "the ranks disagree on the root")
    } else if their_bytes != our_bytes {
        amounts(4, "the ranks disagree on the amount of data")
    } else if !Stamp(their_stamp).matches(Stamp(our_stamp)) {
        amounts(5, "the ranks disagree on the types of the data")
    } else {
        None
    }
}
