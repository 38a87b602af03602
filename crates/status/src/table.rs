//! What a job's ranks are doing, with like ranks on one line.

use std::collections::BTreeSet;
use std::mem::discriminant;

use crate::words::{common, counted, grouped, ranks};
use crate::{Absence, Awaited, Call, Doing, Partner, Sources, Standing, What};

/// The smallest groups are the telling ones, so the largest but one are the first to be left out.
const MOST_GROUPS: usize = 8;
/// Of partners that follow no rule.
const MOST_EXAMPLES: usize = 3;

/// Indented lines. `standings` are in the order of their ranks. With `is_timed`, it says for how
/// long each wait has stood still.
pub fn table(standings: &[Standing], is_timed: bool) -> String {
    let groups = grouped(standings.iter().map(|standing| (likeness(standing), standing)));
    let mut groups = Vec::from_iter(groups.into_iter().map(|group| group.1));
    groups.sort_by_key(Vec::len);
    let left_out = match groups.len() {
        ..=MOST_GROUPS => Vec::new(),
        count => Vec::from_iter(groups.drain(MOST_GROUPS - 1..count - 1)),
    };
    groups.sort_by_key(|group| group[0].rank);
    let names_hosts = common(standings.iter().map(|it| &it.host)).is_none();
    let (mut text, mut sources) = (String::new(), Sources::default());
    for group in &groups {
        let who = ranks(&Vec::from_iter(group.iter().map(|it| it.rank)));
        let hosts = if names_hosts { hosts(group) } else { String::new() };
        text += &format!("  {who}{hosts}: {}\n", activity(group, is_timed, &mut sources));
        for line in awaited(group) {
            text += &format!("    {line}\n");
        }
    }
    if !left_out.is_empty() {
        let (who, places) = (counted(left_out.concat().len(), "more rank"), left_out.len());
        text += &format!("  {who}, in {}\n", counted(places, "other place"));
    }
    text
}

/// Equal for ranks that differ at most in their partners, tags and lengths.
fn likeness(standing: &Standing) -> impl PartialEq {
    let absence = if let Doing::Elsewhere(absence) = standing.doing { Some(absence) } else { None };
    let call = standing.call().map(|call| {
        let kinds = call.awaited.iter().map(|it| (discriminant(&it.what), &it.comm.label));
        (&call.function, &call.site, Vec::from_iter(kinds), call.more_awaited > 0)
    });
    (discriminant(&standing.doing), absence, call)
}

fn hosts(group: &[&Standing]) -> String {
    match Vec::from_iter(BTreeSet::from_iter(group.iter().map(|it| &it.host))).as_slice() {
        [only] => format!(" on {only}"),
        [one, other] => format!(" on {one} and {other}"),
        many => format!(" on {} hosts", many.len()),
    }
}

fn activity(group: &[&Standing], is_timed: bool, sources: &mut Sources) -> String {
    let (manner, Call { function, site, .. }) = match &group[0].doing {
        Doing::Waiting(call) => ("", call),
        Doing::Polling(call) => ("polling with ", call),
        Doing::Elsewhere(absence) => return absence.words().into(),
    };
    let call = sources.describe_call(function.as_deref(), site.as_ref());
    let seconds = group.iter().filter_map(|it| Some(it.call()?.seconds)).min().unwrap_or(0);
    let time = if is_timed && seconds > 0 { format!(", for {seconds} s") } else { String::new() };
    format!("{manner}{call}{time}")
}

impl Absence {
    fn words(self) -> &'static str {
        match self {
            Absence::Running => "running, and not held up in MPI",
            Absence::Asleep => "asleep, but not waiting for another rank",
            Absence::InKernel => "held up in the kernel, as for a disk",
            Absence::Stopped => "stopped, by a signal or a debugger",
            Absence::NotJoined => "not yet past MPI_Init",
            Absence::Finalised => "finalised",
            Absence::Exited => "exited",
            Absence::Unknown => "no answer from the host",
        }
    }
}

fn awaited(group: &[&Standing]) -> Vec<String> {
    let calls = Vec::from_iter(group.iter().filter_map(|it| it.call()));
    let Some(first) = calls.first() else { return Vec::new() };
    let column = |index| Vec::from_iter(calls.iter().map(|it| &it.awaited[index]));
    let mut lines = Vec::from_iter((0..first.awaited.len()).map(|index| line(&column(index))));
    let more = || calls.iter().map(|it| it.more_awaited);
    lines.extend(more().max().filter(|&most| most > 0).map(|most| match common(more()) {
        Some(_) => format!("and {most} more"),
        None => format!("and up to {most} more"),
    }));
    lines
}

/// One thing that each of several ranks waits for.
fn line(column: &[&Awaited]) -> String {
    let (Awaited { what, comm }, who) = (column[0], || partners(column));
    let tag = match common(column.iter().map(|it| it.what.tag())) {
        Some(Some(tag)) => format!("tag {tag}"),
        Some(None) => "any tag".into(),
        None => "various tags".into(),
    };
    let label = &comm.label;
    match what {
        What::Message { .. } => format!("for a message from {} with {tag} on {label}", who()),
        What::Receipt { .. } => {
            let bytes = common(column.iter().map(|it| it.what.bytes())).flatten();
            let message = bytes.map_or("a message".into(), |bytes| counted(bytes, "byte"));
            format!("for {} to receive {message} with {tag} on {label}", who())
        }
        What::Collective { .. } => format!("for the other ranks of {label}"),
        What::StartedCollective => format!("for a nonblocking collective on {label}"),
        What::Lock { .. } => format!("for the lock of {} in {label}", who()),
        What::Signal { .. } => format!("for {} to synchronise {label}", who()),
    }
}

fn partners(column: &[&Awaited]) -> String {
    let name = |partner: Option<Partner>| partner.map_or("any rank".into(), Partner::words);
    let each = || column.iter().map(|it| it.what.partner());
    if let Some(partner) = common(each()) {
        return name(partner);
    }
    let distance = |Awaited { what, comm }: &&Awaited| {
        let (size, own) = (i64::from(comm.size), i64::from(comm.own_rank));
        let ahead = (i64::from(what.partner()?.in_comm) - own).rem_euclid(size);
        Some(if ahead * 2 > size { ahead - size } else { ahead })
    };
    match common(column.iter().map(distance)).flatten() {
        Some(0) => return "itself".into(),
        _ if column.len() <= MOST_EXAMPLES => {}
        Some(distance) => return format!("its own rank{distance:+}"),
        None => {}
    }
    let examples = Vec::from_iter(each().take(MOST_EXAMPLES).map(name)).join(", ");
    format!("{examples}{} respectively", if column.len() > MOST_EXAMPLES { ", ..." } else { "" })
}

impl Partner {
    pub(crate) fn words(self) -> String {
        match (self.in_comm, self.in_job) {
            (rank, Some(in_job)) if in_job == rank => format!("rank {rank}"),
            (rank, Some(in_job)) => format!("rank {rank} [{in_job} in the job]"),
            (rank, None) => format!("rank {rank} [of another job]"),
        }
    }
}

impl What {
    pub(crate) fn partner(self) -> Option<Partner> {
        match self {
            What::Message { from, .. } => from,
            What::Receipt { by: it, .. } | What::Lock { on: it } | What::Signal { from: it } => {
                Some(it)
            }
            What::Collective { .. } | What::StartedCollective => None,
        }
    }

    fn tag(self) -> Option<u32> {
        match self {
            What::Message { tag, .. } => tag,
            What::Receipt { tag, .. } => Some(tag),
            _ => None,
        }
    }

    fn bytes(self) -> Option<usize> {
        if let What::Receipt { bytes, .. } = self { Some(bytes) } else { None }
    }
}
