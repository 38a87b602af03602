//! What this rank's wait is for, worked out from what it has left under way.

use std::time::Duration;

use engine::{Envelope, Rank, Tag, TransferId, Unmatched};
use status::{Awaited, Call, Miss, Stall, Unreceived, What};

use super::Caller;
use super::scopes::{self, Known};
use crate::channel::Lane;
use crate::{Mpi, one_sided, request};

const MOST_AWAITED: usize = 3;
/// Of the transfers and of the unreceived messages, so that a flood makes no answer slow.
const MOST_EXAMINED: usize = 64;

/// For the waits that post no transfer, or are for one among several.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Probe(Envelope),
    Transfer(TransferId),
    /// With the pattern of the target's messages in the window.
    Lock(Envelope),
}

pub(super) fn call(
    mpi: &Mpi,
    purpose: Option<Purpose>,
    time: Duration,
    stall: Option<Stall>,
) -> Call {
    let (caller, known) = (Caller::find(), scopes::all(mpi));
    let of_requests = request::transfers(mpi);
    let (mut requested, own): (Vec<_>, Vec<_>) =
        mpi.engine().unmatched().into_iter().partition(|(id, _)| of_requests.contains(id));
    if let Some(Purpose::Transfer(awaited)) = purpose {
        requested.sort_by_key(|(id, _)| *id != awaited);
    }
    let [requested, mut own] = [requested, own].map(|it| Vec::from_iter(it.iter().map(|it| it.1)));
    if let Some(Purpose::Probe(pattern)) = purpose {
        own.insert(0, Unmatched::Receive { pattern });
    }

    let mut found = Vec::new();
    if let Some(Purpose::Lock(target)) = purpose {
        let (context, rank) = (target.context(), target.source());
        let window = known.iter().find(|it| it.listens_on(context));
        found.extend(window.map(|window| (What::Lock { on: window.partner(rank) }, window)));
    }
    for scope in &known {
        let collectives = &scope.comm.channel.collectives;
        found.extend(collectives.is_blocking_on_board().then(|| (collective(scope), scope)));
        found
            .extend(collectives.has_started_on_board().then_some((What::StartedCollective, scope)));
    }
    let is_completion = |name: &str| name.starts_with("MPI_Wait") || name.starts_with("MPI_Test");
    let transfers = match caller.function.is_some_and(is_completion) {
        true => [requested, own].concat(),
        false => own,
    };
    for (what, scope) in transfers.iter().take(MOST_EXAMINED).filter_map(|it| explain(&known, *it))
    {
        let is_known = |it: &(What, &Known)| it.0 == what && std::ptr::eq(it.1, scope);
        if !matches!(what, What::Collective { .. } | What::StartedCollective)
            || !found.iter().any(is_known)
        {
            found.push((what, scope));
        }
    }
    // A nonblocking collective is not what a blocking call waits for.
    found.sort_by_key(|it| it.0 == What::StartedCollective);
    let more_awaited =
        found.len().saturating_sub(MOST_AWAITED) + transfers.len().saturating_sub(MOST_EXAMINED);
    let awaited = found.iter().take(MOST_AWAITED);
    let awaited = awaited.map(|&(what, scope)| Awaited { what, comm: scope.scope() }).collect();
    Call {
        function: caller.function.map(String::from),
        site: caller.site(),
        seconds: time.as_secs(),
        awaited,
        more_awaited,
        unreceived: unreceived(mpi, &known, &transfers),
        stall,
    }
}

fn collective(scope: &Known) -> What {
    What::Collective { number: scope.comm.channel.collectives.blocking_calls() }
}

fn explain(known: &[Known], transfer: Unmatched) -> Option<(What, &Known)> {
    let (scope, rank, envelope) = match transfer {
        Unmatched::Receive { pattern } => {
            (known.iter().find(|it| it.listens_on(pattern.context()))?, pattern.source(), pattern)
        }
        Unmatched::Send { to, envelope, .. } => {
            let found = known.iter().find_map(|it| Some((it, it.rank_at(to, envelope.context())?)));
            (found?.0, found?.1, envelope)
        }
    };
    let (partner, Tag(tag)) = (scope.partner(rank), envelope.tag());
    let what = match (Lane::of(envelope.context()), transfer) {
        (Lane::Collective | Lane::Subset, _) => collective(scope),
        (Lane::Check, _) if tag == 0 => collective(scope),
        (Lane::Nonblocking | Lane::Persistent | Lane::Check, _) => What::StartedCollective,
        _ if scope.is_window && one_sided::grants_lock(Tag(tag)) => What::Lock { on: partner },
        _ if scope.is_window => What::Signal { from: partner },
        (_, Unmatched::Send { len, .. }) => What::Receipt { by: partner, tag, bytes: len },
        (_, Unmatched::Receive { .. }) => What::Message {
            from: (rank != Rank::ANY).then_some(partner),
            tag: (Tag(tag) != Tag::ANY).then_some(tag),
        },
    };
    Some((what, scope))
}

fn unreceived(mpi: &Mpi, known: &[Known], transfers: &[Unmatched]) -> Vec<Unreceived> {
    let programs = |envelope: Envelope| {
        let is_plain = matches!(Lane::of(envelope.context()), Lane::PointToPoint);
        let scope = known.iter().find(|it| is_plain && it.listens_on(envelope.context()))?;
        (!scope.is_window).then_some((envelope, scope))
    };
    let patterns = transfers.iter().take(MOST_EXAMINED).filter_map(|transfer| match *transfer {
        Unmatched::Receive { pattern } => programs(pattern),
        Unmatched::Send { .. } => None,
    });
    let patterns = Vec::from_iter(patterns);
    let messages = mpi.engine().unreceived().into_iter().take(MOST_EXAMINED).filter_map(programs);
    let mut messages = Vec::from_iter(messages.map(|message @ (envelope, scope)| Unreceived {
        from: scope.partner(envelope.source()),
        tag: envelope.tag().0,
        comm: scope.label(),
        miss: patterns.iter().find_map(|&pattern| miss(message, pattern)),
    }));
    messages.sort_by_key(|message| message.miss.is_none());
    messages.truncate(MOST_AWAITED);
    messages
}

fn miss((message, its): (Envelope, &Known), (pattern, asked): (Envelope, &Known)) -> Option<Miss> {
    let source = asked.partner(pattern.source());
    let is_source =
        pattern.source() == Rank::ANY || source.in_job == its.partner(message.source()).in_job;
    let is_tag = pattern.tag() == Tag::ANY || pattern.tag() == message.tag();
    match (pattern.context() == message.context(), is_source, is_tag) {
        (true, true, false) => Some(Miss::Tag(pattern.tag().0)),
        (true, false, true) => Some(Miss::Source(source)),
        (false, true, true) => Some(Miss::Communicator(asked.label())),
        _ => None,
    }
}
