//! What most likely went wrong in a job whose ranks all wait.

use std::collections::{HashMap, HashSet};

use crate::words::{common, grouped, ranks, ranks_that};
use crate::{Absence, Awaited, Doing, Miss, Standing, Unreceived, What};

const MOST_OF_A_KIND: usize = 2;
const LONGEST_CYCLE: usize = 6;
const IS: [&str; 2] = ["is", "are"];

/// Sentences, the most telling first. `standings` has every rank, in order.
pub fn clues(standings: &[Standing]) -> Vec<String> {
    let mut clues = unreceived(standings, true);
    clues.extend(finalised(standings));
    clues.extend(collectives(standings));
    if clues.is_empty() {
        clues.extend(cycle(standings));
        clues.extend(unreceived(standings, false));
    }
    clues
}

fn awaited(standing: &Standing) -> &[Awaited] {
    standing.call().map_or(&[], |call| &call.awaited)
}

fn function(standing: &Standing) -> &str {
    standing.call().and_then(|call| call.function.as_deref()).unwrap_or("an unknown call")
}

fn has_finalised(standing: &Standing) -> bool {
    standing.doing == Doing::Elsewhere(Absence::Exited) || function(standing) == "MPI_Finalize"
}

/// One example of each kind of near miss, or else of the messages that miss by more.
fn unreceived(standings: &[Standing], is_near: bool) -> Vec<String> {
    let firsts = standings.iter().filter_map(|it| Some((it.rank, it.call()?.unreceived.first()?)));
    let firsts = firsts.filter(|(_, message)| message.miss.is_some() == is_near);
    let kinds = grouped(firsts.map(|it| (it.1.miss.as_ref().map(std::mem::discriminant), it)));
    let sentence = |holders: &[(u32, &Unreceived)]| {
        let (rank, Unreceived { from, tag, comm, miss }) = holders[0];
        let miss = match miss {
            Some(Miss::Tag(tag)) => format!("but asks for tag {tag}"),
            Some(Miss::Source(source)) => format!("but asks for one from {}", source.words()),
            Some(Miss::Communicator(other)) if other == comm => "but asks on another".into(),
            Some(Miss::Communicator(other)) => format!("but asks on {other}"),
            None => "which it has not received".into(),
        };
        let others = match Vec::from_iter(holders[1..].iter().map(|it| it.0)) {
            others if others.is_empty() => String::new(),
            others => format!("; likewise {}", ranks(&others)),
        };
        let from = from.words();
        format!("rank {rank} has a message from {from} with tag {tag} on {comm}, {miss}{others}")
    };
    kinds.iter().map(|(_, holders)| sentence(holders)).collect()
}

/// The ranks that wait for a message from one that has finalised, or for it to receive.
fn finalised(standings: &[Standing]) -> Option<String> {
    let is_done = |rank: &u32| standings.get(*rank as usize).is_some_and(has_finalised);
    let (mut waiters, mut done) = (Vec::new(), Vec::new());
    for standing in standings.iter().filter(|it| !has_finalised(it)) {
        let before = done.len();
        for Awaited { what, comm } in awaited(standing) {
            match what {
                What::Message { from: None, .. } => {
                    let others = || comm.ranks().filter(|&rank| rank != standing.rank);
                    done.extend(others().all(|it| is_done(&it)).then(others).into_iter().flatten());
                }
                _ => done.extend(what.partner().and_then(|it| it.in_job).filter(is_done)),
            }
        }
        waiters.extend((done.len() > before).then_some(standing.rank));
    }
    done.sort_unstable();
    done.dedup();
    let have = if done.len() == 1 { "has" } else { "have" };
    (!done.is_empty()).then(|| {
        let (waiters, done) = (ranks_that(&waiters, ["waits", "wait"]), ranks(&done));
        format!("{waiters} for {done}, which {have} already finalised")
    })
}

/// For each communicator, how its ranks fail to meet.
fn collectives(standings: &[Standing]) -> Vec<String> {
    let mut by_comm = HashMap::<u64, Vec<(&Standing, &Awaited)>>::new();
    for standing in standings {
        let is_blocking = |it: &&Awaited| matches!(it.what, What::Collective { .. });
        if let Some(awaited) = awaited(standing).iter().find(is_blocking) {
            by_comm.entry(awaited.comm.id).or_default().push((standing, awaited));
        }
    }
    let mut meetings = Vec::from_iter(by_comm.values());
    meetings.sort_by_key(|present| present[0].0.rank);
    let clues = meetings.into_iter().filter_map(|present| collective(standings, present));
    clues.take(MOST_OF_A_KIND).collect()
}

fn collective(standings: &[Standing], present: &[(&Standing, &Awaited)]) -> Option<String> {
    let comm = &present[0].1.comm;
    let calls = grouped(present.iter().map(|(it, _)| (function(it), it.rank)));
    let (function, label) = (calls[0].0, &comm.label);
    if calls.len() > 1 {
        let each = calls.iter().map(|(call, who)| format!("{} in {call}", ranks_that(who, IS)));
        let each = Vec::from_iter(each).join(", and ");
        return Some(format!("different collectives on {label}: {each}"));
    }
    if function == "MPI_Finalize" {
        return None;
    }
    let here = HashSet::<u32>::from_iter(present.iter().map(|it| it.0.rank));
    let mut absent = Vec::from_iter(comm.ranks().filter(|rank| !here.contains(rank)));
    absent.sort_unstable();
    if !absent.is_empty() {
        let is_done = |rank: &u32| standings.get(*rank as usize).is_some_and(has_finalised);
        let why = if absent.iter().all(is_done) { ", having already finalised" } else { "" };
        return Some(format!("{} not in {function} on {label}{why}", ranks_that(&absent, IS)));
    }
    let is_in_step = common(present.iter().map(|it| it.1.what)).is_some();
    (present.len() == comm.ranks().count()).then(|| match is_in_step {
        true => format!(
            "all ranks of {label} are in {function}, so their arguments disagree; \
             mpiexec --check says how"
        ),
        false => format!("the ranks of {label} have made different numbers of collective calls"),
    })
}

/// Follows the first partner of each rank until it comes round.
fn cycle(standings: &[Standing]) -> Option<String> {
    let next = |rank: u32| {
        let mut awaited = awaited(standings.get(rank as usize)?).iter();
        awaited.find(|it| !matches!(it.what, What::Lock { .. }))?.what.partner()?.in_job
    };
    let mut visitors = HashMap::new();
    let on_cycle = standings.iter().find_map(|start| {
        let mut rank = start.rank;
        while !visitors.contains_key(&rank) {
            visitors.insert(rank, start.rank);
            rank = next(rank)?;
        }
        (visitors[&rank] == start.rank && next(rank).is_some()).then_some(rank)
    })?;
    let after = |&rank: &u32| next(rank).filter(|&it| it != on_cycle);
    let cycle = Vec::from_iter(std::iter::successors(Some(on_cycle), after));
    let mut names = Vec::from_iter(cycle.iter().take(LONGEST_CYCLE).map(u32::to_string));
    names.extend((cycle.len() > LONGEST_CYCLE).then(|| "...".into()));
    let is_sending =
        |&rank: &u32| matches!(awaited(&standings[rank as usize])[0].what, What::Receipt { .. });
    let advice = match cycle.iter().all(is_sending) {
        true => "; a send need not end before its receive begins, so post the receive first",
        false => "",
    };
    Some(match cycle.len() {
        1 => format!("rank {on_cycle} waits for itself{advice}"),
        count => {
            let names = names.join(" -> ");
            format!("{count} ranks wait in a circle: {names} -> {on_cycle}{advice}")
        }
    })
}
