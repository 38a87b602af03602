//! What a program has left behind when it ends.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use coll::Link;
use data::Buffer;
use rustc_hash::FxHashMap;
use status::{Site, Sources, counted};

use crate::channel::Lane;
use crate::comm::Comm;
use crate::request::Request;
use crate::table::Table;
use crate::watch::{self, Caller};
use crate::{Handle, Mpi, Result, agree, call};

const MOST_LINES: usize = 20;

/// Where each of a table's objects was made.
#[derive(Default)]
pub(crate) struct Origins(RefCell<FxHashMap<Handle, Caller>>);

impl Origins {
    #[inline(always)]
    pub fn note(&self, handle: Handle) {
        if super::is_on() {
            self.note_caller(handle);
        }
    }

    #[cold]
    #[inline(never)]
    fn note_caller(&self, handle: Handle) {
        self.0.borrow_mut().insert(handle, Caller::find());
    }
}

/// A noun, what became of such things, and the function and site that made them.
type Leak = (String, String, Option<(String, Option<Site>)>);

/// Info objects and error handlers are left out: they may be freed after MPI has ended.
fn leaks(mpi: &Mpi) -> Vec<(Leak, usize)> {
    let mut counts = FxHashMap::<_, usize>::default();
    let mut add = |noun, fate, makers: Vec<Option<Caller>>| {
        makers.into_iter().for_each(|maker| *counts.entry((noun, fate, maker)).or_default() += 1);
    };
    add("communicator", "not freed", makers(&mpi.comms, |_| true));
    add("group", "not freed", makers(&mpi.groups, |_| true));
    add("datatype", "not freed", makers(&mpi.datatypes, |datatype| !datatype.is_permanent()));
    add("operation", "not freed", makers(&mpi.ops, |_| true));
    add("window", "not freed", makers(&mpi.wins, |_| true));
    add("file", "not closed", makers(&mpi.files, |_| true));
    add("request", "not completed or freed", starters(mpi));
    add("matched message", "not received", makers(&mpi.messages, |_| true));
    let unreceived = mpi.engine().unreceived().into_iter().map(|it| Lane::of(it.context()));
    let unreceived = unreceived.filter(|lane| matches!(lane, Lane::PointToPoint));
    add("message", "not received", unreceived.map(|_| None).collect());
    let leak = |((noun, fate, maker), count): ((&str, &str, Option<Caller>), usize)| {
        let maker = maker.and_then(|maker| Some((maker.function?.into(), maker.site())));
        ((noun.into(), fate.into(), maker), count)
    };
    counts.into_iter().map(leak).collect()
}

fn makers<T, const KIND: usize>(
    table: &Table<T, KIND>,
    is_leak: fn(&T) -> bool,
) -> Vec<Option<Caller>> {
    let origins = table.origins.0.borrow();
    let makers = table.handles(is_leak).into_iter().map(|handle| origins.get(&handle).copied());
    // What `MPI_Init` makes, such as the communicator of a spawned job's parents, is MPI's own.
    let is_own = |maker: &Caller| maker.function.is_some_and(|name| name.starts_with("MPI_Init"));
    makers.filter(|maker| !maker.as_ref().is_some_and(is_own)).collect()
}

fn starters(mpi: &Mpi) -> Vec<Option<Caller>> {
    let starter = |handle| match mpi.requests.peek(handle, Request::transfer).flatten() {
        Some(transfer) => super::messages::starter(mpi, transfer),
        None => mpi.requests.origins.0.borrow().get(&handle).copied(),
    };
    mpi.requests.handles(|_| true).into_iter().map(starter).collect()
}

/// Within `MPI_Finalize`, so that like ranks share a line. A rank that has had sessions may yet free
/// more, and reports as it exits.
pub(crate) fn report_leaks_together(mpi: &'static Mpi, world: &Rc<Comm>) -> Result<()> {
    let is_last = !mpi.membership.has_had_sessions();
    mpi.checks.has_reported_leaks.set(is_last);
    let mut own = status::encode(&if is_last { leaks(mpi) } else { Vec::new() });
    let each = call::blocking(mpi, world, async |call| {
        let link = call.link();
        let lens = agree::from_each(&link, [own.len()]).await;
        let lens = lens.into_iter().filter(|_| link.rank() == 0);
        let mut each = Vec::from_iter(lens.map(|[len]| vec![0_u8; len]));
        let blocks = Vec::from_iter(each.iter_mut().map(|it| Buffer::from_slice(it)));
        coll::message::gatherv(&link, Buffer::from_slice(&mut own), |rank| blocks[rank], 0).await;
        each
    })?;
    report((0..).zip(each.iter().map(|bytes| status::decode(bytes).unwrap_or_default())));
    Ok(())
}

pub(crate) fn report_leaks_alone(mpi: &Mpi) {
    if !mpi.checks.has_reported_leaks.replace(true) {
        report([(mpi.engine().me().0, leaks(mpi))].into_iter());
    }
}

fn report(by_rank: impl Iterator<Item = (u32, Vec<(Leak, usize)>)>) {
    let mut all = BTreeMap::<Leak, (Vec<u32>, usize)>::new();
    for (rank, leaks) in by_rank {
        for (leak, count) in leaks {
            let (ranks, total) = all.entry(leak).or_default();
            ranks.push(rank);
            *total += count;
        }
    }
    if all.is_empty() {
        return;
    }
    let mut text = String::from("warning: the program has ended with objects left over\n");
    let mut sources = Sources::default();
    for ((noun, fate, maker), (ranks, total)) in all.iter().take(MOST_LINES) {
        let maker = maker.as_ref().map_or(String::new(), |(function, site)| {
            format!(", from {}", sources.describe_call(Some(function), site.as_ref()))
        });
        text += &format!("  {}: {} {fate}{maker}\n", status::ranks(ranks), counted(*total, noun));
    }
    if all.len() > MOST_LINES {
        text += &format!("  and more, from {}\n", counted(all.len() - MOST_LINES, "other place"));
    }
    watch::say(
        &(text + "  help: free each object, and complete each operation, before MPI ends\n"),
    );
}
