//! Running a collective. Its body is one future, which a blocking call polls on the stack, and a
//! nonblocking or persistent call leaves in the background.

mod background;
mod board;
mod link;
mod nodes;
mod pace;
mod turns;

use std::cell::{Cell, OnceCell};
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use coll::nodes::Placement;
use engine::Tag;

use crate::channel::{Channel, Lane};
use crate::comm::Comm;
use crate::envelope::TAG_UB;
use crate::request::{self, Activity};
use crate::{Error, Handle, Mpi, Result, Status};
pub use background::{Background, Outcome, Task, Wakeup};
pub use board::{BoardTurn, NodeBoard, free_board};
pub use link::CallLink;
pub use pace::Pace;
use pace::keep_up;
use turns::Turns;

/// What the collectives on one channel share.
#[derive(Default)]
pub struct Collectives {
    /// Counts the blocking calls, which every rank makes in the same order. It is their messages' tag.
    calls: Sequence,
    /// The nonblocking calls are in an order of their own, with routes of their own. The standard
    /// asks for one order, but other libraries do not, and programs rely on that.
    started: Sequence,
    background_routes: OnceCell<Box<Routes>>,
    /// Counts the persistent collectives that have been made.
    persistent: Sequence,
    routes: Routes,
    placement: OnceCell<Option<Rc<Placement>>>,
}

impl Collectives {
    pub fn blocking_calls(&self) -> u32 {
        self.calls.0.get()
    }

    pub fn started_calls(&self) -> u32 {
        self.started.0.get()
    }

    pub fn persistent_calls(&self) -> u32 {
        self.persistent.0.get()
    }

    /// These two are for reports: a call that waits at a board has no transfer to be known by.
    pub fn is_blocking_on_board(&self) -> bool {
        self.routes.are_taken()
    }

    pub fn has_started_on_board(&self) -> bool {
        self.background_routes.get().is_some_and(|routes| routes.are_taken())
    }
}

#[derive(Default)]
struct Sequence(Cell<u32>);

impl Sequence {
    #[inline(always)]
    fn next(&self) -> Tag {
        Tag(self.0.replace((self.0.get() + 1) & TAG_UB as u32))
    }
}

/// The ways that are quicker than messages, for calls that every rank starts in the same order.
#[derive(Default)]
struct Routes {
    board: Turns<board::NodeBoard>,
    nodes: Turns<nodes::Spread>,
}

impl Routes {
    fn are_taken(&self) -> bool {
        self.board.is_taken() || self.nodes.is_taken()
    }
}

/// One collective call in progress.
pub struct Call<'a> {
    mpi: &'static Mpi,
    comm: &'a Comm,
    routes: &'a Routes,
    lane: Lane,
    tag: Tag,
    /// For a call that is polled only when it is woken.
    wakeup: Option<Wakeup>,
    /// This poll ended at something that will wake it.
    will_be_woken: Cell<bool>,
    /// It has come to a board, whose flags wake nobody, and may watch them beside a message.
    is_on_board: Cell<bool>,
    fault: Cell<Option<Error>>,
}

impl<'a> Call<'a> {
    /// The next of the communicator's blocking collectives.
    #[inline(always)]
    fn new(mpi: &'static Mpi, comm: &'a Comm) -> Call<'a> {
        Call::apart(mpi, comm, Lane::Collective, comm.channel.collectives.calls.next(), None)
    }

    /// The next of its nonblocking ones.
    fn in_background(mpi: &'static Mpi, comm: &'a Comm, wakeup: Wakeup) -> Call<'a> {
        let Collectives { started, background_routes, .. } = &comm.channel.collectives;
        let call = Call::apart(mpi, comm, Lane::Nonblocking, started.next(), Some(wakeup));
        Call { routes: background_routes.get_or_init(Box::default), ..call }
    }

    /// A call that is told from others by its lane and its tag.
    #[inline(always)]
    pub(crate) fn apart(
        mpi: &'static Mpi,
        comm: &'a Comm,
        lane: Lane,
        tag: Tag,
        wakeup: Option<Wakeup>,
    ) -> Call<'a> {
        let routes = &comm.channel.collectives.routes;
        let (will_be_woken, is_on_board, fault) = Default::default();
        Call { mpi, comm, routes, lane, tag, wakeup, will_be_woken, is_on_board, fault }
    }

    #[inline(always)]
    pub fn mpi(&self) -> &'static Mpi {
        self.mpi
    }

    #[inline(always)]
    pub fn comm(&self) -> &Comm {
        self.comm
    }

    /// To the communicator's ranks; for an intercommunicator, to those of the remote group.
    #[inline(always)]
    pub fn link(&self) -> CallLink<'_> {
        self.link_over(&self.comm.channel)
    }

    /// Within the local group of an intercommunicator.
    #[inline(always)]
    pub fn local_link(&self) -> Option<CallLink<'_>> {
        self.comm.local.as_ref().map(|local| self.link_over(local))
    }

    #[inline(always)]
    fn link_over<'l>(&'l self, channel: &'l Channel) -> CallLink<'l> {
        CallLink { call: self, channel, lane: self.lane, subset: None }
    }

    /// Records an error. The call goes on, so that no other rank is left waiting, and then fails
    /// with the first one.
    #[cold]
    pub fn fail(&self, error: Error) {
        self.fault.set(self.fault.take().or(Some(error)));
    }

    #[inline(always)]
    fn conclude<T>(&self, value: T) -> Result<T> {
        self.fault.take().map_or(Ok(value), Err)
    }

    fn outcome(&self, comm: &Rc<Comm>) -> Outcome {
        (Status::BLANK, self.conclude(()).map_err(|error| error.on(comm)))
    }

    /// Runs the body of a call that is polled only when it is woken.
    async fn drive(&self, body: impl AsyncFnOnce(&Call<'_>)) {
        let mut future = pin!(body(self));
        poll_fn(|context| {
            let poll = future.as_mut().poll(context);
            if !self.will_be_woken.take() || self.is_on_board.get() {
                self.wakeup.inspect(|wakeup| wakeup.wake());
            }
            poll
        })
        .await;
    }
}

#[inline(always)]
fn poll_once<T>(future: std::pin::Pin<&mut (impl Future<Output = T> + ?Sized)>) -> Option<T> {
    match future.poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}

#[inline(always)]
pub fn blocking<T>(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    body: impl AsyncFnOnce(&Call<'_>) -> T,
) -> Result<T> {
    keep_up(mpi);
    let call = Call::new(mpi, comm);
    let mut future = pin!(body(&call));
    call.conclude(mpi.wait(|| poll_once(future.as_mut())))
}

/// For `MPI_Finalize`. No other call has its tag, so a rank that is still in one is not let go.
pub fn last(mpi: &'static Mpi, comm: &Comm, body: impl AsyncFnOnce(&Call<'_>)) -> Result<()> {
    let call = Call { tag: Tag(TAG_UB as u32 + 1), ..Call::new(mpi, comm) };
    finish(mpi, body(&call));
    call.conclude(())
}

/// Waits for the steps of a call that is [`Call::apart`].
pub fn finish<T>(mpi: &Mpi, steps: impl Future<Output = T>) -> T {
    let mut steps = pin!(steps);
    mpi.wait(|| poll_once(steps.as_mut()))
}

/// Starts the call, and gives its request. While the body waits for a message or a turn, it is not
/// polled until that comes. While it waits for anything else, it is polled during every wait.
pub fn nonblocking(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    body: impl AsyncFnOnce(&Call<'_>) + 'static,
) -> Result<Handle> {
    keep_up(mpi);
    let comm = comm.clone();
    request::spawn_parking(mpi, |wakeup| async move {
        let call = Call::in_background(mpi, &comm, wakeup);
        call.drive(body).await;
        call.outcome(&comm)
    })
}

/// As [`nonblocking`], for a body that awaits only its call's links, and has a status to report.
pub fn reporting(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    body: impl AsyncFnOnce(&Call<'_>) -> Outcome + 'static,
) -> Result<Handle> {
    let comm = comm.clone();
    request::spawn_parking(mpi, |wakeup| async move {
        let call = Call::in_background(mpi, &comm, wakeup);
        let (status, result) = body(&call).await;
        (status, result.and(call.conclude(())))
    })
}

/// Gives a request that runs the body at every start. The body is as for [`nonblocking`].
///
/// Ranks make these in the same order, but start them in any. So each keeps one tag, and has routes
/// of its own, on which only its own runs take turns.
pub fn persistent(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    body: impl AsyncFn(&Call<'_>) + 'static,
) -> Result<Handle> {
    let tag = comm.channel.collectives.persistent.next();
    let standing = Rc::new((comm.clone(), Routes::default(), body));
    request::persist(mpi, move |_| {
        keep_up(mpi);
        let standing = standing.clone();
        Ok(Activity::parking(mpi, |wakeup| async move {
            let (comm, routes, body) = &*standing;
            let call =
                Call { routes, ..Call::apart(mpi, comm, Lane::Persistent, tag, Some(wakeup)) };
            call.drive(body).await;
            call.outcome(comm)
        }))
    })
}

/// A blocking call in which only `ranks` take part, this rank among them. `tag` tells it from
/// others of its kind.
pub fn among<T>(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    ranks: &[usize],
    tag: Tag,
    body: impl AsyncFnOnce(&CallLink<'_>) -> T,
) -> Result<T> {
    let call = Call::apart(mpi, comm, Lane::Subset, tag, None);
    let me = ranks.iter().position(|rank| *rank == comm.channel.rank());
    let link =
        CallLink { subset: Some((me.expect("the caller takes part"), ranks)), ..call.link() };
    let mut future = pin!(body(&link));
    call.conclude(mpi.wait(|| poll_once(future.as_mut())))
}
